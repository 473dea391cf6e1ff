package finding

import (
	"encoding/json"
	"slices"
	"unicode/utf8"
)

// textEdit is a VariableEdit without its methods.
type textEdit VariableEdit

// storedEdit also has the entries as bytes if one is not UTF-8, which a string in JSON cannot hold.
type storedEdit struct {
	textEdit
	DropBytes    [][]byte `json:"drop_bytes,omitempty"`
	PrependBytes [][]byte `json:"prepend_bytes,omitempty"`
	ValueBytes   []byte   `json:"value_bytes,omitempty"`
}

// MarshalJSON writes the edit for a journal or a kernel spec, and loses no byte of it.
func (e VariableEdit) MarshalJSON() ([]byte, error) {
	stored := storedEdit{textEdit: textEdit(e), DropBytes: bytesIfNeeded(e.Drop), PrependBytes: bytesIfNeeded(e.Prepend)}
	if e.Value != nil && !utf8.ValidString(*e.Value) {
		stored.ValueBytes = []byte(*e.Value)
	}
	return json.Marshal(stored)
}

// UnmarshalJSON is the reverse of MarshalJSON.
func (e *VariableEdit) UnmarshalJSON(data []byte) error {
	var stored storedEdit
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	*e = VariableEdit(stored.textEdit)
	e.Drop = exactly(e.Drop, stored.DropBytes)
	e.Prepend = exactly(e.Prepend, stored.PrependBytes)
	if stored.ValueBytes != nil {
		e.Value = new(string(stored.ValueBytes))
	}
	return nil
}

func bytesIfNeeded(entries []string) (raw [][]byte) {
	if !slices.ContainsFunc(entries, func(entry string) bool { return !utf8.ValidString(entry) }) {
		return nil
	}
	for _, entry := range entries {
		raw = append(raw, []byte(entry))
	}
	return raw
}

func exactly(text []string, raw [][]byte) (entries []string) {
	if raw == nil {
		return text
	}
	for _, entry := range raw {
		entries = append(entries, string(entry))
	}
	return entries
}
