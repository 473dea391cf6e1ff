package report

import (
	"bytes"
	"encoding/json"
	"io"

	"github.com/culprit/culprit/internal/machine"
)

// NativeJSON writes a document about a machine, with the paths as that machine spells them. The machine may be nil.
func NativeJSON[T any](out io.Writer, m *machine.Machine, document T) error {
	if m == nil || !m.IsWindows() {
		return JSON(out, document)
	}
	var encoded, respelled bytes.Buffer
	if err := JSON(&encoded, document); err != nil {
		return err
	}
	// Only the strings are replaced, so the fields keep their order.
	data := encoded.Bytes()
	copied := int64(0)
	for decoder := json.NewDecoder(bytes.NewReader(data)); ; {
		start := decoder.InputOffset()
		token, err := decoder.Token()
		if err != nil {
			break
		}
		if text, ok := token.(string); ok && m.NativeText(text) != text {
			respelled.Write(data[copied : start+int64(bytes.IndexByte(data[start:], '"'))])
			if err := JSON(&respelled, m.NativeText(text)); err != nil {
				return err
			}
			respelled.Truncate(respelled.Len() - len("\n"))
			copied = decoder.InputOffset()
		}
	}
	_, err := out.Write(append(respelled.Bytes(), data[copied:]...))
	return err
}
