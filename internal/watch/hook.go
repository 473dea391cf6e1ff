package watch

import (
	_ "embed"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/fix"
	"github.com/culprit/culprit/internal/machine"
)

//go:embed sitecustomize.py
var hook string

// withHook returns the command's machine with the hook on PYTHONPATH, unless that would alter the command.
func withHook(command Command, scratch string) *machine.Machine {
	m := command.Machine
	usable := scratch != "" && !strings.ContainsRune(machine.HostPath(scratch), os.PathListSeparator)
	if !usable || (m.Getenv("PYTHONPATH") == "" && asksIfPathIsSet(command)) {
		return m
	}
	code := strings.Replace(hook, "@WATCHED@", strings.Join(command.Modules, " "), 1)
	if os.WriteFile(machine.HostPath(scratch+"/sitecustomize.py"), []byte(code), 0o600) != nil {
		return m
	}
	return m.WithEnv(fix.Variables(m, []finding.VariableEdit{{Name: "PYTHONPATH", Prepend: []string{scratch}}}))
}

// asksIfPathIsSet looks in the command line, and in the files that it names, for
// the ways in which shell, make and Python give PYTHONPATH a default.
func asksIfPathIsSet(command Command) bool {
	asks := regexp.MustCompile(`\$\{PYTHONPATH:?[-=?]|-[znv] +"?\$?\{?PYTHONPATH\b|` +
		`\bPYTHONPATH *\?=|setdefault\(.PYTHONPATH|PYTHONPATH. not in`)
	words := slices.Concat([]string{command.Path}, command.Args)
	// An argument may be code for a shell, which names further files.
	for _, argument := range command.Args {
		words = append(words, strings.Fields(argument)...)
	}
	if slices.ContainsFunc(command.Args, asks.MatchString) {
		return true
	}
	return slices.ContainsFunc(words[:min(len(words), maxLaunches)], func(word string) bool {
		// Reading a pipe, such as /dev/stdin, would take the command's input.
		if info, err := os.Stat(word); err != nil || !info.Mode().IsRegular() {
			return false
		}
		text, _ := command.Machine.ReadHead(word, maxScript)
		return strings.Contains(text, "PYTHONPATH") && asks.MatchString(text)
	})
}
