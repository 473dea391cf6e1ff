package machine

import (
	"os"
	"path/filepath"
)

// RemoveScratch removes a temporary folder of culprit's own, as far as it can. It
// stands in for os.RemoveAll, which uses a call that Wine lacks.
func RemoveScratch(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if name := filepath.Join(dir, entry.Name()); os.Remove(name) != nil && entry.IsDir() {
			RemoveScratch(name)
		}
	}
	_ = os.Remove(dir) // One that stays behind spoils no result.
}
