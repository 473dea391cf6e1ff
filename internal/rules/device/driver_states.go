package device

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/inventory/system"
	"github.com/culprit/culprit/internal/rules/rule"
	"github.com/culprit/culprit/internal/shell"
)

// stateRule finds one cause in what the running driver says of a GPU.
type stateRule struct {
	cause   cause.ID
	holds   func(nvidia.State) bool
	explain func(*rule.Facts, nvidia.State) finding.Finding
}

// JudgeStates gives one warning for each cause that the visible GPUs show. It takes
// failed work to make one an error, since a program may need little, or use another GPU.
func JudgeStates(f *rule.Facts, states []nvidia.State) (findings []finding.Finding) {
	rules := []stateRule{
		{cause.GPUNeedsReset, needsReset, explainAilment},
		{cause.MIGWithoutInstances, lacksInstances, explainMIG},
		{cause.GPUExclusive, isClosed, explainMode},
		{cause.GPUMemoryHeld, isMostlyTaken, explainMemory},
	}
	visible := states
	if value, set := f.Machine.LookupEnv(rule.VisibleDevices); set {
		visible = nvidia.SelectStates(value, f.Machine.Getenv("CUDA_DEVICE_ORDER") == "PCI_BUS_ID", states)
	}
	spare := slices.IndexFunc(states, func(s nvidia.State) bool {
		return s.UUID != "" && !s.MIG && !slices.ContainsFunc(rules, func(r stateRule) bool { return r.holds(s) })
	})
	for _, r := range rules {
		affected := slices.DeleteFunc(slices.Clone(visible), func(s nvidia.State) bool { return !r.holds(s) })
		if len(affected) == 0 {
			continue
		}
		found := r.explain(f, affected[0])
		found.Severity = finding.Warning
		found.Culprit = "GPU " + strconv.Itoa(affected[0].Index)
		for _, other := range affected[1:] {
			found.Others = append(found.Others, "GPU "+strconv.Itoa(other.Index))
		}
		found.Add("likewise", rule.List(found.Others))
		// A scheduler has chosen the job's GPUs, and the others are not the user's to take.
		if spare >= 0 && f.Machine.Getenv(rule.SlurmJob) == "" {
			choose := shell.Export(rule.VisibleDevices, &states[spare].UUID)
			found.Remedies = slices.Insert(found.Remedies, 0, finding.Remedy{
				Summary: "use " + states[spare].String() + " instead", Commands: []shell.Command{choose},
			})
		}
		found.Attribute(r.cause)
		findings = append(findings, found)
	}
	return findings
}

func needsReset(s nvidia.State) bool { return s.Ailment != "" }

func explainAilment(f *rule.Facts, s nvidia.State) finding.Finding {
	reasons := map[nvidia.Ailment]string{
		nvidia.Lost:          "it has fallen off the bus",
		nvidia.ResetAsked:    "the driver asks for it to be reset",
		nvidia.RebootAsked:   "the driver asks for a reboot",
		nvidia.RepairPending: "some of its memory is bad, and is replaced only by a reset",
	}
	found := finding.Finding{Summary: fmt.Sprintf("work on %s can fail: %s", s, reasons[s.Ailment])}
	addUsers(&found, s)
	if f.OnWindows() || f.GPU().Platform == nvidia.WSL {
		found.Advise("restart Windows")
		return found
	}
	if s.Ailment == nvidia.ResetAsked || s.Ailment == nvidia.RepairPending {
		found.Advise(asRoot(f)+", stop the programs that use it, and reset it", manage(s, "--gpu-reset"))
	}
	found.Advise("reboot, after noting the fault that the kernel logged", shell.Run("sudo", "dmesg").WithCode("| grep Xid"))
	return found
}

func lacksInstances(s nvidia.State) bool { return s.MIG && s.Instances == 0 }

func explainMIG(f *rule.Facts, s nvidia.State) finding.Finding {
	// Profile 0 is the whole GPU on every model.
	const wholeGPU = "0"
	found := finding.Finding{Summary: fmt.Sprintf("CUDA cannot use %s: it is in MIG mode, and has no instance to compute on", s)}
	if system.Container(f.Machine) != "" {
		found.Add("container", "sees only the instances that it was started with")
	}
	found.Advise(asRoot(f)+", turn MIG off", manage(s, "-mig", "0"))
	found.Advise(asRoot(f)+", create an instance; `nvidia-smi mig -lgip` lists smaller ones",
		shell.Run("sudo", "nvidia-smi", "mig", "-i", nameFor(s), "-cgi", wholeGPU, "-C"))
	return found
}

func isClosed(s nvidia.State) bool {
	taken := len(s.Users) > 0 && !slices.ContainsFunc(s.Users, nvidia.User.IsMPSServer)
	return s.Mode == nvidia.Prohibited || (s.Mode == nvidia.Exclusive && taken)
}

func explainMode(f *rule.Facts, s nvidia.State) finding.Finding {
	found := finding.Finding{Summary: fmt.Sprintf("CUDA cannot use %s: its compute mode is PROHIBITED", s)}
	if s.Mode == nvidia.Exclusive {
		found.Summary = fmt.Sprintf("CUDA cannot use %s: it is in exclusive mode, and another program has it", s)
		found.Advise("wait for that program, or end it if it is yours")
	}
	addUsers(&found, s)
	found.Advise(asRoot(f)+", let programs share the GPU", manage(s, "-c", "DEFAULT"))
	return found
}

// isMostlyTaken leaves out a GPU in MIG mode, whose instances each have memory of their own.
func isMostlyTaken(s nvidia.State) bool { return !s.MIG && s.Free < s.Memory/2 }

func explainMemory(_ *rule.Facts, s nvidia.State) finding.Finding {
	found := finding.Finding{Summary: fmt.Sprintf("work that needs over %s will run out of memory on %s: other programs hold %s of its %s",
		finding.Size(s.Free), s, finding.Size(s.Memory-s.Free), finding.Size(s.Memory))}
	addUsers(&found, s)
	if len(s.Users) == 0 {
		found.Add("held by", "no program that shows here: it may be outside this container, or draw graphics")
	}
	found.Advise("wait for those programs, or end the ones that are yours")
	return found
}

// addUsers lists the processes that hold the most.
func addUsers(found *finding.Finding, s nvidia.State) {
	const most = 4
	users := slices.SortedStableFunc(slices.Values(s.Users), func(a, b nvidia.User) int { return cmp.Compare(b.Memory, a.Memory) })
	for _, user := range users[:min(len(users), most)] {
		words := []string{"process " + strconv.Itoa(user.PID)}
		if user.Program != "" {
			words = append(words, user.Program)
		}
		if user.Memory > 0 {
			words = append(words, finding.Size(user.Memory))
		}
		found.Add("held by", strings.Join(words, ", "))
	}
	if len(users) > most {
		found.Add("held by", strconv.Itoa(len(users)-most)+" more")
	}
}

func asRoot(f *rule.Facts) string {
	if system.Container(f.Machine) != "" {
		return "as root on the host"
	}
	return "as root"
}

func manage(s nvidia.State, args ...string) shell.Command {
	return shell.Run(append([]string{"sudo", "nvidia-smi", "-i", nameFor(s)}, args...)...)
}

// nameFor prefers the UUID, since in a container the numbers are not those of the host.
func nameFor(s nvidia.State) string { return cmp.Or(s.UUID, strconv.Itoa(s.Index)) }
