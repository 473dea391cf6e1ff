package cli

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/culprit/culprit/internal/command/explain"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/logs"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/report"
	"github.com/culprit/culprit/internal/view"
	"github.com/culprit/culprit/internal/view/image"
)

func (a *app) explainCommand() *cobra.Command {
	var here bool
	cmd := &cobra.Command{
		Use:   "explain [LOG|-]",
		Short: "Diagnose a log, an error message or a bug report",
		Long: `Diagnose a log, an error message or a bug report, from its text alone.

Without LOG it reads standard input. Where the text cannot decide the cause, up
to three are ranked, with the command that tells them apart. The output of ldd,
nvidia-smi and pip list, pasted after the error, sharpens the answer.`,
		Example: `  culprit explain slurm-4242.out
  python train.py 2>&1 | culprit explain --here
  culprit explain --markdown error.txt     to paste into an issue`,
		Args: func(cmd *cobra.Command, args []string) error {
			if isMessage(args) {
				return errors.New("explain takes a file's name, and there is no such file; " +
					"to explain the text itself, pipe it in: echo 'TEXT' | culprit explain")
			}
			return operands(0, "LOG")(cmd, args)
		},
		RunE: func(_ *cobra.Command, args []string) error {
			if a.root != "" && !here {
				return errors.New("--root says where --here looks; give both or neither")
			}
			if _, absent := os.Stat(operand(args, 0)); absent == nil && image.Resembles(args[0]) {
				return &view.ImageError{Name: args[0]}
			}
			name, facts, err := readLog(args)
			if err != nil {
				return fmt.Errorf("cannot read %s: %s", name, machine.Reason(err))
			}
			if a.markdown {
				facts.QuoteEvidenceOnly()
				// A file is often named after a person, a host or a project.
				name = "a log"
			}
			heading := name + " · " + finding.Count(facts.Lines, "line")
			if !here {
				return a.reportExplanation(heading+" · from the log alone", explain.Alone(facts))
			}
			result, err := explain.Here(facts, a.root)
			if err != nil {
				return err
			}
			a.spellFor(result.View, result.Diagnosis.Machine)
			return a.reportExplanation(heading+" · checked against "+result.Diagnosis.Describe(), result.Explanation)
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
	likeError := strings.Contains(text, ": ") || strings.Contains(text, "\n") || strings.HasSuffix(text, "Error")
	if !likeError && len(strings.Fields(text)) < 3 {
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
	// A file has an end, whatever its size.
	limited := &io.LimitedReader{R: in, N: maxStream + 1}
	if info, err := in.Stat(); err == nil && info.Mode().IsRegular() {
		limited.N = math.MaxInt64
	}
	facts, err = logs.Read(limited)
	if limited.N == 0 {
		err = fmt.Errorf("it has not ended after %d MiB; save the log in a file, or pass on its end with `tail`", maxStream>>20)
	}
	return name, facts, err
}

// maxStream bounds a log that comes through a pipe, which may never end.
const maxStream = 512 << 20

func (a *app) reportExplanation(heading string, e *logs.Explanation) error {
	status := report.Verdict{}.Status(e.Findings, e.Questions)
	cleanAt := 0
	if e.Clean != nil {
		cleanAt = e.Clean.Line
	}
	text := func(p *report.Printer) { p.Explanation(heading, cleanAt, e.Findings, e.Questions) }
	if a.markdown {
		return a.emitMarkdown("explain", status, e.Findings, e, text)
	}
	return emit(a, status, func(envelope report.Envelope) report.Check {
		return report.Check{Envelope: envelope, Undetermined: e.Questions, Findings: e.Findings}
	}, text)
}
