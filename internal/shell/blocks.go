package shell

import "strings"

// These lines enclose the code that `culprit fix` writes into a script.
const (
	BlockStart = "# >>> written by `culprit fix`; `culprit fix --undo` removes it >>>\n"
	BlockEnd   = "# " + BlockEnding + "\n"
	// BlockEnding is in the last line of a block, whatever the language.
	BlockEnding = "<<< culprit <<<"
)

// WithoutBlocks returns a script without the parts that two marks enclose.
func WithoutBlocks(script, start, end string) string {
	for {
		before, rest, _ := strings.Cut(script, start)
		_, after, whole := strings.Cut(rest, end)
		if !whole {
			return script
		}
		script = before + after
	}
}
