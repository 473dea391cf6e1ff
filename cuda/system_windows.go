package cuda

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/windows"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/gpu/nvidia"
)

// system is one installation's folders. Nothing is predicted on Windows: the
// system's loader is told to look beside each library, and never along PATH.
type system struct {
	root string
	dirs []string
}

func newSystem(options Options) (*system, error) {
	roots := []string{options.Dir}
	if options.Dir == "" {
		roots = nil
		for _, name := range append([]string{"VIRTUAL_ENV", "CONDA_PREFIX"}, nvidia.ToolkitVariables...) {
			roots = append(roots, os.Getenv(name))
		}
	}
	for _, root := range roots {
		if root == "" || options.Files != nil {
			continue
		}
		s := &system{root: root}
		for _, pattern := range []string{
			".", `bin\x64`, "bin", `Library\bin`, `Lib\site-packages\nvidia\*\bin`, `Lib\site-packages\nvidia\*\bin\x86_64`,
		} {
			dirs, _ := filepath.Glob(filepath.Join(root, pattern)) // A malformed pattern matches nothing.
			s.dirs = append(s.dirs, dirs...)
		}
		lacks := func(name string) bool { return s.locate(name) == "" }
		if !slices.ContainsFunc(options.Need, lacks) && (options.Need != nil || !lacks(CuBLAS) || !lacks(NVRTC) || options.Dir != "") {
			return s, nil
		}
	}
	return new(system), nil
}

func (s *system) String() string {
	if s.root == "" {
		return "no CUDA libraries"
	}
	return s.root
}

func (s *system) locate(name string) string {
	dirs := s.dirs
	if isDriver(name) {
		dir, _ := windows.GetSystemDirectory() // Without it, the driver is absent.
		dirs = []string{dir}
	}
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir)
		for _, entry := range slices.Backward(entries) {
			if isFileOf(name, entry.Name()) {
				return filepath.Join(dir, entry.Name())
			}
		}
	}
	return ""
}

// order also loads the parts that cuDNN and NVRTC open by name as they run.
func (s *system) order(name string) (files []string, err error) {
	file := s.locate(name)
	if parts := map[string]string{CuDNN: "cudnn_*.dll", NVRTC: "nvrtc-builtins64_*.dll"}[name]; parts != "" {
		files, err = filepath.Glob(filepath.Join(filepath.Dir(file), parts))
	}
	return append(files, file), err
}

func (s *system) absent(name string) error {
	e := newError(ErrAbsent, name, title(name)+" was not found")
	e.Cause = string(cause.LibraryMissing)
	e.Fix = "install it"
	if name == Driver {
		e.Cause = string(cause.DriverMissing)
		e.kinds = append(e.kinds, ErrNoGPU)
	}
	return e
}

func isFileOf(name, file string) bool {
	return nvidia.IsDLLOf(name, filepath.Base(file))
}

func openFile(file string) (uintptr, error) {
	handle, err := windows.LoadLibraryEx(file, 0, windows.LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR|windows.LOAD_LIBRARY_SEARCH_DEFAULT_DIRS)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", file, err)
	}
	return uintptr(handle), nil
}

func lookUp(handle uintptr, name string) (uintptr, error) {
	address, err := windows.GetProcAddress(windows.Handle(handle), name)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", name, err)
	}
	return address, nil
}
