package fix

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/shell"
	"github.com/culprit/culprit/internal/version"
)

// matchSpec writes a requirement as conda reads it.
func matchSpec(r finding.Requirement) string {
	spec := r.Name + string(r.Spec)
	if number, pinned := strings.CutPrefix(string(r.Spec), "=="); pinned && (r.Build != "" || strings.HasSuffix(number, "*")) {
		spec = r.Name + "=" + number
	}
	if r.Build != "" {
		spec += "=" + r.Build
	}
	return spec
}

// condaProgram prefers the manager that made the environment, then any that is at hand.
func condaProgram(inv *inventory.Inventory) string {
	m := inv.Machine
	maker := inv.Conda.Manager()
	for _, name := range []string{maker, "micromamba", "mamba", "conda"} {
		if found := m.LookPath(name); found != "" && !shell.IsBatch(found) {
			return name
		}
		// These managers are often shell functions, and then the variables name the programs.
		for _, program := range []string{m.Getenv("MAMBA_EXE"), m.Getenv("CONDA_EXE")} {
			if program = m.FromNative(program); strings.TrimSuffix(path.Base(program), ".exe") == name && m.IsExecutable(program) {
				return program
			}
		}
	}
	return maker
}

func condaCommands(inv *inventory.Inventory, change *finding.PackageChange) (commands [][]string) {
	if change.Remove != nil {
		commands = append(commands, append([]string{condaProgram(inv), "remove", "--yes", "--prefix", inv.Conda.Dir, "--force"}, change.Remove...))
	}
	if change.Install != nil {
		commands = append(commands, condaInstallCommand(inv, change))
	}
	return commands
}

func condaInstallCommand(inv *inventory.Inventory, change *finding.PackageChange) []string {
	command := append([]string{condaProgram(inv), "install", "--yes", "--prefix", inv.Conda.Dir}, condaArguments(inv, change)...)
	return withCUDAOverride(cudaOverride(inv, change), command)
}

func condaArguments(inv *inventory.Inventory, change *finding.PackageChange) (arguments []string) {
	if channel := cmp.Or(change.Index, inv.Conda.MainChannel()); channel != "" {
		arguments = append(arguments, "--channel", channel)
	}
	if change.Reinstall {
		arguments = append(arguments, "--force-reinstall")
	}
	if change.Reinstall || change.Alone {
		arguments = append(arguments, "--no-deps")
	}
	for _, r := range change.Install {
		arguments = append(arguments, matchSpec(r))
	}
	return arguments
}

const overrideVariable = "CONDA_OVERRIDE_CUDA"

// cudaOverride returns the CUDA that the solver has to be told of, or "" if it sees the right one.
// GPU builds require the virtual package __cuda, which exists only where a driver answers.
func cudaOverride(inv *inventory.Inventory, change *finding.PackageChange) version.Version {
	inUse := cudaAskedFor(change)
	if pkg := inv.Conda.Package(cudaPackages()...); pkg != nil && inUse == "" {
		inUse = pkg.Version.Cut(2)
	}
	seen := version.Version(inv.Machine.Getenv(overrideVariable))
	host := inv.GPU()
	if seen == "" && host.Supposed.Driver == "" {
		seen = driverCUDA(host.Module)
	}
	switch {
	// What was installed has to come back even if it is too new for the driver.
	case (change.Alone || change.Reinstall) && seen.Major() < inUse.Major():
		return inUse
	case host.Supposed.Driver != "":
		return driverCUDA(host.Supposed.Driver)
	case seen != "":
		return ""
	}
	return inUse
}

// driverCUDA returns the CUDA that a driver reports, or "" for none.
func driverCUDA(driver version.Version) version.Version {
	if driver == "" {
		return ""
	}
	level, _ := nvidia.DriverLevel(driver)
	return level.CUDA
}

// cudaPackages lists the packages whose version is an environment's CUDA.
func cudaPackages() []string { return []string{"cuda-version", "cudatoolkit"} }

// cudaAskedFor returns the CUDA that a change moves the environment to, or "".
func cudaAskedFor(change *finding.PackageChange) version.Version {
	for _, r := range change.Install {
		if slices.Contains(cudaPackages(), r.Name) {
			return version.Version(strings.Trim(string(r.Spec), "=.*")).Cut(2)
		}
	}
	return ""
}

// withCUDAOverride tells the solver of a CUDA, unless that is "".
func withCUDAOverride(cuda version.Version, command []string) []string {
	if cuda == "" {
		return command
	}
	return shell.WithVariable(overrideVariable, string(cuda), command)
}
