package diagnose

import (
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/imports"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/parallel"
	"github.com/culprit/culprit/internal/plan"
)

// TraceKeeper is a tree that has its own cache of traces, as a snapshot's does.
type TraceKeeper interface{ Traces() *imports.Cache }

func tracesFor(m *machine.Machine, earlier *imports.Cache) *imports.Cache {
	keeper, keeps := m.Witness().(TraceKeeper)
	switch {
	case keeps && keeper.Traces().Files == nil:
		return keeper.Traces()
	case shortOfRoom():
		return imports.Recorded(nil)
	case keeps:
		return keeper.Traces()
	case earlier != nil:
		return earlier
	}
	return new(imports.Cache)
}

// shortOfRoom reports whether culprit's own `ulimit -v` is too low to follow imports. Such a
// limit is itself a common cause, so the native files are judged rather than risk a crash.
func shortOfRoom() bool {
	// Go's runtime reserves up to 1.3 GiB, and the largest imports take 0.2 GiB more.
	const needed = 1536 << 20
	limit := machine.OwnLimits().AddressSpace
	return limit != 0 && limit < needed
}

// wantImport adds an import to those that are followed.
func (d *Diagnosis) wantImport(f *plan.Framework, subject imports.Subject) {
	if !slices.ContainsFunc(d.Followed, func(other *plan.Followed) bool { return other.Subject == subject }) {
		d.Followed = append(d.Followed, &plan.Followed{Framework: f, Subject: subject})
	}
}

// moduleMeant returns the module that a user means by a name for a framework, which may be its wheel's.
func (d *Diagnosis) moduleMeant(name string, f *plan.Framework) string {
	if !strings.Contains(name, ".") && name != f.Name && f.ProvidedBy(python.Normalize(name)) {
		return f.ImportName()
	}
	return name
}

// forNamedPackage makes the subject for a name that no plan covers. It returns
// nil for a requirement that an installed wheel of that name meets.
func (d *Diagnosis) forNamedPackage(name string, mayBeWheel bool) *plan.Framework {
	if mayBeWheel && d.Python.Distribution(python.Normalize(name)) != nil {
		return nil
	}
	f := plan.ForPackage(name, nil)
	f.Wanted = true
	d.wantImport(f, imports.Subject{Module: name})
	return f
}

func (d *Diagnosis) addGPUPackages() {
	for _, f := range d.Simulator.ForGPUPackages() {
		if plan.Find(d.Subjects, f.Name) == nil {
			d.Subjects = append(d.Subjects, f)
			d.wantImport(f, imports.Subject{Module: f.Name})
		}
	}
}

func (d *Diagnosis) addScript() {
	f := plan.ForPackage(path.Base(d.Target.Script), nil)
	f.Wanted = true
	d.Subjects = append(d.Subjects, f)
	d.wantImport(f, imports.Subject{Script: d.Target.Script})
}

// isSourceScript tells a user's program from a package's launcher, whose imports say little about what it goes on to use.
func (d *Diagnosis) isSourceScript() bool {
	return d.Python != nil && path.Ext(d.Target.Script) == ".py"
}

// enteredFrameworks lists those that an import is sure to bring in and that are no subjects yet.
// Of a script that brings in none, nothing says which it will use, so it gets all.
func (d *Diagnosis) enteredFrameworks() []*plan.Framework {
	usual := d.usualFrameworks()
	entered := slices.DeleteFunc(slices.Clone(usual), func(f *plan.Framework) bool {
		enters := func(followed *plan.Followed) bool { return followed.Enters(f) }
		// A framework whose one wheel serves CPU and GPU alike is often there for the CPU.
		return f.Incidental || f.OneBuild || f.CPUIsCommon || !slices.ContainsFunc(d.Followed, enters)
	})
	if len(entered) == 0 && d.isSourceScript() {
		entered = usual
	}
	return slices.DeleteFunc(entered, func(f *plan.Framework) bool { return slices.Contains(d.Subjects, f) })
}

// setAbsentAside takes out the subjects that the user named and that are simply not installed.
func (d *Diagnosis) setAbsentAside() {
	d.Followed = slices.DeleteFunc(d.Followed, func(followed *plan.Followed) bool {
		f := followed.Framework
		// A snapshot holds no traces for packages that it was not asked about, and an old one none at all.
		unasked := followed.Trace == nil && f.Marker == "" && !f.Wanted
		if !unasked && !d.isAbsent(followed) {
			return false
		}
		// What lies where we could not look is reported as such.
		if !unasked && d.Machine.Gaps() == nil {
			d.Absent = append(d.Absent, followed.Subject.Module)
		}
		d.Subjects = slices.DeleteFunc(d.Subjects, func(subject *plan.Framework) bool { return subject == f })
		return true
	})
}

func (d *Diagnosis) isAbsent(followed *plan.Followed) bool {
	module := followed.Subject.Module
	if followed.Framework.Marker != "" || module == "" {
		return false
	}
	if followed.Trace == nil {
		top, _, _ := strings.Cut(module, ".")
		return d.Python.Find(top) == nil && d.Python.Find(top+".*") == nil && d.Machine.Glob(d.Python.Stdlib, top+"*") == nil
	}
	fault := followed.Trace.Fault
	return fault != nil && fault.Kind == imports.MissingModule && fault.Chain == nil && fault.File == "" &&
		d.Python.Recorders(fault.Module) == nil
}

// firstFolder returns the first entry of sys.path.
func (d *Diagnosis) firstFolder() string {
	m := d.Inventory.Machine
	switch {
	case m.Getenv("PYTHONSAFEPATH") != "" && !d.Python.Version.Before("3.11"):
		return ""
	case d.Target.Script != "":
		return path.Dir(m.Real(d.Target.Script))
	case d.Script != "":
		return path.Dir(m.Real(d.Script))
	}
	return m.Cwd
}

// follow gives each wanted import its trace.
func (d *Diagnosis) follow() {
	if d.Followed == nil {
		return
	}
	d.WithoutTraces = d.Options.traces.Predates()
	if !d.WithoutTraces {
		d.Folder = d.firstFolder()
	} else if shortOfRoom() {
		d.Ask("what the Python code of the imports does, since `ulimit -v` leaves culprit too little room to follow it",
			"run culprit without that limit, and give the limit to --address-limit")
	}
	request := imports.Request{Folder: d.Folder, Arch: d.Simulator.Host.Runtime.Arch}
	for _, followed := range d.Followed {
		request.Subjects = append(request.Subjects, followed.Subject)
	}
	for i, trace := range d.Options.traces.Traces(d.Inventory.Machine, d.Python, d.Simulator.NewLoader, request) {
		d.Followed[i].Trace = trace
		d.Simulator.Complete(d.Followed[i])
	}
}

// playFollowed plays the native files of the traces.
func (d *Diagnosis) playFollowed() {
	t := d.Simulator
	outcomes := make([][]*plan.Outcome, len(d.Followed))
	parallel.Each(len(d.Followed), func(i int) {
		followed := d.Followed[i]
		switch f := followed.Framework; {
		case f.Marker == "":
			outcomes[i] = t.Play(f)
			t.DescribeBuild(outcomes[i][0])
			opened := outcomes[i][0]
			opened.Computed = t.FindComputedLoad(opened)
			if unseen := t.PlayUnseenLoad(opened); unseen != nil {
				outcomes[i] = append(outcomes[i], unseen)
				opened = unseen
			}
			outcomes[i] = append(outcomes[i], t.PlayFirstUse(opened)...)
		case followed.Trace != nil && !d.ImportFails(f):
			outcomes[i] = []*plan.Outcome{t.PlayFollowed(followed)}
		}
	})
	d.Outcomes = append(d.Outcomes, slices.Concat(outcomes...)...)
}
