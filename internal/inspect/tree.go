package inspect

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/machine"
)

// Tree is what one file loads.
type Tree struct {
	Target diagnose.Target `json:"target"`
	// Objects are in load order, the file itself first.
	Objects      []Object           `json:"objects"`
	Problems     []Problem          `json:"problems"`
	Undetermined []finding.Question `json:"undetermined"`
	// AddressSpace is what the objects take together, in bytes.
	AddressSpace int64 `json:"address_space"`
}

// Object is one loaded file.
type Object struct {
	Name string     `json:"name"`
	Path string     `json:"path"`
	Via  loader.Via `json:"via"`
	// Rule is Via in words, with whose search path it was.
	Rule     string `json:"rule"`
	NeededBy string `json:"needed_by"`
	// InHost marks a file that the host had loaded before.
	InHost bool `json:"in_host,omitempty"`
}

// Problem is one thing that is unresolved.
type Problem struct {
	Kind loader.ProblemKind `json:"kind"`
	Name string             `json:"name"`
	// Object is the file that needs it.
	Object string      `json:"object"`
	When   loader.When `json:"when"`
	// File is the one that was found wanting, if any, and Detail what is wrong with it.
	File   string `json:"file,omitempty"`
	Detail string `json:"detail,omitempty"`
	// Searched lists where a missing library was looked for, in order.
	Searched []Place `json:"searched,omitempty"`
}

// Place is one step of a search.
type Place struct {
	Path    string `json:"path"`
	Rule    string `json:"rule"`
	Outcome string `json:"outcome"`

	// AbsentFromPATH marks a folder of PATH that lacks a DLL.
	AbsentFromPATH bool `json:"-"`
}

// Failed reports whether anything is unresolved. A preload that the loader
// skips with a complaint does not count.
func (t *Tree) Failed() bool {
	return slices.ContainsFunc(t.Problems, func(p Problem) bool { return p.When != loader.Ignored })
}

// TreeOf loads a file exactly as this machine would: unlike a diagnosis, it assumes no driver.
func TreeOf(m *machine.Machine, cache *loader.Cache, target diagnose.Target) (*Tree, error) {

	tree := &Tree{Target: target, Objects: []Object{}, Problems: []Problem{}, Undetermined: []finding.Question{}}
	process, load, err := startForTree(m, cache, target)
	if errors.Is(err, loader.ErrNotModelled) || errors.Is(err, machine.ErrUndetermined) {
		tree.Undetermined = append(tree.Undetermined, finding.Question{What: err.Error()})
		return tree, nil
	} else if err != nil {
		return nil, err
	}
	modules := load.Added
	if target.Kind == diagnose.Library && !load.Failed() {
		if process == nil {
			return nil, fmt.Errorf("%s is linked statically, so it cannot open a library", target.Host)
		}
		load = process.Open(target.Path, process.Program, loader.Mode{})
		modules = nil
		if load.Root != nil {
			modules = load.Root.Closure()
		}
	}
	for _, module := range slices.DeleteFunc(modules, (*loader.Module).Assumed) {
		tree.AddressSpace += module.File.Span
		tree.Objects = append(tree.Objects, Object{
			Name: path.Base(module.Name), Path: tidy(m, module), Via: module.Source.Via, Rule: module.Source.String(),
			NeededBy: tidy(m, module.NeededBy), InHost: !slices.Contains(load.Added, module),
		})
	}
	for _, problem := range load.Problems {
		tree.Problems = append(tree.Problems, describeProblem(m, process, problem))
	}
	tree.Undetermined = finding.AppendQuestions(tree.Undetermined, diagnose.QuestionsAbout(load.Undetermined...)...)
	return tree, nil
}

func startForTree(m *machine.Machine, cache *loader.Cache, target diagnose.Target) (*loader.Process, *loader.Load, error) {
	if target.Host == "" {
		return loader.StartBare(m, cache)
	}
	launch, err := python.Unwrap(m, target.Host)
	if err != nil {
		return nil, nil, err
	}
	return loader.Start(m.WithEnv(launch.Env), cache, launch.Program, nil)
}

func tidy(m *machine.Machine, module *loader.Module) string {
	if module == nil || module.Path == loader.BareProgram {
		return ""
	}
	return m.Tidy(module.Path)
}

func describeProblem(m *machine.Machine, process *loader.Process, problem loader.Problem) Problem {
	described := Problem{Kind: problem.Kind, Name: problem.Name, Object: tidy(m, problem.Module), When: problem.When}
	described.Detail = cmp.Or(problem.MountPoint, problem.Defect.String())
	if problem.Path != "" {
		described.File = m.Tidy(problem.Path)
	}
	if problem.Kind == loader.MissingLibrary {
		for candidate := range process.Search(problem.Name, problem.Module) {
			place := Place{Path: m.Tidy(candidate.Path), Rule: candidate.Source.String(), Outcome: candidate.Verdict()}
			described.Searched = append(described.Searched, place)
		}
	}
	return described
}
