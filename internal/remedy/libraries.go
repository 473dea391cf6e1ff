package remedy

import (
	"cmp"
	"fmt"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/shell"
	"github.com/culprit/culprit/internal/solve"
	"github.com/culprit/culprit/internal/version"
)

// Reinstall proposes to put the files of a wheel, a conda package or a Debian package back as they were published.
func Reinstall(pkg inventory.Package) finding.Remedy {
	if pkg.Manager == inventory.Debian {
		command := shell.Run("sudo", "apt-get", "install", "--reinstall", pkg.Name)
		return finding.Remedy{Summary: "reinstall " + pkg.Name, Commands: []shell.Command{command}}
	}
	requirement := finding.Pin(pkg.Name, pkg.Version)
	requirement.Build = pkg.Build
	return finding.Remedy{Packages: &finding.PackageChange{
		Conda:     pkg.Manager == inventory.Conda,
		Install:   []finding.Requirement{requirement},
		Reinstall: true,
		Index:     cmp.Or(pkg.Channel, solve.IndexOf(pkg.Name, pkg.Version)),
	}}
}

// LibraryNeed is one of NVIDIA's libraries that has to be installed.
type LibraryNeed struct {
	Library *knowledge.Library
	// File is the name by which it was asked for.
	File string
	// CUDA is the release or major that it is for, and AtLeast its own oldest release that will do. Either may be "".
	CUDA, AtLeast version.Version
	// Conda chooses the conda package over the wheel.
	Conda bool
}

// Requirement names the package that carries the library, in the narrowest range that is sure to fit.
// The name is "" if nothing says which CUDA a wheel is for.
func (n LibraryNeed) Requirement() finding.Requirement {
	switch {
	case !n.Conda:
		return finding.Requirement{Name: n.Library.Distribution(n.CUDA.Major()), Spec: n.bounds()}
	case n.CUDA != "" && n.CUDA.Major() < 12 && !n.Library.Suffixed:
		return finding.Requirement{Name: "cudatoolkit", Spec: series(n.CUDA.Cut(2))}
	}
	return finding.Requirement{Name: n.Library.Conda, Spec: n.bounds()}
}

func (n LibraryNeed) bounds() version.Spec {
	_, suffix := knowledge.SplitName(n.File)
	tracksCUDA := n.Library.Tracks
	switch {
	case tracksCUDA && n.AtLeast != "":
		return series(n.AtLeast.Cut(2))
	case n.AtLeast != "":
		return version.Spec(fmt.Sprintf(">=%s,<%d", n.AtLeast, n.AtLeast.Major()+1))
	case tracksCUDA && n.CUDA.Major() == 11 && n.CUDA.Before("11.7") && !n.Conda:
		// The wheels begin with 11.7, and serve every 11.
		return series("11")
	case tracksCUDA && n.CUDA != "":
		return series(n.CUDA.Cut(2))
	case tracksCUDA || suffix == "" || n.Library.Name == "cufile":
		return ""
	}
	return series(suffix.Cut(1))
}

// UsesConda reports whether a missing library should come from conda, which is
// so unless its consumer is a wheel that looks for other wheels.
func UsesConda(inv *inventory.Inventory, consumer *inventory.Package) bool {
	inConda := inv.Conda != nil && inv.Conda.Dir == inv.Prefix
	return inConda && (consumer == nil || consumer.Manager != inventory.Wheel || inv.Python == nil)
}

// InstallLibrary proposes a library's package for an environment, at the version that the subject declares if it does.
// The consumer is the package that asks for the file. It returns nil if no package is known, or there is nowhere to put one.
func InstallLibrary(
	inv *inventory.Inventory, subject *plan.Framework, consumer *inventory.Package,
	library *knowledge.Library, file string, atLeast version.Version,
) *finding.PackageChange {
	if library.Wheel == "" || (!inv.Isolated() && inv.Python == nil) {
		return nil
	}
	need := LibraryNeed{
		Library: library,
		File:    file,
		CUDA:    CUDAFor(inv, subject, consumer, file),
		AtLeast: atLeast,
		Conda:   UsesConda(inv, consumer),
	}
	requirement := need.Requirement()
	// A plain folder of libraries has nowhere to install a wheel.
	if requirement.Name == "" || (!need.Conda && inv.Python == nil) {
		return nil
	}
	if !need.Conda {
		requirement = need.asDeclared(inv, subject, requirement)
	}
	return &finding.PackageChange{Conda: need.Conda, Install: []finding.Requirement{requirement}}
}

// asDeclared restates the requirement of a wheel as the subject's own metadata has it.
func (n LibraryNeed) asDeclared(inv *inventory.Inventory, subject *plan.Framework, wheel finding.Requirement) finding.Requirement {
	// One extra brings the whole set that the framework was tested with.
	extra := func(name string) finding.Requirement {
		return finding.Pin(subject.Package.Name+"["+name+"]", subject.Version)
	}
	requires := cmp.Or(subject.Package, new(inventory.Package)).Requires()
	declared, bounds := subject.Declared(inv, n.Library)
	if declared == wheel.Name && (n.AtLeast == "" || !bounds.Lowest().Before(n.AtLeast)) {
		wheel.Spec = bounds
		for _, r := range requires {
			if r.Name == declared && r.Extra != "" && inv.Python.Distribution(declared) == nil {
				wheel = extra(r.Extra)
			}
		}
	}
	for _, r := range requires {
		if r.Name == "cuda-toolkit" && r.Extra != "" && !n.Library.Suffixed && inv.Python.Distribution(wheel.Name) == nil {
			return extra(r.Extra)
		}
	}
	return wheel
}

// CUDAFor works out which CUDA a library of this name is wanted for.
func CUDAFor(inv *inventory.Inventory, subject *plan.Framework, consumer *inventory.Package, name string) version.Version {
	candidates := []version.Version{subject.CUDAVersion}
	if subject.Base != nil {
		candidates = append(candidates, subject.Base.CUDAVersion)
	}
	if pkg := inv.Conda.Package("cuda-version", "cudatoolkit"); pkg != nil {
		candidates = append(candidates, pkg.Version)
	}
	if consumer != nil {
		for _, r := range consumer.Requires() {
			if r.Name == "cuda-version" {
				candidates = append(candidates, r.Spec.Lowest())
			}
		}
		if _, major := nvidia.SplitCUDASuffix(consumer.Name); major != 0 {
			candidates = append(candidates, version.Of(major))
		}
	}
	major := nvidia.CUDAMajorOf(name)
	var best version.Version
	for _, v := range candidates {
		major = cmp.Or(major, v.Major())
		if v != "" && v.Major() == major && v.Fields() > best.Fields() {
			best = v
		}
	}
	if best == "" && major != 0 {
		return version.Of(major)
	}
	return best
}
