package device

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/rules/propose"
	"github.com/culprit/culprit/internal/rules/rule"
	"github.com/culprit/culprit/internal/shell"
)

// DeviceHidden finds that a variable or the job's allocation leaves no GPU.
var DeviceHidden = rule.Rule{
	Cause: cause.DeviceHidden,
	Check: checkHidden,
}

func checkHidden(f *rule.Facts) []finding.Finding {
	// A program that hides every GPU by itself would do so on any machine.
	byScript := f.SetByScript[rule.VisibleDevices] != nil
	if !f.LocalGPU() && !byScript && !f.InImage() {
		return nil
	}
	m := f.Machine
	devices := f.GPU().Devices
	countKnown := f.LocalGPU() && f.GPU().Platform != nvidia.WSL && !f.OnWindows()
	found := finding.Finding{Severity: finding.Error, Culprit: rule.VisibleDevices}
	job := m.Getenv(rule.SlurmJob)
	usable := nvidia.UsableNodes(f.Machine)
	if job != "" && usable == 0 && nvidia.MissingNode(f.Machine) == "" && m.Getenv("SLURM_JOB_GPUS")+m.Getenv("SLURM_STEP_GPUS") == "" {
		found.Culprit = "job " + job
		found.Root = rule.SlurmJob
		found.Summary = "CUDA will find no GPU: Slurm job " + job + " was given none"
		found.Add("has", finding.Count(len(devices), "GPU")+" on the node, all closed to this job")
		found.Advise("request one when you submit the job, with `--gres=gpu:1`")
		return []finding.Finding{found}
	}
	value, set := m.LookupEnv(rule.VisibleDevices)
	// How many GPUs Windows has cannot be seen from WSL.
	if !countKnown {
		devices = make([]nvidia.Device, cmp.Or(f.GPU().Supposed.Count, 16))
	} else if usable > 0 && usable < len(devices) && !strings.HasPrefix(value, "GPU-") {
		devices = devices[:usable]
	}
	selection := nvidia.Select(value, devices)
	if !set || selection.Code == 0 {
		return nil
	}
	found.Summary = fmt.Sprintf("CUDA will find no GPU (error %d): %s %s", selection.Code, rule.VisibleDevices, selection.Why)
	found.Add("value", shell.Quote(value)+f.SetAt(rule.VisibleDevices, value))
	if countKnown {
		found.Add("has", fmt.Sprintf("%s: %s", finding.Count(len(devices), "GPU"), devices[0]))
	}
	if byScript {
		found.Advise("correct or remove the line that sets it")
		return []finding.Finding{found}
	}
	// Keep what was meant, where that shows.
	meant := slices.Compact(strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(`"'[](), `, r) }))
	if cleaned := strings.Join(meant, ","); nvidia.Select(cleaned, devices).Code == 0 {
		found.Propose(propose.SetVariable(rule.VisibleDevices, cleaned))
	}
	if job != "" {
		found.Advise("Slurm sets this variable: request a GPU with `--gres=gpu:1`, and leave the variable alone")
	} else {
		found.Propose(propose.Edit(finding.VariableEdit{Name: rule.VisibleDevices}))
	}
	return []finding.Finding{found}
}
