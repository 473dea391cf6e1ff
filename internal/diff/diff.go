package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
)

// Side is one machine or environment.
type Side struct {
	Label   string
	Profile Profile
	// WithoutSettings marks a snapshot from before settings were kept. Nothing is known of those, so they differ from none.
	WithoutSettings bool
	// Diagnose is called for one side of a group at most, and only if a finding needs it.
	Diagnose func() (*diagnose.Diagnosis, error)
}

// Result is a comparison.
type Result struct {
	// Groups holds the like sides together. The first is the one that the others are compared with.
	Groups []*Group `json:"groups"`
	// Findings are the errors that one group has and another lacks, each with
	// the difference behind it as its culprit, and then a warning of the sides without a GPU.
	Findings     []finding.Finding  `json:"findings"`
	Undetermined []finding.Question `json:"undetermined"`
	// WithoutSettings lists the snapshots that are too old for their settings to be compared.
	WithoutSettings []string `json:"without_settings,omitempty"`
}

// Group is a set of sides with the same profile.
type Group struct {
	Members []string `json:"members"`
	// Errors lists the causes that its members fail of.
	Errors []cause.ID `json:"errors"`
	// Differences are from the first group, those that explain an error first.
	Differences []Difference `json:"differences"`

	// NoGPU is set if its members show no NVIDIA device.
	NoGPU bool `json:"no_gpu,omitempty"`

	side      Side
	diagnosis *diagnose.Diagnosis
}

// Difference is a fact with two values, of which "" is none.
type Difference struct {
	Kind  Kind   `json:"kind"`
	Name  string `json:"name"`
	First string `json:"first"`
	This  string `json:"this"`
	// Explains marks the difference behind one of the findings.
	Explains bool `json:"explains,omitempty"`
}

// Differs reports whether there is a difference that can change what loads.
func (r *Result) Differs() bool {
	return slices.ContainsFunc(r.Groups, func(g *Group) bool {
		return slices.ContainsFunc(g.Differences, Difference.matters)
	})
}

func (d Difference) matters() bool { return d.Kind != Place && d.Kind != Undetermined }

// maxExplained bounds the groups that are diagnosed again. Of the others, only the differences are listed.
const maxExplained = 20

// Compare groups the sides, and compares each group with the largest.
func Compare(sides []Side) (*Result, error) {
	r := &Result{Groups: group(sides), Findings: []finding.Finding{}, Undetermined: []finding.Question{}}
	for _, side := range sides {
		if side.WithoutSettings {
			r.WithoutSettings = append(r.WithoutSettings, side.Label)
		}
	}
	first := r.Groups[0]
	for _, g := range r.Groups {
		for _, fact := range g.side.Profile {
			if fact.Kind == Undetermined {
				r.Undetermined = append(r.Undetermined, finding.Question{What: "on " + g.Label() + ", " + fact.Name})
			}
		}
		g.Differences = between(first.side, g.side)
	}
	for _, bad := range r.Groups[:min(len(r.Groups), maxExplained+1)] {
		good := r.counterpart(bad)
		if good == nil {
			continue
		}
		found, blamed, err := explain(good, bad)
		if err != nil {
			return nil, err
		}
		r.Findings = append(r.Findings, found...)
		for _, d := range blamed {
			if bad == first {
				d.First, d.This = d.This, d.First
				good.mark(d, true)
			} else {
				bad.mark(d, good == first)
			}
		}
	}
	r.warnOfNoGPU()
	return r, nil
}

// counterpart returns the group against which the errors of one are explained, or
// nil. That is the largest one that works, and otherwise the largest.
func (r *Result) counterpart(bad *Group) *Group {
	if len(bad.Errors) == 0 {
		return nil
	}
	var chosen *Group
	merit := func(g *Group) int { return 2*rank(len(g.Errors) == 0) + rank(g.NoGPU == bad.NoGPU) }
	for _, g := range r.Groups {
		if g != bad && (chosen == nil || merit(g) < merit(chosen)) {
			chosen = g
		}
	}
	return chosen
}

// mark puts a difference that explains an error first. One that profiles leave out, such
// as that of CUDA_VISIBLE_DEVICES, is added if its values are those of this group and the first.
func (g *Group) mark(d Difference, againstFirst bool) {
	i := slices.IndexFunc(g.Differences, func(known Difference) bool { return known.Kind == d.Kind && known.Name == d.Name })
	if i >= 0 {
		g.Differences[i].Explains = true
	} else if againstFirst {
		d.Explains = true
		g.Differences = append(g.Differences, d)
	}
	slices.SortStableFunc(g.Differences, func(a, b Difference) int { return rank(a.Explains) - rank(b.Explains) })
}

// warnOfNoGPU keeps a node without a GPU from passing for a sound one.
func (r *Result) warnOfNoGPU() {
	var without Group
	for _, g := range r.Groups {
		if g.NoGPU && !slices.Contains(g.Errors, cause.NoDevice) {
			without.Members = append(without.Members, g.Members...)
		}
	}
	if without.Members != nil {
		r.Findings = append(r.Findings, finding.Finding{
			Cause: cause.NoDevice, Severity: finding.Warning, Culprit: gpuFact, Target: without.Label(),
			Summary:  "nothing can run on a GPU on " + without.Label() + ": no NVIDIA device shows there",
			Evidence: []finding.Evidence{}, Fixes: []finding.Fix{},
		})
	}
}

// rank sorts true first.
func rank(first bool) int {
	if first {
		return 0
	}
	return 1
}

// group puts the largest group first, and of two equal ones the one that works.
func group(sides []Side) (groups []*Group) {
	byProfile := map[string]*Group{}
	for _, side := range sides {
		side.Profile = side.Profile.normalised()
		key := fmt.Sprintf("%t %q", side.WithoutSettings, slices.SortedFunc(slices.Values(side.Profile), compareFacts))
		g := byProfile[key]
		if g == nil {
			g = &Group{side: side, Errors: []cause.ID{}, NoGPU: side.Profile.value(Hardware, gpuFact) == ""}
			for _, fact := range side.Profile {
				if fact.Kind == Verdict && fact.Value == string(finding.Error) {
					g.Errors = append(g.Errors, cause.ID(fact.Name))
				}
			}
			byProfile[key] = g
			groups = append(groups, g)
		}
		g.Members = append(g.Members, side.Label)
	}
	groups = foldOlder(groups)
	slices.SortStableFunc(groups, func(a, b *Group) int {
		return cmp.Or(len(b.Members)-len(a.Members), rank(len(a.Errors) == 0)-rank(len(b.Errors) == 0))
	})
	return groups
}

func compareFacts(a, b Fact) int {
	return cmp.Or(slices.Index(kinds, a.Kind)-slices.Index(kinds, b.Kind), strings.Compare(a.Name, b.Name))
}

func differences(first, this Profile) []Difference {
	found := []Difference{}
	facts := slices.SortedFunc(slices.Values(slices.Concat(first, this)), compareFacts)
	for _, fact := range slices.CompactFunc(facts, func(a, b Fact) bool { return compareFacts(a, b) == 0 }) {
		d := Difference{Kind: fact.Kind, Name: fact.Name, First: first.value(fact.Kind, fact.Name), This: this.value(fact.Kind, fact.Name)}
		// An import that fails never gets to its later libraries.
		unreached := d.Kind == Library && ((d.First == "" && first.Fails()) || (d.This == "" && this.Fails()))
		// Where the program does not even start, nothing is known of what it would have had.
		unknown := slices.Contains([]Kind{System, Package, Library}, d.Kind) && (!first.starts() || !this.starts())
		// An error that only one side has is a difference already.
		unshared := d.Kind == Culprit && (d.First == "" || d.This == "")
		if d.First != d.This && !unreached && !unknown && !unshared && (d.Kind != Place || len(found) == 0 || found[0].Kind == Place) {
			found = append(found, d)
		}
	}
	return found
}

// Label names a group by its first members.
func (g *Group) Label() string {
	const most = 3
	switch n := len(g.Members); {
	case n == 1:
		return g.Members[0]
	case n <= most:
		return strings.Join(g.Members[:n-1], ", ") + " and " + g.Members[n-1]
	}
	return fmt.Sprintf("%s and %d more", g.Members[0], len(g.Members)-1)
}

// absence is the word for a fact of this kind that a side lacks.
func (k Kind) absence() string {
	switch k {
	case Variable:
		return "unset"
	case Limit:
		return "unlimited"
	case Library:
		return "not loaded"
	case Package:
		return "not installed"
	case Undetermined:
		return "known"
	default:
		return "none"
	}
}

// Values returns the two values as people read them. Of long lists, that is the entries that only one has.
func (d Difference) Values() (first, this string) {
	first = cmp.Or(d.First, d.Kind.absence())
	this = cmp.Or(d.This, d.Kind.absence())
	// A part of a setting means little alone.
	if d.isOfSettings() {
		return first, this
	}
	separator := ":"
	if strings.ContainsAny(d.First+d.This, `;\`) {
		separator = ";"
	}
	a := strings.Split(d.First, separator)
	b := strings.Split(d.This, separator)
	only := func(own, other []string) string {
		extra := slices.DeleteFunc(slices.Clone(own), func(entry string) bool { return slices.Contains(other, entry) })
		return strings.Join(extra, separator)
	}
	const short = 60
	extraA := only(a, b)
	extraB := only(b, a)
	switch {
	case len(d.First)+len(d.This) <= short, extraA == d.First, extraB == d.This, extraA+extraB == "":
		return first, this
	case extraA == "":
		return "without " + extraB, "with " + extraB
	case extraB == "":
		return "with " + extraA, "without " + extraA
	default:
		return "with " + extraA, "with " + extraB
	}
}
