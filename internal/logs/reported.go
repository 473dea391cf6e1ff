package logs

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
)

// reports holds what culprit's own reports in a log say. They were made with more
// to go by than their own text, so their findings are taken over and not derived again.
type reports struct {
	// seen is set by a report's title or first finding.
	seen bool
	// title, clean and end are the lines of a Markdown report's title, of its "No error found" and of its closing notice, or 0.
	title, clean, end int
	findings          []*reported
	questions         []*finding.Question
	// inFinding and inQuestion say what indented lines belong to. At most one is set.
	inFinding  *reported
	inQuestion *finding.Question
	// wrapped is the text that a further line may continue, or nil, and last the line that was read last.
	wrapped *string
	last    int
}

// reported is one finding of a report. Its commands are not kept: anyone can
// write such a text, and they would be shown as culprit's advice.
type reported struct {
	cause    cause.ID
	severity finding.Severity
	summary  string
	evidence []finding.Evidence
	who      string
	// line is that of the headline, and fixLine that of the first fix, or 0.
	line, fixLine int
}

const (
	maxReported = 64
	// fieldColumn is where a report's text begins after a label.
	fieldColumn = 12
)

var reportHeadline = lazy{source: `^(error|warning|note)\[([a-z0-9-]+)\]:(?: (.*))?$`}

// take reports whether a line is part of a report, and reads it if so. From is who is speaking, or nil.
func (r *reports) take(line []byte, number int, from *setup) bool {
	if len(line) == 0 {
		return false
	}
	follows := number == r.last+1
	if (r.inFinding != nil || r.inQuestion != nil) && bytes.HasPrefix(line, []byte("  ")) && number <= r.last+2 {
		r.last = number
		r.readIndented(string(line), follows)
		return true
	}
	r.inFinding = nil
	r.inQuestion = nil
	r.wrapped = nil
	begins := func(text string) bool { return bytes.HasPrefix(line, []byte(text)) }
	switch {
	case begins("### culprit "):
		r.seen = true
		r.title = number
		return true
	case r.seen && begins("No error found") && !begins("No error found, but"):
		r.clean = number
	case r.seen && begins("_Only the evidence is quoted."):
		r.end = number
	case begins("error[") || begins("warning[") || begins("note["):
		r.readHeadline(string(line), number, from)
	case r.seen && begins("undetermined: ") && len(r.questions) < maxReported:
		r.inQuestion = &finding.Question{What: "in the report, " + string(line[len("undetermined: "):])}
		r.questions = append(r.questions, r.inQuestion)
		r.wrapped = &r.inQuestion.What
	}
	r.last = number
	return r.inFinding != nil || r.inQuestion != nil
}

func (r *reports) readHeadline(line string, number int, from *setup) {
	match := reportHeadline.get().FindStringSubmatch(line)
	if match == nil || len(r.findings) == maxReported {
		return
	}
	id := cause.ID(match[2])
	if !id.Known() {
		return
	}
	r.seen = true
	r.inFinding = &reported{cause: id, severity: finding.Severity(match[1]), summary: match[3], line: number}
	if from != nil {
		r.inFinding.who = from.who
	}
	r.findings = append(r.findings, r.inFinding)
	r.wrapped = &r.inFinding.summary
}

func (r *reports) readIndented(line string, follows bool) {
	text := strings.TrimSpace(line)
	found := r.inFinding
	inHeadline := found != nil && r.wrapped == &found.summary && follows
	label, value := splitField(line)
	switch {
	case label == "" || inHeadline || (r.inQuestion != nil && !isNextStep(label)):
		if r.wrapped != nil && len(*r.wrapped) < maxField {
			*r.wrapped = strings.TrimSpace(*r.wrapped + " " + text)
		}
	case found == nil:
		r.wrapped = nil
	case label == "fix" && found.fixLine == 0:
		found.fixLine = r.last
		r.wrapped = nil
	case label == "avoid" || found.fixLine > 0 || len(found.evidence) == maxReported:
		r.wrapped = nil
	default:
		found.evidence = append(found.evidence, finding.Evidence{Label: label, Text: value})
		r.wrapped = &found.evidence[len(found.evidence)-1].Text
	}
}

// splitField parts a line of a report into its label, which is empty on a further line, and its text.
func splitField(line string) (label, text string) {
	at := min(fieldColumn-1, len(line))
	if space := strings.IndexByte(line[at:], ' '); space >= 0 {
		return strings.TrimSpace(line[:at+space]), strings.TrimSpace(line[at+space:])
	}
	return strings.TrimSpace(line), ""
}

// keepCausesOnly drops all text that was copied from the log.
func (r *reports) keepCausesOnly() {
	for _, found := range r.findings {
		found.summary = ""
		found.evidence = nil
	}
	for _, question := range r.questions {
		question.What = "what the report leaves open"
	}
}

func (r *reported) finding() finding.Finding {
	found := finding.Finding{
		Cause: r.cause, Severity: r.severity, Summary: r.summary, Culprit: "unknown",
		Root: fmt.Sprint("line ", r.line), Fixes: []finding.Fix{},
	}
	if found.Summary == "" {
		found.Summary = r.cause.Entry().Title
	}
	found.Add("report", fmt.Sprintf("culprit's own report says so, at line %d", r.line))
	found.Evidence = append(found.Evidence, r.evidence...)
	if r.fixLine > 0 {
		summary := fmt.Sprintf("follow the fix that the report gives at line %d", r.fixLine)
		found.Fixes = []finding.Fix{{Summary: summary, Proof: finding.Known, Commands: []string{}, Env: map[string]*string{}}}
		found.Avoid = r.cause.Entry().Avoid
	}
	return found
}

// CleanReport is a report of culprit's own that found no error.
type CleanReport struct {
	// Line is where it says so.
	Line int
	// Alone says that the log holds nothing else.
	Alone bool
}

// cleanReport returns nil unless a log of so many lines has one.
func (r *reports) cleanReport(lines int) *CleanReport {
	if r.clean == 0 {
		return nil
	}
	return &CleanReport{Line: r.clean, Alone: r.title == 1 && r.end == lines}
}

// include puts the reports' errors before what the rest of the log shows, and their other findings after it.
func (e *Explanation) include(r *reports, thread bool) {
	var errors, others []finding.Finding
	for _, one := range r.findings {
		found := one.finding()
		if thread {
			found.Target = one.who
		}
		if found.Severity == finding.Error {
			errors = append(errors, found)
		} else {
			others = append(others, found)
		}
	}
	isReported := func(logged finding.Finding) bool {
		return slices.ContainsFunc(errors, func(f finding.Finding) bool { return f.Cause == logged.Cause })
	}
	// The report settles what the log's first failure leaves to choose.
	if !thread && slices.ContainsFunc(e.Findings, isReported) {
		ranked := slices.ContainsFunc(e.Symptom.Likely, func(id cause.ID) bool { return isReported(finding.Finding{Cause: id}) })
		if ranked {
			e.Findings = e.Findings[len(e.Symptom.Likely):]
			e.Questions = []finding.Question{}
		}
		e.Findings = slices.DeleteFunc(e.Findings, isReported)
	}
	if len(errors) > 0 {
		e.Symptom = Symptom{Likely: []cause.ID{errors[0].Cause}}
	}
	e.Findings = append(slices.Insert(e.Findings, 0, errors...), others...)
	for _, question := range r.questions {
		e.Questions = append(e.Questions, finding.Question{What: question.What, Settle: "as the report says"})
	}
}

// isNextStep recognises the label under an open question, also as older releases wrote it.
func isNextStep(label string) bool { return label == "next step" || label == "settle" }
