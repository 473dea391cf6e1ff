package remedy

import (
	"testing"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/version"
)

func installed(name string) version.Version {
	return map[string]version.Version{"numpy": "2.1.0", "torch": "2.5.1+cpu", "jax": "0.6.2"}[name]
}

func TestAFixSaysWhichWayAVersionMoves(t *testing.T) {
	for _, c := range []struct {
		name string
		spec version.Spec
		want string
	}{
		{"numpy", "<2", "downgrade numpy from 2.1.0 to a release below 2"},
		{"numpy", "<2,>=1.23", "downgrade numpy from 2.1.0 to a release of at least 1.23 and below 2"},
		{"numpy", "==1.26.*", "downgrade numpy from 2.1.0 to 1.26.x"},
		{"numpy", "==2.2.0", "upgrade numpy from 2.1.0 to 2.2.0"},
		{"numpy", ">2.1.0", "upgrade numpy from 2.1.0 to a release above 2.1.0"},
		{"numpy", ">=1.20,!=2.1.0", "change numpy from 2.1.0 to a release of at least 1.20 and other than 2.1.0"},
		{"numpy", "!=2.1.0,!=2.0.0,>=1.20", "change numpy from 2.1.0 to a release of at least 1.20 and other than 2.1.0 or 2.0.0"},
		{"numpy", "1.26.*|2.2.*", "change numpy from 2.1.0 to a release that meets 1.26.*|2.2.*"},
		{"torch", "==2.5.1+cu121", "change torch from 2.5.1+cpu to 2.5.1+cu121"},
		{"jax[cuda12]", "==0.6.2", "install what jax[cuda12] 0.6.2 requires"},
		{"cudnn", "==9.*", "install cudnn 9.x"},
		{"cudnn", ">=9.1,<10", "install cudnn in a release of at least 9.1 and below 10"},
		{"gcc", "", "install gcc"},
	} {
		change := &finding.PackageChange{Install: []finding.Requirement{{Name: c.name, Spec: c.spec}}}
		if got := DescribePackages("", change, installed); got != c.want {
			t.Errorf("%s%s: got %q, want %q", c.name, c.spec, got, c.want)
		}
	}
}

func TestAPurposeIsFollowedByWhatMoves(t *testing.T) {
	change := &finding.PackageChange{Install: []finding.Requirement{finding.Pin("numpy", "1.26.4"), finding.Pin("torch", "2.5.1+cpu")}}
	const want = "suit torch: downgrade numpy from 2.1.0 to 1.26.4"
	if got := DescribePackages("suit torch", change, installed); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzDescribePackages(f *testing.F) {
	f.Add("(>= 1.2, <2)|3.*")
	f.Fuzz(func(t *testing.T, spec string) {
		change := &finding.PackageChange{Install: []finding.Requirement{{Name: "numpy", Spec: version.Spec(spec)}}}
		if DescribePackages("", change, installed) == "" {
			t.Errorf("%q has no words", spec)
		}
	})
}
