package datafile_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/culprit/culprit/internal/datafile"
)

func TestAMistakeInAFileIsShownWithItsLine(t *testing.T) {
	for _, line := range []string{"titel = 'misspelt'", "title = 3", "title = unquoted"} {
		t.Run(line, func(t *testing.T) {
			defer func() {
				message := fmt.Sprint(recover())
				if !strings.Contains(message, "table.toml") || !strings.Contains(message, "2| "+line) {
					t.Errorf("the message is %q", message)
				}
			}()
			files := fstest.MapFS{"table.toml": {Data: []byte("# A comment.\n" + line + "\n")}}
			datafile.Decode[struct{ Title string }](files, "table.toml")
		})
	}
}

func TestATableIsDecodedOnce(t *testing.T) {
	text := "title = 'first'"
	table := datafile.Table[struct{ Title string }]{Text: &text}
	table.Get()
	text = "title = 'second'"
	if got := table.Get().Title; got != "first" {
		t.Errorf("the title is %q", got)
	}
}
