package fix

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/journal"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/remedy"
)

// whyIrreversible says why `culprit fix` leaves a change of packages to the user, or returns "".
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
			return "it builds nothing from source"
		}
		if why := WhyIrreplaceable(inv, name, false); why != "" {
			return why
		}
	}
	return ""
}

// WhyIrreplaceable says why a wheel, or a conda package, is not for `culprit fix` to replace, or returns "".
func WhyIrreplaceable(inv *inventory.Inventory, name string, inConda bool) string {
	if inConda {
		if find(installedPackages(inv), journal.Package{Name: python.Normalize(name)}).Name != "" && inv.Conda.Package(name) == nil {
			return "conda's " + name + " would overwrite the one that pip installed"
		}
		return ""
	}
	d := inv.Python.Distribution(name)
	switch {
	case isEditable(inv, name):
		return name + " is an editable install, which may be your own work"
	case d == nil || d.Site != inv.Python.Site:
		return ""
	case find(installedPackages(inv), journal.Package{Name: name}).Name == "":
		return name + " was installed by " + inv.Conda.Manager() + ", whose records pip would leave wrong"
	case strings.HasSuffix(d.Dir, ".egg-info"):
		return name + " was installed by setup.py, which left no list of its files"
	}
	return ""
}

func isEditable(inv *inventory.Inventory, name string) bool {
	// `setup.py develop` leaves only this file in the environment.
	if slices.ContainsFunc(inv.Machine.Glob(inv.Python.Site, "*.egg-link"), func(link string) bool {
		return python.Normalize(strings.TrimSuffix(path.Base(link), ".egg-link")) == name
	}) {
		return true
	}
	d := inv.Python.Distribution(name)
	if d == nil || !inv.Machine.Exists(d.Dir+"/direct_url.json") {
		return false
	}
	const editable = `"editable": *true`
	origin, err := inv.Machine.Keeping(machine.Matches(editable)).ReadText(d.Dir + "/direct_url.json")
	return err != nil || regexp.MustCompile(editable).MatchString(origin)
}

// lacksInstaller reports whether a change is to wheels, and nothing here could make it.
func lacksInstaller(inv *inventory.Inventory, change *finding.PackageChange) bool {
	return change != nil && !change.Conda && !change.Julia && remedy.PipOf(inv).Absent
}
