package version_test

import (
	"testing"

	"github.com/culprit/culprit/internal/version"
)

func TestOverlapAndNarrows(t *testing.T) {
	for _, c := range []struct {
		bound, wanted    version.Spec
		overlap, narrows bool
	}{
		{">=2", "<2", false, true},
		{">=1.22", "<2", true, true},
		{"<3", "<2", true, false},
		{"<1.2.1", ">1.2", true, true},
		{"==2.8.0", "==2.8.0+cu128", true, false},
		{"~=1.2.3", ">=1.2.5", true, true},
		{"~=1.2.3", ">=1.3", false, true},
		{"!=1.2.*", "==1.2.4", false, true},
		{"", "==9.*", true, false},
	} {
		if got := version.Overlap(c.bound, c.wanted); got != c.overlap {
			t.Errorf("Overlap(%q, %q) = %v", c.bound, c.wanted, got)
		}
		if got := version.Narrows(c.bound, c.wanted); got != c.narrows {
			t.Errorf("Narrows(%q, %q) = %v", c.bound, c.wanted, got)
		}
	}
}
