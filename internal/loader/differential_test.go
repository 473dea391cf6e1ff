//go:build linux

package loader_test

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/object"
	"github.com/culprit/culprit/internal/testing/testenv"
)

var (
	layoutCount = flag.Int("layouts", 400, "how many random layouts to compare with the real loader")
	firstSeed   = flag.Uint64("seed", 1, "the seed of the first layout")
	otherGlibc  = flag.String("glibc", "/", "a system root whose loader and C library the chroot layouts use")
)

// TestRandomLayouts runs random programs under the real loader and the model,
// and compares the verdict and the loaded files after every step.
func TestRandomLayouts(t *testing.T) {
	compareLayouts(t, *layoutCount*3/4, "/", func(l *layout, driver string) *exec.Cmd {
		l.base = l.t.TempDir()
		l.generate(driver)
		return exec.Command(l.program)
	})
}

// TestRandomSystems does the same inside a chroot, with its own ld.so.cache,
// ld.so.preload and default folders, which the model reads as a root folder.
func TestRandomSystems(t *testing.T) {
	testenv.Glibc(t)
	ldconfig := testenv.Tool(t, "ldconfig")
	system, err := machine.Rooted(*otherGlibc)
	if err != nil {
		t.Fatal(err)
	}
	bare, _, err := loader.StartBare(system, new(loader.Cache))
	if err != nil {
		t.Fatal(err)
	}
	if err := asRoot(exec.Command(ldconfig, "--version"), "/").Run(); err != nil {
		testenv.Lack(t, "this test needs root or user namespaces: "+err.Error())
	}
	compareLayouts(t, *layoutCount/4, *otherGlibc, func(l *layout, driver string) *exec.Cmd {
		l.root = l.t.TempDir()
		l.base = "/work"
		install := func(from, to string) {
			data, err := os.ReadFile(from)
			l.must(err)
			l.write(to, data)
		}
		install(driver, "/driver.so")
		for module := range bare.Modules() {
			if module != bare.Program {
				install(system.Root+system.Real(module.Path), module.Path)
			}
		}
		l.generate("/driver.so")
		l.configureSystem(bare.Runtime.DefaultDirs, func(format string) {
			// It complains about the damaged files, and may then exit with 1.
			_ = asRoot(exec.Command(ldconfig, "-X", "-c", format, "-r", l.root), "").Run()
		})
		// Without /proc, this is how the loader learns the program's own folder.
		l.env = append(l.env, "LD_ORIGIN_PATH="+l.base+"/bin")
		return asRoot(&exec.Cmd{Path: l.program, Args: []string{l.program}}, l.root)
	})
}

func asRoot(cmd *exec.Cmd, root string) *exec.Cmd {
	cmd.SysProcAttr = &syscall.SysProcAttr{Chroot: root}
	if os.Getuid() != 0 {
		cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
	}
	return cmd
}

func compareLayouts(t *testing.T, count int, sysroot string, prepare func(l *layout, driver string) *exec.Cmd) {
	testenv.Glibc(t)
	driver := filepath.Join(t.TempDir(), "driver.so")
	// Linked against a newer C library, the driver would not load, and every layout would agree on that.
	build := exec.Command(testenv.Tool(t, "gcc"), "--sysroot="+sysroot, "-L"+sysroot+"/usr/lib64",
		"-shared", "-fPIC", "-o", driver, "testdata/driver.c", "-ldl")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	outcomes := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+uint64(count); seed++ {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			l := &layout{Rand: rand.New(rand.NewPCG(seed, 0)), t: t}
			actual, stderr := l.observe(prepare(l, driver))
			if diff := cmp.Diff(actual, l.predict(actual)); diff != "" {
				t.Errorf("-real +model:\n%s\nenv %q\nsteps %v\n%s", diff, l.env, l.steps, stderr)
			}
			for _, line := range actual {
				if outcome, _, _ := strings.Cut(line, " "); !strings.Contains(outcome, "lib") || outcome == string(loader.MissingLibrary) {
					outcomes[outcome]++
				}
			}
		})
	}
	t.Log("outcomes of the real loader:", outcomes)
	if count >= 20 && outcomes["ok"] == 0 {
		t.Error("no program started, so nothing was compared")
	}
	for _, outcome := range []string{"ok", "called", "died", "missing-library", "missing-version", "relocation", "bad-file"} {
		if count >= 300 && outcomes[outcome] == 0 {
			t.Errorf("no layout led to %q, so the comparison is too weak", outcome)
		}
	}
}

// observe returns one line for each step that the real process survived.
func (l *layout) observe(cmd *exec.Cmd) (lines []string, stderr string) {
	var script strings.Builder
	for _, s := range l.steps {
		flags := 2
		for bit, set := range map[int]bool{-1: s.mode.Lazy, 0x100: s.mode.Global, 8: s.mode.DeepBind} {
			if set {
				flags += bit
			}
		}
		fmt.Fprintln(&script, s.verb, s.handle, flags, s.name)
	}
	var complaints bytes.Buffer
	cmd.Dir = l.base + "/cwd"
	cmd.Env = append(l.env, "STEPS="+script.String())
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	for line := range strings.Lines(string(out)) {
		if outcome, files, ok := strings.Cut(line, " |"); ok {
			line = classify(outcome) + files
		}
		lines = append(lines, strings.TrimSpace(line))
	}
	if err != nil {
		lines = append(lines, "died")
	}
	return lines, string(out) + complaints.String()
}

// classify names the kind of failure in a message of dlerror.
func classify(message string) string {
	for _, known := range [][2]string{
		{"cannot open shared object file", "missing-library"}, {"wrong ELF class", "missing-library"},
		{"not found (required by", "missing-version"}, {"undefined symbol", "relocation"}, {"static TLS", "relocation"},
		{"with link time reference", "relocation"}, {"executable stack", "exec-stack"}, {": ", "bad-file"},
	} {
		if strings.Contains(message, known[0]) {
			return known[1]
		}
	}
	return message
}

// predict returns what observe should, according to the model. It consults the
// real lines only to pick among several failed relocations of one load, whose
// order the model does not promise.
func (l *layout) predict(actual []string) (lines []string) {
	m, err := machine.Rooted(l.root + "/")
	l.must(err)
	defer m.Close()
	m = m.WithOnlyEnv(machine.ParseEnviron(l.env))
	m.Cwd = l.base + "/cwd"
	process, load, err := loader.Start(m, new(loader.Cache), l.program, nil)
	l.must(err)
	if load.Failed() {
		return []string{"died"}
	}
	state := func(outcome string) {
		for module := range process.Modules() {
			if module != process.Program && module.Source.Via != loader.ViaInterpreter {
				outcome += " " + module.Path
			}
		}
		lines = append(lines, outcome)
	}
	state("ok")
	handles := []*loader.Module{process.Program}
	pending := load.Problems
	for _, s := range l.steps {
		handle := handles[s.handle]
		if handle == nil && s.verb == "find" {
			continue
		} else if handle == nil {
			handle = process.Program
		}
		switch s.verb {
		case "open":
			load := process.Open(s.name, handle, s.mode)
			outcome := predictOpen(load, actual[min(len(lines), len(actual)):])
			if outcome == "died" {
				return append(lines, outcome)
			}
			state(outcome)
			handles = append(handles, nil)
			if outcome == "ok" {
				handles[len(handles)-1] = load.Root
				pending = append(pending, load.Problems...)
			}
		case "find":
			lines = append(lines, "none")
			if process.Symbol(handle, s.name) != nil {
				lines[len(lines)-1] = process.Symbol(handle, s.name).Path
			}
		case "call":
			if handle == process.Program {
				return lines
			}
			if slices.ContainsFunc(pending, func(p loader.Problem) bool {
				return p.When == loader.AtCall && p.Module == handle && !p.Symbol.Weak && !process.Callable(p)
			}) {
				return append(lines, "died")
			}
			lines = append(lines, "called")
		}
	}
	return lines
}

// predictOpen returns the outcome of a load. Of several failed relocations, it takes the one in the next real line.
func predictOpen(load *loader.Load, actual []string) string {
	outcome := predictOutcome(load.Failure())
	for _, problem := range load.Problems {
		other := predictOutcome(&problem)
		if (outcome == "died" || outcome == "relocation") && problem.When == loader.AtLoad &&
			len(actual) > 0 && strings.HasPrefix(actual[0], other) {
			outcome = other
		}
	}
	return outcome
}

func predictOutcome(failure *loader.Problem) string {
	switch {
	case failure == nil:
		return "ok"
	case failure.Kind == loader.MissingVersion && failure.Defect.HasKind(object.NoSymbolVersions):
		return "died"
	case failure.Kind == loader.UndefinedSymbol, failure.Kind == loader.StaticTLS:
		return "relocation"
	case failure.Kind == loader.WrongArchitecture:
		return string(loader.MissingLibrary)
	}
	return string(failure.Kind)
}

// TestInstalledPrograms has the real loader trace every program in /usr/bin,
// which loads and binds it without running it.
func TestInstalledPrograms(t *testing.T) {
	testenv.Glibc(t)
	m := machine.Live().WithOnlyEnv(nil)
	cache := new(loader.Cache)
	compared := 0
	defer m.Close()
	for _, program := range m.Glob("/usr/bin", "*") {
		process, load, err := loader.Start(m, cache, program, nil)
		if info, _ := os.Stat(program); err != nil || process == nil || info.Mode()&(os.ModeSetuid|os.ModeSetgid) != 0 && os.Getuid() != 0 {
			continue
		}
		cmd := exec.Command(program)
		cmd.Env = []string{"LD_TRACE_LOADED_OBJECTS=1", "LD_WARN=1", "LD_BIND_NOW=1"}
		if info, _ := os.Stat(program); info.Mode()&os.ModeSetgid != 0 {
			// The kernel would mark the process as privileged, and the loader then refuses to trace.
			cmd.Path = process.Runtime.Path
			cmd.Args = []string{process.Runtime.Path, m.Real(program)}
		}
		out, _ := cmd.CombinedOutput()
		var actual, model []string
		for line := range strings.Lines(string(out)) {
			fields := strings.Fields(line)
			if strings.Contains(line, "(0x") && !strings.Contains(line, "vdso") && !strings.Contains(line, "ld-linux") {
				actual = append(actual, fields[len(fields)-2])
			}
		}
		for _, module := range load.Added[1:] {
			if module.Source.Via != loader.ViaInterpreter {
				model = append(model, module.Path)
			}
		}
		broken := bytes.Contains(out, []byte("not found")) || bytes.Contains(out, []byte("undefined symbol"))
		if diff := cmp.Diff(actual, model); diff != "" || broken != (len(load.Problems) > 0) {
			t.Errorf("%s: -real +model:\n%s\nproblems %v\n%s", program, diff, load.Problems, out)
		}
		compared++
	}
	t.Log("programs compared:", compared)
	if compared < 20 {
		t.Error("too few programs were compared")
	}
}
