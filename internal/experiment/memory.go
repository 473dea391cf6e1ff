package experiment

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/machine"
)

// freeMemory returns the bytes that this process's children may use, or 0 if that is not known.
func freeMemory() int64 {
	m := machine.Live()
	if m.IsWindows() {
		return m.Limits.Data
	}
	var bounds []int64
	// read takes the number after a label, which a file without a limit lacks.
	read := func(file, label string, unit int64) {
		text, _ := m.ReadText(file)
		_, rest, _ := strings.Cut(text, label)
		var number int64
		if _, err := fmt.Sscan(rest, &number); err == nil {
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
