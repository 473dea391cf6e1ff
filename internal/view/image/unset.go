package image

import (
	"maps"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
)

// A variable that the image does not set may be given when the container
// starts. Scripts are played without it, and a fault that follows is a question.

func askForUnset(what string, unset []string) finding.Question {
	return finding.Question{
		What:   what + ", since the image does not set " + strings.Join(unset, " or "),
		Settle: "give what the container will get, with `--env " + strings.Join(unset, "=... --env ") + "=...`",
	}
}

func (c *Container) qualifyUnset(d *diagnose.Diagnosis) {
	for _, name := range slices.Sorted(maps.Keys(c.lacks)) {
		// A finding about the value itself has nothing left to say.
		before := len(d.Findings)
		d.Findings = slices.DeleteFunc(d.Findings, func(f finding.Finding) bool { return f.Culprit == name && f.Severity != finding.Note })
		softened := d.Soften("the container is started without "+strings.Join(c.lacks[name], " or "), diagnose.RestsOn(name))
		if softened || len(d.Findings) < before {
			d.AddQuestions(askForUnset("what "+c.setAt[name]+" makes of "+name, c.lacks[name]))
		}
	}
}
