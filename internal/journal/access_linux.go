package journal

import (
	"os"

	"golang.org/x/sys/unix"
)

// Linux keeps access control lists in these extended attributes.
const posixList, nfsList = "system.posix_acl_access", "system.nfs4_acl"

// accessLists returns a file's access control lists by the names of their attributes.
func accessLists(path string) map[string]string {
	const largestAttribute = 64 << 10
	lists := map[string]string{}
	value := make([]byte, largestAttribute)
	for _, name := range []string{posixList, nfsList} {
		if size, err := unix.Getxattr(path, name, value); err == nil {
			lists[name] = string(value[:size])
		}
	}
	return lists
}

// setAccessLists replaces the lists that a new file has inherited from its folder.
func setAccessLists(file *os.File, lists map[string]string) error {
	_ = unix.Fremovexattr(int(file.Fd()), posixList) // Most files have none.
	for name, value := range lists {
		if err := unix.Fsetxattr(int(file.Fd()), name, []byte(value), 0); err != nil {
			return err
		}
	}
	return nil
}
