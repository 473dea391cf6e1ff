package julia

import (
	"fmt"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/rules/propose"
	"github.com/culprit/culprit/internal/rules/rule"
	"github.com/culprit/culprit/internal/solve"
)

// LostArtifactFile names a file that an artifact lacks.
var LostArtifactFile = rule.Rule{Applies: rule.InJulia, Explain: explainLostFile}

func explainLostFile(f *rule.Facts, x *rule.Failure) *finding.Finding {
	artifact := f.ArtifactOf(x.Name)
	if x.Kind != loader.MissingLibrary || artifact == nil || x.Path != "" {
		return nil
	}
	if foreign := foreignArtifact(f, artifact); foreign != nil {
		return foreign
	}
	found := &finding.Finding{
		Cause:   cause.CorruptFile,
		Culprit: artifact.Dir,
		Damage:  true,
		Avoid:   "Pkg.instantiate() alone, which takes a folder that exists for complete",
	}
	found.Summary = fmt.Sprintf("the artifact of %s lacks %s", artifact.Owner.Name, strings.TrimPrefix(x.Name, artifact.Dir+"/"))
	found.Needs(x.Name + ", for " + artifact.Owner.String())
	found.Propose(propose.Refetch(f, artifact.Owner.Name))
	return found
}

// foreignArtifact describes an artifact for Windows that holds only Linux libraries, or returns nil.
func foreignArtifact(f *rule.Facts, artifact *inventory.Artifact) *finding.Finding {
	files := func(suffix string) []string {
		return slices.Concat(f.Machine.Glob(artifact.Dir, "*"+suffix), f.Machine.Glob(artifact.Dir, "*/*"+suffix))
	}
	if !f.OnWindows() || files(".dll") != nil || files(".so") == nil {
		return nil
	}
	found := &finding.Finding{Cause: cause.WrongArchitecture, Culprit: artifact.Dir, Damage: true}
	found.Summary = fmt.Sprintf("the artifact of %s for Windows holds a Linux library", artifact.Owner.Name)
	found.Add("found", files(".so")[0])
	for i := range knowledge.Julia().Bad {
		if bad := &knowledge.Julia().Bad[i]; bad.OS != "" && solve.HasFault(f.Julia, artifact.Owner, bad) {
			found.Add("why", bad.Reason)
			found.Add("shows as", bad.Message)
			_, mended, _ := strings.Cut(string(bad.Versions), ",<")
			propose.JuliaUpdate(f, found, artifact.Owner, mended)
			found.Avoid = "changing the CUDA toolkit, which plays no part"
		}
	}
	if found.Remedies == nil {
		found.Propose(propose.Refetch(f, artifact.Owner.Name))
	}
	return found
}
