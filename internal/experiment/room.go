package experiment

import (
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/machine"
)

// room returns how many trials the processors, the memory and the descriptors allow at once. A job may have few of each.
func room() int {
	const most = 16
	const memoryForEach = 2 << 30
	const ownDescriptors, descriptorsForEach = 12, 10
	n := int64(min(runtime.NumCPU(), most))
	if free := freeMemory(); free > 0 {
		n = min(n, free/memoryForEach)
	}
	if descriptors, limited := numberIn("/proc/self/limits", "Max open files"); limited {
		n = min(n, (descriptors-ownDescriptors)/descriptorsForEach)
	}
	return int(max(n, 1))
}

// numberIn reads the number after a label, which a file without a limit lacks.
func numberIn(file, label string) (number int64, found bool) {
	text, _ := machine.Live().ReadText(file) // Other systems have no such file.
	_, rest, _ := strings.Cut(text, label)
	_, err := fmt.Sscan(rest, &number)
	return number, err == nil
}

// freeMemory returns the bytes that this process's children may use, or 0 if that is not known.
func freeMemory() int64 {
	m := machine.Live()
	if m.IsWindows() {
		return m.Limits.Data
	}
	var bounds []int64
	read := func(file, label string, unit int64) {
		if number, found := numberIn(file, label); found {
			bounds = append(bounds, number*unit)
		}
	}
	read("/proc/meminfo", "MemAvailable:", 1<<10)
	groups, _ := m.ReadText("/proc/self/cgroup")
	for line := range strings.Lines(groups) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 || !path.IsAbs(fields[2]) || (fields[1] != "" && fields[1] != "memory") {
			continue
		}
		for dir := fields[2]; ; dir = path.Dir(dir) {
			read(path.Join("/sys/fs/cgroup", dir, "memory.max"), "", 1)
			read(path.Join("/sys/fs/cgroup/memory", dir, "memory.limit_in_bytes"), "", 1)
			if dir == "/" {
				break
			}
		}
	}
	if bounds == nil {
		return 0
	}
	return slices.Min(bounds)
}
