package python

import (
	"cmp"
	"maps"
	"path"
	"strings"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/shell/play"
)

// Launch is what starting a `python` command really does.
type Launch struct {
	Program string
	// Env holds the variables that wrapper scripts export on the way.
	Env map[string]*string
	// Wrappers lists those scripts.
	Wrappers []string
}

// Unwrap follows wrapper scripts and pyenv's shims to a native program. It
// returns an error that wraps machine.ErrUndetermined for a script that it
// cannot follow by reading.
func Unwrap(m *machine.Machine, program string) (Launch, error) {
	const maxDepth = 8
	launch := Launch{Program: program, Env: map[string]*string{}}
	for range maxDepth {
		if head, _ := m.Keeping(machine.Script{}).ReadHead(launch.Program, 2); head != "#!" {
			return launch, nil
		}
		launch.Wrappers = append(launch.Wrappers, launch.Program)
		if launch.Program = launch.follow(m.WithEnv(launch.Env)); launch.Program == "" {
			break
		}
	}
	return launch, machine.Undecided("%s is a script, and reading it does not show which interpreter it starts",
		launch.Wrappers[len(launch.Wrappers)-1])
}

// follow returns the program that the current script hands its arguments to.
func (l *Launch) follow(m *machine.Machine) (next string) {
	text, _ := m.Keeping(machine.Script{}).ReadHead(l.Program, 1<<20)
	// The mark shows which command receives the script's own arguments.
	const arguments = "\x01"
	play.NewSurvey(m, arguments).Read(l.Program, text, func(s play.Statement) {
		_, inherited := m.LookupEnv(s.Variable)
		switch {
		case s.Conditional && s.Variable != "":
		case s.Variable != "" && (s.Exported || inherited) && !play.IsUnknown(s.Value):
			l.Env[s.Variable] = &s.Value
		case len(s.Words) == 2 && s.Words[0] == "unset" && !s.Conditional:
			l.Env[s.Words[1]] = nil
		case len(s.Words) > 1 && s.Words[len(s.Words)-1] == arguments:
			next = l.command(m.WithEnv(l.Env), s.Words)
		}
	})
	return next
}

// command picks the interpreter out of a line such as `exec env A=1 python3 "$@"`.
func (l *Launch) command(m *machine.Machine, words []string) string {
	launched := play.SkipLaunchers(words)
	program := handedTo(launched)
	maps.Copy(l.Env, launched.Edits(m))
	switch m = m.WithEnv(l.Env); {
	case program == "":
		return ""
	case path.Base(program) == "pyenv":
		return pyenvProgram(m, path.Base(l.Program))
	case strings.Contains(program, "/"):
		return m.Tidy(program)
	}
	return m.LookPath(program)
}

// handedTo returns the Python or pyenv that a wrapper's command starts, or "" if reading cannot follow it.
func handedTo(launched play.Launched) string {
	if len(launched.Command) == 0 || launched.Dir != "" || launched.User != "" {
		return ""
	}
	program := launched.Command[0]
	if name := path.Base(program); name == "pyenv" || (strings.Contains(name, "python") && !play.IsUnknown(program)) {
		return program
	}
	return ""
}

// BehindShim returns the interpreter that one of pyenv's shims starts, or "" for
// any other program. Unlike Unwrap, it reads no script.
func BehindShim(m *machine.Machine, program string) string {
	root := path.Dir(path.Dir(program))
	if path.Base(path.Dir(program)) != "shims" || !m.IsDir(root+"/versions") {
		return ""
	}
	return pyenvProgram(m.WithEnv(map[string]*string{"PYENV_ROOT": &root}), path.Base(program))
}

// pyenvProgram chooses a version as pyenv does: by variable, by the nearest
// .python-version, then by its global setting.
func pyenvProgram(m *machine.Machine, name string) string {
	root := m.Getenv("PYENV_ROOT")
	chosen := strings.ReplaceAll(m.Getenv("PYENV_VERSION"), ":", " ")
	for dir := m.Cwd; chosen == ""; dir = path.Dir(dir) {
		chosen, _ = m.Keeping(pyenvExcerpt).ReadHead(machine.Join(dir, ".python-version"), 4096)
		if dir == "/" {
			break
		}
	}
	if chosen == "" {
		chosen, _ = m.Keeping(pyenvExcerpt).ReadHead(root+"/version", 4096)
	}
	for _, choice := range strings.Fields(cmp.Or(chosen, "system")) {
		if choice == "system" {
			withoutShims := strings.ReplaceAll(m.Getenv("PATH"), root+"/shims", "/nonexistent")
			return m.WithEnv(map[string]*string{"PATH": &withoutShims}).LookPath(name)
		}
		// "3.11" means the newest 3.11 that is installed.
		best := root + "/versions/" + choice + "/bin/" + name
		if m.Exists(best) {
			return best
		}
		best = ""
		for _, found := range m.Glob(root+"/versions", choice+".*/bin/"+name) {
			if len(found) >= len(best) {
				best = found
			}
		}
		if best != "" {
			return best
		}
	}
	return ""
}
