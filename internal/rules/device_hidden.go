package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/shell"
)

const visibleDevices = "CUDA_VISIBLE_DEVICES"

var deviceHidden = Rule{
	Cause: "device-hidden",
	Title: "a variable or the job's allocation leaves no GPU",
	Help: `CUDA_VISIBLE_DEVICES lists GPUs by number or UUID. Empty means none, and so does a first entry that is out of range, negative, quoted or a word such as "all" (error 100). A repeated entry spoils the list (error 101). Scripts often set it themselves, which ` + "`culprit run`" + ` sees.

Under Slurm, a job that asked for no GPU is kept from the device files.

The fix corrects the variable, or requests a GPU.`,
	Avoid: "reinstalling the driver: it is doing as it was told",
	check: checkHidden,
}

func checkHidden(f *Facts) []finding.Finding {
	// A program that hides every GPU by itself would do so on any machine.
	byScript := f.SetByScript[visibleDevices] != nil
	if !f.localGPU() && !byScript && !f.inImage() {
		return nil
	}
	m := f.Machine
	devices := f.GPU().Devices
	countKnown := f.localGPU() && f.GPU().Platform != nvidia.WSL && !f.OnWindows()
	found := finding.Finding{Severity: finding.Error, Culprit: visibleDevices}
	job := m.Getenv("SLURM_JOB_ID")
	if usable, _ := f.usableNodes(); job != "" && usable == 0 && f.missingNode() == "" && m.Getenv("SLURM_JOB_GPUS")+m.Getenv("SLURM_STEP_GPUS") == "" {
		found.Culprit = "job " + job
		found.Summary = "CUDA will find no GPU: Slurm job " + job + " was given none"
		found.Add("has", finding.Count(len(devices), "GPU")+" on the node, all closed to this job")
		found.Advise("request one when you submit the job, with `--gres=gpu:1`")
		return []finding.Finding{found}
	}
	value, set := m.LookupEnv(visibleDevices)
	// How many GPUs Windows has cannot be seen from WSL.
	if !countKnown {
		devices = make([]nvidia.Device, cmp.Or(f.GPU().Supposed.Count, 16))
	} else if usable, _ := f.usableNodes(); usable > 0 && usable < len(devices) && !strings.HasPrefix(value, "GPU-") {
		devices = devices[:usable]
	}
	selection := nvidia.Select(value, devices)
	if !set || selection.Code == 0 {
		return nil
	}
	found.Summary = fmt.Sprintf("CUDA will find no GPU (error %d): %s %s", selection.Code, visibleDevices, selection.Why)
	found.Add("value", shell.Quote(value)+f.setAt(visibleDevices, value))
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
		found.Propose(setVariable(visibleDevices, cleaned))
	}
	if job != "" {
		found.Advise("Slurm sets this variable: request a GPU with `--gres=gpu:1`, and leave the variable alone")
	} else {
		found.Propose(edit(finding.VariableEdit{Name: visibleDevices}))
	}
	return []finding.Finding{found}
}
