package diff

import (
	"slices"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/redact"
)

// lockedMemoryFact is the limit on memory that InfiniBand and other direct transfers have to lock.
const lockedMemoryFact = "ulimit -l"

// addSettings adds what decides how the ranks of a job talk to one another.
func (p *Profile) addSettings(d *diagnose.Diagnosis) {
	m := d.Inventory.Machine
	for _, name := range m.Variables() {
		if diagnose.IsCommunicationSetting(name) {
			p.add(Variable, name, portable(d, redact.Setting(name, m.Getenv(name))))
		}
	}
	// The size is rounded, since the usual limit is a share of the memory, which differs a little between like machines.
	switch bytes, known := m.LockedMemoryLimit(); {
	case known && bytes == machine.Unlimited:
		p.add(Limit, lockedMemoryFact, Limit.absence())
	case known:
		p.add(Limit, lockedMemoryFact, finding.Size(bytes))
	}
}

// isOfSettings reports whether a difference is in what a side that is WithoutSettings does not show.
func (d Difference) isOfSettings() bool {
	switch d.Kind {
	case Variable:
		return diagnose.IsSetting(d.Name)
	case Verdict, Culprit:
		return d.Name == string(cause.HarmfulSetting)
	default:
		return false
	}
}

// between lists the differences in what both sides show.
func between(first, this Side) []Difference {
	return slices.DeleteFunc(differences(first.Profile, this.Profile), func(d Difference) bool {
		if d.Name == lockedMemoryFact {
			return d.First == "" || d.This == ""
		}
		return (first.WithoutSettings || this.WithoutSettings) && d.isOfSettings()
	})
}

// foldOlder moves each group without settings into the first other one that it cannot be told from.
func foldOlder(groups []*Group) []*Group {
	return slices.DeleteFunc(slices.Clone(groups), func(older *Group) bool {
		if !older.side.WithoutSettings {
			return false
		}
		i := slices.IndexFunc(groups, func(g *Group) bool { return !g.side.WithoutSettings && len(between(g.side, older.side)) == 0 })
		if i >= 0 {
			groups[i].Members = append(groups[i].Members, older.Members...)
		}
		return i >= 0
	})
}
