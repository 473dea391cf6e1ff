package shell

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"
)

// unknowable is a POSIX word whose value reading cannot tell, and undecided a condition on it.
const (
	unknowable = `"$RANDOM"`
	undecided  = "[ " + unknowable + " ]"
)

// Translate writes what a script does to variables as POSIX code, each command
// on the line that it was on. A loop becomes a branch that may be taken.
func (f Family) Translate(code string) string {
	if f == POSIX {
		return code
	}
	translate := fromCsh
	if f == Fish {
		translate = new(fishScript).command
	}
	var out strings.Builder
	var continued []string
	for line := range strings.Lines(code) {
		start, continues := strings.CutSuffix(strings.TrimRight(line, "\r\n"), `\`)
		continued = append(continued, start)
		if continues {
			continue
		}
		var commands []string
		for _, words := range splitCommands(strings.Join(continued, " ")) {
			commands = append(commands, translate(words))
		}
		out.WriteString(strings.Join(commands, "; ") + strings.Repeat("\n", len(continued)))
		continued = nil
	}
	return out.String()
}

// splitCommands returns the words of each command in a line. They keep their quotes, and parentheses enclose one word.
func splitCommands(line string) (commands [][]string) {
	var words []string
	var quote byte
	start := 0
	depth := 0
	line += ";"
	for at := 0; at < len(line); at++ {
		switch c := line[at]; {
		case c == '\\' && quote == 0:
			at++
		case c == quote:
			quote = 0
		case quote != 0:
		case c == '\'' || c == '"' || c == '`':
			quote = c
		case c == '(':
			depth++
		case c == ')' && depth > 0:
			depth--
		case depth > 0:
		case c == '#' && at == start:
			at = len(line)
		case c == ' ' || c == '\t' || c == ';':
			if at > start {
				words = append(words, line[start:at])
			}
			start = at + 1
			if c == ';' && words != nil {
				commands = append(commands, words)
				words = nil
			}
		}
	}
	if words != nil {
		commands = append(commands, words)
	}
	return commands
}

// indexed matches an entry of a list, as in $name[1].
var indexed = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\w+\[`) })

// posixWord returns a word whose quotes and variables mean the same to a POSIX shell, and otherwise an unknowable one.
func posixWord(word string) string {
	word = strings.NewReplacer(":q}", "}", "$path", "$PATH", "$home", "$HOME").Replace(strings.TrimSuffix(word, ":q"))
	count := 0
	for _, err := range syntax.NewParser().WordsSeq(strings.NewReader(strings.ToValidUTF8(word, "_"))) {
		count++
		if err != nil {
			count++
		}
	}
	if count > 1 || strings.Contains(word, "$?") || indexed().MatchString(word) {
		return unknowable
	}
	return word
}

// posixList joins entries with colons. A variable that is not set adds no entry.
func posixList(entries []string) string {
	var list strings.Builder
	separator := ""
	for i, entry := range entries {
		entry = posixWord(entry)
		name, isVariable := strings.CutPrefix(entry, "$")
		switch {
		case !isVariable || !syntax.ValidName(name) || len(entries) == 1:
			list.WriteString(separator + entry)
			separator = ":"
		case separator == "" && i < len(entries)-1:
			list.WriteString("${" + name + ":+$" + name + ":}")
		default:
			list.WriteString("${" + name + ":+" + separator + "$" + name + "}")
		}
	}
	return list.String()
}

func assignment(verb, name, value string) string {
	if !syntax.ValidName(name) {
		return ":"
	}
	return verb + name + "=" + value
}

// fromEither translates the commands that csh and fish write alike.
func fromEither(words []string) string {
	switch words[0] {
	case "else":
		return "else :"
	case "end", "endif", "endsw":
		return "fi"
	case "for", "foreach", "while", "switch":
		return "if " + undecided + "; then :"
	case "eval":
		return "eval " + unknowable
	case "source", ".", "module", "ml", "spack", "conda", "mamba", "micromamba", "cd", "ulimit":
		return posixCommand(words)
	}
	return ":"
}

func posixCommand(words []string) string {
	translated := make([]string, len(words))
	for i, word := range words {
		translated[i] = posixWord(word)
	}
	return strings.Join(translated, " ")
}

func fromCsh(words []string) string {
	if condition, joined := strings.CutPrefix(words[0], "if("); joined {
		words = slices.Concat([]string{"if", "(" + condition}, words[1:])
	}
	verb := words[0]
	rest := words[1:]
	switch {
	case verb == "setenv" && len(rest) > 0:
		return assignment("export ", rest[0], posixList(rest[1:min(2, len(rest))]))
	case verb == "unsetenv" && len(rest) > 0:
		return "unset " + posixCommand(rest)
	case verb == "limit" || verb == "unlimit":
		return fromCshLimit(verb, rest)
	case verb == "set":
		name, value, _ := strings.Cut(strings.Join(rest, " "), "=")
		name = strings.TrimSpace(name)
		list := posixList(slices.Concat(splitCommands(strings.Trim(value, " ()"))...))
		if name == "path" {
			return assignment("export ", "PATH", list)
		}
		return assignment("", name, list)
	case verb == "if" && len(rest) > 1 && rest[1] == "then":
		return "if " + cshCondition(rest[0]) + "; then :"
	case verb == "if" && len(rest) > 1:
		return "if " + cshCondition(rest[0]) + "; then " + fromCsh(rest[1:]) + "; fi"
	case verb == "else" && len(rest) > 1:
		return "el" + fromCsh(rest)
	}
	return fromEither(words)
}

// fromCshLimit follows the limits on memory, whose names may be cut short. A size with a unit is left unknown.
func fromCshLimit(verb string, words []string) string {
	if len(words) == 0 {
		return ":"
	}
	size := "unlimited"
	switch {
	case verb == "unlimit":
	case len(words) < 2:
		return ":"
	case words[1] == "unlimited" || strings.Trim(words[1], "0123456789") == "":
		size = words[1]
	default:
		size = unknowable
	}
	switch {
	case strings.HasPrefix("vmemoryuse", words[0]):
		return "ulimit -Sv " + size
	case strings.HasPrefix("datasize", words[0]):
		return "ulimit -Sd " + size
	}
	return ":"
}

// cshCondition follows a test of whether a variable is set, of a file, or of two words.
func cshCondition(condition string) string {
	condition, negated := strings.CutPrefix(strings.Trim(condition, " ()"), "!")
	words := slices.Concat(splitCommands(strings.TrimLeft(condition, " ("))...)
	test := undecided
	name := ""
	asksIfSet := false
	if len(words) > 0 {
		name, asksIfSet = strings.CutPrefix(strings.NewReplacer(`"`, "", "{", "", "}", "").Replace(words[0]), "$?")
	}
	compares := len(words) == 3 && (words[1] == "==" || words[1] == "!=")
	switch {
	case asksIfSet && syntax.ValidName(name) && len(words) == 1:
		test = "[ -v " + name + " ]"
	case asksIfSet && syntax.ValidName(name) && compares:
		test = `[ "${` + name + `+1}" ` + words[1] + ` "` + strings.Trim(posixWord(words[2]), `"'0`) + `" ]`
	case compares, len(words) == 2 && strings.HasPrefix(words[0], "-"):
		test = "[ " + posixCommand(words) + " ]"
	}
	if negated {
		return "! " + test
	}
	return test
}
