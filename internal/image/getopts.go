package image

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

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
