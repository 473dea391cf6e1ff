//go:build !linux

package trial

import "os/exec"

// UnusualLimits lists none, since only Linux lets one process change another's.
func UnusualLimits() []Limit { return nil }

func startLimited(cmd *exec.Cmd, _ []Limit) error { return cmd.Start() }
