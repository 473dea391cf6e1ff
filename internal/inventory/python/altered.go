package python

import (
	"path"
	"slices"

	"github.com/culprit/culprit/internal/machine"
)

// IsAltered reports whether one of a distribution's modules or libraries is gone, or is not of the size on record.
func (d *Distribution) IsAltered() bool {
	return slices.ContainsFunc(d.RecordedFiles(), func(file RecordedFile) bool {
		if path.Ext(file.Path) != ".py" && !IsNativeName(d.machine, file.Path) {
			return false
		}
		info, err := d.machine.Stat(file.Path)
		return machine.IsAbsent(err) || (err == nil && file.Size > 0 && info.Size != file.Size)
	})
}
