package play

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// dotenv returns the words of `$(grep -v '^#' FILE | xargs)` and its like, if that file is there.
func (p *Process) dotenv(word *syntax.Word) (assignments []string, ok bool) {
	if len(word.Parts) != 1 {
		return nil, false
	}
	if _, substitutes := word.Parts[0].(*syntax.CmdSubst); !substitutes {
		return nil, false
	}
	var files []string
	for node := range syntax.Preorder(word) {
		call, isCall := node.(*syntax.CallExpr)
		if !isCall {
			continue
		}
		dropComments := []string{"grep", "-v", "^#"}
		switch words := p.fields(call.Args...); {
		case len(words) == 2 && words[0] == "cat", len(words) == 4 && slices.Equal(words[:3], dropComments):
			files = append(files, words[len(words)-1])
		case !slices.Equal(words, []string{"xargs"}) && !slices.Equal(words, dropComments):
			return nil, false
		}
	}
	if len(files) != 1 || p.written[p.Machine().Tidy(files[0])] {
		return nil, false
	}
	const maxSize = 16 << 10
	text, err := p.Machine().ReadHead(files[0], maxSize)
	p.steps += len(text) / 100
	for line := range strings.Lines(text) {
		if line[0] != '#' {
			assignments = append(assignments, strings.Fields(strings.NewReplacer(`"`, "", "'", "").Replace(line))...)
		}
	}
	return assignments, err == nil && len(text) < maxSize && !strings.Contains(text, "\r")
}
