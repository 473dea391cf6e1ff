package rules

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/inventory/gpu"
	"github.com/culprit/culprit/internal/inventory/origin"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/shell"
	"github.com/culprit/culprit/internal/version"
)

// These are the driver's faults as an image shows them, before any container runs.

// underLegacyHook is a finding that holds only in one mode of NVIDIA's toolkit.
// An image does not say which mode its host uses, so it is a warning.
// Sources: daemon/devices_nvidia_linux.go in moby/moby, and internal/info/auto.go
// and internal/modifier in NVIDIA/nvidia-container-toolkit.
func underLegacyHook(variable, effect string) *finding.Finding {
	found := &finding.Finding{Severity: finding.Warning, Culprit: variable, Summary: "under NVIDIA's legacy hook, " + effect}
	found.Add("when", "with `--gpus` before Docker 29.2, NVIDIA's runtime before 1.18, or a host that falls back to the hook")
	found.Add("unless", "the host uses CDI, as later releases and Podman do; CDI ignores "+variable)
	return found
}

// inImage reports whether the machine is an image, and its host a what-if.
func (f *Facts) inImage() bool { return f.GPU().Supposed.Image }

// askForHost keeps an image from passing on what was not checked.
func (f *Facts) askForHost() {
	host := f.GPU().Supposed
	if host.Driver == "" {
		f.Ask("whether the host's driver suits this image", "give --driver the version that `nvidia-smi` shows there")
	}
	if host.Capability == 0 {
		f.Ask("whether the image has code for the host's GPU", "give --gpu its name or compute capability, such as A100 or sm_80")
	}
}

// unmetRequirement finds a condition for which the legacy hook refuses to start the container.
func (f *Facts) unmetRequirement() *finding.Finding {
	host := f.GPU().Supposed
	requirements := nvidia.Requirements(f.Machine)
	for _, variable := range slices.Sorted(maps.Keys(requirements)) {
		met, err := host.Meets(requirements[variable])
		if met == machine.Undetermined && host.Driver != "" && host.Capability != 0 {
			f.Ask("whether that host meets "+variable, settleRequirement(host, requirements[variable]))
		}
		if met != machine.Absent {
			continue
		}
		if err != nil {
			found := underLegacyHook(variable, fmt.Sprintf("the container is refused: in %s, %s", variable, err))
			found.Cause = driverNotInjected.Cause
			found.Advise("correct the ENV line that sets it")
			return found
		}
		first, others, _ := strings.Cut(strings.TrimSpace(requirements[variable]), " ")
		found := underLegacyHook(variable, fmt.Sprintf("the container is refused: %s asks for %s", variable, first))
		if level, _ := nvidia.DriverLevel(host.Driver); host.Driver != "" {
			found.Add("host", fmt.Sprintf("has driver %s, for CUDA %s", host.Driver, cmp.Or(level.CUDA, "8")))
		}
		if others != "" {
			found.Add("besides", "its "+finding.Count(len(strings.Fields(others)), "alternative")+" for other brands and drivers leave this host out")
		}
		found.Avoid = "installing a driver inside the image"
		found.Advise("build on a base image that this host meets, or update the host's driver")
		// A driver runs every build of its own CUDA major, so that condition is stricter than need be.
		if cuda, isCUDA := strings.CutPrefix(first, "cuda>="); isCUDA {
			if floor := nvidia.DriverFloor(version.Version(cuda)); floor != "" && !host.Driver.Before(floor.Cut(host.Driver.Fields())) {
				found.Propose(setVariable("NVIDIA_DISABLE_REQUIRE", "1"))
			}
		}
		return found
	}
	return nil
}

// settleRequirement names the one thing that a requirement still depends on.
func settleRequirement(host gpu.WhatIf, requirement string) string {
	const skip = "`--env NVIDIA_DISABLE_REQUIRE=1` checks the rest"
	var accepted, refused []string
	for _, brand := range host.Device().Brands() {
		switch met, _ := host.MeetsAs(brand, requirement); met { // A malformed one is not undetermined.
		case machine.Present:
			accepted = append(accepted, brand)
		case machine.Absent:
			refused = append(refused, brand)
		}
	}
	switch _, beyond := nvidia.DriverLevel(host.Driver); {
	case accepted != nil && refused != nil && host.Model == "":
		return "give --gpu the GPU's name, such as L4 or RTX4090, since its brand decides"
	case accepted != nil && refused != nil:
		return fmt.Sprintf("it does if `nvidia-smi -q` there gives the Product Brand as %s, and not if as %s; add brand=%s to the variable with the same drivers, or %s",
			strings.Join(accepted, " or "), strings.Join(refused, " or "), strings.Join(refused, " and brand="), skip)
	case beyond:
		return "compare it with the CUDA version that `nvidia-smi` shows there, since that driver is newer than culprit's tables; " + skip
	}
	return "give --driver the whole version, as `nvidia-smi` shows it; " + skip
}

// checkInjection finds what the image's own variables keep the toolkit from adding.
func (f *Facts) checkInjection() (findings []finding.Finding) {
	const devices = "NVIDIA_VISIBLE_DEVICES"
	if value, set := f.Machine.LookupEnv(devices); set && slices.Contains([]string{"", "void", "none"}, value) {
		found := finding.Finding{Severity: finding.Warning, Culprit: devices}
		found.Summary = fmt.Sprintf("CUDA will find no GPU unless --gpus or Kubernetes overrides %s, which is %s", devices, cmp.Or(value, "empty"))
		found.Propose(setVariable(devices, "all"))
		findings = append(findings, found)
	}
	given, unknown := nvidia.DriverCapabilities(f.Machine)
	var effect string
	wanted := slices.Clone(given)
	for _, used := range f.assumed() {
		if capability := capabilityOf(used.module); !slices.Contains(wanted, capability) && f.needsDriver(used) {
			effect = cmp.Or(effect, used.Consequence()+": the container is not given the driver's "+used.module.Name)
			wanted = append(wanted, capability)
		}
	}
	if unknown != nil {
		effect = "the container is refused: the toolkit has no capability called " + list(unknown)
	}
	if effect == "" {
		return findings
	}
	found := underLegacyHook(nvidia.CapabilitiesVariable, effect)
	if unknown == nil {
		found.Add("because", fmt.Sprintf("%s is %s, without %s", nvidia.CapabilitiesVariable, strings.Join(given, ","), list(wanted[len(given):])))
	}
	found.Propose(setVariable(nvidia.CapabilitiesVariable, cmp.Or(strings.Join(wanted, ","), "compute,utility")))
	return append(findings, *found)
}

// capabilityOf returns the entry of NVIDIA_DRIVER_CAPABILITIES that brings a driver library.
func capabilityOf(module *loader.Module) string {
	library := knowledge.LibraryOf(module.Name)
	if library.Name == "nvidia-ml" {
		return "utility"
	}
	return cmp.Or(library.Capability, "compute")
}

// whoseOwn says what brings a libcuda along to another machine.
func (f *Facts) whoseOwn() string {
	if f.inImage() {
		return "the image's"
	}
	return "this set-up's"
}

// shadowsHost describes a libcuda that is brought along, and found before the host's.
func (f *Facts) shadowsHost(driver use) finding.Finding {
	loaded := driver.module
	found := finding.Finding{
		Cause: libraryShadowed.Cause, Severity: finding.Error, Culprit: f.Machine.Tidy(loaded.Path), Root: f.rootOf(loaded.Path, loaded.Source),
		Summary: "CUDA will not start (error 803): " + f.whoseOwn() + " own libcuda is found before the host's, and does not match the host's driver",
	}
	found.Add("host", "runs driver "+string(f.GPU().Module))
	found.Add(labelLoads, f.loads(loaded.Path, loaded.Source))
	f.yieldToHost(&found, driver)
	return found
}

// yieldToHost proposes to take a libcuda that is brought along out of the way.
func (f *Facts) yieldToHost(found *finding.Finding, driver use) {
	loaded := driver.module
	dir := path.Dir(f.Machine.Tidy(driver.module.Path))
	found.Propose(f.dropEntry(driver.Process, loaded.Path, loaded.Source)...)
	switch setting := origin.LoaderConfig(f.Machine, dir); {
	case !f.inImage():
		if found.Remedies == nil {
			found.Advise("keep " + dir + " out of the search on that machine")
		}
	case !f.isCompat(loaded):
		found.Advise("remove the driver's libraries from the image",
			shell.Run("rm", "-f").WithCode(shell.Quote(dir)+"/libcuda.so* "+shell.Quote(dir)+"/libnvidia-*.so*"))
	case loaded.Source.Via == loader.ViaCache && setting != nil && path.Base(setting.File) != nvidia.CompatConfig:
		found.Advise("leave it to the toolkit, which puts that folder first only where it is needed", shell.Run("sudo", "sed", "-i", fmt.Sprint(setting.Line, "d"), setting.File))
	default:
		found.Advise("remove the compat libraries from the image", shell.Run("rm", "-rf", f.Machine.Real(dir)))
	}
}
