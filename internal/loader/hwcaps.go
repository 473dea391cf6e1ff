package loader

import (
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/object"
)

const hwcapsDir = "glibc-hwcaps"

// levels lists the glibc-hwcaps folders that this processor can use, best first.
func (r *Runtime) levels() []string {
	if r.Arch != object.AMD64 || !r.Features.Levels {
		return nil
	}
	var levels []string
	for _, level := range [][]string{
		{"x86-64-v2", "cx16", "lahf_lm", "popcnt", "pni", "sse4_1", "sse4_2", "ssse3"},
		{"x86-64-v3", "avx", "avx2", "bmi1", "bmi2", "f16c", "fma", "abm", "movbe"},
		{"x86-64-v4", "avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"},
	} {
		if !r.processor().Has(level[1:]...) {
			break
		}
		levels = slices.Insert(levels, 0, level[0])
	}
	return levels
}

// platform is the value of $PLATFORM, which glibc overrides on Intel processors.
func (r *Runtime) platform() string {
	if r.Arch == object.ARM64 {
		return "aarch64"
	}
	if cpu := r.processor(); cpu.Intel && r.Features.ProcessorNames {
		if cpu.Has("avx512cd", "avx512er", "avx512pf") {
			return "xeon_phi"
		}
		if cpu.Has("avx2", "fma", "bmi1", "bmi2", "abm", "movbe", "popcnt") {
			return "haswell"
		}
	}
	return "x86_64"
}

// legacyNames lists the folder names that glibc combined into search paths
// before 2.37, outermost first.
func (r *Runtime) legacyNames() []string {
	names := []string{"tls", r.platform()}
	cpu := r.processor()
	switch {
	case r.Arch == object.ARM64 && cpu.Has("atomics"):
		return append(names, "atomics")
	case r.Arch == object.ARM64, !r.Features.ProcessorNames:
		return names
	case cpu.Intel && cpu.Has("avx512cd", "avx512bw", "avx512dq", "avx512vl") && !cpu.Has("avx512er"):
		names = append(names, "avx512_1")
	}
	return append(names, "x86_64")
}

// variants returns the existing optimised folders under dir, in search order,
// then dir itself. It asks about the processor only if there are any.
func (r *Runtime) variants(m *machine.Machine, dir string) []string {
	var dirs []string
	has := func(name string) bool { return m.IsDir(machine.Join(dir, name)) }
	add := func(name string) {
		if has(name) && !slices.Contains(dirs, machine.Join(dir, name)) {
			dirs = append(dirs, machine.Join(dir, name))
		}
	}
	if has(hwcapsDir) {
		for _, level := range r.levels() {
			add(hwcapsDir + "/" + level)
		}
	}
	possible := []string{"tls", "x86_64", "haswell", "avx512_1", "xeon_phi"}
	if r.Arch == object.ARM64 {
		possible = []string{"tls", "aarch64", "atomics"}
	}
	if r.Features.LegacyFolders && slices.ContainsFunc(possible, has) {
		names := r.legacyNames()
		for set := 1<<len(names) - 1; set > 0; set-- {
			var chosen []string
			for i, name := range names {
				if set&(1<<(len(names)-1-i)) != 0 {
					chosen = append(chosen, name)
				}
			}
			add(strings.Join(chosen, "/"))
		}
	}
	return append(dirs, dir)
}
