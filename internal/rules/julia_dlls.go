package rules

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/inventory/julia"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/solve"
)

// foreignArtifact describes an artifact for Windows that holds only Linux libraries, or returns nil.
func (f *Facts) foreignArtifact(artifact *inventory.Artifact) *finding.Finding {
	files := func(suffix string) []string {
		return slices.Concat(f.Machine.Glob(artifact.Dir, "*"+suffix), f.Machine.Glob(artifact.Dir, "*/*"+suffix))
	}
	if !f.OnWindows() || files(".dll") != nil || files(".so") == nil {
		return nil
	}
	found := &finding.Finding{Cause: wrongArchitecture.Cause, Culprit: artifact.Dir, Damage: true}
	found.Summary = fmt.Sprintf("the artifact of %s for Windows holds a Linux library", artifact.Owner.Name)
	found.Add(labelFound, files(".so")[0])
	for i := range knowledge.Julia().Bad {
		if bad := &knowledge.Julia().Bad[i]; bad.OS != "" && solve.HasFault(f.Julia, artifact.Owner, bad) {
			found.Add("why", bad.Reason)
			found.Add("shows as", bad.Message)
			_, mended, _ := strings.Cut(string(bad.Versions), ",<")
			f.proposeMended(found, artifact.Owner, mended)
			found.Avoid = "changing the CUDA toolkit, which plays no part"
		}
	}
	if found.Remedies == nil {
		found.Propose(f.refetch(artifact.Owner.Name))
	}
	return found
}

// explainFixedList covers Mocha on Windows, which asks for each library under a few names that its source lists.
func (f *Facts) explainFixedList(x *failure, found *finding.Finding) {
	mocha := julia.Find(f.juliaPackages(), "Mocha")
	stem := ""
	if x.library() != nil {
		stem = x.library().Name
	}
	source := mocha.Dir + "/src/cuda/" + stem + ".jl"
	names := julia.ListedDLLs(f.Machine, source)
	if x.Kind != loader.MissingLibrary || x.Failed.Root != nil || names == nil || knowledge.AnyMajor(x.wanted) == "" {
		return
	}
	found.Add("asks for", list(names)+", in "+source)
	for _, file := range f.Copies(knowledge.AnyMajor(x.wanted), x.Process, x.Module) {
		name := path.Base(file)
		if found.Cause != sonameMajorMismatch.Cause || !f.loadable(x.Process, file) {
			continue
		}
		// A name of the list that is merely out of reach is the better news.
		if slices.ContainsFunc(names, func(listed string) bool { return f.SameName(listed, name) }) {
			reach := f.notOnPath(name, []string{file})
			found.Cause = libraryNotOnPath.Cause
			found.Culprit = name
			found.Root = reach.Root
			found.Avoid = reach.Avoid
			found.Remedies = reach.Remedies
			found.Summary = x.Consequence() + ": " + reach.Summary
			return
		}
		found.Culprit = name
		found.Remedies = nil
		found.Summary = fmt.Sprintf("%s: the installed %s is named %s, which is not on Mocha's fixed list", x.Consequence(), x.library().Title, name)
		found.Avoid = "renaming the DLL, since Mocha's calls are those of the releases that it lists; or changing PATH, which is not at fault"
		if release := knowledge.Julia().MochaLists[strings.ToLower(name)]; release != "" && f.Julia.Legacy {
			found.Advise("use Mocha "+string(release)+", which lists it", f.inJulia(fmt.Sprintf("Pkg.update(); Pkg.pin(string(:Mocha), VersionNumber(%s))", strings.ReplaceAll(string(release), ".", ", "))))
		} else if release != "" {
			found.Advise("use Mocha " + string(release) + ", which lists it")
		}
		found.Advise("or put a " + x.library().Title + " that this Mocha lists on PATH, such as " + names[0])
	}
}
