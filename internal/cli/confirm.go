package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/report"
	"github.com/culprit/culprit/internal/view"
)

// confirmer gets the user's consent to a change.
type confirmer struct {
	ctx         context.Context
	printer     *report.Printer
	yes, dryRun bool
}

// confirm asks on the terminal, if there is one to ask on.
func (c confirmer) confirm(question string) bool {
	defer c.printer.Flush() //nolint:errcheck // The final flush reports it.
	if c.yes && !c.dryRun {
		return true
	}
	c.printer.Blank()
	switch {
	case c.dryRun:
		c.printer.Paragraph("Nothing was changed (--dry-run).")
		return false
	// A notebook's cell has a terminal, on which nobody can answer.
	case !term.IsTerminal(int(os.Stdin.Fd())) || view.CallingKernel(machine.Live()) != nil:
		c.printer.Paragraph("Nothing was changed, as there is no terminal to ask on; --yes goes ahead.")
		return false
	}
	_ = c.printer.Flush()
	fmt.Fprint(os.Stderr, question, " [y/N] ")
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // No answer is a no.
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return true
		}
	case <-c.ctx.Done():
	}
	c.printer.Paragraph("That was not done.")
	return false
}
