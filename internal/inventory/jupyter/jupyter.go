// Package jupyter reads and rewrites kernel specs, which decide a notebook's
// interpreter and variables. It follows jupyter_core's paths.py and
// jupyter_client's kernelspec.py.
package jupyter

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/shell/play"
)

// Kernel is a kernel spec.
type Kernel struct {
	Name string
	// File is its kernel.json, or "" for a running kernel that has none.
	File string
	// Program is the interpreter, and Env what the spec does to the server's variables.
	Program string
	Env     map[string]*string

	// replaceable says that a spec of this name in the user's folder would be the one used.
	replaceable bool
	// folder is the interpreter's, without links.
	folder string
	spec   spec
	raw    map[string]json.RawMessage
	// launcher is env(1) and its options, if they precede the interpreter; arguments follow it.
	launcher, arguments []string
}

type spec struct {
	Argv        []string          `json:"argv"`
	DisplayName string            `json:"display_name"`
	Env         map[string]string `json:"env,omitempty"`
}

const (
	// fixedMark is in the name of a spec's fixed copy.
	fixedMark = "-culprit-"
	editsMark = "culprit:"
)

// Kernels lists the specs that can be read, the one that wins first.
func Kernels(m *machine.Machine) (kernels []*Kernel, problems error) {
	dirs := dataDirs(m)
	for i, dir := range dirs {
		for _, file := range m.Glob(dir, "kernels/*/kernel.json") {
			kernel, err := read(m, file)
			if err != nil {
				problems = errors.Join(problems, err)
				continue
			}
			// Every environment has a "python3", which one user-wide spec would take over.
			kernel.replaceable = dir == UserDir(m) || (i > slices.Index(dirs, UserDir(m)) && kernel.Name != "python3")
			// A server in the kernel's own environment would prefer that environment's spec.
			if m.Exists(path.Dir(path.Dir(kernel.Program)) + "/share/jupyter/kernels/" + kernel.Name) {
				kernel.replaceable = false
			}
			kernel.folder = m.Real(path.Dir(kernel.Program))
			kernels = append(kernels, kernel)
		}
	}
	return kernels, problems
}

// Named returns a spec, or the copy of it that an earlier fix made.
func Named(m *machine.Machine, name string) (kernel *Kernel, err error) {
	kernels, problems := Kernels(m)
	for range 2 {
		if i := slices.IndexFunc(kernels, func(k *Kernel) bool { return strings.EqualFold(k.Name, name) }); i >= 0 {
			kernel = kernels[i]
			name = kernel.FixedName()
		}
	}
	if kernel != nil {
		return kernel, nil
	}
	names := []string{}
	for _, kernel := range kernels {
		names = append(names, kernel.Name)
	}
	if problems != nil {
		return nil, fmt.Errorf("no usable Jupyter kernel is named %q: %w", name, problems)
	}
	return nil, fmt.Errorf("no Jupyter kernel is named %q; those found are: %s", name, cmp.Or(strings.Join(names, ", "), "none"))
}

// Running returns the spec that a kernel process came from, going by its
// interpreter, or a new one for that interpreter.
func Running(m *machine.Machine, program string) *Kernel {
	kernels, _ := Kernels(m)
	kernels = slices.DeleteFunc(kernels, func(k *Kernel) bool { return !m.SameFile(path.Dir(k.Program), path.Dir(program)) })
	if len(kernels) > 0 {
		fixed := slices.IndexFunc(kernels, func(k *Kernel) bool { return strings.Contains(k.Name, fixedMark) })
		return kernels[max(fixed, 0)]
	}
	name := strings.ToLower(strings.Trim(path.Base(path.Dir(path.Dir(program))), "./"))
	return &Kernel{
		Name:      name,
		Program:   program,
		folder:    m.Real(path.Dir(program)),
		spec:      spec{DisplayName: name},
		raw:       map[string]json.RawMessage{"language": json.RawMessage(`"python"`)},
		arguments: []string{"-m", "ipykernel_launcher", "-f", "{connection_file}"},
	}
}

func read(m *machine.Machine, file string) (*Kernel, error) {
	text, err := m.ReadText(file)
	if err != nil {
		return nil, err
	}
	k := &Kernel{Name: strings.ToLower(path.Base(path.Dir(file))), File: file, Env: map[string]*string{}}
	data := []byte(machine.WithoutBOM(text))
	if err := cmp.Or(json.Unmarshal(data, &k.raw), json.Unmarshal(data, &k.spec)); err != nil {
		return nil, fmt.Errorf("%s is not a kernel spec: %w", file, err)
	}
	for name, template := range k.spec.Env {
		k.Env[name] = new(os.Expand(template, func(other string) string {
			if value, set := m.LookupEnv(other); set {
				return value
			} else if other == "$" {
				return other
			}
			return "${" + other + "}" // Jupyter leaves what it cannot substitute.
		}))
	}
	argv := k.spec.Argv
	// A fix goes between the launchers and the interpreter, so those must leave the rest of the words as they are.
	launched := play.SkipLaunchers(argv)
	if rest := argv[max(0, len(argv)-len(launched.Command)):]; launched.Dir == "" && slices.Equal(rest, launched.Command) {
		maps.Copy(k.Env, launched.Edits(m.WithEnv(k.Env)))
		argv = rest
	}
	k.launcher = k.spec.Argv[:len(k.spec.Argv)-len(argv)]
	if len(argv) > 4 && argv[1] == "-c" && strings.HasPrefix(argv[3], editsMark) {
		var edits []finding.VariableEdit
		if err := json.Unmarshal([]byte(argv[3][len(editsMark):]), &edits); err != nil {
			return nil, fmt.Errorf("the fix in %s is damaged: %w", file, err)
		}
		for _, edit := range edits {
			k.Env[edit.Name] = edit.Apply(m.WithEnv(k.Env).Getenv(edit.Name))
		}
		argv = argv[4:]
	}
	if len(argv) == 0 {
		return nil, fmt.Errorf("%s names no program", file)
	}
	k.Program = argv[0]
	k.arguments = argv[1:]
	if !strings.Contains(k.Program, "/") {
		// A plain "python" means the server's own, which is the one that installed the spec.
		prefix, _, _ := strings.Cut(file, "/share/jupyter/")
		if k.Program = prefix + "/bin/" + argv[0]; !m.IsExecutable(k.Program) {
			k.Program = cmp.Or(m.LookPath(argv[0]), argv[0])
		}
	}
	return k, nil
}

// FixedName returns the name under which a fixed spec is to be written. Many
// environments provide a spec of one name, so a copy's name tells them apart.
func (k *Kernel) FixedName() string {
	if k.replaceable {
		return k.Name
	}
	return fmt.Sprintf("%s%s%08x", k.Name, fixedMark, crc32.ChecksumIEEE([]byte(k.folder)))
}

// Rewrite returns the spec with a shell script, which makes the edits, run
// before the interpreter. A spec's own "env" could only freeze today's values,
// and the server's differ from node to node. Other keys are kept.
func (k *Kernel) Rewrite(edits []finding.VariableEdit, script string) ([]byte, error) {
	described, err := json.Marshal(edits)
	if err != nil {
		return nil, err
	}
	// The script's $0 describes it, so that reading the spec needs no shell.
	changed := k.spec
	wrapped := []string{"/bin/sh", "-c", script + `exec "$@"`, editsMark + string(described), k.Program}
	changed.Argv = slices.Concat(k.launcher, wrapped, k.arguments)
	if k.FixedName() != k.Name {
		changed.DisplayName += " (" + path.Dir(path.Dir(k.Program)) + ", fixed by culprit)"
	}
	merged := maps.Clone(k.raw)
	text, err := json.Marshal(changed)
	if err == nil {
		err = json.Unmarshal(text, &merged)
	}
	if err != nil {
		return nil, err
	}
	text, err = json.MarshalIndent(merged, "", " ")
	return append(text, '\n'), err
}
