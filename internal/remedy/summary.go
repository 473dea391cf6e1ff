package remedy

import (
	"fmt"
	"strings"

	"github.com/culprit/culprit/internal/finding"
)

// DescribeEdit says what an edit does to its variable.
func DescribeEdit(edit finding.VariableEdit) string {
	entries := func(list []string) string {
		switch {
		case len(list) > 1:
			return finding.Count(len(list), "folder")
		case list[0] == "":
			return "the empty entry"
		}
		return list[0]
	}
	switch {
	case len(edit.Drop) > 0 && len(edit.Prepend) > 0:
		return fmt.Sprintf("drop %s from %s, and put %s first", entries(edit.Drop[:1]), edit.Name, entries(edit.Prepend))
	case len(edit.Drop) > 0:
		return fmt.Sprintf("drop %s from %s", entries(edit.Drop), edit.Name)
	case len(edit.Prepend) > 0:
		return fmt.Sprintf("put %s first in %s", entries(edit.Prepend), edit.Name)
	case edit.Value == nil:
		return "unset " + edit.Name
	}
	return fmt.Sprintf("set %s to %s", edit.Name, *edit.Value)
}

// WithCaveats writes the summary of a fix: what to do, and then what the user must know about it.
func WithCaveats(action string, caveats []string) string {
	return strings.Join(append([]string{action}, caveats...), "; ")
}
