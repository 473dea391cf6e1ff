package object

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestIndexByRareByteAgreesWithIndex(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	draw := func(length int) string {
		const letters = "eY_\x00"
		var text strings.Builder
		for range length {
			text.WriteByte(letters[random.IntN(len(letters))])
		}
		return text.String()
	}
	for range 5000 {
		data := draw(random.IntN(40))
		text := draw(random.IntN(5))
		want := strings.Index(data, text)
		if got := indexByRareByte([]byte(data), text); got != want {
			t.Fatalf("%q in %q: got %d, want %d", text, data, got, want)
		}
	}
}
