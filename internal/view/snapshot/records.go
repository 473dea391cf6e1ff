package snapshot

import (
	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/inventory/system"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/parallel"
)

// includePackageRecords keeps the records of all packages. A diagnosis reads only
// a few, but another question may be about any file's owner.
func includePackageRecords(m *machine.Machine, d *diagnose.Diagnosis) {
	system.IncludePackageLists(m)
	if d.Conda != nil {
		d.Conda.IncludeRecords()
	}
	if d.Python != nil {
		parallel.Each(len(d.Python.Distributions), func(i int) { d.Python.Distributions[i].IncludeRecords() })
	}
}

// dropEmptyPackageLists leaves out the system's packages that own no recorded file.
func dropEmptyPackageLists(nodes map[string]*node) {
	dir := nodes[system.PackageListsDir]
	if dir == nil || dir.Listing == nil {
		return
	}
	for entry := range dir.Listing.Entries {
		if n := nodes[system.PackageListsDir+"/"+entry]; n == nil || n.Text == nil || *n.Text == "" {
			delete(nodes, system.PackageListsDir+"/"+entry)
			delete(dir.Listing.Entries, entry)
		}
	}
	dir.Listing.Whole = false
	dir.Listing.Patterns = nil
}
