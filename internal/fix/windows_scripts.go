package fix

import (
	"fmt"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/shell"
)

// windowsScripts writes activation code for cmd and PowerShell.
//
// A list is not saved and put back, since conda takes its own folders out of PATH
// before it runs the scripts. An entry that is to go gets a suffix instead, so it
// names no folder but keeps its place, and deactivation takes the suffix off.
//
// The code is ASCII, because both shells read a script in the local code page.
// The environment's folder, which often holds the user's name, comes from a variable.
type windowsScripts struct {
	// prefix is that folder as Windows spells it, and variable the one that activation sets to it.
	prefix, variable string
}

// below returns what follows the environment's folder in a text that begins with it.
func (w windowsScripts) below(text string) (rest string, ok bool) {
	if len(text) < len(w.prefix) || !strings.EqualFold(text[:len(w.prefix)], w.prefix) {
		return text, false
	}
	if rest = text[len(w.prefix):]; rest != "" && rest[0] != '\\' {
		return text, false
	}
	return rest, true
}

// canWrite reports whether cmd would keep all of an edit as text.
func (w windowsScripts) canWrite(edit finding.VariableEdit) bool {
	texts := slices.Concat(edit.Drop, edit.Prepend)
	special := `%!^"=;`
	if edit.Value != nil {
		texts = []string{*edit.Value}
		special = `%!^"`
	}
	return !slices.ContainsFunc(texts, func(text string) bool {
		rest, _ := w.below(text)
		return text == "" || strings.ContainsAny(text, special) || strings.ContainsFunc(rest, func(r rune) bool {
			return r < ' ' || r > '~'
		})
	})
}

// names returns the variable that marks an edit as made, and the suffix of a dropped entry.
func (w windowsScripts) names(edit finding.VariableEdit) (saved, off string) {
	key := strings.ToUpper(w.prefix)
	return savedName(key, strings.ToUpper(edit.Name)), ".off" + strings.ToLower(strings.TrimSuffix(savedName(key, ""), "_"))
}

// switchedOff returns the spellings of the entries that an edit takes from their places.
func switchedOff(edit finding.VariableEdit) (entries []string) {
	for _, entry := range slices.Concat(edit.Drop, edit.Prepend) {
		entries = append(entries, entry, finding.PlainFolder(entry), finding.PlainFolder(entry)+`\`)
	}
	slices.Sort(entries)
	return slices.Compact(entries)
}

// batch returns lines without their "@". The saved variable holds the environment's
// folder for a list, and else a colon and the old value.
func (w windowsScripts) batch(edit finding.VariableEdit) (activate, deactivate []string) {
	saved, off := w.names(edit)
	text := func(text, from string) string {
		if rest, ok := w.below(text); ok {
			return "%" + from + "%" + rest
		}
		return text
	}
	set := func(name, value string) string { return `set "` + name + "=" + value + `"` }
	guarded := func(lines ...string) []string {
		return slices.Concat([]string{"if not defined " + saved + " goto " + saved}, lines, []string{set(saved, ""), ":" + saved})
	}
	if !edit.EditsList() {
		// Unsetting a variable that is not set counts as an error.
		change := "if defined " + edit.Name + " " + set(edit.Name, "")
		if edit.Value != nil {
			change = set(edit.Name, text(*edit.Value, w.variable))
		}
		return []string{"if not defined " + saved + " " + set(saved, ":%"+edit.Name+"%"), change}, guarded(set(edit.Name, "%"+saved+":~1%"))
	}
	replace := func(old, replacement string) string {
		if strings.Contains(old, "%") {
			return "call " + set("_culprit", "%%_culprit:"+old+"="+replacement+"%%")
		}
		return set("_culprit", "%_culprit:"+old+"="+replacement+"%")
	}
	// With a semicolon before and after each entry, only whole ones match.
	begin := []string{set("_culprit", ";"), "if defined " + edit.Name + " " + set("_culprit", ";%"+edit.Name+"%;")}
	end := []string{set(edit.Name, "%_culprit:~1,-1%"), set("_culprit", "")}
	activate = append([]string{set(saved, "%"+w.variable+"%")}, begin...)
	deactivate = slices.Clone(begin)
	for _, entry := range switchedOff(edit) {
		// Neighbours share a semicolon, so one pass gets every other one.
		line := replace(";"+text(entry, saved)+";", ";"+text(entry, saved)+off+";")
		activate = append(activate, line, line)
	}
	for _, entry := range slices.Backward(edit.Prepend) {
		activate = append(activate, set("_culprit", ";"+text(entry, saved)+"%_culprit%"))
		deactivate = append(deactivate, replace(";"+text(entry, saved)+";", ";"))
	}
	return append(activate, end...), guarded(append(append(deactivate, replace(off+";", ";")), end...)...)
}

// powerShell keeps the same state as batch.
func (w windowsScripts) powerShell(edit finding.VariableEdit) (activate, deactivate []string) {
	saved, off := w.names(edit)
	list := func(from string, texts ...string) string {
		quoted := make([]string, len(texts))
		for i, text := range texts {
			rest, ok := w.below(text)
			quoted[i] = shell.QuotePowerShell(rest)
			if ok {
				quoted[i] = "($env:" + from + " + " + quoted[i] + ")"
			}
		}
		return strings.Join(quoted, ", ")
	}
	name := "$env:" + edit.Name
	// From 7.5 on, an empty value no longer unsets a variable.
	guarded := func(line string) []string {
		return []string{"if ($env:" + saved + ") {", "    " + line, fmt.Sprintf("    if (-not %[1]s) { %[1]s = $null }", name),
			"    $env:" + saved + " = $null", "}"}
	}
	if !edit.EditsList() {
		value := "$null"
		if edit.Value != nil {
			value = list(w.variable, *edit.Value)
		}
		return []string{fmt.Sprintf("if (-not $env:%[1]s) { $env:%[1]s = ':' + %[2]s }", saved, name), name + " = " + value},
			guarded(name + " = $env:" + saved + ".Substring(1)")
	}
	entries := fmt.Sprintf("@(if (%[1]s) { %[1]s -split ';' })", name)
	first := "@(" + list(saved, edit.Prepend...) + ")"
	return []string{
			"$env:" + saved + " = $env:" + w.variable,
			fmt.Sprintf("%s = (%s + @(%s | ForEach-Object { if ($_ -in @(%s)) { $_ + '%s' } else { $_ } })) -join ';'",
				name, first, entries, list(saved, switchedOff(edit)...), off),
		},
		guarded(fmt.Sprintf(`%s = @(%s | Where-Object { $_ -notin %s } | ForEach-Object { $_ -replace '\%s$' }) -join ';'`,
			name, entries, first, off))
}
