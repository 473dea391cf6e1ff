package imports

import (
	"slices"

	"github.com/culprit/culprit/internal/loader"
)

// A fault rests on absences: of what it misses, and of whatever the code tested on
// its way there. Following sees only what plain code makes, so none of them is proved
// yet. Before a fault stands, all that has run is searched for another way in which
// they could exist. If there is one, the import is followed again with that in mind.
// A healthy import has no fault, and so pays for none of this.

// maxRounds bounds how often a request is followed. A fault that the last round refutes is left as a doubt.
const maxRounds = 4

// absence is a module, a name of a module, or a variable that was not seen to exist.
type absence struct{ module, name, variable string }

// supply says how well unseen code could account for an absence.
type supply uint8

const (
	unsupplied supply = iota
	// possiblySupplied leaves the verdict open, and likelySupplied does not.
	possiblySupplied
	likelySupplied
)

// premise is an absence that the import of a module has acted on.
type premise struct {
	absence
	by *module
}

// proofs holds what has been found out about absences, through all rounds. The zero value is ready to use.
type proofs struct {
	supplies map[absence]supply
	// suspects are the packages that make names unseen. There are usually more, so each is examined as it is missed.
	suspects []string
	// refutations counts the absences that were found to be supplied after a fault had rested on them.
	refutations int
	natives     loader.Cache
}

// assume is called where something seems absent. Unless that is known to be in doubt, it becomes a premise.
func (f *follower) assume(a absence) supply {
	if a.name != "" && slices.Contains(f.proofs.suspects, topOf(a.module)) {
		f.examine([]absence{a})
	}
	known := f.proofs.supplies[a]
	if known == unsupplied {
		f.premises = append(f.premises, premise{a, f.frame.importing})
	}
	return known
}

// stands reports whether the absences that an exception may rest on are real.
func (f *follower) stands(e *exception) bool {
	// Other packages' tests seldom decide it, and there are hundreds.
	matters := func(p premise) bool {
		if last := len(e.chain) - 1; last >= 0 && topOf(e.chain[last].module.name) == topOf(p.by.name) {
			return true
		}
		return slices.ContainsFunc(e.chain, func(s statement) bool { return s.module == p.by })
	}
	var absences []absence
	for _, p := range f.premises {
		isMissed := p.absence == absence{module: e.fault.Module, name: e.fault.Name}
		if (isMissed || matters(p)) && !slices.Contains(absences, p.absence) {
			absences = append(absences, p.absence)
		}
	}
	f.examine(absences)
	before := f.proofs.refutations
	for _, a := range absences {
		if f.proofs.supplies[a] == unsupplied {
			continue
		}
		f.proofs.refutations++
		if a.name != "" && f.proofs.supplies[a] == likelySupplied {
			f.proofs.suspects = append(f.proofs.suspects, topOf(a.module))
		}
	}
	return f.proofs.refutations == before
}

// examine finds out the supply of each absence that has not been examined yet.
func (f *follower) examine(absences []absence) {
	if f.proofs.supplies == nil {
		f.proofs.supplies = map[absence]supply{}
	}
	absences = slices.DeleteFunc(slices.Clone(absences), func(a absence) bool {
		if _, examined := f.proofs.supplies[a]; examined {
			return true
		}
		f.proofs.supplies[a] = f.supplyOutsideSource(a)
		// The sources could add nothing to that, and there are many.
		return f.proofs.supplies[a] == likelySupplied
	})
	if len(absences) == 0 {
		return
	}
	for i, found := range f.searchSources(absences) {
		a := absences[i]
		f.proofs.supplies[a] = max(f.proofs.supplies[a], found.supply())
	}
}
