package image

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/culprit/culprit/internal/machine"
)

// getopts takes the next option of the script's arguments. Options that are joined, as in -ab, are not followed.
func (p *process) getopts(operands []string) {
	n, err := strconv.Atoi(cmp.Or(p.vars["OPTIND"].Str, "1"))
	if len(operands) != 2 || err != nil || n < 1 || slices.ContainsFunc(p.arguments, isUnknown) {
		p.loseOptions(operands)
		return
	}
	rest := p.arguments[min(n-1, len(p.arguments)):]
	if len(rest) == 0 || len(rest[0]) < 2 || rest[0][0] != '-' || rest[0] == "--" {
		if p.status = machine.Absent; len(rest) > 0 && rest[0] == "--" {
			n++
		}
		p.set("OPTIND", strconv.Itoa(n))
		return
	}
	letter, value := rest[0][1:2], rest[0][2:]
	switch valued := strings.Contains(operands[0], letter+":"); {
	case valued && value == "" && len(rest) > 1:
		value, n = rest[1], n+1
	case valued == (value == ""), !strings.Contains(operands[0], letter):
		p.loseOptions(operands)
		return
	}
	p.set(operands[1], letter)
	p.set("OPTARG", value)
	p.set("OPTIND", strconv.Itoa(n+1))
}

func (p *process) loseOptions(operands []string) {
	for _, variable := range append(operands[min(1, len(operands)):], "OPTARG", "OPTIND") {
		p.set(variable, unknown)
	}
	p.status = machine.Undetermined
}

// dotenv returns the words of `$(grep -v '^#' FILE | xargs)` and its like, if the image has that file.
func (p *process) dotenv(word *syntax.Word) (assignments []string, ok bool) {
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
		switch words := p.fields(call.Args...); {
		case len(words) == 2 && words[0] == "cat", len(words) == 4 && strings.Join(words[:3], " ") == "grep -v ^#":
			files = append(files, words[len(words)-1])
		case !slices.Contains([]string{"xargs", "grep -v ^#"}, strings.Join(words, " ")):
			return nil, false
		}
	}
	if len(files) != 1 || p.written[p.machine().Tidy(files[0])] {
		return nil, false
	}
	const maxSize = 16 << 10
	text, err := p.machine().ReadHead(files[0], maxSize)
	p.steps += len(text) / 100
	for line := range strings.Lines(text) {
		if line[0] != '#' {
			assignments = append(assignments, strings.Fields(strings.NewReplacer(`"`, "", "'", "").Replace(line))...)
		}
	}
	return assignments, err == nil && len(text) < maxSize && !strings.Contains(text, "\r")
}
