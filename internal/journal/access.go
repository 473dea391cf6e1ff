package journal

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"

	"github.com/culprit/culprit/internal/machine"
)

// access says who may use a file.
type access struct {
	// user and group are unchanged if they do not matter.
	user, group int
	mode        fs.FileMode
	// lists are the access control lists, or nil for those that the folder passes on.
	lists map[string]string
}

// unchanged is what chown takes for "as it is".
const unchanged = -1

const (
	groupMode   fs.FileMode = 0o070
	othersRead  fs.FileMode = 0o004
	othersWrite fs.FileMode = 0o002
)

var errOwnerLost = errors.New("a replacement cannot be given the same owner, group and access lists")

func accessOf(path string, info fs.FileInfo) access {
	user, group := owner(info)
	return access{user: user, group: group, mode: info.Mode() & (fs.ModePerm | fs.ModeSetgid), lists: accessLists(path)}
}

// accessIn returns the access for something new in a folder: the folder's own, up to a mode.
func accessIn(dir string, most fs.FileMode) access {
	info, err := os.Stat(dir)
	// A folder such as /tmp says nothing about who shares what is in it.
	if err != nil || info.Mode()&othersWrite != 0 {
		return access{user: unchanged, group: unchanged, mode: most & 0o755}
	}
	user, group := owner(info)
	return access{user: user, group: group, mode: info.Mode() & most}
}

// give gives a new file exactly this access.
func (a access) give(file *os.File) error {
	if err := chown(file, a.user, a.group); err != nil {
		return errOwnerLost
	}
	if err := setAccessLists(file, a.lists); err != nil {
		return errOwnerLost
	}
	// A list sets the mode too, and on NFS setting the mode again can discard the list.
	if info, err := file.Stat(); err == nil && info.Mode().Perm() == a.mode {
		return nil
	}
	return file.Chmod(a.mode)
}

// giveWhatItCan settles for the creator as the owner, since only root can give a file away.
func (a access) giveWhatItCan(file *os.File) error {
	grouped := chown(file, a.user, a.group) == nil || chown(file, unchanged, a.group) == nil
	if !grouped || (a.lists != nil && setAccessLists(file, a.lists) != nil) {
		// The group that it has instead gets no more than everybody.
		a.mode = a.mode&^groupMode | a.mode&(a.mode<<3)&groupMode
	}
	return file.Chmod(a.mode)
}

// reachableFrom reports whether everybody who can get to a copy can get to its original.
func reachableFrom(original, duplicate string) bool {
	const othersEnter = 0o001
	live := machine.Live()
	around := live.Real(nearestFolder(duplicate))
	for dir := path.Dir(live.Real(original)); !machine.Within(dir, around) && dir != path.Dir(dir); dir = path.Dir(dir) {
		info, err := os.Stat(machine.HostPath(dir))
		if err == nil && info.Mode()&othersEnter == 0 && !sameReaders(info, around) {
			return false
		}
	}
	return true
}

// sameReaders reports whether a folder lets in everybody whom another one does.
func sameReaders(folder fs.FileInfo, other string) bool {
	const anyEnter = 0o011
	info, err := os.Stat(machine.HostPath(other))
	if err != nil {
		return false
	}
	_, group := owner(folder)
	_, otherGroup := owner(info)
	return group == otherGroup && info.Mode()&anyEnter&^folder.Mode() == 0
}

// nearestFolder returns the innermost folder above a path that exists.
func nearestFolder(name string) string {
	dir := path.Dir(name)
	for !machine.Live().IsDir(dir) && dir != path.Dir(dir) {
		dir = path.Dir(dir)
	}
	return dir
}

// openToAll reports whether a copy that everybody may read would give nothing away.
func openToAll(original, duplicate string) bool {
	info, err := os.Stat(machine.HostPath(original))
	return err == nil && info.Mode()&othersRead != 0 && reachableFrom(original, duplicate)
}

// access returns who may read an entry: only those who may read every file that it holds.
func (e *Entry) access(file string) access {
	allowed := accessIn(filepath.Dir(machine.HostPath(file)), 0o644)
	allowed.mode = 0o644
	restricted := false
	for _, change := range e.Changes {
		original, holds := change.access(allowed)
		switch {
		case !holds:
		case !reachableFrom(change.Path, file):
			allowed.mode = 0o600
		case original.mode&othersRead != 0:
		case !restricted:
			original.mode &= allowed.mode
			allowed = original
			restricted = true
		case original.user == allowed.user && original.group == allowed.group && maps.Equal(original.lists, allowed.lists):
			allowed.mode &= original.mode
		default:
			allowed = access{user: unchanged, group: unchanged, mode: 0o600}
		}
	}
	// Its writer has to read it again.
	allowed.mode |= 0o600
	return allowed
}

// access returns who may read what a change holds, or false if it holds no file's contents.
// A file that is not there has the owner of fresh.
func (c Change) access(fresh access) (access, bool) {
	recorded := c.Before
	if recorded.Content == nil && c.After != nil {
		recorded = *c.After
	}
	name := machine.HostPath(c.Path)
	info, err := os.Stat(name)
	if err != nil {
		fresh.mode = recorded.Mode
		return fresh, recorded.Content != nil
	}
	now := accessOf(name, info)
	now.mode &= recorded.Mode
	return now, recorded.Content != nil
}

// closeIfTooOpen mends an entry that was written with no regard to private files.
func (e *Entry) closeIfTooOpen() {
	name := machine.HostPath(e.file)
	if info, err := os.Stat(name); err == nil && info.Mode()&othersRead != 0 && e.access(e.file).mode&othersRead == 0 {
		_ = os.Chmod(name, 0o600) // Only its owner can.
	}
}
