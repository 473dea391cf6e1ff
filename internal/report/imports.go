package report

import (
	"slices"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/rules/rule"
)

// notFollowed says what an `ok` for a Python import leaves out, or returns "".
func notFollowed(d *diagnose.Diagnosis) string {
	var preloaders, hidden []string
	followedCode := false
	for _, outcome := range d.Outcomes {
		if outcome.Followed == nil || outcome.Followed.Trace == nil {
			continue
		}
		followedCode = followedCode || outcome.Framework.Marker == ""
		for _, file := range outcome.Preloaded {
			preloaders = append(preloaders, rule.TopModule(d.Python.ModuleName(file)))
		}
		hidden = append(hidden, outcome.Followed.Trace.Hidden...)
	}
	distinct := func(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

	var particular []string
	add := func(what string) { particular = append(particular, what) }
	for _, module := range distinct(preloaders) {
		add("how " + module + " preloads its libraries")
	}
	for _, module := range distinct(hidden) {
		add(module + ", which is found in a way of its own")
	}
	if followedCode {
		add("code inside methods, decorators, native files and the standard library")
	}
	if particular == nil {
		return ""
	}
	return "Not followed: " + shorten(particular) + "."
}
