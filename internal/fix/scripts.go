package fix

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/shell"
)

// dialect writes the code that makes variable edits at activation and takes
// them back at deactivation. The edits are applied to whatever value a variable
// has then, and every piece of the user's text is quoted.
type dialect struct {
	family shell.Family
	// opensDeactivate begins the line that opens a venv's deactivate function.
	opensDeactivate string
	activate        func(edit finding.VariableEdit, saved string) string
	deactivate      func(name, saved string) string
}

var (
	posix = dialect{shell.POSIX, "deactivate", activatePOSIX, deactivatePOSIX}
	fish  = dialect{shell.Fish, "function deactivate", activateFish, deactivateFish}
	// csh has no code of its own, and calls on that for POSIX.
	csh = dialect{family: shell.Csh, opensDeactivate: "alias deactivate"}
)

// scripts returns both pieces of code. The old values are saved under names of
// this environment's own, since conda can stack environments.
func (d dialect) scripts(prefix string, edits []finding.VariableEdit) (activate, deactivate string) {
	for _, edit := range edits {
		saved := savedName(prefix, edit.Name)
		activate += d.activate(edit, saved)
		deactivate += d.deactivate(edit.Name, saved)
	}
	return activate, deactivate
}

func savedName(prefix, variable string) string {
	return fmt.Sprintf("_CULPRIT_%08X_%s", crc32.ChecksumIEEE([]byte(prefix)), variable)
}

// The saved value is "=" and the old one, or just "-" if there was none. The
// value that was made of it is saved too. It tells a second activation, which
// must save nothing, from one after the user has set the variable anew.
func activatePOSIX(edit finding.VariableEdit, saved string) string {
	return fmt.Sprintf(`if [ -z "${%[2]s-}" ] || [ "${%[1]s-}" != "${%[2]s_MADE-}" ]; then
    if [ -n "${%[1]s+x}" ]; then export %[2]s="=$%[1]s"; else export %[2]s=-; fi
fi
%[3]sexport %[2]s_MADE="${%[1]s-}"
`, edit.Name, saved, editPOSIX(edit))
}

func editPOSIX(edit finding.VariableEdit) string {
	if !edit.EditsList() && edit.Value == nil {
		return "unset " + edit.Name + "\n"
	} else if !edit.EditsList() {
		return "export " + edit.Name + "=" + shell.Literal(*edit.Value) + "\n"
	}
	var patterns []string
	for _, entry := range slices.Concat(edit.Drop, edit.Prepend) {
		// A bare word could be taken for a keyword or an option of zsh's patterns.
		patterns = append(patterns, "''"+shell.Literal(entry))
	}
	start := strings.Join(append(slices.Clip(edit.Prepend), ""), ":")
	separators := strings.TrimPrefix(edit.Separators(), ":") + ":"
	return fmt.Sprintf(`_culprit_rest="${%[1]s:+$%[1]s:}"
_culprit_new=%[2]s
while [ -n "$_culprit_rest" ]; do
    _culprit_entry="${_culprit_rest%%%%[%[4]s]*}"
    _culprit_rest="${_culprit_rest#*[%[4]s]}"
    case "$_culprit_entry" in
        %[3]s) ;;
        *) _culprit_new="$_culprit_new$_culprit_entry:" ;;
    esac
done
if [ -n "${_culprit_new%%:}" ]; then export %[1]s="${_culprit_new%%:}"; else unset %[1]s; fi
unset _culprit_rest _culprit_new _culprit_entry
`, edit.Name, shell.Literal(start), strings.Join(patterns, " | "), separators)
}

// What the user has done to a variable since activation is kept: of a list that
// has grown, only the part that was made goes back to what it was.
func deactivatePOSIX(name, saved string) string {
	return fmt.Sprintf(`if [ "${%[1]s-}" = "${%[2]s_MADE-}" ]; then
    case "${%[2]s-}" in
        -) unset %[1]s ;;
        ?*) export %[1]s="${%[2]s#?}" ;;
    esac
elif [ -n "${%[2]s_MADE-}" ]; then
    _culprit_new=":${%[1]s-}:"
    _culprit_entry="${%[2]s#?}"
    case "$_culprit_new" in *":$%[2]s_MADE:"*)
        _culprit_new="${_culprit_new%%%%":$%[2]s_MADE:"*}${_culprit_entry:+:$_culprit_entry}:${_culprit_new#*":$%[2]s_MADE:"}"
        _culprit_new="${_culprit_new#:}"
        export %[1]s="${_culprit_new%%:}" ;;
    esac
    unset _culprit_new _culprit_entry
fi
unset %[2]s %[2]s_MADE
`, name, saved)
}

// fish splits variables whose names end in PATH, so the saved name has a suffix.
func activateFish(edit finding.VariableEdit, saved string) string {
	return fmt.Sprintf(`if not set -q %[2]s_; or test "$%[1]s" != "$%[2]s_MADE"
    set -gx %[2]s_ "$%[1]s"
    if set -q %[1]s; set -gx %[2]s_SET 1; else; set -gx %[2]s_SET ''; end
end
%[3]sset -gx %[2]s_MADE "$%[1]s"
`, edit.Name, saved, editFish(edit))
}

func editFish(edit finding.VariableEdit) string {
	unset := "if set -q " + edit.Name + "; set -e " + edit.Name + "; end"
	if !edit.EditsList() && edit.Value == nil {
		return unset + "\n"
	} else if !edit.EditsList() {
		return "set -gx " + edit.Name + " " + shell.QuoteFish(*edit.Value) + "\n"
	}
	words := func(entries []string) (text string) {
		for _, entry := range entries {
			text += " " + shell.QuoteFish(entry)
		}
		return text
	}
	return fmt.Sprintf(`begin
    set -l --path culprit_old
    set -l --path culprit_new%[2]s
    if test -n "$%[1]s"; set culprit_old "$%[1]s"; end
    for culprit_entry in $culprit_old
        if not contains -- "$culprit_entry"%[3]s; set -a culprit_new "$culprit_entry"; end
    end
    if test -n "$culprit_new"; set -gx %[1]s "$culprit_new"; else; %[4]s; end
end
`, edit.Name, words(edit.Prepend), words(slices.Concat(edit.Drop, edit.Prepend)), unset)
}

func deactivateFish(name, saved string) string {
	return fmt.Sprintf(`if set -q %[2]s_
    if test "$%[1]s" = "$%[2]s_MADE"
        if test -n "$%[2]s_SET"; set -gx %[1]s "$%[2]s_"; else if set -q %[1]s; set -e %[1]s; end
    else if test -n "$%[2]s_MADE"; and test -n "$%[1]s"
        set -l culprit_old :
        if test -n "$%[2]s_"; set culprit_old ":$%[2]s_:"; end
        set -l culprit_new (string replace -- ":$%[2]s_MADE:" "$culprit_old" ":$%[1]s:" | string collect)
        set -gx %[1]s (string sub -s 2 -e -1 -- "$culprit_new" | string collect)
    end
    set -e %[2]s_; set -e %[2]s_SET; set -e %[2]s_MADE
end
`, name, saved)
}
