package plan_test

import (
	"encoding/json"
	"regexp"
	"slices"
	"testing"

	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/plan"
)

// TestPlansAreWellFormed decodes every data file, which panics on an unknown field.
func TestPlansAreWellFormed(t *testing.T) {
	var plans []*plan.Plan
	for _, name := range plan.Names() {
		plans = append(plans, plan.Named(name))
		if plan.OnWindows(name) != nil {
			plans = append(plans, plan.OnWindows(name))
		}
	}
	for _, p := range plans {
		name := p.Name
		if p.Title == "" || p.Marker == "" || len(p.Stages) == 0 || p.Stages[0].When != plan.Import ||
			(p.Extends != "" && plan.Named(p.Extends) == nil) {
			t.Errorf("%s needs a title, a marker, an import stage first, and a base that exists", name)
		}
		if p.Seen != (plan.Releases{}) && !p.Covers(p.Seen.To) || p.Covers("9999") || p.Covers("") {
			t.Errorf("%s has seen %v, which is no closed span of releases", name, p.Seen)
		}
		for _, source := range slices.Concat(p.CUDA, p.CuDNN, p.BuiltFor) {
			regexp.MustCompile(source.Text + source.Path)
		}
		for _, stage := range p.Stages {
			checkSteps(t, name, stage)
		}
	}
}

func checkSteps(t *testing.T, name string, stage *plan.Stage) {
	for _, step := range stage.Steps {
		if n := countKinds(step); n != 1 {
			t.Errorf("a step of %s, in stage %q, sets %d of the fields that say what it opens, and must set one", name, stage.When, n)
		}
		for _, library := range slices.Concat(step.Libraries, step.Retry, step.Exercise) {
			if nvidia.LibraryNamed(library) == nil {
				t.Errorf("%s names the unknown library %s", name, library)
			}
		}
		if step.Import != "" && plan.Named(step.Import) == nil {
			t.Errorf("%s imports the unknown %s", name, step.Import)
		}
	}
}

func countKinds(step plan.Step) (n int) {
	kinds := []bool{
		step.Import != "", step.Modules != nil, step.Files != nil, step.Libraries != nil, step.Names != nil,
		step.Driver, step.Exercise != nil, step.Variant != nil, step.DLLDirs != nil || step.SetDLLDir != "",
	}
	for _, isSet := range kinds {
		if isSet {
			n++
		}
	}
	return n
}

// TestWindowsPlansNameNoLinuxFile catches a field that a framework's file for Windows should have replaced.
func TestWindowsPlansNameNoLinuxFile(t *testing.T) {
	for _, name := range plan.Names() {
		text, err := json.Marshal(plan.OnWindows(name))
		if found := regexp.MustCompile(`[^"]*[.*]so\b[^"]*`).Find(text); err != nil || found != nil {
			t.Errorf("%s names %s (%v)", name, found, err)
		}
	}
}
