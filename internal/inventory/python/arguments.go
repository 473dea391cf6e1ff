package python

import "strings"

// Arguments is what a command line tells Python to do.
type Arguments struct {
	// At most one of Script and Module is set.
	Script, Module string
	// Options has the letters of those that take no value.
	Options string
}

// ParseArguments reads the words after the interpreter.
func ParseArguments(words []string) (parsed Arguments) {
	for len(words) > 0 {
		word := words[0]
		words = words[1:]
		letters, isOption := strings.CutPrefix(word, "-")
		valued := strings.IndexAny(letters, "cmWX")
		switch {
		case !isOption:
			parsed.Script = word
			return parsed
		case word == "--":
		// These read standard input, print and end, or are too rare to follow.
		case letters == "" || letters[0] == '-':
			return parsed
		case valued < 0:
			parsed.Options += letters
		default:
			parsed.Options += letters[:valued]
			value := letters[valued+1:]
			if value == "" && len(words) > 0 {
				value = words[0]
				words = words[1:]
			}
			switch letters[valued] {
			case 'm':
				parsed.Module = value
				return parsed
			case 'c':
				return parsed
			}
		}
	}
	return parsed
}
