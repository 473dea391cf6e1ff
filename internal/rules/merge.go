package rules

import (
	"slices"

	"github.com/culprit/culprit/internal/finding"
)

// merge folds the symptoms of one root cause into its first finding.
func merge(findings []finding.Finding) (merged []finding.Finding) {
	for _, next := range findings {
		i := slices.IndexFunc(merged, func(f finding.Finding) bool { return f.Same(&next) || repeats(&f, &next) })
		if i < 0 {
			merged = append(merged, next)
			continue
		}
		first := &merged[i]
		if next.Severity == finding.Note && first.Severity != finding.Note {
			continue
		}
		first.Breaks = appendNew(first.Breaks, next.Breaks...)
		first.Stages = appendNew(first.Stages, next.Stages...)
		// Several libraries can be missing for one reason, and one command brings them all.
		if next.Culprit != first.Culprit && next.Unmet {
			first.Others = appendNew(first.Others, next.Culprit)
			joinInstalls(first, &next)
		}
	}
	return merged
}

// repeats reports whether two errors blame one thing, as a plan's optional stage and the followed import both can.
func repeats(first, next *finding.Finding) bool {
	bothErrors := first.Severity == finding.Error && next.Severity == finding.Error
	oneWithoutRoot := first.Root == "" || next.Root == ""
	return bothErrors && oneWithoutRoot && first.Cause == next.Cause && first.Culprit == next.Culprit
}

func joinInstalls(first, next *finding.Finding) {
	if len(first.Remedies) == 0 || len(next.Remedies) == 0 {
		return
	}
	into := first.Remedies[0].Packages
	from := next.Remedies[0].Packages
	if into == nil || from == nil || into.Conda != from.Conda || into.Index != from.Index || into.Remove != nil {
		return
	}
	into.Reinstall = into.Reinstall || from.Reinstall
	// On Windows each wheel's folder has to go on PATH too.
	for _, more := range next.Remedies[0].Variables {
		if edits := &first.Remedies[0].Variables; more.Name == "PATH" && *edits == nil {
			*edits = []finding.VariableEdit{more}
		} else if more.Name == "PATH" && !slices.Contains((*edits)[0].Prepend, more.Prepend[0]) {
			(*edits)[0].Prepend = append((*edits)[0].Prepend, more.Prepend...)
		}
	}
	for _, requirement := range from.Install {
		if !slices.ContainsFunc(into.Install, func(r finding.Requirement) bool { return r.Name == requirement.Name }) {
			into.Install = append(into.Install, requirement)
		}
	}
}

func appendNew[T comparable](have []T, more ...T) []T {
	for _, item := range more {
		if !slices.Contains(have, item) {
			have = append(have, item)
		}
	}
	return have
}
