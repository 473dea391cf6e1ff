package machine

import (
	"errors"
	"hash/fnv"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// hostTree is the drives and shares of the running Windows.
type hostTree struct{}

func newHostTree() hostTree { return hostTree{} }

func (hostTree) Close() {}

// classify gives the errors that describe a file their POSIX meaning, and marks
// the rest as undetermined. Go's ENOTDIR is ERROR_PATH_NOT_FOUND, which Windows
// also returns for a folder that is simply missing.
func classify(err error) error {
	if err == nil {
		return nil
	}
	errno, _ := errors.AsType[syscall.Errno](err)
	switch errno {
	case windows.ERROR_FILE_NOT_FOUND, windows.ERROR_PATH_NOT_FOUND, windows.ERROR_INVALID_NAME, windows.ERROR_BAD_PATHNAME,
		windows.ERROR_INVALID_DRIVE, windows.ERROR_NOT_READY, windows.ERROR_BAD_NETPATH, windows.ERROR_BAD_NET_NAME,
		windows.ERROR_DELETE_PENDING, syscall.EINVAL:
		return syscall.ENOENT
	case windows.ERROR_DIRECTORY:
		return syscall.ENOTDIR
	case windows.ERROR_ACCESS_DENIED:
		return syscall.EACCES
	case windows.ERROR_WRITE_PROTECT:
		return syscall.EROFS
	case windows.ERROR_CANT_RESOLVE_FILENAME:
		return syscall.ELOOP
	case windows.ERROR_FILENAME_EXCED_RANGE:
		return syscall.ENAMETOOLONG
	}
	return undetermined(err)
}

// open shares everything, so that looking never keeps an installer from its work.
func open(path string, access, flags uint32) (windows.Handle, error) {
	name, err := windows.UTF16PtrFromString(ToWindows(path))
	if err != nil {
		return 0, err
	}
	const share = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	return windows.CreateFile(name, access, share, nil, windows.OPEN_EXISTING, flags|windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
}

func (hostTree) Stat(path string) (Info, error) {
	info, _, err := describe(path, 0)
	if errors.Is(err, windows.ERROR_CANT_ACCESS_FILE) {
		// The Store's python.exe is an alias that only CreateProcess can follow.
		info, _, err = describe(path, windows.FILE_FLAG_OPEN_REPARSE_POINT)
	}
	return info, classify(err)
}

func (t hostTree) Lstat(path string) (Info, error) {
	info, reparsed, err := describe(path, windows.FILE_FLAG_OPEN_REPARSE_POINT)
	// Links and junctions have a target. Other reparse points, such as OneDrive's, are plain files and folders.
	if reparsed {
		if _, err := t.Readlink(path); err == nil {
			info.Mode = fs.ModeSymlink | 0o777
		}
	}
	return info, classify(err)
}

// describe gives every file execute bits, which Windows does not keep.
func describe(path string, flags uint32) (info Info, reparsed bool, err error) {
	if Within(shares, path) && strings.Count(path, "/") < 3 {
		return Info{Mode: fs.ModeDir | 0o555}, false, nil // Only a whole \\server\share can be opened.
	}
	handle, err := open(path, windows.FILE_READ_ATTRIBUTES, flags)
	if err != nil {
		return info, false, err
	}
	defer windows.CloseHandle(handle) //nolint:errcheck // Nothing was written.
	if kind, _ := windows.GetFileType(handle); kind != windows.FILE_TYPE_DISK {
		return Info{Mode: fs.ModeDevice | 0o666}, false, nil
	}
	var data windows.ByHandleFileInformation
	if err := windows.GetFileInformationByHandle(handle, &data); err != nil {
		return info, false, err
	}
	info = Info{
		ID:   FileID{uint64(data.VolumeSerialNumber), uint64(data.FileIndexHigh)<<32 | uint64(data.FileIndexLow)},
		Mode: 0o755, Size: int64(data.FileSizeHigh)<<32 | int64(data.FileSizeLow),
		UID: os.Geteuid(), Modified: data.LastWriteTime.Nanoseconds(),
	}
	if info.ID.Inode == 0 {
		// Some network and virtual drives number no file, and all would seem to be one.
		info.ID.Inode = hashOf(strings.ToUpper(ToWindows(path)))
	}
	if data.FileAttributes&windows.FILE_ATTRIBUTE_DIRECTORY != 0 {
		info.Mode |= fs.ModeDir
	}
	return info, data.FileAttributes&windows.FILE_ATTRIBUTE_REPARSE_POINT != 0, nil
}

func hashOf(text string) uint64 {
	hash := fnv.New64a()
	hash.Write([]byte(text))
	return hash.Sum64()
}

func (hostTree) Readlink(path string) (string, error) {
	target, err := os.Readlink(ToWindows(path))
	return FromWindows(target), classify(err)
}

func (t hostTree) ReadDir(path string) ([]Entry, error) {
	found, err := os.ReadDir(ToWindows(path))
	if err != nil {
		if info, err := t.Stat(path); err == nil && !info.Mode.IsDir() {
			return nil, syscall.ENOTDIR
		}
	}
	entries := make([]Entry, len(found))
	for i, entry := range found {
		entries[i] = Entry{entry.Name(), entry.Type()}
		if entry.Type()&fs.ModeIrregular != 0 {
			info, _ := t.Lstat(Join(path, entry.Name()))
			entries[i].Type = info.Mode.Type()
		}
	}
	return entries, classify(err)
}

func (hostTree) Access(path string, want Permission) error {
	access := uint32(windows.FILE_READ_ATTRIBUTES)
	rights := map[Permission]uint32{Read: windows.FILE_READ_DATA, Write: windows.FILE_WRITE_DATA, Execute: windows.FILE_EXECUTE}
	for permission, right := range rights {
		if want&permission != 0 {
			access |= right
		}
	}
	handle, err := open(path, access, 0)
	if err == nil {
		err = windows.CloseHandle(handle)
	}
	return classify(err)
}

func (hostTree) Open(path string) (File, error) {
	handle, err := open(path, windows.GENERIC_READ, 0)
	if err != nil {
		return nil, classify(err)
	}
	return &hostFile{os.NewFile(uintptr(handle), path)}, nil
}

type hostFile struct{ *os.File }

func (f *hostFile) ReadAt(buf []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(buf, offset)
	if errors.Is(err, io.EOF) {
		return n, io.EOF
	}
	return n, classify(err)
}

// Range reads where other systems map: Windows lets nobody delete a mapped file
// or rename its folder, which is what the package manager of a fix has to do.
func (f *hostFile) Range(offset, length int64) ([]byte, error) { return f.readRange(offset, length) }

// OwnLimits gives the commit that is still available, which loading a DLL draws on.
func OwnLimits() Limits {
	// This is MEMORYSTATUSEX.
	var status struct {
		length, _                         uint32
		_, _, _, availableCommit, _, _, _ uint64
	}
	status.length = uint32(unsafe.Sizeof(status))
	memoryStatus := windows.NewLazySystemDLL("kernel32.dll").NewProc("GlobalMemoryStatusEx")
	_, _, _ = memoryStatus.Call(uintptr(unsafe.Pointer(&status))) // Zero is unknown.
	return Limits{Data: int64(status.availableCommit)}
}
