package nvidia

import (
	"bytes"
	"encoding/json"
	"path"
	"strings"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/object"
	"github.com/culprit/culprit/internal/version"
)

// DiskModule is the kernel module that the next boot or modprobe would load.
type DiskModule struct {
	Kernel string
	// Path is "" if there is no module for the running kernel.
	Path    string
	Version version.Version
	// OtherKernels have one.
	OtherKernels []string
}

// OnDisk looks for nvidia.ko. Only a fault needs it, since that can mean
// reading a large file.
func OnDisk(m *machine.Machine) DiskModule {
	release, _ := m.Keeping(attributeExcerpt).ReadHead("/proc/sys/kernel/osrelease", 256)
	module := DiskModule{Kernel: strings.TrimSpace(release)}
	kernels := m.Glob("/lib/modules", "*")
	if len(kernels) == 1 && module.Kernel == "" {
		module.Kernel = path.Base(kernels[0])
	}
	for _, dir := range kernels {
		switch file := moduleFile(m, dir); {
		case file == "":
		case path.Base(dir) == module.Kernel:
			module.Path = file
			module.Version = moduleVersion(m, file, module.Kernel)
		default:
			module.OtherKernels = append(module.OtherKernels, path.Base(dir))
		}
	}
	return module
}

func moduleFile(m *machine.Machine, dir string) string {
	for _, place := range []string{
		"updates/dkms", "updates", "extra", "extra/*", "extramodules", "weak-updates", "weak-updates/*",
		"kernel/nvidia*", "kernel/drivers/video", "kernel/drivers/video/*", "video",
	} {
		for _, name := range []string{"/nvidia.ko*", "/nvidia-current.ko*", "/nvidia-current-open.ko*"} {
			if found := m.Glob(dir, place+name); found != nil {
				return found[0]
			}
		}
	}
	return ""
}

// moduleVersion asks DKMS, which spares unpacking the module, and then the
// module's own "version=" field.
func moduleVersion(m *machine.Machine, file, kernel string) version.Version {
	for _, built := range m.Glob("/var/lib/dkms", "nvidia*/kernel-*") {
		if strings.HasPrefix(path.Base(built), "kernel-"+kernel+"-") {
			if v := version.Find(m.Readlink(built)); v != "" {
				return v
			}
		}
	}
	opened, info, err := m.Keeping(moduleExcerpt{}).Open(file)
	if err != nil || !strings.HasSuffix(file, ".ko") {
		return ""
	}
	defer opened.Close()
	data, _ := opened.Range(0, min(info.Size, 256<<20))
	if _, rest, ok := bytes.Cut(data, []byte("\x00version=")); ok {
		return version.Find(string(rest[:min(len(rest), 16)]))
	}
	return ""
}

// SecureBoot reports whether the firmware makes the kernel refuse unsigned modules.
func SecureBoot(m *machine.Machine) bool {
	for _, variable := range m.Glob("/sys/firmware/efi/efivars", "SecureBoot-*") {
		// Four bytes of attributes precede the value.
		value, _ := m.Keeping(attributeExcerpt).ReadHead(variable, 8)
		return len(value) == 5 && value[4] == 1
	}
	return false
}

// FabricManagerRuns looks for the service among the processes. It cannot tell
// where other users' processes are hidden.
func FabricManagerRuns(m *machine.Machine) machine.Answer {
	answer := machine.Undetermined
	for _, process := range m.Glob("/proc", "[0-9]*") {
		name, err := m.Keeping(fabricManagerExcerpt).ReadHead(process+"/comm", 64)
		if strings.HasPrefix(name, "nv-fabricmanage") {
			return machine.Present
		}
		if process == "/proc/1" && err == nil {
			answer = machine.Absent
		}
	}
	return answer
}

// IsStub reports whether a copy of the driver library is the toolkit's
// link-time stub, in which every function only returns an error.
func IsStub(actual string, file *object.File) bool {
	if path.Base(path.Dir(actual)) == "stubs" {
		return true
	}
	const maxStubSize = 1 << 20
	if file.Contents == nil || file.Size > maxStubSize {
		return false
	}
	// "Return 34" on x86-64 and on arm64.
	code := file.Bytes("cuInit", 16)
	return bytes.Contains(code, []byte("\xb8\x22\x00\x00\x00")) || bytes.Contains(code, []byte("\x40\x04\x80\x52"))
}

// AcceptedBranches returns the kernel driver branches over which a newer
// libcuda agrees to run, or nil if it does not say.
func AcceptedBranches(file *object.File) []int {
	note := file.Section(".note.cuda.fwd_compatibility")
	var content struct{ Driver []int }
	if start := bytes.IndexByte(note, '{'); start >= 0 {
		_ = json.NewDecoder(bytes.NewReader(note[start:])).Decode(&content) // An unreadable note says nothing.
	}
	return content.Driver
}
