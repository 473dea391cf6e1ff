package python

import (
	"strings"

	"github.com/culprit/culprit/internal/version"
)

// Requirement is a Requires-Dist line that can hold for the interpreter. Package packaging reads it.
type Requirement struct {
	Name string
	Spec version.Spec
	// Extras are the optional features that it asks of its target, as in "a[b]".
	Extras Extras
	// Extra is the optional feature that it belongs to, spelt as its wheel does, or "".
	Extra string
	// Conditional requirements depend on something that the files do not tell, such as the kernel's release.
	Conditional bool
}

// Extras is a list of optional features as a requirement writes it, such as "http, s3".
type Extras string

// Names returns them in canonical form.
func (e Extras) Names() []string {
	return strings.Fields(Normalize(strings.ReplaceAll(string(e), ",", " ")))
}

// RequirementLines returns the text of each requirement in the headers of a METADATA file.
func RequirementLines(metadata string) (requirements []string) {
	for line := range strings.Lines(metadata) {
		if strings.TrimRight(line, "\r\n") == "" {
			break
		}
		if name, text, _ := strings.Cut(line, ":"); strings.EqualFold(name, "Requires-Dist") {
			requirements = append(requirements, strings.TrimSpace(text))
		}
	}
	return requirements
}

// WithoutAddress drops the URL from a requirement such as "a @ https://host/a.zip ; extra == 'x'".
func WithoutAddress(requirement string) string {
	name, address, direct := strings.Cut(requirement, "@")
	if !direct {
		return requirement
	}
	// A URL may hold a semicolon, so the one before a marker follows a space.
	if _, marker, found := strings.Cut(address, " ;"); found {
		name += ";" + marker
	}
	name, _, _ = strings.Cut(name, "@")
	return strings.TrimSpace(name)
}
