package report

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inspect"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/loader/windows"
)

// WindowsTree is Tree for a Windows file.
func (p *Printer) WindowsTree(tree *inspect.Tree, load *inspect.WindowsLoad) {
	p.branches(tree)
	p.assumed(load.Assumed)
	p.problems(foldPATH(tree.Problems), "only when it is first called, which may be never")
	p.Questions(tree.Undetermined)
	p.Blank()
	switch files := treeSize(tree); {
	case tree.Failed():
		p.Paragraph(fmt.Sprintf("%s; %s. %s", files, finding.Count(len(tree.Problems), "problem"), windowsVerdict(tree, load.Error)))
	case len(tree.Undetermined) > 0:
		p.Paragraph("No verdict.")
	case len(tree.Problems) > 0:
		p.Paragraph(files + "; it loads, but not every delayed import resolves.")
	default:
		p.Paragraph(files + "; every library and symbol resolves.")
	}
}

// foldPATH gives one line to the folders of PATH that lack a DLL, since WSL's PATH has dozens.
func foldPATH(problems []inspect.Problem) []inspect.Problem {
	const mostListed = 3
	rule := windows.Rule(windows.ViaPATH)
	absent := string(windows.Absent)
	problems = slices.Clone(problems)
	for i, problem := range problems {
		kept := slices.DeleteFunc(slices.Clone(problem.Searched), func(place inspect.Place) bool {
			return place.AbsentFromPATH
		})
		if count := len(problem.Searched) - len(kept); count > mostListed {
			folded := inspect.Place{Path: finding.Count(count, "folder") + "/" + problem.Name, Rule: rule, Outcome: absent}
			problems[i].Searched = append(kept, folded)
		}
	}
	return problems
}

func (p *Printer) assumed(dlls []inspect.AssumedDLL) {
	byProvider := map[string][]string{}
	for _, dll := range dlls {
		byProvider[dll.From] = append(byProvider[dll.From], dll.Name)
	}
	var parts []string
	for _, from := range slices.Sorted(maps.Keys(byProvider)) {
		names := strings.Join(byProvider[from], ", ")
		if from == windows.FromWindows {
			names = finding.Count(len(byProvider[from]), "DLL")
		}
		parts = append(parts, names+" from "+from)
	}
	if parts != nil {
		p.Blank()
		p.Paragraph("Assumed, and not read: " + strings.Join(parts, "; ") + ".")
	}
}

// windowsVerdict gives the error that the user saw, and what lies behind it.
func windowsVerdict(tree *inspect.Tree, code windows.Code) string {
	first := tree.Problems[0]
	opening := fmt.Sprintf("Loading %s fails with error %d", path.Base(tree.Target.Path), code)
	switch first.Kind {
	case loader.MissingLibrary:
		var missing []string
		for _, problem := range tree.Problems {
			if problem.Kind != loader.MissingLibrary {
				continue
			}
			name := problem.Name
			if from := windows.Provider(name); from != "" {
				name += " (from " + from + ")"
			}
			if !slices.Contains(missing, name) {
				missing = append(missing, name)
			}
		}
		verdict := fmt.Sprintf("%s: what Windows cannot find is %s.", opening, strings.Join(missing, ", "))
		if target := strings.ToLower(tree.Target.Path); strings.Contains(target, "/site-packages/") || path.Ext(target) == ".pyd" {
			verdict += " If its package adds folders before it loads this file, name them with --dll-dir."
		}
		return verdict
	case loader.UndefinedSymbol:
		return fmt.Sprintf("%s: %s lacks %s.", opening, first.File, first.Name)
	}
	return fmt.Sprintf("%s: %s is %s.", opening, cmp.Or(first.File, first.Name), first.Detail)
}
