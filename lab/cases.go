package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/culprit/culprit/internal/shell"
)

// scenario is one case. Its commands run in bash, in the activated environment,
// with the functions of functions.sh.
type scenario struct {
	Name string
	// In names the environment. A Fresh one is built anew, for a Setup that changes it.
	In    string
	Fresh bool
	Setup string
	// Vars are set before activation, and Before runs after it. Each repeats the case for every value.
	Vars   map[string]string
	Each   map[string][]string
	Before string
	// Args are culprit's. The default is the environment.
	Args string
	// Real shows the truth. It succeeds, or else prints what Fails says.
	Real, Fails string
	// Cause must be the first finding. Without one there must be no error, with
	// --all too, and no warning but Warns and the lack of a GPU.
	Cause, Warns string
	// Mend checks `fix` and its undo, and RunFix checks `run --fix`.
	Mend   bool
	RunFix bool `toml:"run_fix"`
	// Maps names a framework, all of whose NVIDIA files in Real's output must be predicted.
	Maps string
}

type caseFile struct {
	Environment map[string]environment
	Case        []scenario
}

func readCases(text string) (file caseFile) {
	must(toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(&file))
	var expanded []scenario
	for _, s := range file.Case {
		for name, values := range s.Each {
			for _, value := range values {
				one := s
				one.Name = s.Name + " " + strconv.Quote(value)
				one.Before = "export " + name + "=" + shell.Literal(value)
				expanded = append(expanded, one)
			}
		}
		if s.Each == nil {
			expanded = append(expanded, s)
		}
	}
	file.Case = expanded
	return file
}

// trial is a case being tried.
type trial struct {
	scenario
	lab      *lab
	env, tmp string
}

// bash runs commands in a new shell, in which the environment has just been activated.
func (t *trial) bash(commands string) (output string, ok bool) {
	script := functions
	loader := "python"
	if t.In != "" {
		loader = t.lab.prefix("python") + "/bin/python"
	}
	sites, _ := filepath.Glob(t.env + "/lib/python3.??/site-packages")
	for name, value := range map[string]string{
		"LAB": t.lab.dir, "ENV": t.env, "TMP": t.tmp, "SITE": strings.Join(sites, ""), "LOADER": loader, "CULPRIT": t.lab.culprit,
	} {
		script += name + "=" + shell.Literal(value) + "\n"
	}
	for name, value := range t.Vars {
		script += fmt.Sprintf("export %s=\"%s\"\n", name, value)
	}
	if _, err := os.Stat(t.env + "/conda-meta"); err == nil {
		script += `eval "$(micromamba shell hook -s bash)"; micromamba activate "$ENV"` + "\n"
	} else {
		script += `. "$ENV/bin/activate"` + "\n"
	}
	cmd := exec.Command("bash", "-c", script+"unset CONDA_OVERRIDE_CUDA\nulimit -c 0\n"+t.Before+"\n"+commands)
	cmd.Dir = t.tmp
	// The fixes have to work as on a login node, where nothing tells conda of a driver.
	cmd.Env = append(os.Environ(), "PYTHONDONTWRITEBYTECODE=1")
	out, err := cmd.CombinedOutput()
	return string(out), err == nil
}

func (t *trial) culprit(command string) (string, bool) {
	return t.bash(`"$CULPRIT" ` + command + " " + t.arguments())
}

func (t *trial) arguments() string { return cmp.Or(t.Args, `"$ENV"`) }
