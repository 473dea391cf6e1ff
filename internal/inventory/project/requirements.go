package project

import (
	"path"
	"strings"

	"github.com/culprit/culprit/internal/machine"
)

// readRequirements reads a file in pip's format, and those that it includes. Seen ends a circle of them.
func readRequirements(m *machine.Machine, file string, seen map[string]bool) (found []Dependency) {
	if seen[m.Real(file)] {
		return nil
	}
	seen[m.Real(file)] = true
	text, _ := m.ReadText(file) // pip itself says what is wrong with the file.
	for _, line := range logicalLines(machine.WithoutBOM(text)) {
		if included, ok := includedFile(line.text); ok {
			if !path.IsAbs(included) {
				included = path.Join(path.Dir(file), included)
			}
			found = append(found, readRequirements(m, included, seen)...)
			continue
		}
		// Options such as --hash follow the requirement.
		requirement, _, _ := strings.Cut(line.text, " --")
		if dependency, ok := parseRequirement(requirement); ok {
			dependency.File = file
			dependency.Line = line.number
			found = append(found, dependency)
		}
	}
	return found
}

func includedFile(line string) (string, bool) {
	for _, option := range []string{"--requirement", "-r"} {
		if rest, ok := strings.CutPrefix(line, option); ok {
			return strings.TrimLeft(rest, " ="), true
		}
	}
	return "", false
}

// logicalLine has no comment, and is joined with the lines that continue it. Its number is that of the first.
type logicalLine struct {
	text   string
	number int
}

func logicalLines(text string) (lines []logicalLine) {
	continued := false
	for i, physical := range strings.Split(text, "\n") {
		content, _, _ := strings.Cut(" "+strings.ReplaceAll(physical, "\t", " "), " #")
		content, continues := strings.CutSuffix(strings.TrimSpace(content), `\`)
		if continued {
			lines[len(lines)-1].text += " " + content
		} else {
			lines = append(lines, logicalLine{content, i + 1})
		}
		continued = continues
	}
	return lines
}
