package image

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// createNameless returns a file that Windows deletes when this process ends,
// however it ends.
func createNameless(dir string) (*os.File, error) {
	name := filepath.Join(dir, fmt.Sprint("culprit-image-", rand.Uint64()))
	return os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL|windows.O_FILE_FLAG_DELETE_ON_CLOSE, 0o600)
}
