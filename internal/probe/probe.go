// Package probe proves a diagnosis on the GPU. It has the child culprit-probe
// open the files that the target would load and do real work through them, and
// turns whatever goes wrong there into findings.
package probe

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/probe/wire"
	"github.com/culprit/culprit/internal/rules"
)

// Options say how to probe.
type Options struct {
	// Child is the path of culprit-probe.
	Child string
	// Only, if set, lists the stages to run besides the driver's and the GPUs'.
	Only []string
	// Timeout is the time that one stage may take.
	Timeout time.Duration
}

// Outcome is how a stage ended.
type Outcome string

// The outcomes.
const (
	Passed Outcome = "ok"
	// Mixed: the work came out right, from parts that do not belong together.
	Mixed   Outcome = "mixed"
	Failed  Outcome = "failed"
	Crashed Outcome = "crashed"
	Hung    Outcome = "hung"
	Skipped Outcome = "skipped"
)

// Row is the record of one stage.
type Row struct {
	Stage string `json:"stage"`
	// File is the library, or in the GPU stage the device.
	File    string  `json:"file"`
	Version string  `json:"version"`
	Result  Outcome `json:"result"`
	Seconds float64 `json:"seconds"`
	Detail  string  `json:"detail,omitempty"`
}

// Run is the probe of one set of files.
type Run struct {
	// For names the frameworks that load this set.
	For    []string `json:"for"`
	Stages []Row    `json:"stages"`
	// Mapped lists the NVIDIA files that were really in the child.
	Mapped []string `json:"mapped"`
}

// OptionalStages lists, in order, the stages that can be left out.
func OptionalStages() []string {
	return []string{wire.Kernel, wire.NVRTC, wire.CuBLAS, wire.CuDNN, wire.CuSPARSE}
}

// Result is what a probe saw.
type Result struct {
	Runs []Run `json:"runs"`
	// States is empty if the driver's NVML gave no answer.
	States States `json:"gpu_states"`
}

// Probe runs each distinct set of files that the target's frameworks load, and
// adds what fails to the diagnosis.
func Probe(d *diagnose.Diagnosis, options Options) (Result, error) {
	c := &children{program: options.Child, environ: d.Inventory.Machine.Environ()}
	awaitStates := AskDriver(c.program, c.environ)
	sets := fileSets(d, options.Only)
	passed := c.runAtOnce(sets, options.Timeout)
	states := awaitStates()
	if len(passed) < len(sets) || states.Exclusive() {
		// Our own children must be gone, lest they are taken for what holds the GPU.
		c.leaving.Wait()
		states = AskDriver(c.program, c.environ)()
	}
	states.Judge(d)

	runs := []Run{}
	for i, set := range sets {
		p := &prober{Diagnosis: d, children: c, timeout: options.Timeout, run: Run{For: set.users, Mapped: []string{}}}
		if reports, ok := passed[i]; ok {
			for _, report := range reports {
				p.record(set.stages[indexOf(set.stages, report.Stage)], report)
			}
		} else if err := p.runInTurn(set.stages); err != nil {
			return Result{}, err
		}
		// A driver that does not start has the same to say to every framework.
		if len(runs) > 0 && sameDriverFails(runs[0], p.run) {
			continue
		}
		runs = append(runs, p.run)
	}
	for _, name := range options.Only {
		if !slices.ContainsFunc(sets, func(set fileSet) bool { return indexOf(set.stages, name) >= 0 }) {
			question := finding.Ask(fmt.Sprintf("whether %s works: the target does not load it", title(name)), "")
			d.AddQuestions(question.About(finding.StageResult, name))
		}
	}
	finding.SortBySeverity(d.Findings)
	return Result{Runs: runs, States: append(States{}, states...)}, nil
}

func indexOf(stages []wire.Stage, name string) int {
	return slices.IndexFunc(stages, func(s wire.Stage) bool { return s.Name == name })
}

func sameDriverFails(a, b Run) bool {
	return a.Stages[0].Result != Passed && b.Stages[0].Result != Passed && a.Stages[0].File == b.Stages[0].File
}

type prober struct {
	*diagnose.Diagnosis
	children *children
	timeout  time.Duration
	run      Run
}

// runInTurn starts a new child after each stage that fails, so that one broken
// library does not hide the state of the others.
func (p *prober) runInTurn(stages []wire.Stage) error {
	for next := 0; next < len(stages); {
		again := next > 0
		request := wire.Request{Stages: slices.Concat(stages[:min(next, wire.Basics)], stages[next:])}
		reports, err := p.children.run(request, p.timeout)
		if err != nil {
			return err
		}
		last := reports[len(reports)-1]
		for _, report := range reports {
			i := indexOf(stages, report.Stage)
			if i >= wire.Basics || !again || report.Stage == last.Stage {
				p.record(stages[i], report)
				next = max(next, i+1)
			}
		}
		if last.Stage == wire.Driver || last.Stage == wire.GPU {
			for _, stage := range stages[next:] {
				p.run.Stages = append(p.run.Stages, p.row(stage, Skipped))
			}
			break
		}
	}
	return nil
}

func (p *prober) row(stage wire.Stage, result Outcome) Row {
	row := Row{Stage: stage.Name, Result: result}
	if len(stage.Files) > 0 {
		row.File = stage.Files[len(stage.Files)-1]
		row.Version = string(p.Release(row.File))
	}
	return row
}

func (p *prober) record(stage wire.Stage, report report) {
	row := p.row(stage, report.outcome)
	row.File = cmp.Or(report.Subject, row.File)
	row.Seconds = report.took.Seconds()
	row.Detail = report.Error
	// A dispatcher answers with the release of the parts that it got.
	if row.Version == "" || stage.Name == wire.CuDNN {
		row.Version = cmp.Or(report.Version, row.Version)
	}
	for _, file := range report.Mapped {
		if !slices.Contains(p.run.Mapped, file) {
			p.run.Mapped = append(p.run.Mapped, file)
		}
	}
	switch {
	case report.Unsupported:
		row.Result = Skipped
		question := finding.Ask(fmt.Sprintf("whether %s works: %s", title(stage.Name), row.Detail), "")
		p.AddQuestions(question.About(finding.StageResult, stage.Name))
	case row.Result != Passed:
		p.blame(stage, row, report)
	case stage.Name == wire.Driver:
		// A sandbox can hide the hardware from the files, and a driver that starts proves that it is there.
		p.Findings = slices.DeleteFunc(p.Findings, func(f finding.Finding) bool { return f.Cause == cause.NoDevice })
	default:
		for i, found := range p.Findings {
			library := knowledge.LibraryOf(found.Culprit)
			ofStage := slices.Contains(stage.Files, found.Culprit) && library != nil && library.Family == stage.Name
			if found.Cause == cause.MixedLibraryVersions && ofStage {
				row.Result = Mixed
				p.Findings[i].Add("probe", "the "+stage.Name+" stage gives right numbers all the same: "+
					"its few calls exist in both releases")
			}
		}
	}
	p.run.Stages = append(p.run.Stages, row)
}

func (p *prober) blame(stage wire.Stage, row Row, report report) {
	symptom := rules.Symptom{
		What:  fmt.Sprintf("%s %s", title(stage.Name), row.Result),
		Files: slices.Concat(stage.Files, p.culpritsNamed(report)),
		Call:  report.Call,
		Code:  report.Code,
	}
	if stage.Name == wire.Driver && row.Result == Failed {
		symptom.What = "CUDA does not start"
	}
	if len(stage.Files) > 0 {
		symptom.File = row.File
	} else if stage.Name == wire.Driver {
		symptom.File = nvidia.DriverSoname
	}
	quotesError := row.Result != Failed || nvidia.DriverStatusOf(report.Code) == nil
	if quotesError {
		symptom.What += " in the probe: " + report.Error
	}
	known := len(p.Findings)
	found := p.Observe(symptom)
	isNew := len(p.Findings) > known
	where := stage.Name + " stage"
	with := ""
	if row.File != "" {
		with = ", with " + row.File
		where += " (" + path.Base(row.File) + ")"
	}
	// A new finding has the symptom as its summary, so the error is not told again.
	if isNew && quotesError {
		found.Add("probe", "the "+stage.Name+" stage"+with)
	} else {
		found.Add("probe", fmt.Sprintf("the %s %s: %s", where, row.Result, report.Error))
	}
	for _, line := range report.lastWords {
		found.Add("printed", line)
	}
}

// culpritsNamed returns the culprits of the findings about a library that a failure
// asks for by name. A file that was never found is in no stage's list.
func (p *prober) culpritsNamed(report report) (culprits []string) {
	printed := report.Error + " " + strings.Join(report.lastWords, " ")
	words := strings.FieldsFunc(printed, func(r rune) bool { return strings.ContainsRune(" :,{}", r) })
	named := func(name string) bool {
		return (strings.Contains(name, ".so") || path.Ext(name) == ".dll") && slices.Contains(words, name)
	}
	for _, found := range p.Findings {
		if named(found.Culprit) || slices.ContainsFunc(found.Others, named) {
			culprits = append(culprits, found.Culprit)
		}
	}
	return culprits
}

func title(stage string) string {
	if library := nvidia.LibraryNamed(stage); library != nil {
		return library.Title
	}
	return map[string]string{wire.Driver: "starting the driver", wire.GPU: "using the GPU", wire.Kernel: "a kernel"}[stage]
}
