package image

import (
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/shell/play"
)

// python starts an interpreter, which is checked even if what it is to run is not there.
func (p process) python(program string, arguments []string) {
	const advice = "; if a volume brings it, name the interpreter as a TARGET"
	m := p.Machine()
	var c Container
	asked := python.ParseArguments(arguments)
	script := asked.Script
	module := asked.Module
	lostHere := p.IsUnknown("PWD")
	switch file := m.Tidy(script); {
	case play.IsUnknown(script + module):
	case script != "" && !m.Exists(file) && !p.Written(file):
		mounted := p.mayBeMounted(path.Dir(file)) || (lostHere && !path.IsAbs(script))
		c = p.failure(cause.InterpreterMissing, script, file+", which "+path.Base(program)+" is to run, is not in the image",
			"correct the name or add the script"+advice, !mounted)
	case module != "":
		var dirs []string
		if !strings.ContainsAny(asked.Options, "IP") && m.Getenv("PYTHONSAFEPATH") == "" {
			dirs = []string{m.Cwd}
		}
		if missing, sure := missingModule(m, program, module, dirs); missing != "" {
			mounted := lostHere || p.IsUnknown("PYTHONPATH") ||
				slices.ContainsFunc(append(dirs, m.PathList("PYTHONPATH")...), p.mayBeMounted)
			c = p.failure(cause.InterpreterMissing, module, program+" has no module "+missing+" to run",
				"correct the name or install its package"+advice, sure && !mounted)
		}
	}
	c.program = program
	c.work = true
	p.launch(c)
}

// missingModule returns the part of a module's name that `python -m` would not find, or "".
// It is not sure if a package's code could still supply it.
func missingModule(m *machine.Machine, program, module string, dirs []string) (missing string, sure bool) {
	launch, err := python.Unwrap(m, program)
	if err != nil {
		return "", false // The diagnosis says why.
	}
	m = m.WithEnv(launch.Env)
	interpreter, err := python.Open(m, launch.Program)
	if err != nil {
		return "", false
	}
	if importsFromElsewhere(m, interpreter) {
		return "", false
	}
	dirs = slices.Concat(dirs, interpreter.Path, []string{interpreter.ExtensionDir()})
	parts := append(strings.Split(module, "."), "__main__")
	for n, part := range parts {
		var packages []string
		for _, dir := range dirs {
			stem := machine.Join(dir, part)
			if m.Exists(stem+".py") || m.Exists(stem+".pyc") || m.Exists(stem+".so") || m.Glob(dir, part+".*.so") != nil {
				return "", false
			}
			if m.IsDir(stem) {
				packages = append(packages, stem)
			}
		}
		if dirs = packages; dirs == nil && !isEditable(m, interpreter, parts[0]) {
			// A package can add to its own search path.
			return strings.Join(parts[:n+1], "."), n == 0 && interpreter.Unlistable == nil
		} else if dirs == nil {
			break
		}
	}
	return "", false
}

// importsFromElsewhere reports whether archives or start-up code add to the folders that can be searched.
func importsFromElsewhere(m *machine.Machine, interpreter *python.Interpreter) bool {
	return slices.ContainsFunc(m.PathList("PYTHONPATH"), func(entry string) bool { return m.Exists(entry) && !m.IsDir(entry) }) ||
		slices.ContainsFunc(interpreter.Path, func(dir string) bool {
			code, _ := m.ReadHead(dir+"/sitecustomize.py", 64<<10)
			return m.Glob(dir, "*.egg") != nil || strings.Contains(code, "sys.path")
		})
}

// isEditable reports whether one of the import hooks that `pip install -e` leaves names a package.
func isEditable(m *machine.Machine, interpreter *python.Interpreter, name string) bool {
	for _, dir := range interpreter.Path {
		for _, hook := range m.Glob(dir, "*editable*.py") {
			if code, _ := m.ReadHead(hook, 1<<20); strings.Contains(code, "'"+name+"'") || strings.Contains(code, `"`+name+`"`) {
				return true
			}
		}
	}
	return false
}

// mayBeMounted recognises a folder that is left for code from outside: a VOLUME, or one that is empty or absent.
func (p process) mayBeMounted(dir string) bool {
	entries, _ := p.Base.List(p.Machine().Tidy(dir))
	return len(entries) == 0 || p.inVolume(dir)
}

func (p process) inVolume(name string) bool {
	name = p.Machine().Tidy(name)
	return slices.ContainsFunc(p.Mounts, func(volume string) bool { return machine.Within(volume, name) })
}
