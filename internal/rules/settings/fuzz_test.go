package settings

import (
	"slices"
	"strings"
	"testing"
)

// FuzzFlags requires that the flags which a fix keeps are read again as the same flags.
func FuzzFlags(f *testing.F) {
	f.Add(`--xla_a=1 --xla_b="x \" y"--xla_c='z' stop --xla_d`)
	f.Add(`--a="`)
	f.Fuzz(func(t *testing.T, value string) {
		flags := splitFlags(value)
		if again := splitFlags(strings.Join(flags, " ")); !slices.Equal(flags, again) {
			t.Errorf("%q gives %q, and then %q", value, flags, again)
		}
	})
}

// FuzzOptions requires that any value can be judged, and that a corrected value has nothing left to refuse.
func FuzzOptions(f *testing.F) {
	f.Add(`"max_split_size_mb=128; expandable_segments:true roundup_power2_divisions:[256:1,>:4],,backend:x"`)
	f.Fuzz(func(t *testing.T, value string) {
		given := splitOptions(value)
		for _, o := range given {
			whyRefused(o, given, vocabulary{})
		}
		corrected := correctOptions(value, vocabulary{})
		options := splitOptions(corrected)
		for _, o := range options {
			if reason := whyRefused(o, options, vocabulary{}); reason != "" {
				t.Errorf("%q is corrected to %q, which %s", value, corrected, reason)
			}
		}
	})
}

// FuzzInterfaces requires that "^" selects exactly the others.
func FuzzInterfaces(f *testing.F) {
	f.Add("=eth0:1,,ib", "eth0")
	f.Fuzz(func(t *testing.T, value, name string) {
		if !strings.HasPrefix(value, "^") && ncclSelects(value, name) == ncclSelects("^"+value, name) {
			t.Errorf("%q and its opposite agree on %q", value, name)
		}
	})
}
