package nvidia

import (
	"testing"

	"github.com/culprit/culprit/internal/version"
)

func TestGPUNames(t *testing.T) {
	for name, want := range map[string]Capability{
		"RTX PRO 6000": 120, "NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition": 120, "rtxpro4500": 120,
		"DGX Spark": 121, "dgx-spark": 121, "DGXSpark": 121, "DGX H100": 90,
		"NVIDIA RTX 6000 Ada Generation": 89, "RTX A6000": 86, "RTX A4000": 86, "RTX 5090": 120,
		"Jetson AGX Orin": 87, "Jetson Thor": 110,
		// Turing and Ada both have a card of this number.
		"RTX 6000": 0,
	} {
		if got, _ := ParseCapability(name); got != want {
			t.Errorf("%s is %v, want %v", name, got, want)
		}
	}
}

func TestJetsonCUDA(t *testing.T) {
	for release, want := range map[version.Version]version.Version{
		"32.7.6": "10.2", "35": "11.4", "36.3.0": "12.2", "36.4.0": "12.6", "36.5.0": "12.6", "38.2.1": "13.0", "39.2.0": "13.2",
		"36": "", "40.1": "", "": "",
	} {
		if got := JetsonCUDA(release); got != want {
			t.Errorf("R%s has CUDA %q, want %q", release, got, want)
		}
	}
}
