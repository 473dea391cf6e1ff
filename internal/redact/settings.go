package redact

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"sync"
)

var (
	hardwareAddress = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b((?:en|wl|ww)x)[0-9a-f]{6,12}\b`) })
	// privateName and plainName match the names of settings, and plainValue what can be neither a secret nor a host.
	privateName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)key|token|secret|pass|auth|cred`) })
	plainName   = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)_(?:ifname|hca|devices|tls|net|plugin|algo|proto|debug|subsys|level|family|mode|scheme|` +
			`mechanism|thresh|version|file|if_include|if_exclude|btl|pml|mtl|coll|osc|oob|plm)$`)
	})
	plainValue = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^(?:-?\d{1,10}[kmg]?b?|[yn]|yes|no|true|false|on|off|auto|none|all|inf|set|withheld-\w\w)?$`)
	})
	networkAddress = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\d+(?:\.\d+){3}|::|://|@`) })
)

// Interfaces removes the hardware address that some network interfaces are named after.
func Interfaces(text string) string { return hardwareAddress().ReplaceAllString(text, "${1}MAC") }

// Setting returns what may be published of a communication library's setting, whose name may be one that nobody here has seen.
// Of a value that is not known to be harmless it gives eight bits of a hash, which tell two values apart and are too few to recover one.
func Setting(name, value string) string {
	switch {
	case len(value) <= 1:
		return value
	case privateName().MatchString(name) && !strings.HasSuffix(name, "_PKEY"):
		return "set"
	case plainValue().MatchString(value):
		return value
	case plainName().MatchString(name) && !networkAddress().MatchString(value):
		return Interfaces(value)
	}
	return fmt.Sprintf("withheld-%02x", sha256.Sum256([]byte(value))[0])
}
