package experiment

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/imports"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/rules"
	"github.com/culprit/culprit/internal/rules/rule"
	"github.com/culprit/culprit/internal/trial"
)

// trace explains a failure from where it happened. The finding's summary is only the reason.
func (e *experiment) trace(f failure) *finding.Finding {
	if f.now.Result == trial.Crashed {
		return e.crashFinding(f)
	}
	inImport := f.work == nil || f.now.Imported < len(f.trial.Imports)
	if fault := f.now.Fault(); fault != nil && e.d.Python != nil && (inImport || fault.Kind != imports.Refusal) {
		if found := e.traceToPackages(f, fault); found != nil {
			return found
		}
	}
	found := &finding.Finding{Cause: cause.GPUWorkFailed, Culprit: f.subject.Name}
	if inImport {
		found.Cause = cause.ImportFailed
	}
	party := f.subject.String()
	advice := "do as the message says, or install another release of " + f.subject.Name
	if wheel, frame := e.innermostWheel(f.now.Frames()); wheel != nil {
		party = rule.WheelName(wheel)
		found.Culprit = wheel.Name
		found.AskedBy = rule.ReleaseOf(wheel)
		found.Add("at", place(frame))
		advice = "do as the message says, or install another release of " + wheel.Name
	} else if frame, own := e.innermostOwnCode(f.now.Frames()); inImport && (own || f.trial.Script != "") {
		advice = "correct the code"
		if own {
			party = path.Base(frame.File)
			found.Add("at", place(frame))
		}
	} else if frames := f.now.Frames(); len(frames) > 0 && inImport {
		found.Add("at", place(frames[len(frames)-1]))
	}
	switch f.now.Result {
	case trial.Hung:
		found.Summary = fmt.Sprintf("%s made no progress for %s", party, e.trialOf(f.attempt).Patience)
		found.Advise("if this machine is only slow or busy, give --timeout a longer time")
	case trial.Exited:
		found.Summary = party + " ends the process, with " + f.now.Ending
	case trial.Raised:
		found.Summary = party + " raises " + f.now.Root().Type
	default:
		found.Summary = "in " + party + ", " + f.now.LastWords()
	}
	e.addWords(found, f)
	found.Advise("no change of settings was found to help, so " + advice)
	return found
}

func place(frame trial.Frame) string { return fmt.Sprintf("%s:%d", frame.File, frame.Line) }

// innermostWheel returns the last wheel that some calls pass through, or nil, and its last call.
func (e *experiment) innermostWheel(frames []trial.Frame) (*python.Distribution, trial.Frame) {
	for _, frame := range slices.Backward(frames) {
		if wheel := e.wheelOf(frame.File); wheel != nil {
			return wheel, frame
		}
	}
	return nil, trial.Frame{}
}

// innermostOwnCode returns the last call in a file of the user's own.
func (e *experiment) innermostOwnCode(frames []trial.Frame) (last trial.Frame, found bool) {
	for _, frame := range slices.Backward(frames) {
		if e.d.Python != nil && e.d.IsOwnCode(frame.File) && !e.isStandard(frame.File) {
			return frame, true
		}
	}
	return trial.Frame{}, false
}

func (e *experiment) wheelOf(file string) *python.Distribution {
	if e.d.Python == nil || file == "" {
		return nil
	}
	return e.d.Python.Provider(file)
}

// traceToPackages finds the package that asked and the one that lacked or refused, or returns nil.
func (e *experiment) traceToPackages(f failure, fault *imports.Fault) *finding.Finding {
	// Python's own code, such as importlib, only asks on behalf of a package.
	for len(fault.Chain) > 1 && e.isStandard(fault.Asker().File) {
		fault.Chain = fault.Chain[:len(fault.Chain)-1]
	}
	fault.Message = e.quote(f.now)
	x := e.d.ExamineFault(f.followed(e.d), fault)
	if fault.Kind == imports.MissingModule || fault.Kind == imports.MissingName {
		// Within one wheel, a name is more often missing because of a third package than through damage.
		withinOne := x.OtherWheel != nil && x.OtherWheel == x.AskingWheel
		if found := rules.ExplainFault(e.d.Facts, x); found != nil && (found.Damage || !withinOne) {
			return found
		}
	}
	if fault.Kind == imports.NativeFailure {
		fault.Chain = append(fault.Chain, imports.Place{Module: fault.Module, File: fault.File})
	}
	other := e.otherParty(f.now, fault)
	if other == nil {
		return nil
	}
	refusal := &imports.Fault{Kind: imports.Refusal, Distribution: other.Name, Message: fault.Message, Chain: fault.Chain}
	x = e.d.ExamineFault(x.Followed, refusal)
	found := rules.ExplainFault(e.d.Facts, x)
	if found == nil || x.AskingWheel == nil || x.AskingWheel == other {
		return nil
	}
	if found.Cause == cause.PackageIncompatible {
		found.Summary = fmt.Sprintf("%s does not go with %s", x.AskerName(), x.OtherName())
	}
	return found
}

func (e *experiment) isStandard(file string) bool {
	return strings.HasPrefix(e.d.Machine.Real(file), e.d.Machine.Real(e.d.Python.Stdlib)+"/") && !strings.Contains(file, "-packages/")
}

// otherParty returns the wheel that an exception is most likely about, besides the one that asked, or nil.
func (e *experiment) otherParty(o *trial.Outcome, fault *imports.Fault) *python.Distribution {
	frames := o.Frames()
	raiser := e.wheelOf(fault.Asker().File)
	suspects := e.mentioned(o, raiser)
	if len(frames) > 0 {
		for _, file := range frames[len(frames)-1].Uses {
			if wheel := e.wheelOf(file); wheel != nil && wheel != raiser {
				suspects = append(suspects, wheel)
			}
		}
	}
	if e.wasCalled(frames, raiser) {
		suspects = append(suspects, raiser)
	}
	// A bound that the installer would not have broken outweighs all else.
	if i := slices.IndexFunc(suspects, e.isOutOfBounds); i >= 0 {
		return suspects[i]
	}
	if raiser != nil {
		for _, r := range raiser.Needs() {
			if wheel := e.d.Python.Distribution(r.Name); wheel != nil && e.isOutOfBounds(wheel) {
				return wheel
			}
		}
		if e.isOutOfBounds(raiser) {
			return raiser
		}
	}
	return cmp.Or(suspects...)
}

// isOutOfBounds reports whether looking has warned that a wheel's release is not one that another requires.
func (e *experiment) isOutOfBounds(wheel *python.Distribution) bool {
	return slices.ContainsFunc(e.d.Findings, func(found finding.Finding) bool {
		return found.Cause == cause.PackageIncompatible && found.Culprit == wheel.Name && found.Severity != finding.Note
	})
}

// wasCalled reports whether another wheel called into the one that raised, and did not merely import it.
func (e *experiment) wasCalled(frames []trial.Frame, raiser *python.Distribution) bool {
	for _, frame := range slices.Backward(frames) {
		if wheel := e.wheelOf(frame.File); wheel != nil && wheel != raiser {
			return raiser != nil
		}
		if frame.Function == "<module>" {
			break
		}
	}
	return false
}

// mentioned returns the wheels that the messages name. Many are called by common words, so they must be ones that the raiser uses.
func (e *experiment) mentioned(o *trial.Outcome, raiser *python.Distribution) (wheels []*python.Distribution) {
	for _, exception := range slices.Backward(o.Exceptions) {
		isBoundary := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-' }
		for word := range strings.FieldsFuncSeq(exception.Message, isBoundary) {
			wheel := e.d.Python.Distribution(python.Normalize(word))
			if wheel == nil {
				wheel = e.wheelOf(cmp.Or(e.d.Python.FindIn(e.d.Python.Site, word+"/__init__.py")...))
			}
			if wheel == nil || wheel == raiser || slices.Contains(wheels, wheel) {
				continue
			}
			requires := func(r python.Requirement) bool { return r.Name == wheel.Name }
			required := raiser != nil && slices.ContainsFunc(raiser.Requirements(), requires)
			if required || strings.Contains(exception.Message, string(wheel.Version.Public())) {
				wheels = append(wheels, wheel)
			}
		}
	}
	return wheels
}
