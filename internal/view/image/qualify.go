package image

import (
	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/shell/play"
)

// Qualify takes back what a diagnosis says for certain and the scripts leave open. Its fixes must have been chosen.
// A limit that the user has given stands for one that the scripts leave unknown.
func (c *Container) Qualify(d *diagnose.Diagnosis, limitGiven bool) {
	c.tellOfRefusal(d)
	if c.unsure && d.Has(finding.Error) {
		d.Ask("whether the image depends on "+c.program+" as its scripts may start it", "name the program that matters as a TARGET")
		d.Soften("the scripts use it in this way", func(finding.Finding) bool { return true })
	}
	if c.vague {
		d.LeaveOpen("LD_LIBRARY_PATH", "the scripts add nothing to the search path that mends it")
	}
	c.qualifyUnset(d)
	c.qualifyChanges(d)
	c.qualifyLimits(d, limitGiven)
}

// tellOfRefusal names a line that had no effect, which is likely to be why something is amiss.
func (c *Container) tellOfRefusal(d *diagnose.Diagnosis) {
	if c.refusal == (play.Refusal{}) || c.Fault != nil {
		return
	}
	for i := range d.Findings {
		if found := &d.Findings[i]; found.Severity == finding.Error {
			found.Add("skipped", describeRefusal(c.refusal))
		}
	}
	if len(d.Subjects) == 0 || (c.meant != "" && !c.Machine.SameFile(c.meant, d.Prefix)) {
		d.Ask("whether another environment was meant: "+describeRefusal(c.refusal), adviceFor(c.refusal))
	}
}
