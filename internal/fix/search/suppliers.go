package search

import (
	"context"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/installer"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/knowledge"
)

// suppliers installs a missing module's wheel. Anybody can publish one under a module's name, and a trial would run
// it. So it has to be well known, or named by the project or an installed wheel, or one that the user has had before.
func (s *search) suppliers(c *candidate, f fault) (moves []*move) {
	if f.missing == "" {
		return nil
	}
	inConda := len(f.asking) > 0 && f.asking[0].Manager == inventory.Conda
	var names []string
	if wheel := knowledge.WheelWith(f.missing); wheel != "" {
		names = append(names, wheel)
	}
	guesses := namesAfter(f.missing)
	for _, name := range guesses {
		if s.isMentioned(c, name) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	guessedFrom := ""
	if names == nil && !inConda && (c == s.root || c == s.best) {
		names = guesses
		guessedFrom = f.missing
	}
	for _, name := range names {
		if c.versionOf(name, inConda) == "" {
			m := &move{cost: costOfLacking, conda: inConda, first: true, span: &span{name: name}, guessedFrom: guessedFrom}
			moves = append(moves, m)
		}
	}
	return moves
}

// namesAfter lists the names that a module's wheel usually has.
func namesAfter(module string) []string {
	parts := strings.Split(module, ".")
	top := python.Normalize(parts[0])
	names := []string{top, "py" + top, "python-" + top}
	if len(parts) > 1 {
		// It may lie in a namespace, as pyannote.audio does.
		return append([]string{top + "-" + python.Normalize(parts[1])}, names...)
	}
	return names
}

// isMentioned reports whether the project asks for a wheel, or an installed one does, if only for an extra.
func (s *search) isMentioned(c *candidate, name string) bool {
	return s.wants.named[name] || slices.ContainsFunc(ownWheels(c.d), func(wheel *python.Distribution) bool {
		return slices.ContainsFunc(wheel.Requirements(), func(r python.Requirement) bool { return r.Name == name })
	})
}

// checkGuess returns an error unless the installer has a move's wheel without asking an index.
func (s *search) checkGuess(ctx context.Context, m *move) error {
	request := installer.Request{Install: []finding.Requirement{{Name: m.span.name}}, Alone: true, AtHand: true}
	if _, err := s.ask(ctx, false, request); err != nil {
		return &UnknownWheelError{Module: m.guessedFrom}
	}
	return nil
}

// UnknownWheelError says that a module is missing, and that nothing vouches for a wheel of its name.
type UnknownWheelError struct{ Module string }

func (e *UnknownWheelError) Error() string {
	return "nothing here says which wheel has the module " + e.Module + ", and anybody can publish one under that name"
}
