package rules

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory/julia"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/remedy"
	"github.com/culprit/culprit/internal/shell"
	"github.com/culprit/culprit/internal/solve"
)

// staleManifest reports a manifest that lacks what the project, or one of its own entries, depends on.
func (f *Facts) staleManifest() []finding.Finding {
	project := f.Julia.Stack[0]
	lacking := f.Julia.Unresolved()
	found := finding.Finding{Cause: libraryMissing.Cause, Severity: finding.Error, Culprit: project.ManifestFile}
	switch {
	case project.ManifestFile == "":
		return nil
	case project.Dangling != nil:
		found.Cause = corruptFile.Cause
		found.Summary = "Pkg will refuse the manifest: its packages depend on some that it has no entry for"
		found.Avoid = "Pkg.resolve() or Pkg.update(), which must read the manifest first"
		found.Add("lacks", list(project.Dangling))
		found.Advise("restore it from version control; or set it aside and let Pkg choose all versions anew",
			shell.Run("mv", project.ManifestFile, project.ManifestFile+".broken"), f.inJulia("using Pkg; Pkg.instantiate()"))
	case len(lacking) > 0:
		// The program may never import the others.
		if !slices.ContainsFunc(lacking, func(name string) bool { return plan.ConcernsGPU(name) || slices.Contains(f.JuliaImports, name) }) {
			found.Severity = finding.Warning
		}
		found.Summary = "`using " + strings.Join(lacking, ", ") + "` will fail: the manifest lacks what the project lists"
		for _, name := range lacking {
			if namesake := julia.Find(project.Packages, name); namesake != nil {
				found.Advise(fmt.Sprintf("correct the UUID in %s: the manifest has %s = %q", project.File, name, namesake.UUID))
			}
		}
		if found.Remedies == nil {
			found.Advise("bring the manifest up to date", f.inJulia("using Pkg; Pkg.resolve(); Pkg.instantiate()"))
		}
	default:
		return nil
	}
	found.Add("manifest", project.ManifestFile)
	return []finding.Finding{found}
}

// uninstalled reports what the manifest lists and the depots lack.
func (f *Facts) uninstalled() (findings []finding.Finding) {
	for _, name := range f.JuliaAbsent {
		found := finding.Finding{Cause: libraryMissing.Cause, Severity: finding.Error, Culprit: name, Summary: "`using " + name + "` will fail: it is not in the project"}
		f.proposeSet(&found, "add it", "add it with Pkg", name)
		findings = append(findings, found)
	}
	var missing []string
	for _, pkg := range f.juliaPackages() {
		if pkg.Dir == "" && !pkg.Stdlib() {
			missing = append(missing, pkg.Name)
		}
	}
	for _, artifact := range f.JuliaPlan.Unfetched {
		switch name := "the artifact of " + artifact.Owner.Name; {
		case artifact.Redirected != "":
			found := finding.Finding{Cause: libraryMissing.Cause, Severity: finding.Error, Culprit: artifact.Redirected}
			found.Summary = fmt.Sprintf("%s will fail to load: an override sends its artifact to %s, which does not exist", artifact.Owner.Name, artifact.Dir)
			found.Advise("correct or remove that entry of " + artifact.Redirected)
			findings = append(findings, found)
		case artifact.Lazy:
			load := f.inJulia("using " + f.Subjects[len(f.Subjects)-1].Name)
			f.Ask("whether "+name+" loads, since Julia has yet to download it", "on a machine with a network, "+remedy.Spell(f.Machine, load.Words...))
		case !slices.Contains(missing, name):
			missing = append(missing, name)
		}
	}
	if missing == nil {
		return findings
	}
	found := finding.Finding{Cause: libraryMissing.Cause, Severity: finding.Error, Culprit: missing[0], Summary: "`using` will fail: no depot has " + list(missing)}
	found.Add("looked", "in "+cmp.Or(list(f.Julia.Depots), "no depot, since JULIA_DEPOT_PATH is empty"))
	found.Advise("install what the manifest lists", f.inJulia("using Pkg; Pkg.instantiate()"))
	return append(findings, found)
}

// knownBad reports releases that Pkg accepts and that do not work.
func (f *Facts) knownBad() (findings []finding.Finding) {
	packages := f.juliaPackages()
	for i := range knowledge.Julia().Bad {
		bad := &knowledge.Julia().Bad[i]
		pkg := julia.Find(packages, bad.Package)
		other := cmp.Or(julia.Find(packages, bad.With), f.Julia.Direct(bad.With))
		// A fault of one platform shows in the files, where it can be seen for certain.
		if pkg == nil || other == nil || !solve.HasFault(f.Julia, pkg, bad) || !bad.WithVersions.Allows(other.Version) {
			continue
		}
		found := finding.Finding{Cause: packageIncompatible.Cause, Severity: finding.Error, Culprit: other.Name}
		found.Breaks = []string{pkg.Name + " will fail on the GPU"}
		found.Summary = found.Breaks[0] + ": " + bad.Reason
		found.Add("has", fmt.Sprintf("%s and %s", pkg, other))
		found.Add("shows as", bad.Message+", "+bad.Condition)
		found.Add("source", bad.Source)
		f.proposeSet(&found, "move to the nearest set that works", fmt.Sprintf("use a %s before %s, with the packages that go with it", other.Name, bad.WithVersions.Lowest()))
		findings = append(findings, found)
	}
	return findings
}

// cudnnMajor allows for cuDNN 2 and 3, whose files are named after the toolkits 6.5 and 7.0.
func cudnnMajor(module *loader.Module) int {
	_, suffix := knowledge.SplitName(module.File.Soname)
	return cmp.Or(map[string]int{"6.5": 2, "7.0": 3}[string(suffix)], suffix.Major())
}

// changedCalls compares the calls that are known to matter with the cuDNN that is
// loaded. Generated wrappers cover whole interfaces, so a missing export alone proves nothing.
func (f *Facts) changedCalls() (findings []finding.Finding) {
	for _, used := range f.uses(func(m *loader.Module) bool { return isLibrary(m.File.Soname, "cudnn") }) {
		subject := f.JuliaPlan.Packages[used.Framework]
		for _, change := range knowledge.Julia().Calls {
			if pkg := julia.Find(subject.Closure(), change.Package); pkg != nil && cudnnMajor(used.module) >= change.CuDNN {
				findings = append(findings, f.changedCall(pkg, change, used.module)...)
			}
		}
	}
	return findings
}

func (f *Facts) changedCall(pkg *julia.Package, change knowledge.ChangedCall, cudnn *loader.Module) []finding.Finding {
	calls := pkg.Calls(f.Machine, change.Function)
	found := finding.Finding{Severity: finding.Error, Culprit: pkg.Name, Avoid: "changing the CUDA toolkit or the library path: the library is found, and loads"}
	if change.Arguments > 0 {
		calls = slices.DeleteFunc(calls, func(call julia.Call) bool { return call.Arguments == 0 || call.Arguments == change.Arguments })
		if len(calls) == 0 {
			return nil
		}
		found.Cause = abiMismatch.Cause
		found.Summary = fmt.Sprintf("%s passes %d arguments to %s, which takes %d from cuDNN %d on", pkg.Name, calls[0].Arguments, change.Function, change.Arguments, change.CuDNN)
	} else {
		if len(calls) == 0 || cudnn.File.Defines(change.Function) || (change.Instead != "" && pkg.Calls(f.Machine, change.Instead) != nil) {
			return nil
		}
		found.Cause = symbolRemoved.Cause
		found.Summary = fmt.Sprintf("cuDNN %d removed %s", change.CuDNN, change.Function)
	}
	found.Summary = change.Action + " will fail: " + found.Summary
	found.Add("call", fmt.Sprintf("%s:%d (%s)", calls[0].File, calls[0].Line, pkg))
	found.Add(labelLoads, f.loads(cudnn.Path, cudnn.Source))
	found.Add("shows as", change.Message)
	f.proposeMended(&found, pkg, string(change.Mended))
	found.Advise(fmt.Sprintf("or use cuDNN %d", change.CuDNN-1))
	return []finding.Finding{found}
}

// strangers finds a library from outside that answers to the name of one in an
// artifact. A JLL opens its libraries in alphabetical order, so the loader is
// asked for some of them before their turn.
func (f *Facts) strangers() (findings []finding.Finding) {
	for _, used := range f.uses(func(m *loader.Module) bool {
		return m.Source.Setting != "" && knowledge.LibraryOf(m.Name) != nil && !f.Holds(m.Path)
	}) {
		stranger := used.module
		if used.Failed != nil || stranger.NeededBy == nil || !f.Holds(stranger.NeededBy.Path) {
			continue
		}
		for _, artifact := range f.Artifacts {
			own := artifact.Dir + "/lib/" + path.Base(stranger.Name)
			if !f.Machine.Exists(own) || f.Machine.SameFile(own, stranger.Path) {
				continue
			}
			found := finding.Finding{Cause: libraryShadowed.Cause, Severity: finding.Warning, Culprit: f.Machine.Tidy(stranger.Path), Root: f.rootOf(stranger.Path, stranger.Source)}
			found.Summary = fmt.Sprintf("GPU work can fail or crash: a %s from outside is loaded beside the one of %s", shortName(own), artifact.Owner.Name)
			found.Add(labelLoads, f.loads(stranger.Path, stranger.Source))
			found.Add(labelHides, f.describe(own))
			f.prefer(&found, used.Process, stranger.Path, stranger.Source, own)
			findings = append(findings, found)
		}
	}
	return findings
}
