package redact

import (
	"strings"
	"testing"
)

// FuzzSetting requires that a secret never shows, and that a snapshot of a snapshot's value is that value.
func FuzzSetting(f *testing.F) {
	f.Add("NCCL_IB_HCA", "mlx5_0:1")
	f.Add("NCCL_SOCKET_IFNAME", "enx02a1b2c3d4e5")
	f.Add("UCX_OPTION", "node7.example.org")
	f.Fuzz(func(t *testing.T, name, value string) {
		if kept := Setting(name, value); Setting(name, kept) != kept {
			t.Errorf("%s=%q is kept as %q, and then as %q", name, value, kept, Setting(name, kept))
		}
		if kept := Setting(name+"_TOKEN", value+"hunter2"); strings.Contains(kept, "hunter2") {
			t.Errorf("%s_TOKEN is kept as %q", name, kept)
		}
	})
}
