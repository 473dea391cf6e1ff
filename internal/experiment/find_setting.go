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
	// next is how it fails with the changes, if they only get it further.
	next *trial.Outcome
	// telling has the variables without which it fails in another way, if nothing makes it work.
	telling []string
}

// repeater repeats one failing trial with changes.
type repeater struct {
	*experiment
	failure failure
	// took is the time of the last trial that worked, or 0.
	took time.Duration
	// further is the first result in which one change got the trial further.
	further searchResult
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
	} else if f.now.Result == trial.Hung && f.work == nil && t.Project == "" {
		// The first trial has brought the files into memory, and a search without result takes some twenty more.
		t.Patience = min(t.Patience, 2*leastPatience)
	}
	switch outcome := r.run(t); {
	case outcome.Result == trial.Passed:
		r.took = outcome.Took
		return search.Works
	case r.stopped != nil, signatureOf(outcome) == signatureOf(f.now):
		return search.Same
	case len(changes) == 1 && r.further.changes == nil && outcome.Failed() && outcome.GetsFurtherThan(f.now):
		// A module that is imported earlier or later moves the failure, and mends nothing.
		if kind := changes[0].kind; kind != importFirst && kind != importLast {
			r.further = searchResult{changes: changes, next: outcome}
		}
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
	s := r.searchAmong(all)
	least, found := s.Least()
	switch {
	case !found:
		return r.changeWhatIsNeeded(all, pick(all, s.Telling))
	case len(least) == 0:
		return searchResult{passedAgain: true}
	}
	partners, passedAgain := findPartners(s, all, least)
	if passedAgain {
		return searchResult{passedAgain: true}
	}
	result := searchResult{changes: r.withoutBystanders(pick(all, least)), partners: pick(all, partners)}
	for i := range result.changes {
		result.changes[i] = r.refine(result.changes, i)
	}
	return result
}

// withoutBystanders tries once more without each of several changes. One chance failure would have a harmless setting blamed.
func (r *repeater) withoutBystanders(changes []change) []change {
	for i := len(changes) - 1; i >= 0 && len(changes) > 1; i-- {
		if fewer := slices.Delete(slices.Clone(changes), i, i+1); r.try(fewer) == search.Works {
			changes = fewer
		}
	}
	return changes
}

func (r *repeater) searchAmong(all []change) *search.Search {
	var candidates []search.Candidate
	for _, c := range all {
		candidates = append(candidates, c.Candidate)
	}
	return search.New(candidates, func(numbers []int) search.Verdict { return r.try(pick(all, numbers)) })
}

// changeWhatIsNeeded goes on where nothing can be taken away whole. It looks into what has altered the failure or is named in it.
func (r *repeater) changeWhatIsNeeded(all, telling []change) (result searchResult) {
	const mostSuspects = 8
	suspects := slices.Clone(telling)
	for _, c := range all {
		isTelling := slices.ContainsFunc(telling, func(other change) bool { return other.name == c.name })
		if c.kind == unsetVariable && isTelling {
			result.telling = append(result.telling, c.name)
		} else if c.kind == unsetVariable && mentions(r.failure.now.LastWords(), c.name) {
			suspects = append(suspects, c)
		}
	}
	for _, suspect := range suspects[:min(len(suspects), mostSuspects)] {
		c, found := r.harmfulPart(suspect)
		if !found && suspect.kind == unsetVariable {
			c, found = r.betterValue(suspect.name)
		}
		if found {
			return searchResult{changes: []change{c}}
		}
	}
	if r.further.changes != nil {
		return r.further
	}
	if r.predictionOf([]failure{r.failure}) == nil {
		result.changes = r.workaround()
	}
	return result
}

// mentionsVariable reports whether a message has a variable's name or its value. A short value counts only in quotes.
func mentionsVariable(words, name, value string) bool {
	return mentions(words, name) || mentions(words, value) || mentions(words, "'"+value+"'") || mentions(words, `"`+value+`"`)
}

// mentions passes over texts so short that they turn up in a message by chance.
func mentions(words, text string) bool {
	const longEnough = 5
	return len(text) >= longEnough && strings.Contains(words, text)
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
// That also shows a failure to have been one of chance.
func findPartners(s *search.Search, all []change, least []int) (partners []int, passedAgain bool) {
	if len(least) > 1 {
		return nil, false
	}
	var others []int
	for i, c := range all {
		if all[least[0]].kind == unsetVariable && c.kind == unsetVariable && !c.Risky && i != least[0] {
			others = append(others, i)
		}
	}
	if s.Try(others) != search.Works {
		return nil, false
	}
	partners = s.Narrow(others)
	return partners, partners == nil
}
