package run

import (
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/experiment"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/fix"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/report"
	"github.com/culprit/culprit/internal/watch"
)

// variableFixes gathers the fixes for the programs that a command starts.
type variableFixes struct {
	machine *machine.Machine
	cache   *loader.Cache
	printer *report.Printer
	try     *experiment.Options
	edits   []finding.VariableEdit
	targets []diagnose.Target
	// checked describes those of the targets that may use a GPU.
	checked []string
}

// mendVariables returns the machine with the fixes for what the command starts.
func mendVariables(m *machine.Machine, printer *report.Printer, try *experiment.Options) (*machine.Machine, error) {
	defer printer.Flush() //nolint:errcheck // The command is to run regardless.
	if runtime.GOOS == "darwin" {
		printer.Paragraph("culprit: no variable was changed, since macOS has no CUDA")
		return m, nil
	}
	fixes := variableFixes{machine: m, cache: new(loader.Cache), printer: printer, try: try}
	// A launcher that could not be seen through will start the active environment's Python.
	for _, launch := range append(watch.Launches(m, m.Args), watch.Launch{Machine: m}) {
		if err := fixes.add(launch); err != nil {
			return nil, err
		}
	}
	switch {
	case fixes.edits != nil:
	case fixes.checked == nil:
		printer.Paragraph("culprit: no variable was changed, since it is not known which environment the command will use; " +
			"activate it first")
	default:
		printer.Paragraph("culprit: no variable needs mending for " + strings.Join(fixes.checked, " or "))
	}
	return m.WithEnv(fix.Variables(m, fixes.edits)), nil
}

func (f *variableFixes) add(launch watch.Launch) error {
	mended := launch.Machine.WithEnv(fix.Variables(launch.Machine, f.edits))
	target, err := diagnose.Resolve(mended, f.cache, launch.Program, "")
	if err != nil || slices.Contains(f.targets, target) || (launch.Program == "" && f.checked != nil) {
		return nil //nolint:nilerr // The command runs whether or not it can be looked at.
	}
	f.targets = append(f.targets, target)
	tries := f.try != nil && (target.Kind == diagnose.Environment || target.Kind == diagnose.JuliaProject)
	if tries && target.Script == "" && python.IsProgramName(path.Base(launch.Program)) {
		// Trials take long, so they are kept to what the script imports.
		if script := python.ParseArguments(mended.Args[1:]).Script; path.Ext(script) == ".py" && mended.Exists(script) {
			target.Script = mended.Abs(script)
		}
	}
	d, err := diagnose.Run(mended, f.cache, target, diagnose.Options{})
	if err != nil {
		return nil //nolint:nilerr // Likewise.
	}
	if tries {
		if err := experiment.Try(d, *f.try); err != nil {
			return err
		}
	}
	plan := fix.NewPlan(d, fix.Reach{Variables: true, Once: true})
	for _, step := range plan.Steps {
		f.printer.Paragraph(fmt.Sprintf("culprit: for this run, %s [%s]", step.Fix.Summary, step.Cause))
	}
	for _, edit := range plan.Variables {
		if launch.Machine.Getenv(edit.Name) != f.machine.Getenv(edit.Name) {
			f.printer.Paragraph(fmt.Sprintf("culprit: but the command sets %s itself, which may undo that; "+
				"make the change there", edit.Name))
		}
	}
	f.edits = append(f.edits, plan.Variables...)
	switch {
	case launch.Program == "":
		f.checked = append(f.checked, d.Describe()+", the active environment; what the command will use is not known")
	case target.Kind == diagnose.Environment, target.Kind == diagnose.JuliaProject, d.Subjects != nil && d.Subjects[0].UsesGPU():
		f.checked = append(f.checked, d.Describe())
	}
	return nil
}
