package python

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/machine"
)

// topOf returns the first part of a path or of a dotted name.
func topOf(name string) string {
	if end := strings.IndexAny(name, "/."); end >= 0 {
		return name[:end]
	}
	return name
}

// Provider returns the distribution that a module's file or folder belongs to, or nil.
func (p *Interpreter) Provider(file string) *Distribution {
	if providers := p.Providers(file); providers != nil {
		return providers[0]
	}
	return nil
}

// Providers returns each distribution that has a module's file or folder on record. It need not exist.
func (p *Interpreter) Providers(file string) (providers []*Distribution) {
	site := p.SiteOf(file)
	if site == "" || site == file {
		return nil
	}
	relative := file[len(site)+1:]
	top := Normalize(topOf(relative))
	// Wheels that share files have like names, so the others are read only if none of those has it.
	for _, likely := range []bool{true, false} {
		for _, d := range p.Distributions {
			if d.Site == site && areAlike(d.Name, top) == likely && d.Lists(relative) {
				providers = append(providers, d)
			}
		}
		if providers != nil {
			return providers
		}
	}
	// Debian and some conda packages keep no record of files.
	if d := p.Distribution(top); d != nil && d.Site == site && len(d.record()) == 0 {
		return []*Distribution{d}
	}
	return nil
}

func areAlike(wheel, module string) bool {
	return strings.Contains(wheel, module) || strings.HasPrefix(module, wheel)
}

// Lists reports whether a file, or a folder with files, is on record. The path is relative to Site.
func (d *Distribution) Lists(relative string) bool {
	if !slices.Contains(d.tops(), topOf(relative)) {
		return false
	}
	record := d.record()
	for _, ending := range []string{",", "/"} {
		line := []byte("\n" + relative + ending)
		if bytes.HasPrefix(record, line[1:]) || bytes.Contains(record, line) {
			// A snapshot keeps the lines of the files that were asked about.
			_, _ = d.machine.Stat(machine.Join(d.Site, relative))
			return true
		}
	}
	return false
}

// recordedTops lists the first parts of the paths on record. A wheel has few, so they spare most searches of its record.
func (d *Distribution) recordedTops() (tops []string) {
	var folder []byte
	for line := range bytes.Lines(d.record()) {
		if folder != nil && bytes.HasPrefix(line, folder) {
			continue
		}
		if end := bytes.IndexAny(line, "/.,"); end >= 0 {
			folder = line[:end+1]
			tops = append(tops, string(line[:end]))
		}
	}
	return tops
}

// Recorders returns the distributions that have a module on record, whether or not its files are there.
func (p *Interpreter) Recorders(module string) (recorders []*Distribution) {
	stem := strings.ReplaceAll(module, ".", "/")
	for _, d := range p.Distributions {
		if !slices.Contains(d.tops(), topOf(module)) {
			continue
		}
		extension := func(file string) bool { return strings.HasPrefix(file, stem+".") && p.CouldBeExtension(file) }
		if d.Lists(stem+".py") || d.Lists(stem+"/__init__.py") || slices.ContainsFunc(d.NativeFiles(), extension) {
			recorders = append(recorders, d)
		}
	}
	return recorders
}

// CouldBeExtension reports whether a file is named as an extension module of this release is, for any processor.
func (p *Interpreter) CouldBeExtension(file string) bool {
	_, suffix, _ := strings.Cut(path.Base(file), ".")
	return suffix == p.Ending() || strings.HasPrefix(suffix, "abi3") || strings.Contains(suffix, p.digits()+"-")
}

// MainModule returns the name by which a distribution is imported, or "" if it has no module or no plain choice.
func (d *Distribution) MainModule() string {
	var packages []string
	for line := range bytes.Lines(d.record()) {
		file, _, _ := bytes.Cut(line, []byte(","))
		top, rest, _ := bytes.Cut(file, []byte("/"))
		if rest == nil && bytes.HasSuffix(top, []byte(".py")) || string(rest) == "__init__.py" {
			packages = append(packages, strings.TrimSuffix(string(top), ".py"))
		} else if parent := strings.ReplaceAll(d.Name, "-", "/"); string(file) == parent+"/__init__.py" {
			// It lies in a namespace, as pyannote.audio does.
			return strings.ReplaceAll(d.Name, "-", ".")
		}
	}
	packages = slices.DeleteFunc(packages, func(name string) bool {
		return name == "" || name[0] == '_' || strings.ContainsAny(name, "-. ") || slices.Contains(leftovers, name)
	})
	slices.SortFunc(packages, func(a, b string) int { return len(b) - len(a) })
	for _, name := range packages {
		if strings.Contains("-"+d.Name+"-", "-"+Normalize(name)+"-") {
			return name
		}
	}
	if len(packages) == 1 {
		return packages[0]
	}
	return ""
}

// NamesPackage reports whether MainModule could go by a path on a wheel's record.
func NamesPackage(file []byte) bool {
	depth := bytes.Count(file, []byte("/"))
	return (depth == 0 && bytes.HasSuffix(file, []byte(".py"))) || (depth <= 2 && bytes.HasSuffix(file, []byte("/__init__.py")))
}

// leftovers are names that wheels bring along by mistake, or share.
var leftovers = []string{"tests", "test", "examples", "docs", "scripts", "benchmarks", "setup", "nvidia"}

// CopyBehind returns the installed distribution whose top-level module is hidden by a file
// that was found earlier, or nil. The file need not lie in a folder of Path.
func (p *Interpreter) CopyBehind(module, file string) *Distribution {
	own := p.SiteOf(file)
	top := topOf(module)
	for _, site := range p.Path[slices.Index(p.Path, own)+1:] {
		for _, name := range []string{top, top + ".py"} {
			if site == p.Stdlib || !p.has(site, name) {
				continue
			}
			// The portions of a namespace do not hide each other.
			if name == top && !p.machine.Exists(machine.Join(site, top+"/__init__.py")) {
				continue
			}
			if d := p.Provider(machine.Join(site, name)); d != nil {
				return d
			}
		}
	}
	return nil
}

// HasStandardModule reports whether the standard library's folder has a top-level module.
func (p *Interpreter) HasStandardModule(name string) bool {
	return p.has(p.Stdlib, name) || p.has(p.Stdlib, name+".py")
}

// Needs returns the requirements that hold for a distribution that was installed with some extras, in canonical form.
func (d *Distribution) Needs(extras ...string) []Requirement {
	return slices.DeleteFunc(slices.Clone(d.Requirements()), func(r Requirement) bool {
		return r.Conditional || (r.Extra != "" && !slices.Contains(extras, Normalize(r.Extra)))
	})
}
