package version_test

import (
	"cmp"
	"testing"

	"github.com/culprit/culprit/internal/version"
)

func TestOrder(t *testing.T) {
	ascending := []version.Version{
		"2.5.dev1", "2.5a1", "2.5b2", "2.5rc1", "2.5", "2.5.post1", "2.5.1+cu124", "2.10", "570.26", "570.124.06",
	}
	for i, a := range ascending {
		for j, b := range ascending {
			if got := version.Compare(a, b); got != cmp.Compare(i, j) {
				t.Errorf("Compare(%s, %s) = %d", a, b, got)
			}
		}
	}
}

func TestAllows(t *testing.T) {
	for spec, want := range map[version.Spec]bool{
		"": true, "==2.5.1": true, "(==2.5.1)": true, "2.5.*": true, "=2.5": true, "~=2.4": true, ">=2,<3.0a0": true, "<2|>=2.5": true,
		"==2.5": false, "~=2.4.0": false, "!=2.5.*": false, ">2.5.1": false, ">=2,<2.5": false,
	} {
		if got := spec.Allows("2.5.1+cu124"); got != want {
			t.Errorf("%q allows 2.5.1: %v", spec, got)
		}
	}
}

func FuzzVersion(f *testing.F) {
	f.Add("1.2rc3.post4", ">=1,<2|3.*")
	f.Fuzz(func(t *testing.T, a, b string) {
		if version.Compare(version.Version(a), version.Version(b)) != -version.Compare(version.Version(b), version.Version(a)) {
			t.Error("the order is not antisymmetric")
		}
		version.Spec(b).Allows(version.Spec(b).Lowest())
	})
}
