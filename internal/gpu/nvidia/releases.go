package nvidia

import (
	"encoding/binary"
	"strings"

	"github.com/culprit/culprit/internal/object"
	"github.com/culprit/culprit/internal/version"
)

// CuDNNPartRelease reads the constant by which cuDNN's parts check each other.
func CuDNNPartRelease(stem string, file *object.File) version.Version {
	if !strings.HasPrefix(stem, "cudnn_") {
		return ""
	}
	for _, symbol := range []string{stem + "_version", stem + "_infer_version"} {
		if data := file.Bytes(symbol, 4); len(data) == 4 {
			n := binary.LittleEndian.Uint32(data)
			if major := n >> 16; major >= 8 && major < 64 {
				return version.Of(int(major), int(n>>8&0xff), int(n&0xff))
			}
		}
	}
	return ""
}

// StatedRelease returns the release that a copy of the library shows in its symbols or its banner, or "".
func (l *Library) StatedRelease(file *object.File) (release version.Version) {
	if l.Name == "nvJitLink" {
		// It exports one copy of each function for every minor release up to its own.
		for symbol := range file.Exports("__nvJitLinkCreate_") {
			if v := ReleaseInSymbol(symbol); version.Compare(v, release) > 0 {
				release = v
			}
		}
	}
	if release == "" && l.Banner != "" {
		for text := range file.Strings(l.Banner) {
			if release = version.Find(text); release != "" {
				break
			}
		}
	}
	return release
}

// ReleaseInSymbol returns the 12.2 of "__nvJitLinkCreate_12_2", or "".
func ReleaseInSymbol(symbol string) version.Version {
	_, numbers, _ := strings.Cut(strings.TrimLeft(symbol, "_"), "_")
	if !strings.HasPrefix(symbol, "__nvJitLink") {
		return ""
	}
	return version.Find(strings.ReplaceAll(numbers, "_", "."))
}
