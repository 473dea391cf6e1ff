package loader

import (
	"slices"
	"strings"
	"testing"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/object"
)

func FuzzLibraryCache(f *testing.F) {
	f.Add([]byte(newCacheMagic + "\x01\x00\x00\x00" + strings.Repeat("\x00", 24) +
		"\x03\x03\x00\x00H\x00\x00\x00H" + strings.Repeat("\x00", 15) + "libx.so\x00"))
	f.Add([]byte(oldCacheMagic + "\x00\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, data []byte) {
		runtime := &Runtime{
			Arch: object.AMD64, Features: featuresOfRelease("2.36"),
			processor: func() machine.Processor { return machine.Processor{} },
		}
		cache := parseLibraryCache(data)
		if found := cache.find(runtime, "libx.so"); found != "" && !slices.Contains(cache.withPrefix(""), found) {
			t.Errorf("%q is not an entry", found)
		}
		if len(defaultDirs(data)) == 0 {
			t.Error("no default folder")
		}
	})
}

// FuzzLoaderFile requires that a snapshot's excerpt gives the features of the file.
func FuzzLoaderFile(f *testing.F) {
	f.Add([]byte("/opt/lib/\x00/etc/ld-x.so.preload\x00release version 2.28.\x00" + helpText + cacheHelpText + "/c\n" + levelsText))
	f.Add([]byte("/lib/\x00/opt/etc/ld.so.cache\x00"))
	f.Fuzz(func(t *testing.T, image []byte) {
		excerpt := []byte(ExcerptOfLoader(image, func(name string) string { return name }))
		want := readFeatures(image, "2.30")
		if got := readFeatures(excerpt, "2.30"); got != want {
			t.Errorf("the excerpt has %+v, and the file %+v", got, want)
		}
	})
}
