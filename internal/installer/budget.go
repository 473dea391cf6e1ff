package installer

import (
	"regexp"
	"strconv"
	"strings"
)

// Budget bounds what installers download. What they have in their cache is free.
type Budget struct {
	// Limit and Spent are in bytes.
	Limit, Spent int64
	// Announce, if set, is told of each download as it starts.
	Announce func(name string, size int64)
}

func (b *Budget) allows(size int64) bool { return b.Spent+size <= b.Limit }

// spend returns an error, and spends nothing, if a download does not fit.
func (b *Budget) spend(name string, size int64) error {
	if !b.allows(size) {
		return &Error{Kind: OverBudget, Package: name, Size: size}
	}
	b.Spent += size
	if b.Announce != nil {
		b.Announce(name, size)
	}
	return nil
}

// transfer is a line in which pip or uv names an archive and its size.
type transfer struct {
	// file is the archive's name for pip, and the package's for uv.
	file   string
	size   int64
	cached bool
}

func transferPattern() *regexp.Regexp {
	return regexp.MustCompile(`^\s*(Downloading|Using cached) (\S+) \((\d{1,6}(?:\.\d+)?) ?(bytes|B|kB|MB|GB|KiB|MiB|GiB)\)`)
}

// readTransfer reads lines such as "Downloading numpy (17.1MiB)" and "Using cached rich-13.7.0-py3-none-any.whl (240 kB)".
func readTransfer(pattern *regexp.Regexp, line string) (transfer, bool) {
	match := pattern.FindStringSubmatch(line)
	if match == nil || strings.HasSuffix(match[2], ".metadata") {
		return transfer{}, false
	}
	units := map[string]float64{"bytes": 1, "B": 1, "kB": 1e3, "MB": 1e6, "GB": 1e9, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30}
	number, _ := strconv.ParseFloat(match[3], 64) // The pattern allows only numbers.
	// For an index other than PyPI, pip prints the whole address, with "+" escaped.
	file := match[2][strings.LastIndexByte(match[2], '/')+1:]
	file = strings.ReplaceAll(file, "%2B", "+")
	return transfer{file: file, size: int64(number * units[match[4]]), cached: match[1] != "Downloading"}, true
}
