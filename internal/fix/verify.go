package fix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/plan"
)

// Verified is what real imports showed after a fix. Its texts are "" where there is nothing to name.
type Verified struct {
	// Mended really failed before the fix and works after it.
	Mended string
	// Intact works too, which proves nothing: it is not known to have failed.
	Intact string
	// Untried holds a sentence for each import that could not be tried.
	Untried []string
}

// reproduce really does what the findings concern, and returns what fails.
// Without that, an import that works afterwards may have worked all along.
func reproduce(ctx context.Context, d *diagnose.Diagnosis) map[string]bool {
	failed := map[string]bool{}
	for _, o := range d.Outcomes {
		name := trialName(d, o)
		if _, done := failed[name]; done || name == "" ||
			!slices.ContainsFunc(d.Findings, func(f finding.Finding) bool { return concerns(&f, o) }) {
			continue
		}
		// Each gets a process, since the first failure would end a shared one.
		_, err := try(ctx, d, name)
		_, failed[name] = errors.AsType[*exec.ExitError](err)
	}
	return failed
}

// Verify really does what had a fault and is now predicted to work, as far as that takes
// no GPU and runs no program of the user's. It marks the steps that this proves.
func (s *Session) Verify(ctx context.Context, before, after *diagnose.Diagnosis, steps []Step) (v Verified, err error) {
	var names []string
	for _, o := range after.Outcomes {
		name := trialName(after, o)
		// What failed before, and no step was meant to mend, says nothing against the steps.
		if s.failed[name] && stepsFor(after, name, steps) == nil {
			continue
		}
		if name != "" && works(after, o) && (after.Target.Kind == diagnose.Library || hadFault(before, o)) &&
			!slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if names == nil {
		return v, nil
	}
	lines, err := try(ctx, after, names...)
	if _, exited := errors.AsType[*exec.ExitError](err); exited {
		err = fmt.Errorf("%s still fails: %s", trialText(after, names), cmp.Or(lines[len(lines)-1], err.Error()))
		if futile := s.futile(ctx, after, names, steps); futile != nil {
			return v, &FutileError{Steps: futile, Err: err}
		}
		return v, err
	} else if err != nil {
		return v, fmt.Errorf("%s was stopped: %w", trialText(after, names), err)
	}
	for _, line := range lines {
		if result, ok := strings.CutPrefix(line, "culprit-untried "); ok {
			module, lacks, _ := strings.Cut(result, " ")
			v.Untried = append(v.Untried, "`import "+module+"` could not be tried, as the module "+lacks+" is not installed.")
			names = slices.DeleteFunc(names, func(name string) bool { return name == module })
		}
	}
	var mended, intact []string
	for _, name := range names {
		if s.failed[name] {
			mended = append(mended, name)
		} else {
			intact = append(intact, name)
		}
	}
	for i := range steps {
		if slices.ContainsFunc(after.Outcomes, func(o *plan.Outcome) bool {
			return slices.Contains(mended, trialName(after, o)) && concerns(&steps[i].found, o)
		}) {
			steps[i].Fix.Proof = finding.Ran
		}
	}
	v.Mended = trialText(after, mended)
	v.Intact = trialText(after, intact)
	return v, nil
}

// futile returns the steps for the imports that fail now as they did before.
func (s *Session) futile(ctx context.Context, after *diagnose.Diagnosis, names []string, steps []Step) (futile []Step) {
	for _, name := range names {
		if !s.failed[name] {
			continue
		}
		if _, err := try(ctx, after, name); err != nil {
			futile = append(futile, stepsFor(after, name, steps)...)
		}
	}
	return futile
}

// stepsFor returns the steps that are meant to mend an import.
func stepsFor(d *diagnose.Diagnosis, name string, steps []Step) (meant []Step) {
	for _, step := range steps {
		if slices.ContainsFunc(d.Outcomes, func(o *plan.Outcome) bool { return trialName(d, o) == name && concerns(&step.found, o) }) {
			meant = append(meant, step)
		}
	}
	return meant
}

// concerns reports whether a finding says that a stage fails, or may mean that its framework's import does.
func concerns(found *finding.Finding, o *plan.Outcome) bool {
	ofFramework := found.Breaks == nil && o.Stage.When == plan.Import &&
		(found.Culprit == o.Framework.Name || found.Root == o.Framework.Name)
	return found.Severity != finding.Note && (ofFramework || found.Fails(o.ID()))
}

// trialName returns the module or library by which a stage can be tried, or "".
func trialName(d *diagnose.Diagnosis, o *plan.Outcome) string {
	switch target := d.Target; {
	case target.Kind == diagnose.Library && o == d.Outcomes[0]:
		preloadable := target.Host == "" && !strings.ContainsAny(target.Path, " :") && d.Machine.IsExecutable("/bin/true")
		if preloadable || python.IsProgramName(path.Base(target.Host)) {
			return target.Path
		}
	case target.Kind != diagnose.Environment || d.Python == nil:
	case o.Stage.When == plan.Import && o.Framework.Marker != "":
		return cmp.Or(o.Stage.Module, o.Framework.Name)
	case hasModule(d, o.Stage.Module):
		return o.Stage.Module
	}
	return ""
}

// hasModule is false for a module that a plan names and that this release has renamed or dropped.
func hasModule(d *diagnose.Diagnosis, module string) bool {
	stem := strings.ReplaceAll(module, ".", "/")
	return module != "" && (d.Python.Find(stem) != nil || d.Python.Find(stem+".*") != nil)
}

func trialText(d *diagnose.Diagnosis, names []string) string {
	switch {
	case len(names) == 0:
		return ""
	case d.Target.Kind == diagnose.Library:
		return "opening " + path.Base(names[0])
	}
	return "`import " + strings.Join(names, ", ") + "`"
}

// importEach tries modules. "from a import b" also runs the preloads that packages hang on
// their attributes. An unrelated package that is not installed says nothing against a fix.
const importEach = `
for name in sys.argv[1:]:
    try:
        exec('from %s import %s' % tuple(name.rsplit('.', 1)) if '.' in name else 'import ' + name, {})
    except ModuleNotFoundError as error:
        if not error.name or '.' in error.name or error.name in [n.split('.')[0] for n in sys.argv[1:]]:
            raise
        print('\nculprit-untried', name, error.name)
`

// try imports modules, or opens the target's library, in a child process, and
// returns what that prints. The error is an *exec.ExitError only if the child failed by itself.
func try(ctx context.Context, d *diagnose.Diagnosis, names ...string) (lines []string, err error) {
	const patience = 5 * time.Minute
	// The working folder must not stand in for a package.
	const start = "import sys; del sys.path[0]; "
	command := append([]string{d.Target.Host, "-c", start + importEach}, names...)
	env := d.Machine.Environ()
	if d.Target.Kind == diagnose.Library && d.Target.Host == "" {
		command = []string{"/bin/true"}
		env = append(env, "LD_BIND_NOW=1", "LD_PRELOAD="+d.Machine.Getenv("LD_PRELOAD")+" "+names[0])
	} else if d.Target.Kind == diagnose.Library {
		imports := "import ctypes"
		if base := d.Outcomes[0].Framework.Base; base != nil {
			imports += ", " + base.Name
		}
		command[2] = start + imports + "; ctypes.CDLL(sys.argv[1])"
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	cmd := commandFor(ctx, d.Machine, command)
	// Compiled modules would be files that an undo knows nothing about.
	cmd.Env = append(env, "PYTHONDONTWRITEBYTECODE=1")
	cmd.WaitDelay = time.Second
	output, err := cmd.CombinedOutput()
	return strings.Split(strings.TrimSpace(strings.ReplaceAll(string(output), "\r\n", "\n")), "\n"), cmp.Or(context.Cause(ctx), err)
}

// works reports whether a stage is predicted to work without a driver that is not there.
func works(d *diagnose.Diagnosis, o *plan.Outcome) bool {
	if o.Process == nil {
		return false
	}
	for module := range o.Process.Modules() {
		// Windows' own parts are assumed even where they exist.
		if module.Assumed() && (!d.Machine.IsWindows() || nvidia.IsDriverLibrary(module.Name)) {
			return false
		}
	}
	return o.Failed == nil
}

// hadFault reports whether a stage had a fault before. A framework's import also
// counts when the fault came later, as a check that the fix did it no harm.
func hadFault(before *diagnose.Diagnosis, now *plan.Outcome) bool {
	return slices.ContainsFunc(before.Outcomes, func(o *plan.Outcome) bool {
		faulty := (o.Failed != nil && o.Stage.When != plan.Optional) || slices.ContainsFunc(before.Findings, func(f finding.Finding) bool {
			return f.Severity != finding.Note && (f.Culprit == o.Framework.Name || f.Fails(o.ID()))
		})
		return faulty && o.Framework.Name == now.Framework.Name && (o.Stage == now.Stage || now.Stage.When == plan.Import)
	})
}
