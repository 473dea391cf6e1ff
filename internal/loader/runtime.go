package loader

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/object"
	"github.com/culprit/culprit/internal/version"
)

// SystemCachePath is the cache that a system's ldconfig writes. The loaders of
// Nix, Guix and other prefixes have their own.
const SystemCachePath = "/etc/ld.so.cache"

const (
	// cacheHelpText lies between helpText and the path of the cache.
	cacheHelpText    = "       Do not use "
	usualPreloadPath = "/etc/ld.so.preload"
	// preloadEnding also fits Nix's /etc/ld-nix.so.preload.
	preloadEnding = ".so.preload"
	bannerText    = "release version "
)

// Runtime is what one copy of ld.so has compiled in. Distributions differ in
// all of it, so it is read from the file.
type Runtime struct {
	Path string
	Arch object.Arch
	// Version is the glibc release, or "" if this is some other loader.
	Version     version.Version
	DefaultDirs []string
	CachePath   string
	Features    Features

	// lib is the value of $LIB.
	lib         string
	preloadPath string
	cache       func() *libraryCache
	processor   func() machine.Processor
}

func (c *Cache) runtime(m *machine.Machine, name string, file *object.File) *Runtime {
	return c.runtimes.Get(file, func() *Runtime {
		image, _ := m.Keeping(loaderExcerpt{}).Map(name)
		r := &Runtime{
			Path: name, Arch: file.Arch, Version: glibcVersion(m, name, file, image), DefaultDirs: defaultDirs(image),
			CachePath: cachePath(image), preloadPath: pathEndingIn(image, preloadEnding, usualPreloadPath),
			processor: sync.OnceValue(m.Processor),
		}
		r.Features = readFeatures(image, r.Version)
		r.lib = libDir(r.DefaultDirs[0])
		r.cache = sync.OnceValue(func() *libraryCache {
			data, _ := m.Keeping(cacheExcerpt{}).Map(r.CachePath)
			return parseLibraryCache(data)
		})
		return r
	})
}

// Since reports whether the loader is at least the given glibc release.
func (r *Runtime) Since(release version.Version) bool { return !r.Version.Before(release) }

// glibcVersion uses the banner that ld.so has had since 2.33, then the
// versioned file name that it had until then, then its newest symbol version.
func glibcVersion(m *machine.Machine, name string, file *object.File, image []byte) version.Version {
	var newest version.Version
	for _, defined := range file.DefinedVersions() {
		if v := version.Find(defined); strings.HasPrefix(defined, "GLIBC_") && version.Compare(v, newest) > 0 {
			newest = v
		}
	}
	if newest == "" {
		return ""
	}
	if release := bannerVersion(image); release != "" {
		return release
	}
	if rest, ok := strings.CutPrefix(path.Base(m.Real(name)), "ld-2."); ok {
		return version.Find("2." + rest).Cut(2)
	}
	return version.Version(strings.Clone(string(newest)))
}

func bannerVersion(image []byte) version.Version {
	_, banner, _ := bytes.Cut(image, []byte(bannerText))
	return version.Find(string(banner[:min(len(banner), 16)])).Cut(2)
}

func isPathByte(b byte) bool { return b > ' ' && b < 0x7f }

// pathBefore returns the absolute path whose text ends just before image[end].
func pathBefore(image []byte, end int) string {
	start := end
	for start > 0 && isPathByte(image[start-1]) {
		start--
	}
	slash := bytes.IndexByte(image[start:end], '/')
	if slash < 0 {
		return ""
	}
	return string(image[start+slash : end])
}

// pathEndingIn finds a compiled-in path.
func pathEndingIn(image []byte, ending, usual string) string {
	if at := bytes.Index(image, []byte(ending+"\x00")); at >= 0 {
		return cmp.Or(pathBefore(image, at+len(ending)), usual)
	}
	return usual
}

// cachePath takes the file that the loader's help names, since other strings
// can end like it. Early snapshots did not keep the help.
func cachePath(image []byte) string {
	if _, help, found := bytes.Cut(image, []byte(helpText+cacheHelpText)); found {
		name, _, _ := bytes.Cut(help, []byte("\n"))
		return string(name)
	}
	return pathEndingIn(image, SystemCachePath, SystemCachePath)
}

// defaultDirs finds glibc's system_dirs: adjacent strings that each end in "/".
func defaultDirs(image []byte) []string {
	var lastResort []string
	for at := 0; ; at++ {
		i := bytes.Index(image[at:], []byte("/\x00"))
		if i < 0 {
			break
		}
		at += i
		first := pathBefore(image, at)
		if !strings.Contains(first, "/lib") {
			continue
		}
		start := at - len(first)
		if start == 0 || !isPathByte(image[start-1]) {
			return dirsAt(image[start:])
		}
		// This may be only the tail of a long path, which a compiler keeps to compare with.
		if lastResort == nil {
			lastResort = dirsAt(image[start:])
		}
	}
	if lastResort == nil {
		return []string{"/lib64", "/usr/lib64"}
	}
	return lastResort
}

func dirsAt(list []byte) (dirs []string) {
	for text := range bytes.SplitSeq(list, []byte{0}) {
		dir, ok := strings.CutSuffix(string(text), "/")
		if !ok || !strings.HasPrefix(dir, "/") {
			break
		}
		// A build can name a folder twice, and the file can hold the whole list twice.
		if !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// libDir derives $LIB from the first default folder: "lib64" on Fedora,
// "lib/x86_64-linux-gnu" on Debian, "lib" on Arch.
func libDir(first string) string { return first[strings.LastIndex(first, "/lib")+1:] }

// Cached lists the paths in ld.so.cache, of any architecture, whose names begin
// with prefix.
func (r *Runtime) Cached(prefix string) []string { return r.cache().withPrefix(prefix) }
