package loader

import (
	"bytes"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/machine"
)

// ListExcerpt keeps ld.so.conf or ld.so.preload without its comments.
const ListExcerpt machine.Matches = `(?m)^[ \t]*[^#\s][^#\n]*`

// loaderExcerpt keeps what is read from the bytes of ld.so: its default
// folders, the paths of its settings, its release and the texts of its features.
// The paths are renamed, since a loader can be built for somebody's home.
type loaderExcerpt struct{}

func (loaderExcerpt) Of(file machine.Original) (string, bool) {
	return ExcerptOfLoader([]byte(file.Text()), file.Rename.Path), true
}

// ExcerptOfLoader is that excerpt of the given bytes.
func ExcerptOfLoader(image []byte, rename func(string) string) string {
	var kept []string
	for _, dir := range defaultDirs(image) {
		kept = append(kept, rename(dir)+"/")
	}
	kept = append(kept, rename(pathEndingIn(image, preloadEnding, usualPreloadPath)))
	if release := bannerVersion(image); release != "" {
		kept = append(kept, bannerText+string(release))
	}
	cache := rename(cachePath(image))
	if !bytes.Contains(image, []byte(helpText)) {
		return strings.Join(append(kept, cache), "\x00") + "\x00"
	}
	kept = append(kept, cache, helpText+cacheHelpText+cache+"\n")
	for _, text := range featureTexts() {
		if bytes.Contains(image, []byte(text)) {
			kept = append(kept, text)
		}
	}
	return strings.Join(kept, "\x00") + "\x00"
}

// cacheExcerpt keeps all of ld.so.cache.
type cacheExcerpt struct{}

func (cacheExcerpt) Of(file machine.Original) (string, bool) {
	return string(RenameInCache([]byte(file.Text()), file.Rename.Path)), true
}

// RenameInCache writes an ld.so.cache anew with each of its paths renamed.
func RenameInCache(data []byte, rename func(string) string) []byte {
	old := parseLibraryCache(data)
	header := append([]byte(newCacheMagic), make([]byte, newHeaderSize-len(newCacheMagic))...)
	le.PutUint32(header[len(newCacheMagic):], uint32(old.count()))
	entries := make([]byte, old.count()*newEntrySize)
	var texts []byte
	store := func(field []byte, text string) {
		le.PutUint32(field, uint32(len(header)+len(entries)+len(texts)))
		texts = append(append(texts, text...), 0)
	}
	for i := range old.count() {
		entry := entries[i*newEntrySize:]
		copy(entry, old.entries[i*old.entrySize:(i+1)*old.entrySize])
		store(entry[4:], string(old.name(i)))
		store(entry[8:], rename(old.path(i)))
	}
	return slices.Concat(header, entries, texts)
}
