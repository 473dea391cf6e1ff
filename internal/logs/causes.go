package logs

import (
	"cmp"
	"slices"
	"sync"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/datafile"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/shell"
)

// odds weigh a cause against the others that give the same symptom, before the
// rest of the log is heard. They are judgements from public reports, and only
// their ratios matter.
type odds struct {
	cause  cause.ID
	weight float64
}

// prior is the odds of a symptom's causes, as the data files give them.
type prior map[cause.ID]float64

// ranked lists the odds, the likeliest first.
func (p prior) ranked() (all []odds) {
	for id, weight := range p {
		all = append(all, odds{id, weight})
	}
	slices.SortFunc(all, func(a, b odds) int { return cmp.Or(cmp.Compare(b.weight, a.weight), cmp.Compare(a.cause, b.cause)) })
	return all
}

// fillAdvice returns the advice with a symptom's particulars in place of $name and the like.
func fillAdvice(a cause.Advice, fill func(string) string) cause.Advice {
	filled := cause.Advice{Fix: fill(a.Fix)}
	for _, command := range a.Commands {
		var words []string
		for _, word := range command {
			words = append(words, fill(word))
		}
		filled.Commands = append(filled.Commands, words)
	}
	return filled
}

// follow proposes advice from the data files.
func (s *suspect) follow(a cause.Advice) {
	proposal := finding.Remedy{Summary: a.Fix}
	for _, words := range a.Commands {
		proposal.Commands = append(proposal.Commands, shell.Run(words...))
	}
	s.Propose(proposal)
}

// families has the lesser causes of each kind of symptom.
var families = sync.OnceValue(func() map[string]prior { return *datafile.Decode[map[string]prior](data, "data/families.toml") })
