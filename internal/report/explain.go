package report

import "github.com/culprit/culprit/internal/finding"

// Explanation writes what a log shows, under a heading for each person in a thread.
func (p *Printer) Explanation(heading string, findings []finding.Finding, questions []finding.Question) {
	p.caption(heading)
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
