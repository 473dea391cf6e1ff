package image

import (
	"slices"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
)

// Qualify takes back what a diagnosis says for certain and the scripts leave open. Its fixes must have been chosen.
// A limit that the user has given stands for one that the scripts leave unknown.
func (c *Container) Qualify(d *diagnose.Diagnosis, limitGiven bool) {
	c.tellOfRefusal(d)
	if c.unsure && d.Has(finding.Error) {
		d.Ask("whether the image depends on "+c.program+" as its scripts may start it", "name the program that matters as a TARGET")
		soften(d, "the scripts use it in this way", func(finding.Finding) bool { return true })
	}
	if c.vague {
		soften(d, "the scripts add nothing to the search path that mends it", restsOn("LD_LIBRARY_PATH"))
	}
	c.qualifyUnset(d)
	c.qualifyChanges(d)
	c.qualifyLimits(d, limitGiven)
}

// tellOfRefusal names a line that had no effect, which is likely to be why something is amiss.
func (c *Container) tellOfRefusal(d *diagnose.Diagnosis) {
	if c.refusal.why == "" || c.Fault != nil {
		return
	}
	for i := range d.Findings {
		if found := &d.Findings[i]; found.Severity == finding.Error {
			found.Add("skipped", c.refusal.why)
		}
	}
	if len(d.Subjects) == 0 || (c.meant != "" && !c.Machine.SameFile(c.meant, d.Prefix)) {
		d.Ask("whether another environment was meant: "+c.refusal.why, c.refusal.remedy)
	}
}

// restsOn recognises the findings that another value of a variable could mend.
func restsOn(variable string) func(finding.Finding) bool {
	return func(found finding.Finding) bool {
		ofSearch := slices.Contains([]finding.Cause{"library-missing", "library-not-on-path", "library-shadowed"}, found.Cause)
		return found.Culprit == variable || (ofSearch && variable == "LD_LIBRARY_PATH") ||
			slices.ContainsFunc(found.Fixes, func(f finding.Fix) bool { _, moves := f.Env[variable]; return moves })
	}
}

// soften makes warnings of the errors that hold only on a condition, and reports whether there were any.
func soften(d *diagnose.Diagnosis, condition string, depends func(finding.Finding) bool) (softened bool) {
	for i := range d.Findings {
		if found := &d.Findings[i]; found.Severity == finding.Error && depends(*found) {
			found.Severity, softened = finding.Warning, true
			found.Add("if", condition)
		}
	}
	return softened
}
