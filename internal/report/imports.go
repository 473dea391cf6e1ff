package report

import (
	"slices"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/rules/rule"
)

// notFollowed says what an `ok` for a Python import leaves out, or returns "".
func notFollowed(d *diagnose.Diagnosis) string {
	var particular []string
	add := func(what string) {
		if !slices.Contains(particular, what) {
			particular = append(particular, what)
		}
	}
	if d.WithoutTraces && diagnose.ShortOfRoom() {
		add("Python code, for which `ulimit -v` leaves culprit too little room")
	}
	followedCode := false
	for _, outcome := range d.Outcomes {
		if outcome.Followed == nil || outcome.Followed.Trace == nil {
			continue
		}
		followedCode = followedCode || outcome.Framework.Marker == ""
		for _, file := range outcome.Preloaded {
			add("how " + rule.TopModule(d.Python.ModuleName(file)) + " preloads its libraries")
		}
		for _, module := range outcome.Followed.Trace.Hidden {
			add(module + ", which is found in a way of its own")
		}
	}
	if followedCode {
		add("code inside methods, decorators, native files and the standard library")
	}
	if particular == nil {
		return ""
	}
	return "Not followed: " + shorten(particular) + "."
}
