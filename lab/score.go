package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inspect"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/report"
)

func (l *lab) score(cases []scenario, only []string) {
	passed := 0
	failed := 0
	for _, s := range cases {
		if len(only) > 0 && !slices.Contains(only, s.Name) {
			continue
		}
		if err := l.try(s); err != nil {
			failed++
			fmt.Printf("FAIL %s: %v\n", s.Name, err)
		} else {
			passed++
			outcome := cmp.Or(s.Cause, "healthy")
			if s.Mend || s.RunFix {
				outcome += ", mended"
			}
			fmt.Printf("ok   %-36s %s\n", s.Name, outcome)
		}
	}
	fmt.Printf("%d passed, %d failed; `explain` named the cause of %d of %d real failures\n", passed, failed, l.explained, l.failures)
	fmt.Printf("The largest snapshot has %s.\n", finding.Size(l.largestSnapshot))
	if failed > 0 || passed == 0 {
		os.Exit(1)
	}
}

func (l *lab) try(s scenario) error {
	tmp, err := os.MkdirTemp(l.dir, "case-")
	must(err)
	defer os.RemoveAll(tmp) //nolint:errcheck // It is only scratch.
	for _, other := range regexp.MustCompile(`\$LAB/([\w-]+)`).FindAllStringSubmatch(fmt.Sprint(s), -1) {
		l.prefix(other[1])
	}
	t := &trial{scenario: s, lab: l, env: l.venv, tmp: tmp}
	if s.Fresh {
		t.env = l.build(s.In, tmp+"/env")
	} else if s.In != "" {
		t.env = l.prefix(s.In)
	}
	if output, ok := t.bash("set -e\n" + s.Setup); !ok {
		return fmt.Errorf("the set-up failed:\n%s", output)
	}
	truth, works := t.bash(s.Real)
	if works != (s.Fails == "") || !strings.Contains(truth, s.Fails) {
		return fmt.Errorf("the real command did not do as the case says:\n%s", truth)
	}
	if err := t.checkDiagnosis(truth); err != nil {
		return err
	}
	if err := t.checkSnapshot(); err != nil {
		return err
	}
	if !works && s.Cause != "" {
		l.explain(s, truth)
	}
	if output, ok := t.bashIf(s.RunFix, `RUN="$CULPRIT run --fix --"; `+s.Real); !ok {
		return fmt.Errorf("run --fix did not help:\n%s", output)
	}
	if s.Mend {
		return t.checkFix()
	}
	return nil
}

// explain counts the failures whose output alone puts the cause among the first three.
func (l *lab) explain(s scenario, output string) {
	cmd := exec.Command(l.culprit, "explain", "--json", "-")
	cmd.Stdin = strings.NewReader(output)
	text, _ := cmd.Output() // A diagnosis exits with 1.
	var answer struct{ Findings []finding.Finding }
	must(json.Unmarshal(text, &answer))
	l.failures++
	firstThree := answer.Findings[:min(3, len(answer.Findings))]
	if slices.ContainsFunc(firstThree, func(f finding.Finding) bool { return string(f.Cause) == s.Cause }) {
		l.explained++
	} else {
		fmt.Printf("     `explain` does not name the cause of:\n%s\n", output[max(0, len(output)-600):])
	}
}

func (t *trial) bashIf(wanted bool, commands string) (string, bool) {
	if !wanted {
		return "", true
	}
	return t.bash(commands)
}

func (t *trial) checkDiagnosis(truth string) error {
	for _, flags := range []string{"", "--all"} {
		output, ok := t.culprit("check --json " + flags)
		var check report.Check
		if err := json.Unmarshal([]byte(output), &check); err != nil {
			return fmt.Errorf("no JSON:\n%s", output)
		}
		right := ok && !slices.ContainsFunc(check.Findings, func(f finding.Finding) bool {
			return !f.Cause.Is(cause.NoFault) && string(f.Cause) != t.Warns
		})
		if t.Cause != "" {
			right = !ok && len(check.Findings) > 0 &&
				string(check.Findings[0].Cause) == t.Cause && check.Findings[0].Severity == finding.Error
		}
		if !right {
			text, _ := t.culprit("check " + flags)
			return fmt.Errorf("wrong diagnosis:\n%s", text)
		}
		if t.Maps != "" {
			return t.checkMaps(truth, check.Checked[0].Libraries)
		}
		if t.Cause != "" {
			return t.checkSimulated(check.Findings[0])
		}
	}
	return nil
}

// checkSimulated pastes each simulated variable fix into the shell, as a user would.
func (t *trial) checkSimulated(found finding.Finding) error {
	for _, fix := range found.Fixes {
		if output, ok := t.bashIf(fix.Proof == finding.Simulated && len(fix.Env) > 0, strings.Join(fix.Commands, "\n")+"\n"+t.Real); !ok {
			return fmt.Errorf("the simulated fix %q does not work:\n%s", fix.Commands, output)
		}
	}
	return nil
}

func (t *trial) checkMaps(maps string, predicted []inspect.LibraryFile) error {
	seen := 0
	for _, name := range machine.ParseMaps(maps) {
		base := filepath.Base(name)
		if !strings.HasPrefix(base, "libcu") && !strings.HasPrefix(base, "libnv") && !strings.HasPrefix(base, "libnccl") {
			continue
		}
		seen++
		if !slices.ContainsFunc(predicted, func(l inspect.LibraryFile) bool {
			return l.RealPath == name && slices.Contains(l.LoadedBy, t.Maps)
		}) {
			return fmt.Errorf("%s was mapped and not predicted", name)
		}
	}
	fmt.Printf("     %d NVIDIA files mapped, all predicted\n", seen)
	if seen == 0 {
		return errors.New("no NVIDIA file was mapped")
	}
	return nil
}

func (t *trial) checkFix() error {
	before := fingerprint(t.env)
	// The shell is activated already, so a fault in its variables outlasts the fix there.
	output, agree := t.bash(fmt.Sprintf(`"$CULPRIT" fix --yes %[1]s; fixed=$?; "$CULPRIT" check %[1]s; test $? = $fixed`, t.arguments()))
	after, works := t.bash(t.Real)
	second, _ := t.culprit("fix --yes")
	undo, undone := t.culprit("fix --undo --yes")
	switch now := fingerprint(t.env); {
	case !agree:
		return fmt.Errorf("fix and check disagree:\n%s", output)
	case !works:
		return fmt.Errorf("the real command still fails:\n%s\n%s", output, after)
	case !strings.Contains(second, "Nothing to do"):
		return fmt.Errorf("a second fix had work:\n%s", second)
	case !undone || !slices.Equal(before, now):
		return fmt.Errorf("the undo was not exact:\n%s\n%s", undo, gocmp.Diff(before, now))
	}
	return nil
}
