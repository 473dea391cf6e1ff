// Package conda reads environments made by conda, mamba, micromamba and pixi.
package conda

import (
	"bytes"
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/parallel"
	"github.com/culprit/culprit/internal/version"
)

// Prefix is one conda environment.
type Prefix struct {
	Dir string
	// Packages is sorted by file name.
	Packages []*Package
	machine  *machine.Machine
	records  parallel.Memo[*Package, Record]
	lists    parallel.Memo[*Package, []byte]
}

// Package is what the name of a record in conda-meta says.
type Package struct {
	Name    string
	Version version.Version
	Build   string
	file    string
}

// Record is the part of a package's record that is read on demand. Whole
// records of one environment run to tens of megabytes.
type Record struct {
	Channel    string   `json:"channel"`
	Depends    []string `json:"depends"`
	Constrains []string `json:"constrains"`
}

// Open returns the environment at dir, or nil if there is none.
func Open(m *machine.Machine, dir string) *Prefix {
	meta := machine.Join(dir, "conda-meta")
	if !m.IsDir(meta) {
		return nil
	}
	prefix := &Prefix{Dir: dir, machine: m}
	entries, _ := m.ReadDir(meta)
	for _, entry := range entries {
		stem, ok := strings.CutSuffix(entry.Name, ".json")
		parts := strings.Split(stem, "-")
		if n := len(parts); ok && n >= 3 {
			prefix.Packages = append(prefix.Packages, &Package{
				Name:    strings.Join(parts[:n-2], "-"),
				Version: version.Version(parts[n-2]),
				Build:   parts[n-1],
				file:    meta + "/" + entry.Name,
			})
		}
	}
	return prefix
}

// Package returns the first of the named packages that is installed, or nil.
// A nil Prefix has none.
func (p *Prefix) Package(names ...string) *Package {
	if p == nil {
		return nil
	}
	for _, name := range names {
		if i := slices.IndexFunc(p.Packages, func(pkg *Package) bool { return pkg.Name == name }); i >= 0 {
			return p.Packages[i]
		}
	}
	return nil
}

// Record reads a package's channel and requirements.
func (p *Prefix) Record(pkg *Package) Record {
	return p.records.Get(pkg, func() (record Record) {
		data, _ := p.machine.Keeping(recordExcerpt{}).Map(pkg.file)
		// Keys are sorted, so these three come before the long lists of files.
		if head, _, ok := bytes.Cut(data, []byte(`"files"`)); !ok || !bytes.Contains(head, []byte(`"depends"`)) ||
			json.Unmarshal(slices.Concat(head, []byte(`"":0}`)), &record) != nil || record.Channel == "" {
			_ = json.Unmarshal(data, &record) // A damaged record states nothing.
		}
		record.Channel = ChannelName(record.Channel)
		return record
	})
}

// MainChannel returns the channel of the environment's Python, or of its first package.
func (p *Prefix) MainChannel() string {
	if len(p.Packages) == 0 {
		return ""
	}
	return p.Record(cmp.Or(p.Package("python"), p.Packages[0])).Channel
}

// ChannelName reduces a channel's address to its name, which also drops any token in it.
func ChannelName(address string) string {
	address, _, _ = strings.Cut(strings.TrimSuffix(address, "/"), "/label/")
	if before, token, found := strings.Cut(address, "/t/"); found {
		_, name, _ := strings.Cut(token, "/")
		address = strings.TrimSuffix(before+"/"+name, "/")
	}
	if last := path.Base(address); last == "noarch" || strings.HasPrefix(last, "linux-") || strings.HasPrefix(last, "win-") {
		address = path.Dir(address)
	}
	if strings.HasSuffix(address, "pkgs/main") {
		return "defaults"
	}
	return address[strings.LastIndexByte(address, '/')+1:]
}

// fileList returns the text of a record's list of files. The longer list of
// their hashes, which follows it, is never touched.
func (p *Prefix) fileList(pkg *Package) []byte {
	return p.lists.Get(pkg, func() []byte {
		data, _ := p.machine.Keeping(recordExcerpt{}).Map(pkg.file)
		_, list, _ := bytes.Cut(data, []byte(`"files":`))
		for end := 0; ; end++ {
			next := bytes.IndexByte(list[end:], ']')
			if next < 0 {
				return list
			}
			// A bracket inside a name comes after an odd number of quotes.
			if end += next; bytes.Count(list[:end], []byte(`"`))%2 == 0 {
				return list[:end]
			}
		}
	})
}

// Files lists the paths that a package installed, relative to the prefix, that
// contain some text.
func (p *Prefix) Files(pkg *Package, containing string) (files []string) {
	for list := p.fileList(pkg); ; {
		at := bytes.Index(list, []byte(containing))
		if at < 0 {
			return files
		}
		length := bytes.IndexByte(list[at:], '"')
		if length < 0 {
			return files
		}
		files = append(files, string(list[bytes.LastIndexByte(list[:at], '"')+1:at+length]))
		list = list[at+length+1:]
	}
}

// Owners returns the packages whose records list a path, which is relative to
// the prefix and need not exist. Likely names are tried first, and alone if one fits.
func (p *Prefix) Owners(relative string, likely ...string) []*Package {
	lists := func(pkg *Package) bool { return slices.Contains(p.Files(pkg, path.Base(relative)), relative) }
	if pkg := p.Package(likely...); pkg != nil && lists(pkg) {
		return []*Package{pkg}
	}
	return slices.DeleteFunc(slices.Clone(p.Packages), func(pkg *Package) bool { return !lists(pkg) })
}

// ParseRequirement splits a match specification such as "libcublas >=12,<13.0a0".
func ParseRequirement(text string) (name string, spec version.Spec) {
	fields := append(strings.Fields(text), "", "")
	return fields[0], version.Spec(fields[1])
}

// Manager returns the program that made the environment, as its history names
// it, or "pixi".
func (p *Prefix) Manager() string {
	if strings.Contains(p.Dir, "/.pixi/envs/") || p.machine.Exists(p.Dir+"/conda-meta/pixi") {
		return "pixi"
	}
	history, _ := p.machine.Keeping(historyExcerpt{}).ReadHead(p.Dir+"/conda-meta/history", 4096)
	_, command, _ := strings.Cut(history, "# cmd:")
	program := append(strings.Fields(command), "")[0]
	for _, name := range []string{"micromamba", "mamba"} {
		if strings.TrimSuffix(path.Base(machine.FromWindows(program)), ".exe") == name {
			return name
		}
	}
	return "conda"
}
