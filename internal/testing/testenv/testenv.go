// Package testenv says what a test may assume about the machine it runs on.
package testenv

import (
	"os"
	"os/exec"
	"runtime"
	"testing"
)

// Lack skips the test for the given reason, but fails it in CI, where
// everything is meant to be installed and a skip would hide a regression.
func Lack(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

// Tool returns the path of a program that the test needs.
func Tool(t testing.TB, name string) string {
	t.Helper()
	for _, candidate := range []string{name, "/sbin/" + name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	Lack(t, name+" is not installed")
	return ""
}

// Root requires the right to act as other users.
func Root(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 {
		Lack(t, "this test acts as other users, which takes root")
	}
}

// Loader is the interpreter that generated programs name.
const Loader = "/lib64/ld-linux-x86-64.so.2"

// Glibc requires the loader that generated files are made for.
func Glibc(t testing.TB) {
	t.Helper()
	if _, err := os.Stat(Loader); err != nil || runtime.GOARCH != "amd64" {
		Lack(t, "this test needs x86-64 Linux with glibc")
	}
}
