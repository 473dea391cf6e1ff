package nvidia_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/version"
)

// machineWith has the named files, each of them empty.
func machineWith(t *testing.T, files ...string) *machine.Machine {
	t.Helper()
	root := t.TempDir()
	for _, name := range files {
		if err := os.MkdirAll(filepath.Dir(root+name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(root+name, nil, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	m, err := machine.Rooted(root)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.Close)
	return m
}

func TestMissingNode(t *testing.T) {
	for want, files := range map[string][]string{
		"/dev/nvidiactl":  {"/dev/nvidia0"},
		"/dev/nvidia-uvm": {"/dev/nvidiactl", "/dev/nvidia0"},
		"/dev/nvidia0":    {"/dev/nvidiactl", "/dev/nvidia-uvm"},
		"":                {"/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/nvidia3"},
	} {
		if got := nvidia.MissingNode(machineWith(t, files...)); got != want {
			t.Errorf("with %v, %q is missing, want %q", files, got, want)
		}
	}
}

func TestLacksModule(t *testing.T) {
	m := machineWith(t, "/dev/nvidiactl")
	for device, want := range map[nvidia.Device]bool{
		{Address: "0000:01:00.0"}:                     true,
		{Address: "0000:01:00.0", BoundTo: "nouveau"}: true,
		{Address: "0000:01:00.0", BoundTo: "nvidia"}:  false,
		// A sandbox shows only the device files.
		{}: false,
	} {
		host := nvidia.Host{Platform: nvidia.Native, Devices: []nvidia.Device{device}}
		if got := host.LacksModule(m); got != want {
			t.Errorf("%#v lacks its module: %v", device, got)
		}
	}
}

func TestDiffersFromModule(t *testing.T) {
	running := nvidia.Host{Platform: nvidia.Native, Module: "580.95.05"}
	for release, want := range map[version.Version]bool{"580.95.05": false, "580.95.5": false, "580.65.06": true, "1.1": false, "": false} {
		if got := running.DiffersFromModule(release); got != want {
			t.Errorf("%q differs from 580.95.05: %v", release, got)
		}
	}
	supposed := nvidia.Host{Platform: nvidia.Native, Module: "580"}
	supposed.Supposed.Driver = "580"
	if supposed.DiffersFromModule("580.65.06") || !supposed.DiffersFromModule("575.57.08") {
		t.Error("a supposed driver must stand for its branch, and for no other")
	}
}

func TestTargets(t *testing.T) {
	if target := nvidia.Capability(120).Target(); target != "sm_120" || nvidia.CapabilityOf(target) != 120 {
		t.Errorf("12.0 is %q, which is %d", target, nvidia.CapabilityOf(target))
	}
	if nvidia.Capability(0).Target() != "" || nvidia.CapabilityOf("gfx942") != 0 {
		t.Error("an unknown GPU, or another vendor's, was given a value")
	}
}
