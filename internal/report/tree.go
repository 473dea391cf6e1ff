package report

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fatih/color"
	"github.com/ianlancetaylor/demangle"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inspect"
	"github.com/culprit/culprit/internal/loader"
)

// Tree is the document of `culprit tree`.
type Tree struct {
	Envelope
	*inspect.Tree
	Windows *inspect.WindowsLoad `json:"windows,omitempty"`
}

// TreeStatus lets a failure outweigh an open question.
func TreeStatus(tree *inspect.Tree) Status {
	if tree.Failed() {
		return Faulty
	}
	return Verdict{}.Status(nil, tree.Undetermined)
}

// Tree shows what a file loads, and then what is unresolved.
func (p *Printer) Tree(tree *inspect.Tree) {
	p.branches(tree)
	p.problems(tree.Problems, "the loader complains and goes on")
	p.Questions(tree.Undetermined)
	p.Blank()
	switch files := treeSize(tree); {
	case tree.Failed():
		p.Paragraph(fmt.Sprintf("%s; %s. `culprit check` names the cause and a fix.", files, finding.Count(len(tree.Problems), "problem")))
	case len(tree.Undetermined) > 0:
		p.Paragraph("No verdict.")
	default:
		p.Paragraph(files + "; every library and symbol resolves.")
	}
}

func treeSize(tree *inspect.Tree) string {
	return finding.Count(len(tree.Objects), "file") + ", " + finding.Size(tree.AddressSpace) + " of address space"
}

// branches draws each file once, under the one that asked for it first.
func (p *Printer) branches(tree *inspect.Tree) {
	loaded := map[string]bool{}
	children := map[string][]inspect.Object{}
	for _, object := range tree.Objects {
		loaded[object.Path] = true
	}
	var inHost []string
	for i, object := range tree.Objects {
		if i > 0 && object.InHost {
			inHost = append(inHost, object.Name)
		} else if i > 0 {
			children[object.NeededBy] = append(children[object.NeededBy], object)
		}
	}
	missing := map[string][]string{}
	for _, problem := range tree.Problems {
		if problem.Kind == loader.MissingLibrary || problem.Kind == loader.BadFile || problem.Kind == loader.WrongArchitecture {
			missing[problem.Object] = append(missing[problem.Object], problem.Name)
		}
	}
	var draw func(parent, indent string, depth int)
	draw = func(parent, indent string, depth int) {
		// Past this depth the drawing stops indenting, so that it stays linear in size.
		const maxIndent = 40
		count := len(children[parent]) + len(missing[parent])
		for i := range count {
			branch := "├─ "
			below := "│  "
			if i == count-1 {
				branch = "└─ "
				below = "   "
			}
			if depth >= maxIndent {
				below = ""
			}
			if i < len(missing[parent]) {
				failure := []color.Attribute{color.FgRed, color.Bold}
				p.branch(indent+branch, indent+below+"  ", cell{Clean(missing[parent][i]), failure}, cell{"not loaded", failure})
				continue
			}
			object := children[parent][i-len(missing[parent])]
			stem := "  "
			if len(children[object.Path])+len(missing[object.Path]) > 0 {
				stem = "│ "
			}
			p.branch(indent+branch, indent+below+stem, cell{text: Clean(object.Name)}, cell{text: p.prose(path.Dir(object.Path))},
				cell{"[" + Clean(object.Rule) + "]", []color.Attribute{color.Faint}})
			draw(object.Path, indent+below, depth+1)
		}
	}
	if len(tree.Objects) > 0 {
		p.line(p.bold(p.prose(tree.Objects[0].Path)))
		draw(tree.Objects[0].Path, "", 0)
	}
	if inHost != nil {
		p.Blank()
		p.Paragraph(fmt.Sprintf("Loaded already by %s: %s.", cmp.Or(tree.Target.Host, "any program"), strings.Join(inHost, ", ")))
	}
}

// cell is a piece of a line, and how it is painted.
type cell struct {
	text       string
	attributes []color.Attribute
}

// branch writes cells after a lead. Those that do not fit go on in further lines, after the lines of the drawing.
func (p *Printer) branch(lead, further string, cells ...cell) {
	line := lead
	used := columns(lead)
	gap := ""
	for _, c := range cells {
		for i, text := range p.wrap(c.text, columns(further), columns(further)) {
			if gap != "" && (i > 0 || (p.Width > 0 && used+len(gap)+columns(text) > p.Width)) {
				p.line(line)
				line = further
				used = columns(further)
				gap = ""
			}
			line += gap + p.paint(text, c.attributes...)
			used += len(gap) + columns(text)
			gap = "  "
		}
	}
	p.line(line)
}

// searched lists where a library was looked for, or points to an earlier search that went the same way.
func (p *Printer) searched(problem inspect.Problem, earlier []inspect.Problem) {
	samePlace := func(a, b inspect.Place) bool {
		return path.Dir(a.Path) == path.Dir(b.Path) && a.Rule == b.Rule && a.Outcome == b.Outcome
	}
	for _, other := range earlier {
		if len(problem.Searched) > 1 && slices.EqualFunc(problem.Searched, other.Searched, samePlace) {
			p.Field("looked", "as for "+other.Name+", above")
			return
		}
	}
	for _, place := range problem.Searched {
		p.Field("looked", fmt.Sprintf("%s [%s]: %s", path.Dir(place.Path), place.Rule, place.Outcome))
	}
}

// problems lists what is unresolved. Ignored says what becomes of a problem that does not stop the load.
func (p *Printer) problems(problems []inspect.Problem, ignored string) {
	const mostSymbols = 5
	symbols := map[string]int{}
	for i, problem := range problems {
		if problem.Kind == loader.UndefinedSymbol {
			symbols[problem.Object]++
			if symbols[problem.Object] > mostSymbols {
				continue
			}
		}
		p.Blank()
		p.tagged(string(problem.Kind), color.FgRed, Clean(demangle.Filter(problem.Name, demangle.MaxLength(10))), color.Bold)
		if problem.Object != "" {
			p.Field("needed by", problem.Object)
		}
		switch {
		case problem.Kind == loader.NoExecMount:
			p.Field("file", problem.File+" is on "+problem.Detail+", which is mounted with noexec")
		case problem.Detail != "":
			p.Field("file", problem.File+" is "+problem.Detail)
		case problem.File != "":
			p.Field("file", problem.File)
		}
		p.searched(problem, problems[:i])
		switch problem.When {
		case loader.AtCall:
			p.Field("when", "it starts, and dies at the first call")
		case loader.Ignored:
			p.Field("when", ignored)
		}
	}
	for _, object := range slices.Sorted(maps.Keys(symbols)) {
		if more := symbols[object] - mostSymbols; more > 0 {
			p.Blank()
			p.Paragraph(fmt.Sprintf("... and %s for %s, which --json lists.",
				finding.Count(more, "more undefined symbol"), path.Base(object)))
		}
	}
}
