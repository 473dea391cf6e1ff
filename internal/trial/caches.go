package trial

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/plan"
)

// Cache is a folder that a framework writes to as it works. One without a Usual place never keeps a trial from working.
type Cache struct {
	plan.Cache
	// Name suits a new folder for it.
	Name string
	// shared matches the files in it that every program loads, and that a trial therefore takes along.
	shared string
}

// Caches lists those of the frameworks that have trials.
func Caches() []Cache {
	return []Cache{
		{Cache: plan.Named("triton").Caches[0], Name: "triton", shared: "*/cuda_utils*"},
		{Cache: plan.Named("torch").Caches[0], Name: "inductor", shared: "triton/*/*/cuda_utils*"},
		{Cache: plan.Named("cupy").Caches[0], Name: "cupy"},
		{Cache: plan.Cache{Variable: "PYTORCH_KERNEL_CACHE_PATH"}, Name: "torch-kernels"},
		{Cache: plan.Cache{Variable: "NUMBA_CACHE_DIR"}, Name: "numba"},
		{Cache: plan.Cache{Variable: "CUDA_CACHE_PATH"}, Name: "cuda"},
		{Cache: plan.Cache{Variable: "JAX_COMPILATION_CACHE_DIR"}, Name: "jax"},
		{Cache: plan.Cache{Variable: "TMPDIR"}, Name: "tmp"},
	}
}

// Place returns the folder that the user's own programs would use, or "".
func (c Cache) Place(m *machine.Machine) string {
	if value := m.Getenv(c.Variable); value != "" {
		return m.Abs(value)
	}
	account := new(user.User)
	if current, err := user.Current(); err == nil {
		account = current
	}
	name := cmp.Or(m.Getenv("LOGNAME"), m.Getenv("USER"), m.Getenv("USERNAME"), account.Username)
	switch {
	case c.Usual == "", c.Temporary && name == "":
		return ""
	case c.Temporary:
		return tempFolder(m) + "/" + c.Usual + "_" + name
	}
	home := cmp.Or(m.Home(), machine.FromHost(account.HomeDir))
	return m.Abs(c.UsualDir(m.WithEnv(map[string]*string{"HOME": &home})))
}

// NewPlace proposes an unused folder for a cache that may be at fault, or returns "".
func (c Cache) NewPlace(m *machine.Machine) string {
	place := c.Place(m)
	if place == "" || c.Variable == "TMPDIR" || (canHoldCache(m, place) && (c.shared == "" || m.Glob(place, c.shared) == nil)) {
		return ""
	}
	for _, parent := range []string{m.Home() + "/.cache", "/var/tmp", "/tmp"} {
		dir := fmt.Sprintf("%s/%s-%d", parent, c.Name, m.UID)
		if parent != "/.cache" && !m.Exists(dir) && canHoldCache(m, dir) {
			return dir
		}
	}
	return ""
}

// tempFolder chooses as Python's tempfile does.
func tempFolder(m *machine.Machine) string {
	for _, variable := range []string{"TMPDIR", "TEMP", "TMP"} {
		if dir := m.Getenv(variable); dir != "" && m.IsDir(m.Abs(dir)) && takesFiles(m.Abs(dir)) {
			return m.Abs(dir)
		}
	}
	return "/tmp"
}

// withScratchCaches moves each cache that works into a folder of the trial's.
// One that does not work stays, so that the trial meets the fault as the user would.
func withScratchCaches(m *machine.Machine, scratch string) *machine.Machine {
	changes := map[string]*string{}
	for _, cache := range Caches() {
		value, set := m.LookupEnv(cache.Variable)
		place := cache.Place(m)
		switch {
		case set && value == "", place == "" && cache.Usual != "":
		case cache.Variable == "TMPDIR" && set && !m.IsDir(place):
			// Nothing makes this folder if it is missing.
		case place == "" || canHoldCache(m, place):
			dir := filepath.Join(scratch, cache.Name)
			cache.fill(m, place, dir)
			changes[cache.Variable] = &dir
		case !set:
			// The usual place may depend on another of these variables.
			changes[cache.Variable] = new(machine.HostPath(place))
		}
	}
	return m.WithEnv(changes)
}

// fill makes the scratch cache. The framework makes again whatever could not be copied.
func (c Cache) fill(m *machine.Machine, place, dir string) {
	_ = os.MkdirAll(dir, 0o700)
	if c.shared == "" {
		return
	}
	for _, name := range m.Glob(place, c.shared) {
		if data, err := os.ReadFile(machine.HostPath(name)); err == nil {
			copied := filepath.Join(dir, strings.TrimPrefix(name, place))
			_ = os.MkdirAll(filepath.Dir(copied), 0o700)
			_ = os.WriteFile(copied, data, 0o700)
		}
	}
}

// canHoldCache reports whether a folder exists or could be made, and compiled code could be written to it and run.
func canHoldCache(m *machine.Machine, dir string) bool {
	for !m.Exists(dir) && m.Readlink(dir) == "" && path.Dir(dir) != dir {
		dir = path.Dir(dir)
	}
	return m.NoExecMount(dir) == nil && takesFiles(dir)
}

// takesFiles tries it, since permissions say nothing of a full disk, a quota, or root's rights in /proc.
func takesFiles(dir string) bool {
	file, err := os.CreateTemp(machine.HostPath(dir), ".culprit-")
	if err != nil {
		return false
	}
	defer os.Remove(file.Name()) //nolint:errcheck // It was only made to see that it can be.
	_, err = file.Write(make([]byte, 256<<10))
	// `ulimit -f` is no fault of the folder's.
	return errors.Join(err, file.Close()) == nil || errors.Is(err, syscall.EFBIG)
}

// makeScratch prefers a place where compiled code can run, since the user's TMPDIR may be the very fault.
func makeScratch() (dir string, err error) {
	m := machine.Live()
	for _, place := range []string{m.Abs(machine.FromHost(os.TempDir())), "/tmp", "/var/tmp", "/dev/shm", m.Home()} {
		if place != "" && m.IsDir(place) && canHoldCache(m, place) {
			return os.MkdirTemp(machine.HostPath(place), "culprit-")
		}
	}
	return os.MkdirTemp("", "culprit-")
}
