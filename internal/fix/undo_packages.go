package fix

import (
	"cmp"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/journal"
	"github.com/culprit/culprit/internal/remedy"
	"github.com/culprit/culprit/internal/solve"
)

func undoCommands(inv *inventory.Inventory, changes []*finding.PackageChange) (commands [][]string) {
	// pixi installs what its restored lock file says.
	var locked []finding.Requirement
	usesPixi := false
	for _, change := range changes {
		if remedy.IsPixi(inv, change) {
			locked = append(locked, change.Install...)
			usesPixi = true
		} else {
			commands = append(commands, remedy.PackageCommands(inv, change)...)
		}
	}
	if usesPixi {
		commands = append(commands, remedy.PixiSync(inv, locked))
	}
	return commands
}

// touchedPackages returns the earlier state of each package that differs between two lists. One that is new has no version.
func touchedPackages(before, after []journal.Package) (touched []journal.Package) {
	for _, pkg := range before {
		if find(after, pkg) != pkg {
			touched = append(touched, pkg)
		}
	}
	for _, pkg := range after {
		if find(before, pkg).Name == "" {
			touched = append(touched, journal.Package{Conda: pkg.Conda, Name: pkg.Name})
		}
	}
	return touched
}

// afterUndoing returns what is installed once the touched packages are back, except for those that no index has.
func afterUndoing(now, touched []journal.Package) (expected []journal.Package) {
	returning := slices.DeleteFunc(slices.Clone(touched), func(pkg journal.Package) bool { return pkg.Local })
	for _, pkg := range now {
		if find(returning, pkg).Name == "" {
			expected = append(expected, pkg)
		}
	}
	for _, pkg := range returning {
		if pkg.Version != "" {
			expected = append(expected, pkg)
		}
	}
	return expected
}

// sharingFiles returns the wheels that stay, and that lose libraries when these changes remove another owner of them.
func sharingFiles(inv *inventory.Inventory, changes []*finding.PackageChange) (sharers []journal.Package) {
	var changed, files []string
	for _, change := range changes {
		changed = append(changed, change.Names()...)
		for _, name := range change.Remove {
			if d := inv.Python.Distribution(name); d != nil && !change.Conda {
				files = append(files, d.NativeFiles()...)
			}
		}
	}
	removed := func(file string) bool { return slices.Contains(files, file) }
	for _, pkg := range installedPackages(inv) {
		if !pkg.Conda && !slices.Contains(changed, pkg.Name) &&
			slices.ContainsFunc(inv.Python.Distribution(pkg.Name).NativeFiles(), removed) {
			sharers = append(sharers, pkg)
		}
	}
	return sharers
}

// installAgain returns the changes that install exactly these packages by name, one for each place that they come from.
func installAgain(packages []journal.Package) (changes []*finding.PackageChange) {
	for _, pkg := range packages {
		index := cmp.Or(pkg.Channel, solve.IndexOf(pkg.Name, pkg.Version))
		i := slices.IndexFunc(changes, func(c *finding.PackageChange) bool { return c.Conda == pkg.Conda && c.Index == index })
		if i < 0 {
			i = len(changes)
			changes = append(changes, &finding.PackageChange{Conda: pkg.Conda, Alone: true, Index: index})
		}
		requirement := finding.Pin(pkg.Name, pkg.Version)
		requirement.Build = pkg.Build
		changes[i].Install = append(changes[i].Install, requirement)
	}
	return changes
}

// wayBack is installAgain, but gives a conda package by its address where that is known.
// Asked by name, conda refuses to restore packages that did not fit together.
func wayBack(packages []journal.Package, addresses map[string]string) []*finding.PackageChange {
	files := &finding.PackageChange{Conda: true, Alone: true}
	var named []journal.Package
	for _, pkg := range packages {
		if address := addresses[pkg.Name]; pkg.Conda && address != "" {
			files.Install = append(files.Install, finding.Requirement{Name: address})
		} else {
			named = append(named, pkg)
		}
	}
	if files.Install == nil {
		return installAgain(named)
	}
	return append(installAgain(named), files)
}

func installedPackages(inv *inventory.Inventory) (packages []journal.Package) {
	inConda := inv.Conda != nil && inv.Conda.Dir == inv.Prefix
	if inConda {
		for _, pkg := range inv.Conda.Packages {
			channel := inv.Conda.Record(pkg).Channel
			packages = append(packages, journal.Package{Conda: true, Name: pkg.Name, Version: pkg.Version,
				Build: pkg.Build, Channel: channel})
		}
	}
	if inv.Python != nil {
		for _, d := range inv.Python.Distributions {
			installer := d.Installer()
			if d.Site == inv.Python.Site && (!inConda || installer == "pip" || installer == "uv") {
				local := inv.Machine.Exists(d.Dir + "/direct_url.json")
				packages = append(packages, journal.Package{Name: d.Name, Version: d.Version, Local: local})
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
	files := remedy.PixiFilesOf(inv.Conda.Dir)
	return []string{files.Manifest, files.Pyproject, files.Lock}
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
		was := find(entry.Before, pkg)
		is := find(now, pkg)
		if i >= len(now) && is.Name != "" {
			continue
		}
		asked := entry.Named[pkg.Name]
		if was != is && (!reached[python.Normalize(pkg.Name)] || (is.Name != "" && asked != "" && !asked.Allows(is.Version))) {
			is = was
			spared = append(spared, pkg.Name)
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
	condaRemoval := &finding.PackageChange{Conda: true}
	wheelRemoval := new(finding.PackageChange)
	var returning []journal.Package
	for _, touched := range touchedPackages(entry.Before, after) {
		was := find(entry.Before, touched)
		became := find(after, touched)
		is := find(now, touched)
		switch {
		case is == was || was.Local:
		case is != became && (entry.Done || is.Name != ""):
			conflicts = append(conflicts, "the package "+touched.Name)
		case !was.Conda && entry.Holds(was):
		case was.Name != "":
			returning = append(returning, was)
		case touched.Conda:
			condaRemoval.Remove = append(condaRemoval.Remove, touched.Name)
		default:
			wheelRemoval.Remove = append(wheelRemoval.Remove, touched.Name)
		}
	}
	// Removals come first, since a package that was added may own files of one that comes back.
	for _, removal := range []*finding.PackageChange{condaRemoval, wheelRemoval} {
		if removal.Remove != nil {
			changes = append(changes, removal)
		}
	}
	return append(changes, wayBack(returning, entry.Addresses)...), conflicts
}
