package cause_test

import (
	"regexp"
	"testing"

	"github.com/culprit/culprit/internal/cause"
)

func TestEachCauseIsDeclaredOnceWithItsManualPage(t *testing.T) {
	seen := map[cause.ID]bool{}
	for _, entry := range cause.All() {
		if seen[entry.ID] {
			t.Errorf("%s is declared twice", entry.ID)
		}
		seen[entry.ID] = true
		if !regexp.MustCompile(`^[a-z]+(-[a-z]+)*$`).MatchString(string(entry.ID)) {
			t.Errorf("%q is not lower-case words joined by hyphens", entry.ID)
		}
		if entry.Title == "" || entry.Help == "" {
			t.Errorf("%s lacks a title or its help", entry.ID)
		}
		if found := entry.ID.Entry(); found.Title != entry.Title {
			t.Errorf("looking up %s gives %q", entry.ID, found.Title)
		}
	}
}

func TestAnUnknownNameHasNoTraits(t *testing.T) {
	for _, id := range []cause.ID{"", "no-such-cause", "No-Device"} {
		if id.Known() || id.Is(cause.NoFault) {
			t.Errorf("%q is taken for a cause", id)
		}
	}
}
