package fix

import (
	"slices"

	"github.com/culprit/culprit/internal/finding"
)

// FutileError says that some steps were carried out and did not mend what they were for.
// The other steps may still be good.
type FutileError struct {
	Steps []Step
	Err   error
}

func (e *FutileError) Error() string { return e.Err.Error() }
func (e *FutileError) Unwrap() error { return e.Err }

// Among reports whether one of the steps is for the same problem as this one.
func (s Step) Among(steps []Step) bool {
	return slices.ContainsFunc(steps, func(other Step) bool { return other.isFor(&s.mends[0]) })
}

// isFor reports whether the step is for a finding, perhaps of a later diagnosis.
// One culprit may be at fault again for something else, which then breaks other things.
func (s Step) isFor(found *finding.Finding) bool {
	return slices.ContainsFunc(s.mends, func(mended finding.Finding) bool {
		return mended.Same(found) && mended.Culprit == found.Culprit && slices.Equal(mended.Stages, found.Stages)
	})
}

// Repeats returns the steps of a plan that would only do again what has been done.
func (p *Plan) Repeats(done []Step) []Step {
	return slices.DeleteFunc(slices.Clone(p.Steps), func(step Step) bool { return !step.Among(done) })
}
