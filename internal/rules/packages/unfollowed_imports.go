package packages

import (
	"fmt"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/imports"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/remedy"
	"github.com/culprit/culprit/internal/rules/rule"
)

// UnfollowedImports leaves the verdict open where an import could not be followed to its end.
var UnfollowedImports = rule.Rule{Ask: askAboutImports}

func askAboutImports(f *rule.Facts) (questions []finding.Question) {
	for _, followed := range f.Followed {
		if question := askAboutImport(f, followed); question.What != "" {
			question.Subject = followed.Framework.Name
			questions = append(questions, question)
		}
	}
	for _, outcome := range f.Outcomes {
		subject := outcome.Framework
		if subject.Incidental && !subject.Wanted {
			continue
		}
		if outcome.Computed != nil && !f.ImportFails(subject) {
			questions = append(questions, askAboutComputedLoad(f, outcome))
		}
		if outcome.Unproved != "" {
			questions = append(questions, finding.Question{
				What:    "whether " + outcome.Unproved + " loads: it lacks a symbol, unless its package first opens a library that has it",
				Settle:  remedy.Spell(f.Machine, "culprit", "tree", outcome.Unproved),
				Subject: subject.Name,
			})
		}
	}
	return questions
}

func askAboutComputedLoad(f *rule.Facts, outcome *plan.Outcome) finding.Question {
	load := outcome.Computed
	failure := "does not load"
	if problem := load.Problem; problem.Kind == loader.MissingLibrary {
		failure = "needs " + problem.Name + ", which was not found"
	} else if problem.Provider != nil {
		failure = "needs " + problem.Name + ", which " + problem.Provider.Path + " lacks"
	}
	return finding.Question{
		What: fmt.Sprintf("whether %s fails: %s opens a library by a path that it computes, and its %s %s",
			outcome.Followed.Action(), load.Package, load.File, failure),
		Settle:  realImport(f, outcome.Followed),
		Subject: outcome.Framework.Name,
	}
}

// realImport returns the command that makes a followed import.
func realImport(f *rule.Facts, followed *plan.Followed) string {
	if parent, last, dotted := cutLast(followed.Subject.Module); dotted {
		return remedy.Spell(f.Machine, f.Python.Program, "-c", "from "+parent+" import "+last)
	}
	if followed.Subject.Script != "" {
		return remedy.Spell(f.Machine, f.Python.Program, followed.Subject.Script)
	}
	return remedy.Spell(f.Machine, f.Python.Program, "-c", "import "+followed.Subject.Module)
}

// askAboutImport returns an empty question if there is nothing to ask.
func askAboutImport(f *rule.Facts, followed *plan.Followed) finding.Question {
	trial := realImport(f, followed)
	switch trace := followed.Trace; {
	case trace == nil && followed.Framework.Marker == "" && !f.WithoutTraces:
		return finding.Ask("the snapshot does not hold what "+followed.Action()+" does", "take the snapshot again with the same --import")
	case trace != nil && trace.Fault != nil && !f.ImportFails(followed.Framework):
		if x := f.ExamineFault(followed, trace.Fault); isWithinIntactWheel(f, x) {
			what := fmt.Sprintf("whether %s fails: %s:%d needs %s, which its own wheel seems to lack",
				followed.Action(), x.Asker().File, x.Asker().Line, x.Wanted())
			return finding.Ask(what, trial)
		}
	case trace == nil, f.ImportFails(followed.Framework):
	case trace.Unread != nil:
		return finding.Ask(fmt.Sprintf("cannot follow %s: %s", trace.Unread[0].File, trace.Unread[0].Reason), trial)
	case isHidden(followed):
		return finding.Ask(followed.Action()+" goes through an import hook, which looking cannot follow", trial)
	case !followed.Framework.Incidental || followed.Framework.Wanted:
		if x := weightyDoubt(f, followed); x != nil {
			return finding.Ask(fmt.Sprintf("whether %s fails: %s", followed.Action(), describeDoubt(x)), trial)
		}
	}
	return finding.Question{}
}

// isHidden reports whether the subject itself comes from an import hook. A plan may know what the hook does.
func isHidden(followed *plan.Followed) bool {
	subject := followed.Subject.Module
	return slices.ContainsFunc(followed.Trace.Hidden, func(hidden string) bool {
		return hidden == rule.TopModule(subject) || (followed.Framework.Marker == "" && strings.HasPrefix(subject+".", hidden+"."))
	})
}

func cutLast(module string) (parent, last string, dotted bool) {
	dot := strings.LastIndexByte(module, '.')
	return module[:max(dot, 0)], module[dot+1:], dot >= 0
}

// isWithinIntactWheel reports whether both sides of a fault are files of one wheel, as it was published.
// It is then likelier that the package supplies the name in a way that was not followed.
func isWithinIntactWheel(f *rule.Facts, x *rule.ImportFault) bool {
	wheel := x.AskingWheel
	if wheel == nil || wheel != x.OtherWheel || x.Kind == imports.Refusal {
		return false
	}
	if lost, _ := lostModule(f, x); lost != nil {
		return false
	}
	for _, file := range []string{x.File, x.Asker().File} {
		size, _ := wheel.RecordedSize(strings.TrimPrefix(file, wheel.Site+"/"))
		if info, err := f.Machine.Stat(file); err != nil || (info.Size != size && !info.Mode.IsDir()) {
			return false
		}
	}
	return true
}

// weightyDoubt returns the first doubtful fault that is more than an optional package being absent, or nil.
func weightyDoubt(f *rule.Facts, followed *plan.Followed) *rule.ImportFault {
	for _, doubt := range followed.Trace.Doubts {
		x := f.ExamineFault(followed, doubt)
		optional := x.Kind == imports.MissingModule && x.OtherWheel == nil &&
			unmetRequirementFor(f, x) == nil && f.Python.Recorders(x.Module) == nil
		// Within one wheel, both sides were released together.
		own := x.Kind != imports.Refusal && x.AskingWheel != nil && x.AskingWheel == x.OtherWheel
		if !optional && !own && x.Kind != imports.NativeFailure {
			return x
		}
	}
	return nil
}

func describeDoubt(x *rule.ImportFault) string {
	place := fmt.Sprintf("%s:%d", x.Asker().File, x.Asker().Line)
	switch {
	case x.Kind == imports.Refusal:
		return place + " seems to raise an exception"
	case len(x.Chain) == 0:
		return x.OtherName() + " seems to lack " + x.Wanted()
	case x.IsWrongCall():
		return fmt.Sprintf("%s seems to call %s %s", place, x.Wanted(), describeMisfit(x))
	case x.MaySupply:
		return fmt.Sprintf("%s needs %s, which only code that was not followed could supply", place, x.Wanted())
	}
	return fmt.Sprintf("%s, if it is reached, needs %s, which is missing", place, x.Wanted())
}

// ExplainedOtherwise reports whether a native file fails before the fault, a plan
// knows the same refusal and its fix, or the fault is only asked about.
func ExplainedOtherwise(f *rule.Facts, x *rule.ImportFault) bool {
	if f.ImportFails(x.Followed.Framework) || isWithinIntactWheel(f, x) {
		return true
	}
	return x.Kind == imports.Refusal && slices.ContainsFunc(f.Subjects, func(subject *plan.Framework) bool {
		if subject.Package == nil || subject.Marker == "" || rule.TopModule(x.Asker().Module) != subject.Name {
			return false
		}
		known := append(cudaBounds(f, subject), partnerBounds(f, subject)...)
		return slices.ContainsFunc(known, func(found finding.Finding) bool { return found.Severity == finding.Error })
	})
}
