package solve

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/parallel"
	"github.com/culprit/culprit/internal/solve/registry"
	"github.com/culprit/culprit/internal/solve/resolver"
	"github.com/culprit/culprit/internal/version"
)

// graph is one search: the packages met so far, and what each constraint means.
type graph struct {
	Julia
	resolver.Search
	stdlibs map[string]knowledge.Stdlib
	bad     []*knowledge.BadRelease
	nodes   []*node
	byUUID  map[string]*node
	facts   map[*resolver.Constraint]fact
	proof   []*resolver.Constraint
	err     error
}

// node is a package. Its releases are numbered from 1.
type node struct {
	*resolver.Package
	name, uuid string
	releases   []registry.Release
	stdlib     bool
	installed  Installed
	// registered is nil for a package whose version is fixed.
	registered *registry.Package
	// stated holds the entries that are constraints already, and tried the releases whose entries all are.
	stated map[*registry.Entry]bool
	tried  map[int]bool
	// unmoved is its installed version or none, if it is in the manifest.
	unmoved *resolver.Term
}

// fact is what a constraint says: a want, a known fault, a misfit, or that some releases
// of a package need a dependency within some bounds.
type fact struct {
	want     *Want
	bad      *knowledge.BadRelease
	misfit   *Misfit
	of, dep  *node
	releases resolver.Term
	bounds   string
}

func (n *node) version() version.Version {
	if n.Chosen() == resolver.Absent {
		return ""
	}
	return n.releases[n.Chosen()-1].Version
}

func (n *node) among(test func(*registry.Release) bool) resolver.Term {
	return n.Where(func(i int) bool { return i != resolver.Absent && test(&n.releases[i-1]) })
}

// outside is the term that breaks a requirement. Nil ranges allow any version.
func (n *node) outside(ranges registry.Ranges, required bool) resolver.Term {
	return n.Where(func(i int) bool {
		if i == resolver.Absent {
			return required
		}
		return ranges != nil && !ranges.Has(n.releases[i-1].Number)
	})
}

func (q Julia) search() (*graph, error) {
	g := &graph{Julia: q, stdlibs: knowledge.JuliaStdlibs(q.Release), byUUID: map[string]*node{}, facts: map[*resolver.Constraint]fact{}}
	g.stdlibs[juliaUUID] = knowledge.Stdlib{Name: "julia", Version: q.Release}
	for i, want := range q.Wants {
		g.state(fact{want: &q.Wants[i]}, g.node(want.UUID, want.Name).outside(want.Ranges, !want.IfPresent))
	}
	for _, p := range q.Installed {
		g.node(p.UUID, p.Name)
	}
	if !q.AllowKnownBad {
		g.forbidKnownBad()
	}
	g.forbidMisfits()
	proof, err := g.Run(g.advance)
	g.proof = proof
	return g, cmp.Or(g.err, err)
}

// juliaUUID stands for Julia itself, on which every package depends.
const juliaUUID = "1222c4b2-2114-5bfd-aeef-88e4692bbb3e"

func (g *graph) state(meaning fact, terms ...resolver.Term) { g.facts[g.Forbid(terms...)] = meaning }

func (g *graph) node(uuid, name string) *node {
	if n := g.byUUID[uuid]; n != nil {
		return n
	}
	n := &node{name: name, uuid: uuid, stated: map[*registry.Entry]bool{}, tried: map[int]bool{}}
	if i := slices.IndexFunc(g.Installed, func(p Installed) bool { return p.UUID == uuid }); i >= 0 {
		n.installed = g.Installed[i]
	}
	stdlib, isStdlib := g.stdlibs[uuid]
	n.stdlib = isStdlib
	if !isStdlib && !n.installed.Tracked {
		n.registered = g.Registry.Package(uuid)
	}
	if n.registered != nil {
		n.releases = slices.Clone(n.registered.Releases)
		g.err = cmp.Or(g.err, n.registered.Err)
		// A manifest may keep a release that has been yanked since.
		n.releases = slices.DeleteFunc(n.releases, func(r registry.Release) bool { return r.Yanked && r.Version != n.installed.Version })
	} else if fixed := cmp.Or(stdlib.Version, n.installed.Version); fixed != "" {
		n.releases = []registry.Release{{Version: fixed, Number: registry.NumberOf(fixed)}}
	}
	n.Package = resolver.NewPackage(len(n.releases))
	if n.installed.Version != "" {
		n.unmoved = new(n.Where(func(i int) bool { return i == resolver.Absent || n.releases[i-1].Version == n.installed.Version }))
	}
	g.byUUID[uuid] = n
	g.nodes = append(g.nodes, n)
	return n
}

// named returns the package that the manifest or the registries know by a name, or nil.
func (g *graph) named(name string) *node {
	if i := slices.IndexFunc(g.nodes, func(n *node) bool { return n.name == name }); i >= 0 {
		return g.nodes[i]
	}
	for _, uuid := range g.Registry.UUIDs(name) {
		return g.node(uuid, name)
	}
	return nil
}

func (g *graph) forbidKnownBad() {
	for i := range knowledge.Julia().Bad {
		bad := &knowledge.Julia().Bad[i]
		if bad.OS != "" && bad.OS != g.OS {
			continue
		}
		n := g.named(bad.Package)
		other := g.named(bad.With)
		if n == nil || (bad.With != "" && other == nil) {
			continue
		}
		terms := []resolver.Term{n.among(func(r *registry.Release) bool {
			if n.installed.Tracked {
				return slices.Contains(n.installed.Faults, bad)
			}
			return bad.Versions.Allows(r.Version)
		})}
		if other != nil {
			terms = append(terms, other.among(func(r *registry.Release) bool { return bad.WithVersions.Allows(r.Version) }))
		}
		g.bad = append(g.bad, bad)
		g.state(fact{bad: bad}, terms...)
	}
}

// faultsAvoided lists the known faults that involve a package and that the solution steers around.
func (g *graph) faultsAvoided(n *node) (faults []*knowledge.BadRelease) {
	for _, bad := range g.bad {
		if (bad.Package == n.name || bad.With == n.name) && g.steersAround(bad) {
			faults = append(faults, bad)
		}
	}
	return faults
}

// steersAround reports whether the solution has the packages of a known fault,
// in releases from which an update could lead to it.
func (g *graph) steersAround(bad *knowledge.BadRelease) bool {
	chosen := g.named(bad.Package).version()
	return chosen != "" && (bad.Versions.Allows(chosen) || chosen.Before(bad.Versions.Lowest())) &&
		(bad.With == "" || g.named(bad.With).version() != "")
}

// advance first keeps what is installed, and then settles each needed package.
func (g *graph) advance() bool {
	for _, n := range g.nodes {
		if n.unmoved != nil && g.Decide(*n.unmoved) {
			return true
		}
	}
	for _, n := range g.nodes {
		switch {
		case n.Allows(resolver.Absent) || n.stdlib || n.tried[n.Chosen()]:
			continue
		case n.tried[n.best()]:
			best := n.best()
			g.Decide(n.Where(func(i int) bool { return i == best }))
		default:
			g.stateNeeds(n, n.best())
		}
		return g.err == nil
	}
	return false
}

// best is the newest possible release, or else the newest of the series that is
// nearest to the installed one, and upward if it can be.
func (n *node) best() (best int) {
	series := registry.NumberOf(n.installed.Version).Series()
	for i, release := range slices.Backward(n.releases) {
		if !n.Allows(i + 1) {
			continue
		}
		own := release.Number.Series()
		if best == 0 || (n.installed.Version != "" && own.Compare(series) >= 0 && own != n.releases[best-1].Number.Series()) {
			best = i + 1
		}
	}
	return best
}

// stateNeeds turns what a release depends on into constraints, each for all the
// releases that share it.
func (g *graph) stateNeeds(n *node, release int) {
	n.tried[release] = true
	if n.registered == nil {
		for _, need := range n.installed.Needs {
			every := n.among(func(*registry.Release) bool { return true })
			g.require(n, every, g.node(need.UUID, need.Name), need.Ranges, need.Text, !need.IfPresent)
		}
		return
	}
	needs, err := n.registered.Needs()
	g.err = cmp.Or(g.err, err)
	if err != nil {
		return
	}
	number := n.releases[release-1].Number
	weak := needs.WeakDeps
	weakCompat := needs.WeakCompat
	if g.Release.Cut(2).Before("1.9") {
		weak = nil
		weakCompat = nil
	}
	g.readAhead(needs.Deps, number)
	uuids := map[string]string{"julia": juliaUUID}
	for _, entry := range slices.Concat(needs.Deps, weak) {
		if entry.For.Has(number) {
			uuids[entry.Name] = entry.Values[0]
		}
	}
	for i := range needs.Deps {
		entry := &needs.Deps[i]
		if n.stated[entry] || !entry.For.Has(number) {
			continue
		}
		// What is listed in both tables is weak.
		var weakFor registry.Ranges
		for _, other := range weak {
			if other.Name == entry.Name {
				weakFor = append(weakFor, other.For...)
			}
		}
		n.stated[entry] = true
		releases := n.among(func(r *registry.Release) bool { return entry.For.Has(r.Number) && !weakFor.Has(r.Number) })
		g.require(n, releases, g.node(entry.Values[0], entry.Name), nil, "", true)
	}
	g.stateBounds(n, number, needs.Compat, uuids)
	g.stateBounds(n, number, weakCompat, uuids)
}

// stateBounds does the same for a table of bounds. The UUIDs are those of the release's dependencies.
func (g *graph) stateBounds(n *node, number registry.Number, table []registry.Entry, uuids map[string]string) {
	for i := range table {
		entry := &table[i]
		if n.stated[entry] || !entry.For.Has(number) || uuids[entry.Name] == "" {
			continue
		}
		ranges, err := registry.ParseRanges(entry.Values...)
		n.stated[entry] = true
		if err != nil {
			g.err = fmt.Errorf("the registry's bound of %s on %s: %w", n.name, entry.Name, err)
		}
		releases := n.among(func(r *registry.Release) bool { return entry.For.Has(r.Number) })
		g.require(n, releases, g.node(uuids[entry.Name], entry.Name), ranges, strings.Join(entry.Values, ", "), entry.Name == "julia")
	}
}

// readAhead reads the files of a release's new dependencies side by side.
func (g *graph) readAhead(deps []registry.Entry, number registry.Number) {
	deps = slices.DeleteFunc(slices.Clone(deps), func(e registry.Entry) bool { return !e.For.Has(number) || g.byUUID[e.Values[0]] != nil })
	parallel.Each(len(deps), func(i int) {
		if p := g.Registry.Package(deps[i].Values[0]); p != nil {
			_, _ = p.Needs() // The error is kept, and reported if the package is tried.
		}
	})
}

func (g *graph) require(n *node, releases resolver.Term, dep *node, ranges registry.Ranges, bounds string, strong bool) {
	if dep != n {
		g.state(fact{of: n, dep: dep, releases: releases, bounds: bounds}, releases, dep.outside(ranges, strong))
	}
}
