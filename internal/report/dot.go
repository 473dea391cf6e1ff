package report

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/culprit/culprit/internal/inspect"
	"github.com/culprit/culprit/internal/loader"
)

// drawing is a tree on its way to Graphviz. Nodes are numbered, so that names appear only in labels.
type drawing struct {
	*Printer
	ids map[string]int
}

// edge joins the nodes of two keys. A file's key is its path.
type edge struct{ from, to string }

// Dot writes a tree in Graphviz's language. Each file hangs under the one that asked
// for it first, and an edge that fails is red. Windows is nil for a Linux file.
func (p *Printer) Dot(tree *inspect.Tree, windows *inspect.WindowsLoad) {
	d := drawing{p, map[string]int{}}
	var caption []string
	for _, question := range tree.Undetermined {
		caption = append(caption, "undetermined: "+question.What)
	}
	if windows != nil && windows.Error != 0 {
		caption = append(caption, fmt.Sprintf("fails with error %d", windows.Error))
	}
	p.line("digraph culprit {")
	p.line(`  graph [rankdir=LR, fontname="sans-serif", label=`, d.label(caption...), "];")
	p.line(`  node [shape=box, fontname="sans-serif", fontsize=11];`)
	p.line(`  edge [fontname="sans-serif", fontsize=9];`)

	rules := map[edge]string{}
	edges := []edge{}
	for i, object := range tree.Objects {
		if i > 0 && object.InHost {
			d.node(object.Path, ", color=gray50, fontcolor=gray50", object.Name, path.Dir(object.Path), "loaded already")
			continue
		}
		d.node(object.Path, "", object.Name, path.Dir(object.Path))
		if i > 0 {
			e := edge{object.NeededBy, object.Path}
			rules[e] = object.Rule
			edges = append(edges, e)
		}
	}
	problems := map[edge][]inspect.Problem{}
	for _, problem := range tree.Problems {
		e := edge{problem.Object, d.lacking(problem)}
		if _, drawn := rules[e]; !drawn && problems[e] == nil {
			edges = append(edges, e)
		}
		problems[e] = append(problems[e], problem)
	}
	for _, e := range edges {
		// What asks may be the host, which is not among the objects.
		d.node(e.from, ", shape=ellipse", cmp.Or(e.from, tree.Target.Host, "the program"))
		d.edge(e, rules[e], problems[e])
	}
	p.line("}")
}

// node draws one, unless the key has one already.
func (d drawing) node(key, attributes string, lines ...string) {
	if _, drawn := d.ids[key]; !drawn {
		d.ids[key] = len(d.ids)
		d.line(fmt.Sprintf("  n%d [label=%s%s];", d.ids[key], d.label(lines...), attributes))
	}
}

// lacking returns the key of what a problem points at: the file that was found wanting, or else a gap.
func (d drawing) lacking(problem inspect.Problem) string {
	const gap = ", style=dashed"
	key := problem.File
	lines := []string{path.Base(problem.File), path.Dir(problem.File)}
	switch {
	case problem.File != "":
	case problem.Kind == loader.UndefinedSymbol:
		key = "\x00"
		lines = []string{"no loaded file"}
	default:
		key = "\x00" + problem.Name
		lines = []string{problem.Name, "not loaded"}
	}
	d.node(key, gap, lines...)
	return key
}

func (d drawing) edge(e edge, rule string, problems []inspect.Problem) {
	const mostListed = 3
	lines := []string{rule}
	attributes := ""
	for _, problem := range problems[:min(len(problems), mostListed)] {
		lines = append(lines, string(problem.Kind)+": "+demangle.Filter(problem.Name, demangle.MaxLength(10)))
	}
	if more := len(problems) - mostListed; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	if slices.ContainsFunc(problems, func(p inspect.Problem) bool { return p.When != loader.Ignored }) {
		attributes = ", color=red, fontcolor=red, penwidth=3"
	} else if problems != nil {
		attributes = ", color=darkorange, fontcolor=darkorange, style=dashed"
	}
	d.line(fmt.Sprintf("  n%d -> n%d [label=%s%s];", d.ids[e.from], d.ids[e.to], d.label(lines...), attributes))
}

// label quotes lines. Graphviz would expand backslashes and entities in them, and refuses very long ones.
func (d drawing) label(lines ...string) string {
	const longest = 160
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")
	var quoted []string
	for _, line := range lines {
		if text := []rune(d.prose(line)); len(text) > longest {
			quoted = append(quoted, escape.Replace(string(text[:longest/2])+"…"+string(text[len(text)-longest/2:])))
		} else if len(text) > 0 {
			quoted = append(quoted, escape.Replace(string(text)))
		}
	}
	return `"` + strings.Join(quoted, `\n" + "`) + `"`
}
