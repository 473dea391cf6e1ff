package cli

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/fix"
	"github.com/culprit/culprit/internal/inventory/julia"
	"github.com/culprit/culprit/internal/logs"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/report"
	"github.com/culprit/culprit/internal/shell"
	"github.com/culprit/culprit/internal/solve/registry"
	"github.com/culprit/culprit/internal/version"
	"github.com/culprit/culprit/internal/view/image"
)

func (a *app) explainCommand() *cobra.Command {
	var here bool
	cmd := &cobra.Command{
		Use:   "explain [LOG|-]",
		Short: "Diagnose a log, an error message or a bug report",
		Long: `Diagnose a log, an error message or a bug report, from its text alone.

Without LOG it reads standard input. Where the text cannot settle the cause, up
to three are ranked, with the command that tells them apart. The output of ldd,
nvidia-smi and pip list, pasted after the error, sharpens the answer.`,
		Example: `  culprit explain slurm-4242.out
  python train.py 2>&1 | culprit explain --here
  culprit explain --markdown error.txt     to paste into an issue`,
		Args: func(cmd *cobra.Command, args []string) error {
			if isMessage(args) {
				return errors.New("explain takes a file's name, and there is no such file; to explain the text itself, pipe it in: echo 'TEXT' | culprit explain")
			}
			return operands(0, 1)(cmd, args)
		},
		RunE: func(_ *cobra.Command, args []string) error {
			if a.root != "" && !here {
				return errors.New("--root says where --here looks; give both or neither")
			}
			if _, absent := os.Stat(operand(args, 0)); absent == nil && image.Resembles(args[0]) {
				return a.imageError(args[0])
			}
			name, facts, err := readLog(args)
			if err != nil {
				return fmt.Errorf("cannot read %s: %s", name, machine.Reason(err))
			}
			facts.NameVersions(slugVersions(machine.Live()))
			if here {
				facts.Vantage = logs.Checked
			}
			if a.markdown {
				facts.QuoteEvidenceOnly()
				// A file is often named after a person, a host or a project.
				name = "a log"
			}
			facts.Shell = shell.FamilyOf(os.Getenv("SHELL"))
			e := logs.Explain(facts)
			heading := name + " · " + finding.Count(facts.Lines, "line") + " · from the log alone"
			if here {
				checked, err := a.consultMachine(e)
				if err != nil {
					return err
				}
				heading = name + " · " + finding.Count(facts.Lines, "line") + " · checked against " + checked
			}
			return a.reportExplanation(heading, e, here)
		},
	}
	cmd.Flags().BoolVar(&here, "here", false, "the log came from this machine: check it too")
	a.rootFlag(cmd)
	a.jsonFlag(cmd)
	a.markdownFlag(cmd)
	return cmd
}

// isMessage reports whether the operands are an error's own words, quoted or not, in place of a file's name.
func isMessage(args []string) bool {
	text := strings.Join(args, " ")
	if !strings.Contains(text, ": ") && !strings.Contains(text, "\n") && !strings.HasSuffix(text, "Error") && len(strings.Fields(text)) < 3 {
		return false
	}
	_, err := os.Stat(args[0])
	return err != nil && !errors.Is(err, os.ErrPermission)
}

func readLog(args []string) (name string, facts *logs.Facts, err error) {
	in := os.Stdin
	name = "standard input"
	if len(args) > 0 && args[0] != "-" {
		name = args[0]
		if in, err = os.Open(name); err != nil {
			return name, nil, err
		}
		defer in.Close()
	} else if term.IsTerminal(int(in.Fd())) {
		keys := "Ctrl-D"
		if runtime.GOOS == "windows" {
			keys = "Ctrl-Z and Enter"
		}
		fmt.Fprintln(os.Stderr, "Paste the log, then press", keys, "on a new line.")
	}
	facts, err = logs.Read(in)
	return name, facts, err
}

// slugVersions looks Julia's folder names up in the depots' registries, which
// say the same on every machine. They are opened only if a log has such a name.
func slugVersions(m *machine.Machine) func(name, slug string) version.Version {
	open := sync.OnceValues(func() (*registry.Set, error) {
		return registry.Open(m, registry.InDepots(m, julia.OpenInstallation(m, julia.Locate(m, m.Cwd)).Depots(m)))
	})
	return func(name, slug string) version.Version {
		registries, err := open()
		if err != nil {
			return "" // The log is then read without them; `solve` reports a damaged one.
		}
		for _, uuid := range registries.UUIDs(name) {
			for _, release := range registries.Package(uuid).Releases {
				if julia.Slug(uuid, release.Tree) == slug {
					return release.Version
				}
			}
		}
		return ""
	}
}

// consultMachine checks the environment that the log names, or else the active
// one. What is proved here replaces what the log could only suggest.
func (a *app) consultMachine(e *logs.Explanation) (checked string, err error) {
	m, err := a.machine()
	if err != nil {
		return "", err
	}
	target := ""
	if e.Prefix != "" && m.Exists(e.Prefix+"/bin/python") {
		target = e.Prefix + "/bin/python"
	}
	d, err := a.diagnose(new(question), target)
	// The log does not say whether the environment was activated.
	if err == nil && target != "" && !d.Has(finding.Error) {
		d, err = a.diagnose(new(question), e.Prefix)
	}
	if err != nil {
		return "", err
	}
	fix.Choose(d, finding.Warning)
	reproduced := d.Reproduce(e)
	local := slices.DeleteFunc(d.Findings, func(f finding.Finding) bool { return f.Severity != finding.Error })
	switch logged := (report.Verdict{}).Status(e.Findings, nil) == report.Faulty; {
	case reproduced:
		local[0].Evidence = slices.Concat(e.Findings[0].Evidence[:1], local[0].Evidence)
		// Errors after the first are separate failures, which this may not have explained.
		rest := slices.DeleteFunc(e.Findings[1:], func(f finding.Finding) bool {
			return f.Severity != finding.Error || slices.ContainsFunc(local, func(here finding.Finding) bool { return here.Cause == f.Cause })
		})
		e.Findings = slices.Concat(local, rest)
		e.Questions = []finding.Question{}
	case !logged:
		e.Findings = slices.Insert(e.Findings, 0, local...)
	case len(local) > 0:
		e.Findings = append(e.Findings, local...)
	// A check is blind to some faults that a log states outright, such as a kernel that needs a newer GPU.
	case len(e.Questions) > 0 || e.Symptom.About == "" || e.Symptom.Lacks != "":
		e.Questions = []finding.Question{{What: "checking " + d.Describe() + " shows none of this now", Settle: logs.SettleByRun}}
	}
	return d.Describe(), nil
}

func (a *app) reportExplanation(heading string, e *logs.Explanation, here bool) error {
	if len(e.Findings) == 0 {
		next := "run `culprit` where it failed"
		if here {
			next = "use " + logs.SettleByRun
		}
		e.Questions = append(e.Questions, finding.Question{
			What:   "nothing in the log is recognised as a failure of a GPU stack",
			Settle: "give the whole output, from its first error, or " + next,
		})
	}
	status := report.Verdict{}.Status(e.Findings, e.Questions)
	text := func(p *report.Printer) { p.Explanation(heading, e.Findings, e.Questions) }
	if a.markdown {
		return a.emitMarkdown("explain", status, e.Findings, e, text)
	}
	return emit(a, status, func(envelope report.Envelope) report.Check {
		return report.Check{Envelope: envelope, Undetermined: e.Questions, Findings: e.Findings}
	}, text)
}
