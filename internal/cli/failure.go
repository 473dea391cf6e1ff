package cli

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/parallel"
	"github.com/culprit/culprit/internal/report"
)

// fail says why a command could not do its work, and returns the exit status.
// A failure to write is ignored, since there is nowhere left to report it.
func (a *app) fail(err error, asJSON bool) int {
	reason := err.Error()
	printer := a.printer(os.Stderr)
	printer.Error(reason)
	_ = printer.Flush()
	if crash, ok := errors.AsType[*parallel.Panic](err); ok {
		fmt.Fprintf(os.Stderr, "\nThis is a bug in culprit. Please report it with what follows.\n\n%s", crash.Stack)
	}
	if asJSON {
		_ = report.JSON(os.Stdout, report.Failure{Envelope: report.Envelope{Schema: report.Schema}, Error: reason})
	}
	if errors.Is(err, machine.ErrUndetermined) || errors.Is(err, diagnose.ErrNoTarget) {
		return int(report.NoVerdict)
	}
	return int(report.Misuse)
}

// asksForJSON reads the command line itself, since the flag parser stops at the first bad flag.
func asksForJSON(root *cobra.Command, args []string) bool {
	cmd, _, err := root.Find(args)
	if err != nil || cmd.Flags().Lookup("json") == nil {
		return false
	}
	asked := false
	for _, arg := range args {
		if arg == "--" {
			break
		}
		if name, value, _ := strings.Cut(arg, "="); name == "--json" {
			on, unclear := strconv.ParseBool(value)
			asked = on || unclear != nil
		}
	}
	return asked
}
