package experiment

import (
	"regexp"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/trial"
)

// quote gives the child's own account of a failure on one line, without secrets.
func (e *experiment) quote(o *trial.Outcome) string {
	words := o.LastWords()
	if o.Result == trial.Raised {
		words = strings.TrimSuffix(o.Root().Type+": "+o.Root().Message, ": ")
	} else if complaint := complaintOf(o); complaint != "" && len(o.Exceptions) == 0 {
		words = complaint
	}
	return e.shorten(words)
}

func (e *experiment) shorten(text string) string {
	const longest = 300
	letters := []rune(strings.Join(strings.Fields(e.secrets.remove(text)), " "))
	if len(letters) > longest {
		return string(letters[:longest]) + "..."
	}
	return string(letters)
}

// complaintOf returns the last line of a child's output that sounds like the reason for a failure, or "".
func complaintOf(o *trial.Outcome) string {
	complains := regexp.MustCompile(`(?i)error|fatal|fail|cannot|could not|unknown|invalid|what\(\)`)
	for _, line := range slices.Backward(o.Output) {
		// These lines only begin a native stack.
		heading := strings.HasPrefix(line, "***") || strings.HasPrefix(line, "Exception raised from")
		if complains.MatchString(line) && !heading {
			return line
		}
	}
	return ""
}

// addWords adds what the child raised, and what it printed if that is all that there is.
func (e *experiment) addWords(found *finding.Finding, f failure) {
	if f.now.Result == trial.Raised {
		found.Add("says", e.quote(f.now))
	} else if complaint := complaintOf(f.now); complaint != "" || len(f.now.Output) == 0 {
		found.Add("says", e.shorten(complaint))
	} else if f.now.Result == trial.Exited || f.now.Result == trial.Hung {
		found.Add("says", e.shorten(f.now.Output[len(f.now.Output)-1]))
	}
}
