package rules

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/inventory/julia"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/shell"
	"github.com/culprit/culprit/internal/solve"
	"github.com/culprit/culprit/internal/solve/registry"
)

// checkJulia adds a Julia project's share of the causes that are not Julia's alone.
func (f *Facts) checkJulia() (findings []finding.Finding) {
	if f.Julia == nil {
		return nil
	}
	findings = slices.Concat(f.staleManifest(), f.uninstalled(), f.knownBad(), f.changedCalls(), f.unfitRuntime(), f.strangers())
	for i := range findings {
		Named(findings[i].Cause).stamp(&findings[i])
	}
	for _, err := range f.Julia.Damaged {
		f.Ask(err.Error(), "")
	}
	return findings
}

// juliaPackages lists all that the subjects load.
func (f *Facts) juliaPackages() (packages []*julia.Package) {
	for _, subject := range f.Subjects {
		for _, pkg := range f.JuliaPlan.Packages[subject].Closure() {
			if !slices.Contains(packages, pkg) {
				packages = append(packages, pkg)
			}
		}
	}
	return packages
}

// inJulia writes a command that runs some code in the project.
func (f *Facts) inJulia(code string) shell.Command {
	if f.Julia.Legacy {
		return shell.Run("julia", "-e", code)
	}
	return shell.Run(f.Julia.Command(f.Machine), "--project="+f.Julia.Stack[0].Dir(), "-e", code)
}

// proposeSet proposes the working set nearest to the manifest that meets some
// more requirements. Otherwise is the advice for when no registry can tell.
func (f *Facts) proposeSet(found *finding.Finding, purpose, otherwise string, specs ...string) {
	answer, err := f.nearestSet(specs)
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
		found.Propose(finding.Remedy{Summary: purpose + ": " + list(moves), Packages: answer.Change()})
	default:
		found.Advise(otherwise)
	}
}

func (f *Facts) nearestSet(specs []string) (*solve.Answer, error) {
	paths := registry.InDepots(f.Machine, f.Julia.Depots)
	if paths == nil || f.Julia.Version == "" {
		return nil, fmt.Errorf("choosing versions takes a registry in a depot and a known Julia, as --host names one")
	}
	if f.Registries == nil {
		var err error
		if f.Registries, err = registry.Open(f.Machine, paths); err != nil {
			return nil, err
		}
	}
	q, err := solve.FromProject(f.Julia, f.Registries)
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

// proposeMended proposes a release that has a fault mended. A tracked package is the user's to change.
func (f *Facts) proposeMended(found *finding.Finding, pkg *julia.Package, release string) {
	advice := fmt.Sprintf("update %s to %s or later", pkg.Name, release)
	switch {
	case pkg.Tracked != "":
		found.Advise(fmt.Sprintf("bring %s, which follows %s, up to the source of %s", pkg.Name, pkg.Tracked, release))
	case f.Julia.Legacy:
		found.Advise(advice, f.inJulia("Pkg.update()"))
	default:
		f.proposeSet(found, "move to the nearest set with "+pkg.Name+" "+release+" or later", advice, pkg.Name+"@"+release+"-*")
	}
}

// explainJulia is offered a failed load before the rules. It names a file that an artifact lacks.
func (f *Facts) explainJulia(x *failure) *finding.Finding {
	artifact := f.ArtifactOf(x.Name)
	if x.Kind != loader.MissingLibrary || artifact == nil || x.Path != "" {
		return nil
	}
	if foreign := f.foreignArtifact(artifact); foreign != nil {
		return foreign
	}
	found := &finding.Finding{Cause: corruptFile.Cause, Culprit: artifact.Dir, Damage: true, Avoid: "Pkg.instantiate() alone, which takes a folder that exists for complete"}
	found.Summary = fmt.Sprintf("the artifact of %s lacks %s", artifact.Owner.Name, strings.TrimPrefix(x.Name, artifact.Dir+"/"))
	found.Add(labelNeeds, x.Name+", for "+artifact.Owner.String())
	found.Propose(f.refetch(artifact.Owner.Name))
	return found
}

// refetch proposes to download a package's artifact again, unless the folder is the user's own.
func (f *Facts) refetch(owner string) finding.Remedy {
	for _, artifact := range f.Artifacts {
		switch {
		case artifact.Owner.Name != owner:
		case artifact.Redirected != "":
			return finding.Remedy{Summary: fmt.Sprintf("mend %s, or remove the override in %s that leads there", artifact.Dir, artifact.Redirected)}
		default:
			return finding.Remedy{Summary: "delete the artifact, and let Julia download it again", Commands: []shell.Command{
				shell.Run("rm", "-rf", artifact.Dir), f.inJulia("using Pkg; Pkg.instantiate(); using " + f.Subjects[len(f.Subjects)-1].Name),
			}}
		}
	}
	return finding.Remedy{Summary: "reinstall " + owner}
}

// calledByJulia reports whether Julia itself asked for the library, on behalf of a package.
func calledByJulia(x *failure) bool {
	return x.Module != nil && (strings.Contains(x.Module.Path, "/libjulia-internal.") || strings.HasSuffix(x.Module.Path, "/julia.exe"))
}

// addJuliaContext says what Julia makes of a failure that a rule has explained.
func (f *Facts) addJuliaContext(x *failure, found *finding.Finding) {
	pkg := f.JuliaPlan.Packages[x.Framework]
	if found.Cause == libraryMissing.Cause && (calledByJulia(x) || (f.OnWindows() && x.Failed.Root == nil)) && x.library() != nil {
		found.Root = "on the machine"
		found.Remedies = nil
		found.Advise("install " + x.library().Title + " into the CUDA toolkit, or " + map[bool]string{true: "put its folder on PATH", false: "load the module that has it"}[f.OnWindows()])
	}
	switch {
	case pkg == nil:
	case x.Stage.When == plan.Import:
		found.Add("beware", "a second `using` in the same session can appear to work, with the libraries still not loaded")
		if found.Cause == addressSpaceLimit.Cause {
			f.proposeLazyFlux(found)
		}
	case julia.Find(pkg.Closure(), "Mocha") != nil:
		found.Add("shows as", `could not load library "", since find_library returns "" whatever went wrong`)
		if f.OnWindows() {
			f.explainFixedList(x, found)
		} else {
			f.proposeUnversioned(x, found)
		}
	case strings.Contains(x.Stage.Action, "Knet's") && found.Cause != wrongArchitecture.Cause:
		found.Add("shows as", `UndefVarError: lib not defined, since find_library returns "" whatever went wrong`)
	}
}

// proposeLazyFlux offers a Flux that does not load cuDNN as it is imported.
func (f *Facts) proposeLazyFlux(found *finding.Finding) {
	flux := f.Julia.Direct("Flux")
	if flux == nil || flux.Tracked != "" || julia.Find(flux.Closure(), "CUDNN_jll") == nil {
		return
	}
	const purpose = "or use a Flux that loads cuDNN only when it is needed"
	if eager := knowledge.Julia().EagerFlux; f.Julia.Version.Before(eager.NewerJulia) {
		f.proposeSet(found, purpose, purpose+": 0.13.13 with CUDA 3, or 0.14 on Julia 1.9", eager.Older...)
	} else {
		f.proposeSet(found, purpose, purpose+": 0.14 or later", eager.Newer...)
	}
}

// proposeUnversioned covers a library that is installed only under its versioned name.
func (f *Facts) proposeUnversioned(x *failure, found *finding.Finding) {
	if x.Kind != loader.MissingLibrary || x.Failed.Root != nil || len(x.copies()) > 0 {
		return
	}
	for _, file := range f.Copies(x.wanted+".*", x.Process, x.Module) {
		found.Cause = libraryNotOnPath.Cause
		found.Avoid = ""
		found.Remedies = nil
		found.Summary = "find_library asks for " + x.wanted + ", and only " + path.Base(file) + " is installed"
		found.Add(labelFound, f.describe(file))
		dir := f.Julia.Stack[0].Dir() + "/lib"
		found.Propose(finding.Remedy{
			Summary: "give it the name without a version", Link: &finding.Link{Path: dir + "/" + x.wanted, Target: file},
			Variables: []finding.VariableEdit{{Name: "LD_LIBRARY_PATH", Prepend: []string{dir}}},
		})
		return
	}
}
