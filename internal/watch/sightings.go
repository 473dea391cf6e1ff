package watch

import (
	"maps"
	"os"
	"path"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/machine"
)

// Sighting is one process that touched the GPU stack.
type Sighting struct {
	machine.Process
	diagnose.Observed
	// Error is the class of a Python program's uncaught exception, or "".
	Error string
	// Raised has the last exceptions that Python printed, and those behind them.
	Raised string

	pid int
	// complete is set once its hook has reported for the last time.
	complete bool
}

// UsedGPU reports whether the process got as far as having GPU memory mapped.
func (s *Sighting) UsedGPU() bool { return slices.ContainsFunc(s.Mapped, nvidia.IsMemoryNode) }

func (s *Sighting) isLike(other *Sighting) bool {
	return s.Program == other.Program && s.Failed == other.Failed && s.Error == other.Error && s.complete == other.complete &&
		slices.Equal(s.Imports, other.Imports) && maps.Equal(s.Env, other.Env) && reflect.DeepEqual(s.Set, other.Set)
}

// maxSightings bounds memory, however many processes a job starts.
const maxSightings = 32

type sightings struct {
	scratch string
	all     []*Sighting
	// unhooked has the latest Pythons that skipped the hook, latest first.
	unhooked []Launch
}

// add keeps one of each kind of process, since workers are all alike.
func (s *sightings) add(next *Sighting) {
	s.all = slices.DeleteFunc(s.all, func(old *Sighting) bool {
		if old.pid == next.pid && old.Program == next.Program && next.Mapped == nil {
			next.Mapped = old.Mapped
		}
		return old.pid == next.pid || old.isLike(next)
	})
	if len(s.all) == maxSightings {
		// One that failed is worth more than any that did not.
		drop := max(slices.IndexFunc(s.all, func(old *Sighting) bool { return old.Failed == "" && old.Error == "" }), 0)
		s.all = slices.Delete(s.all, drop, drop+1)
	}
	s.all = append(s.all, next)
}

// latestFirst puts those that failed before the rest.
func (s *sightings) latestFirst() []*Sighting {
	slices.Reverse(s.all)
	rank := func(s *Sighting) int { return min(len(s.Failed), 1)*2 + min(len(s.Error), 1) }
	slices.SortStableFunc(s.all, func(a, b *Sighting) int { return rank(b) - rank(a) })
	return s.all
}

// collect takes in the hooks' reports and removes them, which bounds the scratch folder.
func (s *sightings) collect() {
	if s.scratch == "" {
		return
	}
	m := machine.Live()
	for _, name := range m.Glob(s.scratch, "*.seen") {
		// A hook may write a newer report at any moment, and that one must not be removed unread.
		taken := machine.HostPath(s.scratch + "/taken")
		if os.Rename(machine.HostPath(name), taken) != nil {
			continue
		}
		if text, err := os.ReadFile(taken); err == nil {
			sighting := parseReport(string(text), s.scratch)
			sighting.pid, _ = strconv.Atoi(strings.TrimSuffix(path.Base(name), ".seen"))
			s.add(sighting)
		}
	}
}

// parseReport reads what sitecustomize.py writes: KEY=VALUE fields, each ended by a NUL.
func parseReport(text, scratch string) *Sighting {
	fields := map[string][]string{}
	for field := range strings.SplitSeq(text, "\x00") {
		key, value, _ := strings.Cut(field, "=")
		fields[key] = append(fields[key], value)
	}
	one := func(key string) string { return strings.Join(fields[key], "") }
	s := &Sighting{Error: one("error"), Raised: one("raised"), complete: fields["final"] != nil}
	file := func(key string) string { return machine.FromHost(one(key)) }
	s.Program = file("program")
	s.Cwd = file("cwd")
	s.Env = machine.ParseEnviron(fields["start"])
	s.Limits = machine.ParseLimits(one("limits"))
	s.Script = file("script")
	s.Failed = file("failed")
	s.Mapped = machine.ParseMaps(one("maps"))
	for _, module := range fields["module"] {
		s.Mapped = append(s.Mapped, machine.FromHost(module))
	}
	s.Imports = append([]string{}, fields["import"]...)
	s.Set = map[string]*string{}
	now := machine.ParseEnviron(fields["now"])
	for name, value := range now {
		if old, set := s.Env[name]; !set || old != value {
			s.Set[name] = &value
		}
	}
	for name := range s.Env {
		if _, set := now[name]; !set {
			s.Set[name] = nil
		}
	}
	// The real sys.path, which scripts add to, takes the place of the variable.
	ours := func(dir string) bool { return dir == "" || machine.FromHost(dir) == scratch }
	s.Env["PYTHONPATH"] = strings.Join(slices.DeleteFunc(fields["path"], ours), string(os.PathListSeparator))
	return s
}

func (s *sightings) noteIfUnhooked(next Launch) {
	// A process that is exiting has no arguments or variables left to read.
	if next.Machine.Args[0] == "" || !next.skipsHook(s.scratch) {
		return
	}
	others := slices.DeleteFunc(s.unhooked, func(old Launch) bool { return old.Program == next.Program })
	s.unhooked = append([]Launch{next}, others[:min(len(others), maxExamined-1)]...)
}

// poll looks at the process tree, for programs that have no hook and for those
// that will be killed before theirs can report.
func (s *sightings) poll(root int) {
	const maxProcesses = 256
	if runtime.GOOS != "linux" {
		return
	}
	m := machine.Live()
	tree := []int{root}
	for i := 0; i < min(len(tree), maxProcesses); i++ {
		pid := tree[i]
		tree = append(tree, m.Children(pid)...)
		process, err := m.Process(pid)
		if err != nil {
			continue
		}
		s.noteIfUnhooked(Launch{process.Program, m.As(process)})
		mapped := m.Mapped(pid)
		if !slices.ContainsFunc(mapped, func(name string) bool { return knowledge.LibraryOf(name) != nil }) {
			continue
		}
		if known := slices.IndexFunc(s.all, func(old *Sighting) bool { return old.pid == pid }); known >= 0 {
			if !s.all[known].complete {
				s.all[known].Mapped = mapped
			}
		} else {
			s.add(&Sighting{Process: *process, Observed: diagnose.Observed{Mapped: mapped}, pid: pid})
		}
	}
}
