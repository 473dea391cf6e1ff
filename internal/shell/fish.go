package shell

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"
)

// fishScript translates the commands of one script in order.
type fishScript struct {
	// blocks holds the first word of each block that is open.
	blocks []string
}

// fishFunction goes before the name of every function and of every command that may be one,
// so that none is taken for a POSIX shell's own command.
const fishFunction = "fish_function_"

var fishArgument = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$argv\[(\d+)\]`) })

func (s *fishScript) command(words []string) string {
	for i, word := range words {
		words[i] = fishArgument().ReplaceAllString(word, "$${$1}")
	}
	switch words[0] {
	case "function", "begin", "if", "for", "while", "switch":
		s.blocks = append(s.blocks, words[0])
	case "end":
		s.blocks = s.blocks[:max(len(s.blocks)-1, 0)]
	}
	return s.translate(words)
}

func (s *fishScript) translate(words []string) string {
	verb := words[0]
	rest := words[1:]
	switch {
	case verb == "set":
		return s.set(rest)
	case verb == "export":
		return posixCommand(words)
	case verb == "return":
		return "return"
	case verb == "function":
		return fishDefinition(rest)
	case verb == "begin":
		return "if true; then :"
	case verb == "if":
		return "if " + fishCondition(rest) + "; then :"
	case verb == "else" && len(rest) > 1:
		return "el" + s.translate(rest)
	case (verb == "and" || verb == "or") && len(rest) > 0:
		return "if " + undecided + "; then " + s.translate(rest) + "; fi"
	}
	if code := fromEither(words); code != ":" || !isFunctionName(verb) {
		return code
	}
	return fishFunction + posixCommand(words)
}

func isFunctionName(word string) bool { return syntax.ValidName(strings.ReplaceAll(word, "-", "_")) }

// fishDefinition begins a function. Its body is an `if`, so that it ends as every other block does.
func fishDefinition(words []string) string {
	if len(words) == 0 || !isFunctionName(words[0]) {
		return "if false; then :"
	}
	code := fishFunction + words[0] + `() if true; then local argv=$1; [ $# -lt 2 ] || argv=` + unknowable
	named := slices.IndexFunc(words, func(word string) bool { return word == "-a" || word == "--argument-names" })
	for n := 1; named > 0 && named+n < len(words) && syntax.ValidName(words[named+n]); n++ {
		code += fmt.Sprintf("; local %s=${%d}", words[named+n], n)
	}
	return code
}

// fishSetOptions gives the letters of the long options of `set`.
func fishSetOptions() map[string]string {
	return map[string]string{
		"--export": "x", "--erase": "e", "--query": "q", "--append": "a", "--prepend": "p",
		"--local": "l", "--function": "f", "--global": "g", "--universal": "U",
	}
}

func (s *fishScript) set(words []string) string {
	letters := ""
	for ; len(words) > 0 && strings.HasPrefix(words[0], "-"); words = words[1:] {
		if strings.HasPrefix(words[0], "--") {
			letters += fishSetOptions()[words[0]]
		} else {
			letters += words[0]
		}
	}
	if len(words) == 0 || strings.Contains(letters, "q") {
		return ":"
	}
	name := words[0]
	values := words[1:]
	switch {
	case strings.Contains(letters, "e"):
		return "unset " + posixWord(name)
	case !syntax.ValidName(name):
		return ":"
	case strings.Contains(letters, "a"):
		values = slices.Concat([]string{"$" + name}, values)
	case strings.Contains(letters, "p"):
		values = slices.Concat(values, []string{"$" + name})
	}
	exports := strings.Contains(letters, "x")
	verb := ""
	switch {
	// It lasts until the function or the file ends.
	case strings.ContainsAny(letters, "lf"):
		verb = "local "
	case strings.ContainsAny(letters, "gU") && exports:
		verb = "declare -x -g "
	case strings.ContainsAny(letters, "gU"):
		verb = "declare -g "
	case exports:
		verb = "export "
	}
	code := assignment(verb, name, posixList(values))
	// A function keeps to itself a new variable that is given no scope.
	if !strings.ContainsAny(letters, "lfgU") && slices.Contains(s.blocks, "function") {
		return "[ -v " + name + " ] || local " + name + "; " + code
	}
	return code
}

func fishCondition(words []string) string {
	switch {
	case len(words) > 1 && words[0] == "not":
		return "! { " + fishCondition(words[1:]) + "; }"
	case len(words) == 3 && words[0] == "set" && words[1] == "-q":
		return "[ -v " + posixWord(words[2]) + " ]"
	case len(words) > 0 && (words[0] == "test" || words[0] == "["):
		return posixCommand(words)
	}
	return undecided
}
