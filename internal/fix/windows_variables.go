package fix

import (
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/machine"
)

// nativeEdits restates a rule's edits, which hold the machine's paths, in the text of Windows' variables.
func nativeEdits(m *machine.Machine, edits []finding.VariableEdit) []finding.VariableEdit {
	if !m.IsWindows() {
		return edits
	}
	edits = slices.Clone(edits)
	for i, edit := range edits {
		if edit.Windows {
			continue
		}
		native := finding.VariableEdit{Name: edit.Name, Windows: true}
		for _, dir := range edit.Prepend {
			native.Prepend = append(native.Prepend, m.Native(dir))
		}
		for _, dir := range edit.Drop {
			native.Drop = append(native.Drop, spellings(m, edit.Name, dir)...)
		}
		native.Value = edit.Value
		if edit.Value != nil && path.IsAbs(*edit.Value) {
			native.Value = new(m.Native(*edit.Value))
		}
		edits[i] = native
	}
	return edits
}

// spellings returns each way in which a variable names a folder, such as with a final backslash.
func spellings(m *machine.Machine, variable, dir string) (found []string) {
	for _, entry := range machine.SplitWindowsList(m.Getenv(variable)) {
		if entry != "" && strings.EqualFold(m.Abs(strings.ReplaceAll(entry, `"`, "")), m.Abs(dir)) && !slices.Contains(found, entry) {
			found = append(found, entry)
		}
	}
	if found == nil {
		return []string{m.Native(dir)}
	}
	return found
}
