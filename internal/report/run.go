package report

import (
	"fmt"
	"path"
	"slices"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/watch"
)

// Run is the document of `culprit run --report`.
type Run struct {
	*Check
	// Status is the command's exit status.
	Status int `json:"status"`
}

// NewRun puts what the command's own output showed before what looking found.
func NewRun(result *watch.Result, account watch.Account) Run {
	var diagnoses []*diagnose.Diagnosis
	if account.Diagnosis != nil {
		diagnoses = append(diagnoses, account.Diagnosis)
	}
	check, _ := NewCheck(diagnoses, Verdict{})
	check.OK = result.Status == 0
	switch {
	case account.Logged != nil:
		check.Findings = append(account.Logged.Findings, check.Findings...)
		check.Undetermined = append(account.Logged.Questions, check.Undetermined...)
	case account.Doubt != nil:
		check.Undetermined = slices.Insert(check.Undetermined, 0, *account.Doubt)
	}
	return Run{Check: check, Status: result.Status}
}

// Run writes why a watched command ended as it did. For one that went well, that is nothing.
func (p *Printer) Run(program string, result *watch.Result, account watch.Account) {
	ended := fmt.Sprintf("culprit: %s ended with %s", path.Base(program), result.Ending())
	switch {
	case account.Logged != nil:
		p.Blank()
		p.Explanation(ended+" · from its error output alone", 0, account.Logged.Findings, account.Logged.Questions)
	case account.Doubt != nil:
		p.Paragraph(fmt.Sprintf("%s, and it is undetermined %s; %s", ended, account.Doubt.What, account.Doubt.Settle))
	case account.Diagnosis == nil && result.Status != 0 && !result.Interrupted() && !result.Unstarted:
		p.Paragraph(ended + ", and nothing was seen wrong with its GPU stack")
	}
	if account.Diagnosis == nil {
		return
	}
	p.Blank()
	if account.Logged != nil || account.Doubt != nil {
		p.Paragraph("culprit: what follows is wrong too, but was not seen to end the command")
		p.Blank()
	}
	p.Diagnosis(account.Diagnosis, Verdict{})
}
