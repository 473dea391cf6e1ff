package snapshot

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/inventory/conda"
	"github.com/culprit/culprit/internal/inventory/julia"
	"github.com/culprit/culprit/internal/inventory/origin"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/journal"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/parallel"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/solve/registry"
)

// excerpter reduces each file that was read to what its reader looks for. No
// file is kept whole unless the kernel or an installer wrote it.
type excerpter struct {
	machine *machine.Machine
	private renamer
	notes   map[string]*note
	prefix  string
	// registered lists the packages that were looked up in Julia's registries.
	registered []string

	expressions parallel.Memo[string, *regexp.Regexp]
	prefixes    parallel.Memo[string, *conda.Prefix]
}

// renamer is what an excerpt needs of a redact.Paths.
type renamer interface {
	Path(name string) string
	Text(text string) string
	Words(text string) string
}

// listener is a renamer that changes nothing, and notes what it is given.
type listener struct{ heard []string }

func (l *listener) Path(name string) string  { return l.Text(name) }
func (l *listener) Words(text string) string { return text }

func (l *listener) Text(text string) string {
	l.heard = append(l.heard, text)
	return text
}

// mentions lists the paths and values in the files that people write. Those
// can name someone whose folder is absent, and so is not among the recorded ones.
func (e *excerpter) mentions() []string {
	heard := new(listener)
	e.private = heard
	for name, n := range e.notes {
		ofPackage := strings.Contains(name, "-packages/") || strings.Contains(name, "/conda-meta/") || strings.Contains(name, "/registries/") || machine.Within(dpkgLists, name)
		if n.read && (!ofPackage || path.Ext(name) == ".pth") && !strings.HasPrefix(path.Base(name), "ld") {
			e.of(name)
		}
	}
	return heard.heard
}

// of returns a file's excerpt, or false for a file whose contents are left out.
func (e *excerpter) of(name string) (string, bool) {
	if excerpt, isRecord := e.ofPackageRecord(name); isRecord {
		return excerpt, true
	}
	dir := path.Dir(name)
	base := path.Base(name)
	ending := path.Ext(name)
	is := func(names ...string) bool { return strings.Contains(" "+strings.Join(names, " ")+" ", " "+base+" ") }
	switch {
	case machine.Within("/proc", name), machine.Within("/sys", name):
		return e.ofKernelFile(name), true
	case is("ld.so.cache"):
		return string(loader.RenameInCache([]byte(e.text(name)), e.private.Path)), true
	case ending == ".ko":
		return "\x00" + e.matches(name, `\x00version=[\d.]+`), true
	case e.head(name, 4) == "\x7fELF" && strings.HasPrefix(base, "ld"):
		return loader.ExcerptOfLoader([]byte(e.text(name)), e.private.Path), true
	case e.head(name, 4) == "\x7fELF":
		return "", true
	case is("ld.so.conf"), strings.HasSuffix(base, ".so.preload"), path.Base(dir) == "ld.so.conf.d":
		return e.matches(name, `(?m)^[ \t]*[^#\s][^#\n]*`), true
	case is("nv_tegra_release"):
		return e.matches(name, `R\d+|REVISION: [\d.]+`), true
	case name == "/etc/group":
		return e.ofGroups(name), true

	case is("pyvenv.cfg"):
		return e.matches(name, `(?im)^ *(?:home|version|version_info|uv|include-system-site-packages) *=.*`), true
	case ending == ".pth":
		return e.lines(name, func(line string) string {
			if strings.HasPrefix(line, "#") {
				return ""
			} else if e.compiled(`^import\s`).MatchString(line) {
				return python.ExcerptOfStartUp(e.machine, line, e.private.Path)
			}
			return e.private.Text(line)
		}), true
	case ending == "._pth":
		return e.lines(name, func(line string) string { return e.private.Text(e.compiled(`#.*`).ReplaceAllString(line, "")) }), true
	case is("sitecustomize.py"):
		return python.ExcerptOfStartUp(e.machine, e.head(name, 64<<10), e.private.Path), true
	case is("WHEEL"):
		return strings.Join(e.compiled(`\nTag: [\w.-]*`).FindAllString(e.head(name, 1024), -1), ""), true
	case is("METADATA", "PKG-INFO"):
		return python.ExcerptOfMetadata(e.head(name, 256<<10)), true
	case is("INSTALLER"):
		return e.head(name, 64), true
	case is(".python-version", "version", "environments.txt", "juliaup.json"):
		return e.private.Text(e.head(name, 64<<10)), true
	case is("version.json", "version.txt"):
		return e.compiled(`\d+(?:\.\d+)+`).FindString(e.head(name, 512)), true
	case is("history"):
		return "# cmd: " + e.condaPrefix(path.Dir(dir)).Manager(), true
	case path.Base(dir) == ".culprit" && ending == ".json":
		return journal.Excerpt(e.text(name)), true

	case ending == ".jl":
		return e.found(julia.Code(e.machine, name), julia.SourceFacts()), true
	case ending == ".ji":
		return strings.Join(e.compiled(julia.CacheFacts).FindAllString(e.text(name), -1), "\n"), true
	case is("julia_version.h"):
		return e.matches(name, `JULIA_VERSION_STRING "[^"]*"`), true
	case is("HEAD", "sha1"):
		return e.matches(name, `^[0-9a-f]{40}`), true
	case strings.Contains(name, "/registries/"):
		return registry.Excerpt(e.machine, name, e.registered), true
	case ending == ".toml" && !is("pixi.toml", "pyproject.toml"):
		return julia.ExcerptOfTOML(e.text(name), strings.HasSuffix(base, "LocalPreferences.toml"), e.private.Text)

	case e.machine.IsWindows() && (ending == ".py" || plan.WindowsSourceFacts(name) != ""):
		excerpt := plan.ExcerptOfLoadingCode(e.head(name, 64<<10))
		if facts := plan.WindowsSourceFacts(name); facts != "" {
			excerpt += e.found(e.head(name, 48<<10), facts)
		}
		return excerpt, true
	case ending == ".py", is("macros.h"), ending == ".json" && !is("kernel.json") && path.Base(dir) != "env_vars.d":
		return e.found(e.head(name, 48<<10), plan.SourceFacts()), true
	case ending == ".toml":
		return "", false
	}
	return origin.Excerpter{Machine: e.machine, Prefix: e.prefix, Variables: diagnose.Variables(), Reduce: withoutFlags, Clean: e.private.Text}.File(name), true
}

func (e *excerpter) ofKernelFile(name string) string {
	switch base := path.Base(name); {
	case base == "cpuinfo":
		return e.found(e.head(name, 8<<10), `(?m)GenuineIntel|^(?:flags|Features)\s*:.*`)
	case base == "mountinfo":
		return e.ofMounts(name)
	case base == "comm":
		return e.matches(name, `^nv-fabricmanage`)
	case base == "information":
		return e.matches(name, `(?m)^(?:Model|GPU UUID|Device Minor|GPU Excluded):.*`)
	case name == "/proc/driver/nvidia/version":
		return e.compiled(`\d+(?:\.\d+)+`).FindString(e.head(name, 4096))
	}
	return e.head(name, 1024)
}

// ofMounts keeps the mounts that forbid running code, and those beneath one that allow it again.
func (e *excerpter) ofMounts(name string) string {
	var kept strings.Builder
	var noexec []string
	for _, match := range e.compiled(`(?m)^\S+ \S+ (\S+) \S+ (\S+) (\S+) (?:.* )?- (\S+)`).FindAllStringSubmatch(e.text(name), -1) {
		device := match[1]
		point := match[2]
		options := "rw"
		kind := match[4]
		relevant := false
		for _, above := range noexec {
			relevant = relevant || machine.Within(above, point)
		}
		if strings.Contains(match[3], "noexec") {
			options = "noexec"
			relevant = true
			noexec = append(noexec, point)
		}
		// A mount that no recorded path passes through could only give names away.
		if relevant && (e.notes[point] != nil || strings.Contains(point, `\`)) {
			fmt.Fprintf(&kept, "0 0 %s / %s %s - %s\n", device, e.private.Path(point), options, kind)
		}
	}
	return kept.String()
}

// ofGroups keeps the names of the groups that own a device or a file that is closed to the user.
func (e *excerpter) ofGroups(name string) string {
	owners := map[string]bool{}
	for _, n := range e.notes {
		if n.Type == "c" || (n.Error == "" && n.Mode&0o004 == 0) {
			owners[fmt.Sprint(n.GID)] = true
		}
	}
	var kept strings.Builder
	for _, match := range e.compiled(`(?m)^([^:\n]*):[^:\n]*:(\d+)`).FindAllStringSubmatch(e.text(name), -1) {
		if owners[match[2]] {
			fmt.Fprintf(&kept, "%s::%s:\n", e.private.Words(match[1]), match[2])
		}
	}
	return kept.String()
}

func (e *excerpter) compiled(expression string) *regexp.Regexp {
	return e.expressions.Get(expression, func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

func (e *excerpter) head(name string, size int) string {
	text, _ := e.machine.ReadHead(name, size) // The diagnosis has just read it.
	return text
}

func (e *excerpter) text(name string) string { return e.head(name, machine.MaxTextSize) }

// matches is found for a file, with names removed.
func (e *excerpter) matches(name, expression string) string {
	return e.private.Text(e.found(e.text(name), expression))
}

// found returns only the matches of an expression, each on the line that it was on.
func (e *excerpter) found(text, expression string) string {
	var kept strings.Builder
	end := 0
	for _, at := range e.compiled(expression).FindAllStringIndex(text, -1) {
		breaks := strings.Repeat("\n", strings.Count(text[end:at[0]], "\n"))
		if end > 0 {
			breaks = cmp.Or(breaks, " ")
		}
		kept.WriteString(breaks + text[at[0]:at[1]])
		end = at[1]
	}
	return kept.String()
}

func (e *excerpter) lines(name string, reduce func(string) string) string {
	var kept strings.Builder
	for line := range strings.Lines(strings.TrimPrefix(e.text(name), "\ufeff")) {
		kept.WriteString(reduce(line))
	}
	return kept.String()
}
