package experiment

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/culprit/culprit/internal/experiment/search"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/trial"
)

// searchResult is what repeating a failing trial has shown.
type searchResult struct {
	// changes are the least that make it work, or nil.
	changes []change
	// partners are other variables without which the first does no harm.
	partners []change
	// passedAgain says that it worked without any change.
	passedAgain bool
}

// repeater repeats one failing trial with changes.
type repeater struct {
	*experiment
	failure failure
	// took is the time of the last trial that worked, or 0.
	took time.Duration
}

func (r *repeater) try(changes []change) search.Verdict {
	// Once it is known how long the trial takes, a hang need not be waited out.
	const leastPatience = 5 * time.Second
	f := r.failure
	f.repeats++
	r.Progress(fmt.Sprintf("%s; searching for the cause, trial %d", f.effect(), f.repeats))
	t := r.trialOf(f.attempt, changes...)
	if f.now.Result == trial.Hung && r.took > 0 {
		t.Patience = min(t.Patience, leastPatience+2*r.took)
	}
	switch outcome := r.run(t); {
	case outcome.Result == trial.Passed:
		r.took = outcome.Took
		return search.Works
	case r.stopped != nil, signatureOf(outcome) == signatureOf(f.now):
		return search.Same
	}
	return search.Other
}

func (e *experiment) search(f failure) searchResult {
	r := &repeater{experiment: e, failure: f}
	// The model's own fix spares the search.
	for _, changes := range e.proposedChanges(f) {
		if r.try(changes) == search.Works {
			return searchResult{changes: changes}
		}
	}
	all := e.candidates(f)
	var candidates []search.Candidate
	for _, c := range all {
		candidates = append(candidates, c.Candidate)
	}
	s := search.New(candidates, func(numbers []int) search.Verdict { return r.try(pick(all, numbers)) })
	least, found := s.Least()
	if len(least) == 0 {
		return searchResult{passedAgain: found}
	}
	result := searchResult{changes: pick(all, least), partners: pick(all, findPartners(s, all, least))}
	for i := range result.changes {
		result.changes[i] = r.refine(result.changes, i)
	}
	return result
}

// proposedChanges returns the first edit of variables of each finding that predicts a failure.
func (e *experiment) proposedChanges(f failure) (proposals [][]change) {
	for _, found := range e.d.Findings {
		i := slices.IndexFunc(found.Remedies, func(r finding.Remedy) bool {
			return len(r.Variables) == 1 && r.Automatic() && r.Packages == nil && !r.ChangesFiles()
		})
		if i >= 0 && e.predicts(&found, f.attempt) && !slices.ContainsFunc(e.tried.Confirmed, sameAs(&found)) {
			edit := found.Remedies[i].Variables[0]
			proposals = append(proposals, []change{{kind: proposed, name: edit.Name, edit: &edit}})
		}
	}
	return proposals
}

// findPartners looks for other variables whose removal does as well as that of the one that was found.
func findPartners(s *search.Search, all []change, least []int) []int {
	if len(least) > 1 || all[least[0]].kind != unsetVariable {
		return nil
	}
	var others []int
	for i, c := range all {
		if c.kind == unsetVariable && !c.Risky && i != least[0] {
			others = append(others, i)
		}
	}
	if others == nil || s.Try(others) != search.Works {
		return nil
	}
	return s.Narrow(others)
}

// refine makes one of some changes smaller: one file of a folder, or one option of a variable.
func (r *repeater) refine(changes []change, i int) change {
	whole := changes[i]
	parts := whole.parts
	with := func(some []string) change {
		c := whole
		c.parts = some
		return c
	}
	switch {
	case whole.kind == unsetVariable && r.secrets.mayShow(whole.name):
		var separator string
		parts, separator = splitValue(whole.name, r.d.Machine.Getenv(whole.name))
		with = func(some []string) change {
			kept := slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return slices.Contains(some, part) })
			edit := &finding.VariableEdit{Name: whole.name, Value: new(strings.Join(kept, separator))}
			return change{kind: dropPart, name: whole.name, edit: edit, parts: some}
		}
	case whole.kind != hideFiles:
		return whole
	}
	if len(parts) < 2 {
		return whole
	}
	words := wordsOf(r.failure.now)
	var candidates []search.Candidate
	var numbers []int
	for n, part := range parts {
		candidates = append(candidates, search.Candidate{Weight: r.weigh(part, words)})
		numbers = append(numbers, n)
	}
	needed := search.New(candidates, func(some []int) search.Verdict {
		if len(some) == 0 {
			return search.Same
		}
		return r.try(slices.Replace(slices.Clone(changes), i, i+1, with(pick(parts, some))))
	}).Narrow(numbers)
	if len(needed) == len(parts) {
		return whole
	}
	return with(pick(parts, needed))
}

// weigh favours a file or an option that the failure mentions.
func (r *repeater) weigh(part, words string) float64 {
	inStack := slices.ContainsFunc(r.failure.now.Frames(), func(frame trial.Frame) bool { return strings.HasPrefix(frame.File, part) })
	if option, _, _ := strings.Cut(strings.TrimLeft(part, "-"), "="); inStack || strings.Contains(words, option) {
		return named
	}
	return possible
}

// splitValue divides a list of flags, folders or options.
func splitValue(name, value string) (parts []string, separator string) {
	flags := strings.Fields(value)
	switch {
	case !slices.ContainsFunc(flags, func(flag string) bool { return !strings.HasPrefix(flag, "-") }):
		return flags, " "
	case strings.HasSuffix(name, "PATH") && !strings.Contains(value, `\`), name == "GLIBC_TUNABLES":
		separator = ":"
	case strings.Contains(value, ";"):
		separator = ";"
	default:
		separator = ","
	}
	return strings.Split(value, separator), separator
}
