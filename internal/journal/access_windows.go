package journal

import (
	"io/fs"
	"os"
)

// On Windows a new file takes its permissions from its folder.

func owner(fs.FileInfo) (user, group int) { return unchanged, unchanged }

func hardLinks(fs.FileInfo) int { return 1 }

func chown(*os.File, int, int) error { return nil }
