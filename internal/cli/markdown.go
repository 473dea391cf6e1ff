package cli

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/logs"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/redact"
	"github.com/culprit/culprit/internal/report"
)

// markdownFlag comes after jsonFlag.
func (a *app) markdownFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.markdown, "markdown", false, "write a report to paste into an issue, without names and secrets")
	cmd.MarkFlagsMutuallyExclusive("json", "markdown")
}

// emitMarkdown writes a report without the names of this user, this host and those in the log, and sets the status.
// The log is nil for a report on this machine alone.
func (a *app) emitMarkdown(command string, status report.Status, findings []finding.Finding,
	log *logs.Explanation, text func(*report.Printer),
) error {
	a.status = int(status)
	host, _ := os.Hostname() // A host without a name has none to hide.
	private := redact.Identity{
		Home:    machine.Live().Home(),
		Users:   []string{os.Getenv("USER"), os.Getenv("LOGNAME"), os.Getenv("USERNAME")},
		Hosts:   []string{host},
		Domains: searchDomains(),
	}
	if log != nil {
		private.Users = append(private.Users, log.People...)
		private.Source = log.Sample
	}
	return report.Markdown(os.Stdout, command, findings, private, text)
}

// searchDomains returns the domains in which this machine looks hosts up. Its own name is often given without one.
func searchDomains() (domains []string) {
	text, _ := machine.Live().ReadText("/etc/resolv.conf") // Without the file there are none.
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 1 && (words[0] == "search" || words[0] == "domain") {
			domains = append(domains, words[1:]...)
		}
	}
	return domains
}
