// Package run is `culprit run`: it starts a command under package watch, and says why it failed.
package run

import (
	"cmp"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/culprit/culprit/internal/experiment"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/fix"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/report"
	"github.com/culprit/culprit/internal/watch"
)

// Request says what to run.
type Request struct {
	Args []string
	// Fix starts the command with the simulated fixes of its variables.
	Fix bool
	// Try, unless it is nil, also has those found by trials.
	Try *experiment.Options
	// Printer gets the diagnosis, unless Report is set, which then gets it as JSON.
	Printer *report.Printer
	Report  *os.File
}

// The statuses that a shell gives for a command that does not start.
const (
	notExecutable = 126
	notFound      = 127
)

// Run runs the command, and returns how it ended.
func Run(request Request) *watch.Result {
	args := request.Args
	printer := request.Printer
	m := machine.Live()
	m.Args = args
	printer.Machine = m
	program := cmp.Or(watch.Locate(m, args[0]), "/nonexistent/"+args[0])
	if request.Fix {
		var err error
		if m, err = mendVariables(m, printer, request.Try); err != nil {
			printer.Paragraph("culprit: " + err.Error() + ", so " + args[0] + " was not started")
			_ = printer.Flush() // There is nowhere left to say that this failed.
			return &watch.Result{Status: notExecutable, Unstarted: true}
		}
	}
	result, err := watch.Run(watch.Command{Path: program, Args: args, Machine: m, Modules: plan.Watched()})
	if err != nil {
		printer.Paragraph(fmt.Sprintf("culprit: cannot run %s: %s", args[0], machine.Reason(err)))
		result = &watch.Result{Status: notExecutable, Unstarted: true}
		if machine.IsAbsent(err) {
			result.Status = notFound
		}
	}
	// Whatever goes wrong with the diagnosis, the command's status stands.
	signal.Ignore(syscall.SIGPIPE)
	if err := machine.Guard(func() error { return request.diagnose(m, program, result) }); err != nil {
		printer.Paragraph("culprit: " + err.Error())
	}
	_ = printer.Flush() // There is nowhere left to say that this failed.
	return result
}

func (r Request) diagnose(m *machine.Machine, program string, result *watch.Result) error {
	// The command may have changed files, so nothing read before it is kept.
	fresh := machine.Live().WithOnlyEnv(m.Env())
	fresh.Args = m.Args
	account := result.Account(fresh, program)
	if account.Diagnosis != nil {
		fix.Choose(account.Diagnosis, finding.Warning)
	}
	if r.Report != nil {
		return report.NativeJSON(r.Report, fresh, report.NewRun(result, account))
	}
	r.Printer.Run(program, result, account)
	return nil
}
