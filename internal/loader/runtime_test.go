package loader

import (
	"slices"
	"testing"
)

func TestDefaultDirs(t *testing.T) {
	for _, c := range []struct {
		name, image string
		want        []string
	}{
		{"the list twice", "\x00/lib64/\x00/usr/lib64/\x00/lib64/\x00/usr/lib64/\x00", []string{"/lib64", "/usr/lib64"}},
		{"a folder twice", "\x00/p/lib/\x00/lib/\x00/p/lib/\x00/gcc/lib/\x00", []string{"/p/lib", "/lib", "/gcc/lib"}},
		{"after a path's tail", "ibc-2.40-66/lib/\x00\x00/nix/glibc-2.40-66/lib/\x00", []string{"/nix/glibc-2.40-66/lib"}},
		{"directly after other data", "@A/usr/lib/\x00", []string{"/usr/lib"}},
	} {
		if got := defaultDirs([]byte(c.image)); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestCachePathIsTheOneInTheHelp(t *testing.T) {
	image := "/etc/ld.so.cache\x00  --inhibit-cache       Do not use /var/cache/ldconfig/ld.so.cache\n  --library-path"
	if got := cachePath([]byte(image)); got != "/var/cache/ldconfig/ld.so.cache" {
		t.Errorf("got %q", got)
	}
}

func TestFeatures(t *testing.T) {
	const old = "--inhibit-cache LD_HWCAP_MASK"
	const backported = old + " --glibc-hwcaps-mask x86-64-v4:x86-64-v3:x86-64-v2 Legacy HWCAP subdirectories glibc.rtld.optional_static_tls"
	for image, want := range map[string]Features{
		old:        {LegacyFolders: true, LegacyCacheEntries: true},
		backported: {LegacyFolders: true, LegacyCacheEntries: true, Levels: true, TLSTunables: true},
		// An early snapshot holds only the release.
		"release version 2.28.": {LegacyFolders: true, LegacyCacheEntries: true, ProcessorNames: true, AssertsVersions: true},
	} {
		if got := readFeatures([]byte(image), "2.28"); got != want {
			t.Errorf("%q: got %+v, want %+v", image, got, want)
		}
	}
}
