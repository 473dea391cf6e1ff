package experiment

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/machine"
)

// stackPrefixes begin the names of the variables that the frameworks and what lies beneath them read.
const stackPrefixes = `CUDA CUBLAS CUDNN CUSOLVER CUSPARSE CUFFT CUPY NVIDIA_ NVCC NVRTC NCCL_ GLOO_ UCX_ OMPI_MCA_ TORCH PYTORCH
	TRITON JAX_ XLA_ TF_ KERAS_ ORT_ NUMBA_ NUMPY_ NPY_ OMP_ KMP_ MKL_ OPENBLAS_ PYTHON JULIA_ LD_ GLIBC_ MALLOC_ MPL PROTOCOL_BUFFERS_`

func isOfStack(name string) bool {
	begins := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	return slices.ContainsFunc(strings.Fields(stackPrefixes), begins) || slices.Contains(diagnose.Variables(), name)
}

// secrets keeps the values of variables out of what is printed, unless they are known to be no secret.
type secrets struct {
	machine *machine.Machine
	// telltale matches the words that mark a secret, and a run of characters as random as a token's.
	telltale *regexp.Regexp
	// hidden names the variables whose values are taken out of a child's words.
	hidden []string
}

func findSecrets(m *machine.Machine) *secrets {
	// Shorter values, such as the name of a conda environment, turn up in messages by chance.
	const longEnough = 12
	const secretWords = `token|secret|passw|passphrase|credential|auth|cookie|key(\b|_)|_(pat|pass|pwd)\b`
	s := &secrets{
		machine:  m,
		telltale: regexp.MustCompile(`(?i)` + secretWords + `|://|[a-z0-9+]{24}`),
	}
	for _, name := range m.Variables() {
		if len(m.Getenv(name)) >= longEnough || s.telltale.MatchString(name) {
			s.hide(name)
		}
	}
	return s
}

// mayShow reports whether a variable's value is known to be no secret.
func (s *secrets) mayShow(name string) bool {
	value := s.machine.Getenv(name)
	switch {
	case value == "":
		return true
	case s.telltale.MatchString(name):
		return false
	case slices.Contains([]string{"0", "1", "-1", "true", "false", "yes", "no", "on", "off"}, strings.ToLower(value)):
		return true
	case strings.ContainsAny(value, `/\`) && s.machine.Exists(s.machine.Abs(value)):
		return true
	}
	return isOfStack(name) && !s.telltale.MatchString(value)
}

// hide has a variable's value removed from now on, unless it may be shown.
func (s *secrets) hide(name string) {
	if !s.mayShow(name) && !slices.Contains(s.hidden, name) {
		s.hidden = append(s.hidden, name)
	}
	// One value may be part of another.
	slices.SortStableFunc(s.hidden, func(a, b string) int { return cmp.Compare(len(s.machine.Getenv(b)), len(s.machine.Getenv(a))) })
}

// remove puts the variable's name in the place of each hidden value, and of each of its longer parts.
func (s *secrets) remove(text string) string {
	const shortestValue, shortestPart = 3, 16
	separates := func(r rune) bool { return strings.ContainsRune("\n\t '\"\\/:@,;=", r) }
	var pairs []string
	for _, name := range s.hidden {
		if value := s.machine.Getenv(name); len(value) >= shortestValue {
			pairs = append(pairs, value, "$"+name)
		}
	}
	for _, name := range s.hidden {
		// Python escapes some characters as it quotes a value, and programs split theirs.
		for part := range strings.FieldsFuncSeq(s.machine.Getenv(name), separates) {
			if len(part) >= shortestPart {
				pairs = append(pairs, part, "$"+name)
			}
		}
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
