package fix

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/inventory/project"
	"github.com/culprit/culprit/internal/journal"
	"github.com/culprit/culprit/internal/remedy"
	"github.com/culprit/culprit/internal/version"
	"github.com/culprit/culprit/internal/view/staged"
)

// changePackages carries out a step, and has the journal keep all that it replaces.
func (s *Session) changePackages(ctx context.Context, step Step) error {
	// An earlier step may have changed what is installed.
	d, err := s.TakeStock()
	if err != nil {
		return err
	}
	inv := d.Inventory
	change := step.Fix.Remedy.Packages
	if change.Julia {
		// Pkg leaves the old versions in the depot, so the project's files are all that has to be kept.
		return s.Journal.Rewrite(s.entry, juliaFiles(inv.Julia.Stack[0]), func(func() error) error {
			return s.run(ctx, remedy.PackageCommands(inv, change))
		})
	}
	s.notePackages(inv, step)
	if err := s.install(ctx, inv, step); err != nil {
		return err
	}
	if d, err = s.TakeStock(); err != nil {
		return err
	}
	s.entry.After = installedPackages(d.Inventory)
	return s.Journal.Save(s.entry)
}

// notePackages puts on record what is installed before the whole fix, and what is to change.
func (s *Session) notePackages(inv *inventory.Inventory, step Step) {
	if s.entry.Prefix == "" {
		s.entry.Prefix = inv.Prefix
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

// install moves staged wheels in by itself, and leaves the rest to the environment's manager.
func (s *Session) install(ctx context.Context, inv *inventory.Inventory, step Step) error {
	change := step.Fix.Remedy.Packages
	if step.Staged == nil {
		return s.observe(ctx, inv, nil, remedy.PackageCommands(inv, change))
	}
	declaring := projectCommands(inv, step.Staged)
	switch {
	case declaring != nil && project.Of(inv).Tool == project.Pixi:
		// pixi resolves again, and also mends whatever else differs from its lock file.
		return s.observe(ctx, inv, nil, declaring)
	case change.Conda:
		return s.observe(ctx, inv, step.Staged, remedy.PackageCommands(inv, change))
	case declaring != nil:
		if err := s.relock(ctx, inv, step.Staged); err != nil {
			return err
		}
	}
	return s.Journal.Exchange(ctx, s.entry, outgoing(inv, step.Staged), incoming(step.Staged))
}

// observe runs a manager's commands. The change is what they will do, or nil if that is not known.
func (s *Session) observe(ctx context.Context, inv *inventory.Inventory, change *staged.Change, commands [][]string) error {
	return s.Journal.Rewrite(s.entry, project.Of(inv).Files(), func(func() error) error {
		return s.Journal.Observe(s.entry, protection(inv, change), func() error { return s.run(ctx, commands) })
	})
}

// outgoing leaves out a file that a package which stays lists too, such as the __init__.py of a shared folder.
func outgoing(inv *inventory.Inventory, change *staged.Change) (files []string) {
	needed := map[string]bool{}
	for _, other := range owners(inv) {
		if !has(change.Remove, other.Name) {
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
