package julia

import (
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory/julia"
	"github.com/culprit/culprit/internal/remedy"
	"github.com/culprit/culprit/internal/rules/propose"
	"github.com/culprit/culprit/internal/rules/rule"
)

// OpenQuestions lists what looking at a project cannot tell.
var OpenQuestions = rule.Rule{Applies: rule.InJulia, Ask: askAboutProject}

func askAboutProject(f *rule.Facts) (questions []finding.Question) {
	for _, artifact := range f.JuliaPlan.Unfetched {
		if artifact.Lazy && artifact.Redirected == "" {
			load := propose.JuliaCommand(f, "using "+f.Subjects[len(f.Subjects)-1].Name)
			what := "whether the artifact of " + artifact.Owner.Name + " loads, since Julia has yet to download it"
			question := finding.Ask(what, "on a machine with a network, "+remedy.Spell(f.Machine, load.Words...))
			questions = append(questions, question.About(finding.Download, artifact.Owner.Name))
		}
	}
	if r := propose.ChosenRuntime(f); r != nil && driverDecides(f, r) {
		const what = "which CUDA runtime Julia chooses, since the driver's version is not known"
		questions = append(questions, finding.Ask(what, "give --driver the version that `nvidia-smi` shows"))
	}
	for _, damage := range f.Julia.Damaged {
		questions = append(questions, finding.Ask(damage.Err.Error(), "").About(finding.Contents, damage.File))
	}
	return questions
}

// driverDecides reports whether the choice of a runtime is left to a driver of unknown version.
func driverDecides(f *rule.Facts, r *julia.Runtime) bool {
	chosen := r.Local || r.Frozen != nil || r.CUDA != "" || r.Requested != ""
	return !chosen && f.JuliaPlan.Level == "" && (f.HasGPU() || f.JuliaPlan.Driver != "")
}
