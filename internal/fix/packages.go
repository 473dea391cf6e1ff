package fix

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/journal"
	"github.com/culprit/culprit/internal/remedy"
	"github.com/culprit/culprit/internal/version"
	"github.com/culprit/culprit/internal/view/staged"
)

// changePackages carries out a step, and has the journal keep all that it replaces.
func (s *Session) changePackages(ctx context.Context, step Step) error {
	// An earlier step may have changed what is installed.
	d, err := s.Diagnose(s.Edits)
	if err != nil {
		return err
	}
	inv := d.Inventory
	change := step.Fix.Remedy.Packages
	install := func() error { return s.run(ctx, remedy.PackageCommands(inv, change)) }
	if change.Julia {
		// Pkg leaves the old versions in the depot, so the project's files are all that has to be kept.
		return s.watch(projectFiles(inv), install)
	}
	s.notePackages(inv, step)
	if step.Staged != nil && !change.Conda {
		err = s.Journal.Exchange(ctx, s.entry, inv.Prefix, outgoing(inv, step.Staged), incoming(step.Staged))
	} else {
		err = s.watch(projectFiles(inv), func() error {
			return s.Journal.Observe(s.entry, inv.Prefix, protection(inv, step.Staged), install)
		})
	}
	if err != nil {
		return err
	}
	if d, err = s.Diagnose(s.Edits); err != nil {
		return err
	}
	s.entry.After = installedPackages(d.Inventory)
	return s.Journal.Save(s.entry)
}

// notePackages puts on record what is installed before the whole fix, and what is to change.
func (s *Session) notePackages(inv *inventory.Inventory, step Step) {
	if s.entry.Named == nil {
		s.entry.Before = installedPackages(inv)
		s.entry.Named = map[string]version.Spec{}
	}
	change := step.Fix.Remedy.Packages
	for _, name := range change.Remove {
		s.entry.Named[name] = ""
	}
	for _, requirement := range change.Install {
		s.entry.Named[requirement.Package()] = requirement.Spec
	}
}

// watch records some files before and after a program that may rewrite them, also if it fails.
func (s *Session) watch(files []string, rewrite func() error) error {
	first := len(s.entry.Changes)
	for _, file := range files {
		change, err := journal.Watch(file)
		if err != nil {
			return err
		}
		s.entry.Changes = append(s.entry.Changes, change)
	}
	if err := s.Journal.Save(s.entry); err != nil {
		return err
	}
	failure := rewrite()
	for i := range files {
		change := &s.entry.Changes[first+i]
		state, err := change.Now()
		if err != nil {
			return cmp.Or(failure, err)
		}
		change.After = &state
	}
	return cmp.Or(failure, s.Journal.Save(s.entry))
}

// projectFiles lists the files outside the environment that its manager rewrites.
func projectFiles(inv *inventory.Inventory) []string {
	if inv.Julia != nil {
		return juliaFiles(inv.Julia.Stack[0])
	}
	if inv.Conda == nil || inv.Conda.Manager() != "pixi" {
		return nil
	}
	files := remedy.PixiFilesOf(inv.Conda.Dir)
	return []string{files.Manifest, files.Pyproject, files.Lock}
}

// outgoing leaves out a file that a package which stays lists too, such as the __init__.py of a shared folder.
func outgoing(inv *inventory.Inventory, change *staged.Change) (files []string) {
	needed := map[string]bool{}
	for _, other := range owners(inv) {
		if !slices.ContainsFunc(change.Remove, func(pkg staged.Package) bool { return pkg.Name == other.Name }) {
			addAll(needed, other.files())
		}
	}
	for _, pkg := range change.Remove {
		files = append(files, pkg.Files...)
	}
	return slices.DeleteFunc(files, func(file string) bool { return needed[file] })
}

func incoming(change *staged.Change) (files []journal.Incoming) {
	for _, pkg := range change.Add {
		for _, file := range pkg.Files {
			files = append(files, journal.Incoming{Path: file, Source: pkg.Root + "/" + file})
		}
	}
	return files
}

func addAll(set map[string]bool, files []string) {
	for _, file := range files {
		set[file] = true
	}
}

// protection says which files an installer may touch. Without a staged change that is any.
// Linking no more than needed matters in a container, where a link copies the file out of the image.
func protection(inv *inventory.Inventory, change *staged.Change) func(file string, size int64) journal.Protection {
	const largestCopy = 4 << 20
	owned := map[string]bool{}
	for _, pkg := range owners(inv) {
		addAll(owned, pkg.files())
	}
	atRisk := map[string]bool{}
	if change != nil {
		for _, pkg := range slices.Concat(change.Remove, change.Add) {
			addAll(atRisk, pkg.Files)
		}
	}
	return func(file string, size int64) journal.Protection {
		// The manager's history, and the indexes that packages' scripts keep up to date, belong to no package.
		if !owned[file] && size <= largestCopy && !strings.Contains(file, "/site-packages/") {
			return journal.Copied
		}
		if change == nil || atRisk[file] || path.Dir(file) == "conda-meta" {
			return journal.Linked
		}
		return journal.Unprotected
	}
}
