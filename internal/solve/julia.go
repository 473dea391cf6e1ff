package solve

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/inventory/julia"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/solve/registry"
	"github.com/culprit/culprit/internal/version"
)

// Julia is a question about Julia packages.
type Julia struct {
	Registry *registry.Set
	Release  version.Version
	// OS is Julia's name for the system, such as "linux".
	OS    string
	Wants []Want
	// Installed is the manifest to stay near.
	Installed []Installed
	// Weak holds the UUIDs in the project's [weakdeps].
	Weak          []string
	AllowKnownBad bool
	// Driver and GPUs rule out the releases that do not suit them. Either may be unknown.
	Driver version.Version
	GPUs   []nvidia.Capability
}

// Want is a requirement on one package.
type Want struct {
	Name, UUID string
	// Ranges is nil for any version. Text is the bound as it was written.
	Ranges registry.Ranges
	Text   string
	From   Origin
	// IfPresent bounds a package without asking for it.
	IfPresent bool
}

// Origin says where a want comes from.
type Origin int

// The origins.
const (
	Typed Origin = iota
	InProject
	InCompat
	Pinned
)

// String gives the requirement as it would be typed.
func (w Want) String() string {
	text := w.Name
	if w.Text != "" {
		text += "@" + w.Text
	}
	return text + [...]string{InProject: " (in the project)", InCompat: " (in [compat])", Pinned: " (pinned)"}[w.From]
}

// Installed is a package of the manifest.
type Installed struct {
	Name, UUID string
	Version    version.Version
	Direct     bool
	// Tracked packages come from a path or git, so their own source says what
	// they Need and which known Faults they have. They are never replaced.
	Tracked bool
	Needs   []Want
	Faults  []*knowledge.BadRelease
}

// Answer is a working set, or else the reason that there is none.
type Answer struct {
	// Versions leaves out the standard libraries.
	Versions map[string]version.Version
	// Moves lists the packages that Pkg must be told about, in order of name.
	Moves []Move
	// Avoided lists the known faults of packages in the set, whose releases were steered around.
	Avoided []*knowledge.BadRelease
	// Ceilings are the limits of the machine that keep packages from newer releases.
	Ceilings []Misfit
	// Toolkit is the CUDA release that CUDA.jl must be told to use, if its own choice would not suit a GPU.
	Toolkit  version.Version
	Conflict *Conflict
}

// Move takes a package From its installed version, if it has one, To another.
type Move struct {
	Name     string
	From, To version.Version
	// Indirect packages are only there for the sake of others.
	Indirect bool
	// Weak ones are in the project's [weakdeps]. Pkg would leave one that it is told
	// to add in [deps] and then fail to remove it, so they only follow the others.
	Weak bool
}

// String describes the move.
func (m Move) String() string {
	if m.From == "" || m.From == m.To {
		return m.Name + " " + string(m.To)
	}
	return fmt.Sprintf("%s %s → %s", m.Name, m.From, m.To)
}

// Change states the moves as work for Pkg, or returns nil if there are none.
func (a *Answer) Change() *finding.PackageChange {
	if a.Moves == nil {
		return nil
	}
	change := &finding.PackageChange{Julia: true}
	for _, move := range a.Moves {
		if move.Weak {
			continue
		}
		// Naming a package makes it direct, and removing it afterwards undoes only that.
		change.Install = append(change.Install, finding.Pin(move.Name, move.To.Public()))
		if move.Indirect {
			change.Remove = append(change.Remove, move.Name)
		}
	}
	return change
}

// Ask adds a requirement written as NAME or NAME@RANGE, or with an operator of [compat], as in NAME>=1.2.
func (q *Julia) Ask(spec string) (err error) {
	at := strings.IndexAny(spec+"@", "@^~=<>")
	name := strings.TrimSpace(spec[:at])
	bound := strings.TrimPrefix(spec[at:], "@")
	bounded := at < len(spec)
	// Pkg cannot be asked for one build of a release, although it prints them.
	bound, _, _ = strings.Cut(bound, "+")
	if release, equals := strings.CutPrefix(bound, "="); equals {
		bound = strings.TrimPrefix(release, "=")
	}
	want := Want{Name: name, Text: bound}
	uuids := q.Registry.UUIDs(name)
	for uuid, stdlib := range knowledge.JuliaStdlibs(q.Release) {
		if stdlib.Name == name {
			uuids = []string{uuid}
		}
	}
	if i := slices.IndexFunc(q.Installed, func(p Installed) bool { return p.Name == name }); i >= 0 {
		uuids = []string{q.Installed[i].UUID}
	}
	switch {
	case len(uuids) > 1:
		return fmt.Errorf("%d registered packages are named %s; add the right one to the project first", len(uuids), name)
	case uuids == nil && q.Registry.Spelling(name) != "":
		return fmt.Errorf("no registry has a package named %s; did you mean %s?", name, q.Registry.Spelling(name))
	case uuids == nil:
		return fmt.Errorf("no registry has a package named %q; looked in %s", name, strings.Join(q.Registry.Paths, ", "))
	case strings.IndexAny(bound, "^~<>") == 0:
		want.Ranges, err = registry.ParseCompat(bound)
	case bounded:
		want.Ranges, err = registry.ParseRanges(strings.Split(bound, ",")...)
	}
	want.UUID = uuids[0]
	// Earlier wants have priority, and those that were typed go before those from a file.
	asked := slices.IndexFunc(q.Wants, func(w Want) bool { return w.From != Typed })
	if asked < 0 {
		asked = len(q.Wants)
	}
	q.Wants = slices.Insert(q.Wants, asked, want)
	return err
}

// Solve finds the working set that is nearest to the manifest, and otherwise
// newest. Packages that are wanted earlier have priority.
func (q Julia) Solve() (*Answer, error) {
	g, err := q.search()
	switch {
	case err != nil:
		return nil, err
	case g.proof != nil:
		return &Answer{Conflict: q.explain(g)}, nil
	}
	answer := &Answer{Versions: map[string]version.Version{}}
	for _, n := range g.nodes {
		chosen := n.version()
		if n.stdlib || chosen == "" {
			continue
		}
		answer.Versions[n.name] = chosen
		direct := slices.ContainsFunc(q.Wants, func(w Want) bool { return w.UUID == n.uuid && !w.IfPresent })
		// Left to itself, Pkg would take the release that is known to be bad.
		avoided := g.faultsAvoided(n)
		steered := avoided != nil
		for _, bad := range avoided {
			if !slices.Contains(answer.Avoided, bad) {
				answer.Avoided = append(answer.Avoided, bad)
			}
		}
		if ceiling := g.ceiling(n); ceiling != nil {
			answer.Ceilings = append(answer.Ceilings, *ceiling)
			steered = true
		}
		from := n.installed.Version
		if !n.installed.Tracked && ((from != "" && from != chosen) || (direct && !n.installed.Direct) || (steered && from == "")) {
			answer.Moves = append(answer.Moves, Move{n.name, from, chosen, !direct, !direct && slices.Contains(q.Weak, n.uuid)})
		}
	}
	answer.Toolkit = q.toolkitToRequest(answer.Versions[julia.RuntimeJLL])
	// Adding a package as it stands is what makes Pkg resolve, if there is no other to name.
	if answer.Moves != nil && !slices.ContainsFunc(answer.Moves, func(m Move) bool { return !m.Weak }) {
		if i := slices.IndexFunc(g.nodes, func(n *node) bool { return n.installed.Direct && n.registered != nil }); i >= 0 {
			answer.Moves = append(answer.Moves, Move{Name: g.nodes[i].name, To: g.nodes[i].version()})
		}
	}
	slices.SortFunc(answer.Moves, func(a, b Move) int { return cmp.Compare(a.Name, b.Name) })
	return answer, nil
}
