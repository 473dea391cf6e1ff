package experiment

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/trial"
)

// quote gives the child's own account of a failure on one line, without secrets.
func (e *experiment) quote(o *trial.Outcome) string {
	words := o.LastWords()
	complaint := complaintOf(o.Output)
	switch {
	case o.Result == trial.Raised && o.Root().Type == "CalledProcessError":
		// It has only the command. What the program said is in the exception around it, or was printed.
		around := o.Exceptions[0].Message
		if len(o.Exceptions) == 1 {
			around = ""
		}
		words = cmp.Or(complaintOf(strings.Split(around, "\n")), complaint, words)
	case o.Result == trial.Raised:
		words = strings.TrimSuffix(o.Root().Type+": "+o.Root().Message, ": ")
	case o.Result == trial.OnCPU && complaint != "":
		words += ", after " + complaint
	case complaint != "" && len(o.Exceptions) == 0:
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

// complaintOf returns the last of a child's lines that sounds like the reason for a failure, or "".
func complaintOf(lines []string) string {
	complains := regexp.MustCompile(`(?i)error|fatal|fail|cannot|could not|unknown|invalid|what\(\)`)
	for _, line := range slices.Backward(lines) {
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
	} else if complaint := complaintOf(f.now.Output); complaint != "" || len(f.now.Output) == 0 {
		found.Add("says", e.shorten(complaint))
	} else if f.now.Result == trial.Exited || f.now.Result == trial.Hung {
		found.Add("says", e.shorten(f.now.Output[len(f.now.Output)-1]))
	}
}
