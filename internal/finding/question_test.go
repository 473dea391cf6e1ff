package finding

import (
	"slices"
	"testing"
)

func TestQuestionsAreKnownByTopicAndNotByWords(t *testing.T) {
	first := Ask("cannot read /a", "").About(Contents, "/a")
	reworded := Ask("what /a holds", "look").About(Contents, "/a")
	otherFile := Ask(first.What, "").About(Contents, "/b")
	otherKind := Ask(first.What, "").About(Launch, "/a")
	single := Ask(first.What, "")

	got := AppendQuestions([]Question{first}, reworded, otherFile, otherKind, single, single)
	if want := []Question{first, otherFile, otherKind, single, single}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
