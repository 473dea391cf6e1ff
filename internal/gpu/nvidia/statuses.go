package nvidia

import (
	_ "embed"
	"slices"

	"github.com/culprit/culprit/internal/datafile"
)

//go:embed data/statuses.toml
var statusesText string

var statuses = datafile.Table[struct{ Status []DriverStatus }]{Text: &statusesText}

// DriverStatus is an error code of the driver. The data file explains the fields.
type DriverStatus struct {
	Code                    int
	Meaning, Assume, Advice string
	Causes                  []string
}

// DriverStatusOf returns nil for a code that says nothing about the machine,
// such as that for a bad argument.
func DriverStatusOf(code int) *DriverStatus {
	all := statuses.Get().Status
	if i := slices.IndexFunc(all, func(s DriverStatus) bool { return s.Code == code }); i >= 0 {
		return &all[i]
	}
	return nil
}
