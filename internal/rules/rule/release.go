package rule

import (
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory/python"
)

// ReleaseOf names a wheel for a finding. It is nil for nil.
func ReleaseOf(wheel *python.Distribution) *finding.Release {
	if wheel == nil {
		return nil
	}
	return &finding.Release{Name: wheel.Name, Version: string(wheel.Version)}
}
