//go:build unix

package image

import "os"

// createNameless returns a file whose space the kernel frees when this process
// ends, however it ends.
func createNameless(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, "culprit-image-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}
