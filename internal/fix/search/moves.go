package search

import (
	"slices"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/installer"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/inventory/packaging"
	"github.com/culprit/culprit/internal/version"
)

// The costs order the moves. They weigh how likely one is to work, how much the user would mind it, and how long it takes.
const (
	// costOfStep is that of the next release in a search that is under way, and costOfGuess that of one that nothing points to.
	costOfStep  = 1
	costOfGuess = 10
	// costOfLacking and costOfAsking are where the searches on the two sides of a fault start.
	costOfLacking = 2
	costOfAsking  = 4
	// costOfRank is for a package that was asked for by name, and counts twice for an application.
	costOfRank  = 3
	costOfHeavy = 8
	// costOfDetour is for going on from a candidate that has only exchanged one fault for another.
	costOfDetour = 2
	// costOfHaste is for choosing between two rivals while the packages that need one of them may yet change.
	costOfHaste = 30
)

// freedom says how much else the installer may change to make a move possible.
type freedom int

const (
	// nothingElse lets it only add packages.
	nothingElse freedom = iota
	// libraries lets it move what was not asked for by name, and what is heavy only if the move is.
	libraries
	// anything lets it move all that is not fixed.
	anything
)

// move is a change to a candidate that may mend one of its faults.
type move struct {
	from *candidate
	// fault is the id of that fault.
	fault   string
	cost    int
	freedom freedom
	// weighed is set once the cost includes what the installer's answer changes.
	weighed bool
	// heavy is set once the cost includes a large download. Those come together, as PyTorch and its libraries do, and count once.
	heavy bool

	conda   bool
	install []finding.Requirement
	remove  []string
	// again unpacks what install names although it is installed, and alone leaves its dependencies as they are.
	again, alone bool
	source       installer.Source
	variables    []finding.VariableEdit
	// asOf, if it is set, takes the releases that were the newest when the last of these packages was published.
	asOf []inventory.Package
	// guessedFrom is the missing module whose name is all that speaks for the wheel, or "".
	guessedFrom string
	// span is set if the move is part of a search through a package's releases, and first if it starts one.
	span  *span
	first bool
}

// expand queues the moves that a candidate's faults suggest.
func (s *search) expand(c *candidate) {
	if all := untangleAll(c); all != nil {
		s.offer(c, c.faults[0], 0, []*move{all})
	}
	for i, f := range c.faults {
		cost := i
		if isTangle(f) && !c.hasOnlyTangles() {
			cost += costOfHaste
		}
		stated := slices.Concat(proposed(c, f), declared(c, f))
		restoring := slices.Concat(repairs(f), s.hiddenDamage(c, f))
		s.offer(c, f, cost, slices.Concat(s.asLocked(c, f), stated, restoring, s.suppliers(c, f), otherReleases(f, stated != nil)))
	}
}

// offer queues those of a fault's moves that can be made, at some more cost.
func (s *search) offer(c *candidate, f fault, cost int, moves []*move) {
	for _, m := range moves {
		m.from = c
		m.fault = f.id
		m.cost += c.cost + cost
		if m.conda {
			// conda's solver changes little by itself, and takes seconds for each answer.
			m.freedom = libraries
		}
		if s.permits(m) {
			s.push(m)
		}
	}
}

// permits reports whether a move can be made here at all, and adds the cost of what it would change.
func (s *search) permits(m *move) bool {
	c := m.from
	if m.install == nil && m.remove == nil && m.span == nil {
		return c != s.root && s.Variables
	}
	if s.installerFor(m.conda) == nil || (c != s.root && c.conda != m.conda) || (m.variables != nil && !s.Variables) {
		return false
	}
	costliest := 0
	forced := s.forcedBy(m)
	for _, name := range slices.Concat(m.moved(), forced) {
		if s.wants.fixed[name] || slices.Contains(c.walked, name) {
			return false
		}
		// A rule removes a package only to put it, or its rival, back.
		if !slices.Contains(m.remove, name) {
			costliest = max(costliest, s.wants.rank(name)*costOfRank)
			if s.wants.heavy[name] {
				m.chargeHeavy()
			}
		}
	}
	m.cost += costliest
	if forced != nil {
		m.cost += costOfDetour
		m.freedom = anything
	}
	// Nothing says which of its releases the installer will take.
	if slices.ContainsFunc(forced, func(name string) bool { return s.wants.applications[name] }) {
		m.cost += costOfGuess
	}
	if removesRequired(m) {
		m.cost += costOfGuess + costOfHeavy
	}
	return true
}

// forcedBy lists the wheels that would have to move too, since their bounds allow none of the releases that a move could take.
func (s *search) forcedBy(m *move) (names []string) {
	if m.conda || m.alone {
		return nil
	}
	for _, wanted := range m.requirements() {
		for _, r := range m.from.dependents()[wanted.Package()] {
			pinned := m.asOf != nil && r.Spec.Exact() != ""
			excludes := r.isMet(m.from.d) && (pinned || !version.Overlap(r.Spec, wanted.Spec))
			if excludes && slices.Contains(m.moved(), wanted.Package()) && !slices.Contains(m.moved(), r.by.Name) {
				names = append(names, r.by.Name)
			}
		}
	}
	return names
}

// removesRequired reports whether a move takes away a wheel that another requires, and puts nothing of that name back.
func removesRequired(m *move) bool {
	return !m.conda && slices.ContainsFunc(m.remove, func(name string) bool {
		stays := func(r dependency) bool { return !slices.Contains(m.remove, r.by.Name) }
		return !isNamed(name, m.install) && slices.ContainsFunc(m.from.dependents()[name], stays)
	})
}

// requirements returns what the installer is to be asked for.
func (m *move) requirements() []finding.Requirement {
	if m.span != nil {
		return []finding.Requirement{{Name: m.span.name, Spec: m.span.spec()}}
	}
	return m.install
}

func (m *move) chargeHeavy() {
	if !m.heavy {
		m.cost += costOfHeavy
	}
	m.heavy = true
}

// moved leaves out the packages that a move names only to hold them where they are, or to unpack them again.
func (m *move) moved() (names []string) {
	if m.span != nil {
		return []string{m.span.name}
	}
	for _, r := range m.install {
		installed := m.from.versionOf(r.Package(), m.conda)
		if installed == "" || m.asOf != nil || r.Spec == "" || !packaging.Allows(r.Spec, installed) {
			names = append(names, r.Package())
		}
	}
	return append(names, m.remove...)
}

// proposed makes a move of each remedy that the fault's rule has for it.
func proposed(c *candidate, f fault) (moves []*move) {
	for _, remedy := range f.found.Remedies {
		change := remedy.Packages
		if onlyEdits(remedy) {
			moves = append(moves, &move{variables: remedy.Variables, conda: c.conda})
		}
		if change == nil || change.Julia || change.FromSource || remedy.Commands != nil || remedy.ChangesFiles() {
			continue
		}
		m := &move{
			cost: len(moves), first: true, conda: change.Conda, install: slices.Clone(change.Install), remove: change.Remove,
			again: change.Reinstall, alone: change.Alone || change.Reinstall, variables: remedy.Variables,
			source: installer.Source{Index: change.Index, KeepPyPI: change.KeepPyPI},
		}
		for i, r := range m.install {
			if installed := c.versionOf(r.Package(), m.conda); change.Upgrade && installed != "" {
				m.install[i].Spec = span{low: installed.Public()}.spec()
			}
		}
		moves = append(moves, m)
	}
	return moves
}

// repairs unpacks again the packages on the two sides whose files are not those on record.
func repairs(f fault) (moves []*move) {
	for _, pkg := range slices.Concat(f.lacking, f.asking[:min(len(f.asking), 2)]) {
		if pkg.Wheel != nil && pkg.Wheel.IsAltered() {
			pin := finding.Pin(pkg.Name, pkg.Version)
			moves = append(moves, &move{install: []finding.Requirement{pin}, again: true, alone: true})
		}
	}
	return moves
}

// otherReleases starts a search through the releases of each package on the two sides of a fault.
// If something states which release fits, to go back through the older ones is a last resort.
func otherReleases(f fault, stated bool) (moves []*move) {
	// The further out a package is on the way to the fault, the less it has to do with it.
	const costOfDistance = 3
	asking := slices.DeleteFunc(slices.Clone(f.asking), func(pkg inventory.Package) bool { return hasPackage(f.lacking, pkg.Name) })
	for i, pkg := range f.lacking {
		moves = append(moves, releasesOf(pkg, f, asking[:min(len(asking), 1)], costOfLacking+i*costOfStep)...)
	}
	for i, pkg := range asking {
		others := f.lacking[:min(len(f.lacking), 1)]
		if i+1 < len(asking) && len(others) == 0 {
			others = asking[i+1 : i+2]
		}
		moves = append(moves, releasesOf(pkg, f, others, costOfAsking+i*costOfDistance)...)
	}
	for _, m := range moves {
		if stated && m.span != nil && m.span.high != "" {
			m.cost += costOfGuess
		}
	}
	return moves
}

// releasesOf tries the release that was current when the other side was published, the newest, and the older ones in turn.
func releasesOf(pkg inventory.Package, f fault, others []inventory.Package, cost int) (moves []*move) {
	inConda := pkg.Manager == inventory.Conda
	installed := pkg.Version.Public()
	if len(others) > 0 && !inConda && f.direction == eitherWay {
		moves = append(moves, &move{cost: cost, first: true, install: []finding.Requirement{{Name: pkg.Name}}, asOf: others})
	}
	walk := func(releases span) {
		moves = append(moves, &move{cost: cost + costOfStep, conda: inConda, first: true, span: &releases})
	}
	if f.direction == eitherWay || f.direction == onlyNewer {
		walk(span{name: pkg.Name, low: installed, lowFault: f.id})
	}
	if f.direction == eitherWay || f.direction == onlyOlder {
		walk(span{name: pkg.Name, high: installed, highFault: f.id, stride: 1})
	}
	return moves
}
