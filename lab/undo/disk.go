//go:build linux

package main

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// disk is a file system in memory that can be full at any moment.
type disk string

const roomy = "size=2g,nr_inodes=1000000"

func mountDisk(dir string) disk {
	must(os.MkdirAll(dir, 0o755))
	must(unix.Mount("lab", dir, "tmpfs", 0, roomy))
	return disk(dir)
}

func (d disk) unmount() { must(unix.Unmount(string(d), unix.MNT_DETACH)) }

func (d disk) resize(options string) error {
	return unix.Mount("", string(d), "", unix.MS_REMOUNT, options)
}

func (d disk) free() { must(d.resize(roomy)) }

// fill leaves no block free. With entries it also refuses new folders and links, as most full disks do.
func (d disk) fill(entries bool) {
	// The kernel refuses a size that a writer has outgrown since it was measured.
	for slack := uint64(0); ; slack++ {
		var usage unix.Statfs_t
		must(unix.Statfs(string(d), &usage))
		options := fmt.Sprintf("nr_blocks=%d", usage.Blocks-usage.Bfree+slack)
		if entries {
			options += fmt.Sprintf(",nr_inodes=%d", usage.Files-usage.Ffree+slack)
		}
		if err := d.resize(options); err != unix.EINVAL { //nolint:errorlint // The call returns a bare number.
			must(err)
			return
		}
	}
}
