package fix

import (
	"bytes"
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/journal"
	"github.com/culprit/culprit/internal/solve"
	"github.com/culprit/culprit/internal/version"
)

// Undoing is what it takes to undo the newest journal entry.
type Undoing struct {
	Entry *journal.Entry
	// Commands bring back the exact package versions.
	Commands [][]string
	// Spared are packages that have changed since an interrupted fix, and are no part of it.
	Spared []string
	// Lost are packages that the manager replaced and that no index has.
	Lost []string
}

// ConflictError lists what has been changed since a fix, and so keeps it from being undone.
type ConflictError struct{ Changed []string }

func (e *ConflictError) Error() string {
	return "nothing was undone, because it would overwrite later changes to " + strings.Join(e.Changed, ", ")
}

// PlanUndo returns nil if the journal is empty.
func (s *Session) PlanUndo() (*Undoing, error) {
	entry := s.Journal.Last()
	if entry == nil {
		return nil, nil
	}
	// A script that has been created anew holds nothing to take back.
	entry.Changes = slices.DeleteFunc(entry.Changes, func(c journal.Change) bool {
		now, err := c.Now()
		return entry.Done && err == nil && c.After != nil && bytes.Contains(c.After.Content, []byte(blockEnding)) && !bytes.Contains(now.Content, []byte(blockEnding))
	})
	undo, conflicts := &Undoing{Entry: entry}, entry.Conflicts()
	if entry.Before != nil {
		d, err := s.Diagnose(nil)
		if err != nil {
			return nil, err
		}
		now := installedPackages(d.Inventory)
		after := entry.After
		if after == nil {
			after, undo.Spared = probablyAfter(entry, now, d.Inventory)
		}
		changes, changed := restorePackages(entry, after, now)
		conflicts = append(conflicts, changed...)
		for _, pkg := range entry.Before {
			if pkg.Local && find(after, pkg) != pkg {
				undo.Lost = append(undo.Lost, pkg.Name)
			}
		}
		for _, change := range changes {
			undo.Commands = append(undo.Commands, packageCommands(d.Inventory, change)...)
		}
		// pixi installs what its restored lock file says.
		if files := projectFiles(d.Inventory); files != nil && changes != nil {
			undo.Commands = [][]string{{"pixi", "install", "--manifest-path", path.Dir(files[0]), "--environment", path.Base(d.Conda.Dir)}}
		}
	}
	if conflicts != nil {
		return nil, &ConflictError{conflicts}
	}
	return undo, nil
}

// Undo can be interrupted and repeated: the entry goes last.
func (s *Session) Undo(ctx context.Context, undo *Undoing) error {
	if err := undo.Entry.Restore(); err != nil {
		return err
	}
	if undo.Commands != nil && undo.Entry.Done {
		// From here on the packages are neither as before nor as after.
		undo.Entry.Done = false
		if err := s.Journal.Save(undo.Entry); err != nil {
			return err
		}
	}
	if err := s.run(ctx, undo.Commands); err != nil {
		return err
	}
	return s.Journal.Forget()
}

func installedPackages(inv *inventory.Inventory) (packages []journal.Package) {
	if inv.Conda != nil && inv.Conda.Dir == inv.Prefix {
		for _, pkg := range inv.Conda.Packages {
			packages = append(packages, journal.Package{Conda: true, Name: pkg.Name, Version: pkg.Version, Build: pkg.Build, Channel: inv.Conda.Record(pkg).Channel})
		}
	}
	if inv.Python != nil {
		for _, d := range inv.Python.Distributions {
			if installer := d.Installer(); d.Site == inv.Python.Site && (inv.Conda == nil || installer == "pip" || installer == "uv") {
				packages = append(packages, journal.Package{Name: d.Name, Version: d.Version, Local: inv.Machine.Exists(d.Dir + "/direct_url.json")})
			}
		}
	}
	return packages
}

// projectFiles lists the files outside the environment that its manager rewrites.
func projectFiles(inv *inventory.Inventory) []string {
	if inv.Julia != nil {
		return juliaFiles(inv.Julia.Stack[0])
	}
	if inv.Conda == nil || inv.Conda.Manager() != "pixi" {
		return nil
	}
	project, _, _ := strings.Cut(inv.Conda.Dir, "/.pixi/envs/")
	return []string{project + "/pixi.toml", project + "/pyproject.toml", project + "/pixi.lock"}
}

// probablyAfter stands in for the list that an interrupted fix never wrote. The
// manager can have changed only the named packages and what they require, so
// any other change is the user's.
func probablyAfter(entry *journal.Entry, now []journal.Package, inv *inventory.Inventory) (after []journal.Package, spared []string) {
	reached := map[string]bool{}
	var reach func(name string)
	reach = func(name string) {
		if reached[python.Normalize(name)] {
			return
		}
		reached[python.Normalize(name)] = true
		if pkg := inv.Conda.Package(name); pkg != nil {
			for _, spec := range inv.Conda.Record(pkg).Depends {
				needed, _, _ := strings.Cut(spec, " ")
				reach(needed)
			}
		}
		if inv.Python != nil && inv.Python.Distribution(name) != nil {
			for _, requirement := range inv.Python.Distribution(name).Requirements() {
				if requirement.Extra == "" || strings.HasPrefix(requirement.Name, "nvidia-") {
					reach(requirement.Name)
				}
			}
		}
	}
	for name := range entry.Named {
		reach(name)
	}
	for i, pkg := range slices.Concat(now, entry.Before) {
		was, is := find(entry.Before, pkg), find(now, pkg)
		if i >= len(now) && is.Name != "" {
			continue
		}
		asked := entry.Named[pkg.Name]
		if was != is && (!reached[python.Normalize(pkg.Name)] || (is.Name != "" && asked != "" && !asked.Allows(is.Version))) {
			is, spared = was, append(spared, pkg.Name)
		}
		if is.Name != "" {
			after = append(after, is)
		}
	}
	return after, spared
}

// find returns the package of the same name and manager, or the zero value.
func find(list []journal.Package, like journal.Package) journal.Package {
	if i := slices.IndexFunc(list, func(p journal.Package) bool { return p.Conda == like.Conda && p.Name == like.Name }); i >= 0 {
		return list[i]
	}
	return journal.Package{}
}

// restorePackages returns the changes that lead back, and the packages that the
// fix touched and someone has changed again. Others' later changes are left alone.
func restorePackages(entry *journal.Entry, after, now []journal.Package) (changes []*finding.PackageChange, conflicts []string) {
	change := func(like finding.PackageChange) *finding.PackageChange {
		i := slices.IndexFunc(changes, func(c *finding.PackageChange) bool {
			return c.Conda == like.Conda && c.Index == like.Index && c.Alone == like.Alone
		})
		if i < 0 {
			i, changes = len(changes), append(changes, &like)
		}
		return changes[i]
	}
	seen := map[journal.Package]bool{}
	// Removals come first, since a package that was added may own files of one that comes back.
	for _, removing := range []bool{true, false} {
		for _, pkg := range slices.Concat(after, entry.Before) {
			was, became, is := find(entry.Before, pkg), find(after, pkg), find(now, pkg)
			key := journal.Package{Conda: pkg.Conda, Name: pkg.Name}
			if was == became || is == was || was.Local || removing != (was.Name == "") || seen[key] {
				continue
			}
			switch seen[key] = true; {
			case is != became && (entry.Done || is.Name != ""):
				conflicts = append(conflicts, "the package "+pkg.Name)
			case removing:
				c := change(finding.PackageChange{Conda: pkg.Conda})
				c.Remove = append(c.Remove, pkg.Name)
			default:
				c := change(finding.PackageChange{Conda: was.Conda, Alone: true, Index: cmp.Or(was.Channel, solve.IndexOf(was.Name, was.Version))})
				c.Install = append(c.Install, finding.Requirement{Name: was.Name, Spec: version.Spec("==" + was.Version), Build: was.Build})
			}
		}
	}
	return changes, conflicts
}
