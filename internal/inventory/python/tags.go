package python

import (
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/object"
	"github.com/culprit/culprit/internal/version"
)

// BuiltFor says what a wheel was built for if that is not this interpreter, as
// "Python 3.12" or a platform such as "win32". It returns "" for one that suits.
func (p *Interpreter) BuiltFor(d *Distribution, arch object.Arch) (other string) {
	text, _ := p.machine.Keeping(wheelExcerpt{}).ReadHead(d.Dir+"/WHEEL", 1024)
	for line := range strings.Lines(text) {
		tag, ok := strings.CutPrefix(strings.TrimSpace(line), "Tag: ")
		parts := strings.Split(tag, "-")
		if !ok || len(parts) != 3 {
			continue
		}
		switch python := p.otherPython(parts[0], parts[1]); {
		case python != "":
			other = python
		case isForeign(parts[2], arch, p.machine.IsWindows()):
			other = parts[2]
		default:
			return ""
		}
	}
	// Conda and Debian put several builds under one record, or keep the tags of the machine that built them.
	if other == "" || !slices.Contains([]string{"pip", "uv"}, d.Installer()) {
		return ""
	}
	return other
}

// otherPython names the Python that a wheel's first two tags ask for, or returns "" if this one will do.
func (p *Interpreter) otherPython(pythonTag, abiTag string) string {
	if minor, ok := strings.CutPrefix(abiTag, "cp3"); ok {
		minor = strings.TrimRight(minor, "dmu")
		// On Windows both builds share one installation, so its folders do not say which this is.
		if p.machine.IsWindows() {
			minor = strings.TrimSuffix(minor, "t")
		}
		if "3"+minor == p.digits() {
			return ""
		}
		return "Python 3." + minor
	}
	if !strings.HasPrefix(abiTag, "abi3") {
		return ""
	}
	if p.freeThreaded() && !strings.Contains(abiTag, "abi3t") {
		return "a Python with the GIL"
	}
	oldest := version.Version("3." + strings.TrimPrefix(pythonTag, "cp3"))
	if strings.HasPrefix(pythonTag, "cp3") && p.Version.Before(oldest) {
		return "Python " + string(oldest) + " or later"
	}
	return ""
}

func (p *Interpreter) freeThreaded() bool { return strings.HasSuffix(p.name, "t") }

// Release is the version as wheels tell them apart, such as "3.14t".
func (p *Interpreter) Release() string {
	if p.freeThreaded() {
		return string(p.Version) + "t"
	}
	return string(p.Version)
}

// CanImport is Accepts without the modules that crash the interpreter: before 3.15,
// a free-threaded one opens those of the stable ABI, whose objects have another layout.
func (p *Interpreter) CanImport(name string, arch object.Arch) bool {
	crashes := p.freeThreaded() && strings.HasSuffix(name, ".abi3.so")
	return p.Accepts(name, arch) && !crashes
}

// isForeign knows only the platforms that get mixed up; any other is given the benefit of the doubt.
func isForeign(platform string, arch object.Arch, onWindows bool) bool {
	ends := func(endings ...string) bool {
		return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(platform, ending) })
	}
	return strings.HasPrefix(platform, "macosx") || (platform != "any" && strings.HasPrefix(platform, "win") != onWindows) ||
		(arch == object.AMD64 && ends("win32", "i686", "aarch64", "arm64")) ||
		(arch == object.ARM64 && !onWindows && ends("x86_64", "i686"))
}
