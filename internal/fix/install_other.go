//go:build !linux

package fix

import "os/exec"

// endWithThisProcess has no means here. The journal's lock keeps an undo waiting until the installer has ended.
func endWithThisProcess(*exec.Cmd) {}
