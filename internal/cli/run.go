package cli

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"os/signal"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/fix"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/report"
	"github.com/culprit/culprit/internal/watch"
)

func (a *app) runCommand() *cobra.Command {
	var mend bool
	var reportFile string
	cmd := &cobra.Command{
		Use:   "run [--fix] [--report FILE] -- COMMAND [ARG...]",
		Short: "Run a command, watch what it really loads, and diagnose a failure",
		Long: `Run a command, watch what it and its children really load, and diagnose a
failure or a silent fallback to the CPU.

This catches what looking cannot: the order of imports, variables that a script
sets, and libraries that are opened late. The command keeps its input, output,
terminal, signals and exit status. The diagnosis goes to standard error.`,
		Example: `  culprit run -- python train.py
  culprit run --fix -- python train.py     with the variables mended`,
		DisableFlagsInUseLine: true,
		Args:                  operands(1, math.MaxInt),
		RunE: func(_ *cobra.Command, args []string) error {
			var out *os.File
			if reportFile != "" {
				// Better to refuse now than after a long job.
				file, err := openReport(reportFile)
				if err != nil {
					return fmt.Errorf("cannot write %s: %s", reportFile, machine.Reason(err))
				}
				out = file
			}
			a.run(args, mend, out)
			return nil
		},
	}
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().BoolVar(&mend, "fix", false, "start the command with the simulated variable fixes; nothing on disk changes")
	cmd.Flags().StringVar(&reportFile, "report", "", "write the diagnosis to `FILE` as JSON, in place of standard error")
	return cmd
}

// openReport never writes over a descriptor that the command writes to as well.
// The file stays open until the process ends.
func openReport(name string) (*os.File, error) {
	if named, err := os.Stat(name); err == nil {
		for _, stream := range []*os.File{os.Stdout, os.Stderr} {
			if info, err := stream.Stat(); err == nil && os.SameFile(named, info) {
				return stream, nil
			}
		}
	}
	if strings.HasPrefix(name, "/dev/fd/") || strings.HasPrefix(name, "/proc/self/fd/") {
		return os.OpenFile(name, os.O_WRONLY|os.O_APPEND, 0)
	}
	return os.Create(name)
}

func (a *app) run(args []string, mend bool, reportFile *os.File) {
	const notExecutable, notFound = 126, 127
	m := machine.Live()
	printer := a.printer(os.Stderr)
	m.Args, printer.Machine = args, m
	program := cmp.Or(watch.Locate(m, args[0]), "/nonexistent/"+args[0])
	if mend {
		m = a.mendVariables(m, printer)
	}
	result, err := watch.Run(watch.Command{Path: program, Args: args, Machine: m, Modules: plan.Watched()})
	if err != nil {
		printer.Paragraph(fmt.Sprintf("culprit: cannot run %s: %s", args[0], machine.Reason(err)))
		result = (&watch.Result{Status: notExecutable, Unstarted: true})
		if machine.IsAbsent(err) {
			result.Status = notFound
		}
	}
	a.status = result.Status
	// Whatever goes wrong with the diagnosis, the command's status stands.
	signal.Ignore(syscall.SIGPIPE)
	if err := machine.Guard(func() error { return a.reportRun(m, program, result, printer, reportFile) }); err != nil {
		printer.Paragraph("culprit: " + err.Error())
	}
	_ = printer.Flush() // There is nowhere left to say that this failed.
	if result.Signal != 0 {
		watch.DieOf(result.Signal)
	}
}

func (a *app) reportRun(m *machine.Machine, program string, result *watch.Result, printer *report.Printer, file *os.File) error {
	// The command may have changed files, so nothing read before it is kept.
	fresh := machine.Live().WithOnlyEnv(machine.ParseEnviron(m.Environ()))
	fresh.Args = m.Args
	account := result.Account(fresh, program)
	d := account.Diagnosis
	logged := account.Logged
	doubt := account.Doubt
	var diagnoses []*diagnose.Diagnosis
	if d != nil {
		fix.Choose(d, finding.Warning)
		diagnoses = append(diagnoses, d)
	}
	if file != nil {
		check, _ := report.NewCheck(diagnoses, report.Verdict{})
		check.OK = result.Status == 0
		if logged != nil {
			check.Findings = append(logged.Findings, check.Findings...)
			check.Undetermined = append(logged.Questions, check.Undetermined...)
		} else if doubt != nil {
			check.Undetermined = slices.Insert(check.Undetermined, 0, *doubt)
		}
		return report.NativeJSON(file, fresh, report.Run{Check: check, Status: result.Status})
	}
	ended := fmt.Sprintf("culprit: %s ended with %s", path.Base(program), result.Ending())
	switch {
	case logged != nil:
		printer.Blank()
		printer.Explanation(ended+" · from its error output alone", logged.Findings, logged.Questions)
	case doubt != nil:
		printer.Paragraph(fmt.Sprintf("%s, and it is undetermined %s; %s", ended, doubt.What, doubt.Settle))
	case d == nil && result.Status != 0 && !result.Interrupted() && !result.Unstarted:
		printer.Paragraph(ended + ", and nothing was seen wrong with its GPU stack")
	}
	if d != nil {
		printer.Blank()
		if logged != nil || doubt != nil {
			printer.Paragraph("culprit: what follows is wrong too, but was not seen to end the command")
			printer.Blank()
		}
		printer.Diagnosis(d, report.Verdict{})
	}
	return nil
}
