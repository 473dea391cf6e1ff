package fix

import (
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/journal"
	"github.com/culprit/culprit/internal/remedy"
)

// whyIrreversible says why a change could not be taken back, as far as looking shows, or returns "".
// What the installer would change besides shows only when it is asked; see rehearse.
func whyIrreversible(inv *inventory.Inventory, change *finding.PackageChange) string {
	if change == nil || change.Conda || change.Julia {
		return ""
	}
	for _, name := range change.Names() {
		d := inv.Python.Distribution(name)
		switch {
		case d != nil && d.Site != inv.Python.Site:
			return name + " is installed outside this environment"
		case d != nil && change.FromSource:
			return "the present build of " + name + " could not be brought back"
		}
		if why := whyIrreplaceable(inv, name); why != "" {
			return why
		}
	}
	return ""
}

// whyIrreplaceable says why pip could not install a distribution again once it had replaced it, or returns "".
func whyIrreplaceable(inv *inventory.Inventory, name string) string {
	const fromElsewhere = " came from a file, a folder or an address, and could not be brought back"
	// `setup.py develop` leaves only this file in the environment.
	if slices.ContainsFunc(inv.Machine.Glob(inv.Python.Site, "*.egg-link"), func(link string) bool {
		return python.Normalize(strings.TrimSuffix(path.Base(link), ".egg-link")) == name
	}) {
		return name + fromElsewhere
	}
	d := inv.Python.Distribution(name)
	if d == nil || d.Site != inv.Python.Site {
		return ""
	}
	switch recorded := find(installedPackages(inv), journal.Package{Name: name}); {
	case recorded.Name == "":
		return name + " was installed by " + inv.Conda.Manager() + ", and pip could not bring it back"
	case recorded.Local:
		return name + fromElsewhere
	case strings.HasSuffix(d.Dir, ".egg-info"):
		return name + " was built here, and could not be brought back"
	}
	return ""
}

// lacksInstaller reports whether a change is to wheels, and nothing here could make it.
func lacksInstaller(inv *inventory.Inventory, change *finding.PackageChange) bool {
	return change != nil && !change.Conda && !change.Julia && remedy.PipOf(inv).Absent
}
