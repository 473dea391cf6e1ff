package logs

import (
	"cmp"
	"slices"
	"sync"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/shell"
)

// The causes that a log can show. Each has its manual page in package rules.
const (
	shadowed        finding.Cause = "library-shadowed"
	notOnPath       finding.Cause = "library-not-on-path"
	missing         finding.Cause = "library-missing"
	otherMajor      finding.Cause = "soname-major-mismatch"
	mixedVersions   finding.Cause = "mixed-library-versions"
	loadOrder       finding.Cause = "load-order"
	wrongArch       finding.Cause = "wrong-architecture"
	corrupt         finding.Cause = "corrupt-file"
	filePermission  finding.Cause = "file-permission"
	abiMismatch     finding.Cause = "abi-mismatch"
	symbolRemoved   finding.Cause = "symbol-removed"
	incompatible    finding.Cause = "package-incompatible"
	cpuOnly         finding.Cause = "cpu-only-build"
	duplicates      finding.Cause = "duplicate-packages"
	mixedChannels   finding.Cause = "mixed-channels"
	staleBuild      finding.Cause = "stale-build"
	noBackend       finding.Cause = "backend-not-imported"
	cxxOld          finding.Cause = "cxx-runtime-old"
	glibcOld        finding.Cause = "glibc-old"
	execStack       finding.Cause = "exec-stack"
	staticTLS       finding.Cause = "static-tls"
	eagerBinding    finding.Cause = "eager-binding"
	addressLimit    finding.Cause = "address-space-limit"
	noexec          finding.Cause = "noexec-mount"
	noToolkit       finding.Cause = "toolkit-not-found"
	noToolchain     finding.Cause = "host-toolchain-missing"
	noDevice        finding.Cause = "no-device"
	driverMissing   finding.Cause = "driver-missing"
	notInjected     finding.Cause = "driver-not-injected"
	driverOld       finding.Cause = "driver-old"
	kernelMismatch  finding.Cause = "driver-kernel-mismatch"
	driverStub      finding.Cause = "driver-stub"
	wedged          finding.Cause = "driver-wedged"
	fabricManager   finding.Cause = "fabric-manager"
	deviceHidden    finding.Cause = "device-hidden"
	deviceClosed    finding.Cause = "device-permission"
	archUnsupported finding.Cause = "arch-unsupported"
	ptxUnsupported  finding.Cause = "ptx-unsupported"
	noInterpreter   finding.Cause = "interpreter-missing"
	notLoading      finding.Cause = "not-a-load-problem"
)

// odds weigh a cause against the others that give the same symptom, before the
// rest of the log is heard. They are judgements from public reports, and only
// their ratios matter.
type odds struct {
	cause  finding.Cause
	weight float64
}

// prior is the odds of a symptom's causes, as the data files give them.
type prior map[finding.Cause]float64

// ranked lists the odds, the likeliest first.
func (p prior) ranked() (all []odds) {
	for cause, weight := range p {
		all = append(all, odds{cause, weight})
	}
	slices.SortFunc(all, func(a, b odds) int { return cmp.Or(cmp.Compare(b.weight, a.weight), cmp.Compare(a.cause, b.cause)) })
	return all
}

// advice is a fix in the data files. Each command is a list of words.
type advice struct {
	Fix      string
	Commands [][]string
}

// filled returns the advice with a symptom's particulars in place of $name and the like.
func (a advice) filled(fill func(string) string) advice {
	filled := advice{Fix: fill(a.Fix)}
	for _, command := range a.Commands {
		var words []string
		for _, word := range command {
			words = append(words, fill(word))
		}
		filled.Commands = append(filled.Commands, words)
	}
	return filled
}

// follow proposes advice from the data files.
func (s *suspect) follow(a advice) {
	proposal := finding.Remedy{Summary: a.Fix}
	for _, words := range a.Commands {
		proposal.Commands = append(proposal.Commands, shell.Run(words...))
	}
	s.Propose(proposal)
}

// causeTable is data/causes.toml, which explains the fields.
type causeTable struct {
	Family map[string]prior
	Cause  map[finding.Cause]struct {
		advice
		Factors map[kind]float64
	}
}

var causes = sync.OnceValue(func() *causeTable { return knowledge.Decode[causeTable](data, "data/causes.toml") })
