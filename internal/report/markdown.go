package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/redact"
)

// Markdown writes a report to paste into an issue, without names and secrets.
// The report itself stays in a code block, where nothing that was inspected can
// become a link, a mention or HTML.
func Markdown(out io.Writer, command string, findings []finding.Finding, private redact.Identity, text func(*Printer)) error {
	var page strings.Builder
	// Unwrapped, since a break could part a secret from the word that marks it.
	printer := NewPrinter(&page, Style{})
	text(printer)
	if err := printer.Flush(); err != nil {
		return err
	}
	body := redact.Places(redact.Text(page.String(), private))
	fence := "```"
	for strings.Contains(body, fence) {
		fence += "`"
	}
	title := "no cause found"
	if len(findings) > 0 {
		title = fmt.Sprintf("%s `%s`", findings[0].Severity, findings[0].Cause)
	}
	const notice = "Only the evidence is quoted. USER, HOST, NAME1 and the like stand for names that may be private."
	_, err := fmt.Fprintf(out, "### culprit %s: %s\n\n%stext\n%s%s\n\n_%s_\n", command, title, fence, body, fence, notice)
	return err
}
