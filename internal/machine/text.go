package machine

import "strings"

// WithoutBOM drops the byte order mark with which Windows' editors begin a UTF-8 file.
func WithoutBOM(text string) string { return strings.TrimPrefix(text, "\ufeff") }
