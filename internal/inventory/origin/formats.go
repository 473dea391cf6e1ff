package origin

import (
	"encoding/json"
	"os"
	"path"
	"strings"

	"github.com/culprit/culprit/internal/shell"
)

// readJSON reads conda's variable files and Jupyter's kernel specs: a map of
// variables, at the top or under a key.
func (c *collector) readJSON(file, key string) {
	text := c.text(file)
	raw := json.RawMessage(text)
	if key != "" {
		var top map[string]json.RawMessage
		if json.Unmarshal(raw, &top) != nil {
			return
		}
		raw = top[key]
	}
	var variables map[string]string
	if json.Unmarshal(raw, &variables) != nil {
		return
	}
	if value, ok := variables[c.variable]; ok {
		before, _, _ := strings.Cut(text, `"`+c.variable+`"`)
		c.found = append(c.found, Setting{File: file, Line: strings.Count(before, "\n") + 1, Value: value, Exported: true})
	}
}

// readModule understands the assignments and path commands of Lmod's Lua files
// and of Environment Modules' Tcl files.
func (c *collector) readModule(file, module string) {
	locals := map[string]string{}
	for i, line := range strings.Split(c.text(file), "\n") {
		line = strings.TrimSpace(line)
		parse := tclCommand
		if path.Ext(file) == ".lua" {
			parse = luaCommand
		}
		switch verb, name, value := parse(line, locals); verb {
		case "set":
			locals[name] = value
		case "prepend_path", "append_path", "setenv", "pushenv":
			if name == c.variable {
				c.found = append(c.found, Setting{File: file, Line: i + 1, Value: value, Exported: true, Module: module})
			}
		}
	}
}

func tclCommand(line string, locals map[string]string) (verb, name, value string) {
	words := strings.Fields(line)
	if len(words) < 3 {
		return "", "", ""
	}
	value = os.Expand(strings.Trim(words[len(words)-1], `"`), func(name string) string { return locals[name] })
	if braced, ok := strings.CutPrefix(value, "{"); ok {
		value = strings.TrimSuffix(braced, "}")
	}
	return strings.ReplaceAll(words[0], "-", "_"), words[len(words)-2], value[:min(len(value), maxValue)]
}

// maxValue keeps a file that doubles a variable on every line from exhausting memory.
const maxValue = 4096

func luaCommand(line string, locals map[string]string) (verb, name, value string) {
	if left, right, ok := strings.Cut(strings.TrimPrefix(line, "local "), "="); ok && !strings.ContainsAny(left, "({") {
		return "set", strings.TrimSpace(left), luaValue(right, locals)
	}
	verb, arguments, _ := strings.Cut(line, "(")
	name, value, _ = strings.Cut(arguments, ",")
	return strings.TrimSpace(verb), luaValue(name, locals), luaValue(value, locals)
}

// luaValue evaluates strings and locals joined by ".." or pathJoin.
func luaValue(expression string, locals map[string]string) string {
	joins := strings.Contains(expression, "pathJoin")
	spaced := strings.NewReplacer("pathJoin", " ", "(", " ", ")", " ", "..", " ", ",", " , ")
	var value strings.Builder
	for i, piece := range strings.Split(strings.ReplaceAll(expression, "'", `"`), `"`) {
		if i%2 == 1 {
			value.WriteString(piece)
			continue
		}
		for word := range strings.FieldsSeq(spaced.Replace(piece)) {
			local, known := locals[word]
			switch {
			case word == "," && joins:
				value.WriteByte('/')
			case word == ",", strings.HasPrefix(word, "--"), value.Len() > maxValue:
				return value.String()
			case known:
				value.WriteString(local)
			default:
				value.WriteString(shell.Unknown)
			}
		}
	}
	return value.String()
}
