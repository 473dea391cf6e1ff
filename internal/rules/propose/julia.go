package propose

import (
	"cmp"
	"fmt"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/inventory/julia"
	"github.com/culprit/culprit/internal/rules/rule"
	"github.com/culprit/culprit/internal/shell"
	"github.com/culprit/culprit/internal/solve"
	"github.com/culprit/culprit/internal/solve/registry"
	"github.com/culprit/culprit/internal/version"
)

// JuliaCommand writes a command that runs some code in the project.
func JuliaCommand(f *rule.Facts, code string) shell.Command {
	if f.Julia.Legacy {
		return shell.Run("julia", "-e", code)
	}
	return shell.Run(f.Julia.Command(f.Machine), "--project="+f.Julia.Stack[0].Dir(), "-e", code)
}

// JuliaSet proposes the working set nearest to the manifest that meets some
// more requirements. Otherwise is the advice for when no registry can tell.
func JuliaSet(f *rule.Facts, found *finding.Finding, purpose, otherwise string, specs ...string) {
	answer, err := nearestSet(f, specs)
	switch {
	case err != nil:
		found.Advise(otherwise)
		found.Add("unsolved", err.Error())
	case answer.Conflict != nil:
		found.Advise(otherwise + "; " + answer.Conflict.Finding(f.Julia.Version).Summary + ", so first " + answer.Conflict.Ways[0])
	case answer.Moves != nil:
		var moves []string
		for _, move := range answer.Moves {
			moves = append(moves, move.String())
		}
		found.Propose(finding.Remedy{Summary: purpose + ": " + rule.List(moves), Packages: answer.Change()})
	default:
		found.Advise(otherwise)
	}
}

func nearestSet(f *rule.Facts, specs []string) (*solve.Answer, error) {
	if registry.InDepots(f.Machine, f.Julia.Depots) == nil || f.Julia.Version == "" {
		return nil, fmt.Errorf("choosing versions takes a registry in a depot and a known Julia, as --host names one")
	}
	registries, err := f.Registries.Open(f.Inventory)
	if err != nil {
		return nil, err
	}
	q, err := solve.FromProject(f.Julia, registries)
	q.Driver = f.GPU().Module
	q.GPUs = nvidia.Capabilities(f.VisibleGPUs())
	for _, spec := range specs {
		err = cmp.Or(err, q.Ask(spec))
	}
	if err != nil {
		return nil, err
	}
	return q.Solve()
}

// JuliaUpdate proposes a release that has a fault mended. A tracked package is the user's to change.
func JuliaUpdate(f *rule.Facts, found *finding.Finding, pkg *julia.Package, release string) {
	advice := fmt.Sprintf("update %s to %s or later", pkg.Name, release)
	switch {
	case pkg.Tracked != "":
		found.Advise(fmt.Sprintf("bring %s, which follows %s, up to the source of %s", pkg.Name, pkg.Tracked, release))
	case f.Julia.Legacy:
		found.Advise(advice, JuliaCommand(f, "Pkg.update()"))
	default:
		JuliaSet(f, found, "move to the nearest set with "+pkg.Name+" "+release+" or later", advice, pkg.Name+"@"+release+"-*")
	}
}

// Refetch proposes to download a package's artifact again, unless the folder is the user's own.
func Refetch(f *rule.Facts, owner string) finding.Remedy {
	for _, artifact := range f.Artifacts {
		switch {
		case artifact.Owner.Name != owner:
		case artifact.Redirected != "":
			return finding.Remedy{
				Summary: fmt.Sprintf("mend %s, or remove the override in %s that leads there", artifact.Dir, artifact.Redirected),
			}
		default:
			return finding.Remedy{Summary: "delete the artifact, and let Julia download it again", Commands: []shell.Command{
				shell.Run("rm", "-rf", artifact.Dir),
				JuliaCommand(f, "using Pkg; Pkg.instantiate(); using "+f.Subjects[len(f.Subjects)-1].Name),
			}}
		}
	}
	return finding.Remedy{Summary: "reinstall " + owner}
}

// ChosenRuntime returns the project's choice of CUDA, or nil if it makes none.
func ChosenRuntime(f *rule.Facts) *julia.Runtime {
	if f.Julia == nil || f.JuliaPlan.Runtime == nil || f.JuliaPlan.Runtime.Offered == nil {
		return nil
	}
	return f.JuliaPlan.Runtime
}

// SuitedRuntime returns the toolkit that suits the driver and GPUs, or "".
func SuitedRuntime(f *rule.Facts) version.Version {
	return ChosenRuntime(f).Best(f.JuliaPlan.Level, nvidia.Capabilities(f.VisibleGPUs()))
}

// PinRuntime writes the command that sets the preference and lists the package for it.
func PinRuntime(f *rule.Facts, cuda version.Version) shell.Command {
	set := fmt.Sprintf(`CUDA.set_runtime_version!(v"%s")`, cuda)
	if f.Julia.Direct("CUDA") == nil {
		return JuliaCommand(f, `using Pkg; Pkg.add("CUDA"; preserve=PRESERVE_ALL); using CUDA; `+set)
	}
	return JuliaCommand(f, "using CUDA; "+set)
}

// Runtime is Julia's counterpart of choosing another build.
func Runtime(f *rule.Facts, found *finding.Finding) {
	if r := ChosenRuntime(f); r != nil && SuitedRuntime(f) != "" && SuitedRuntime(f) != r.CUDA {
		found.Advise("have CUDA.jl use its CUDA "+string(SuitedRuntime(f)), PinRuntime(f, SuitedRuntime(f)))
	}
}
