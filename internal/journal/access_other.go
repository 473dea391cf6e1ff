//go:build !linux

package journal

import "os"

func accessLists(string) map[string]string { return nil }

func setAccessLists(*os.File, map[string]string) error { return nil }
