package report

import (
	"fmt"

	"github.com/culprit/culprit/internal/finding"
)

// Explanation writes what a log shows, under a heading for each person in a thread.
// CleanAt is the line at which a report of culprit's own says that it found no error, or 0.
func (p *Printer) Explanation(heading string, cleanAt int, findings []finding.Finding, questions []finding.Question) {
	p.caption(heading)
	if cleanAt > 0 && len(findings) == 0 {
		p.Blank()
		p.line(p.prose(fmt.Sprintf("culprit's own report found no error, as it says at line %d.", cleanAt)))
	}
	who := ""
	for _, found := range findings {
		p.Blank()
		if found.Target != who {
			who = found.Target
			p.line(p.faint(p.prose("── " + who + " ──")))
		}
		p.Finding(&found)
	}
	p.Questions(questions)
}
