//go:build unix

package journal

import (
	"io/fs"
	"os"
	"syscall"
)

func owner(info fs.FileInfo) (user, group int) {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return int(stat.Uid), int(stat.Gid)
	}
	return unchanged, unchanged
}

func hardLinks(info fs.FileInfo) int {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return int(stat.Nlink)
	}
	return 1
}

// chown asks only for a real change, since some file systems refuse every request.
func chown(file *os.File, user, group int) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	hasUser, hasGroup := owner(info)
	if (user == unchanged || user == hasUser) && (group == unchanged || group == hasGroup) {
		return nil
	}
	return file.Chown(user, group)
}
