// Package manual generates the reference that follows from the code: man pages,
// the page of causes and the JSON Schema. No part of it is linked into culprit.
package manual

import (
	"fmt"
	"strings"

	"github.com/culprit/culprit/internal/cause"
)

const aboutCauses = "Every finding names one of these causes. The names are stable: they appear in JSON, and `--ignore` takes them. " +
	"`culprit causes NAME` prints one."

// Causes returns docs/causes.md.
func Causes() []byte {
	page := fmt.Appendf(nil, "# Causes\n\n<!-- Generated from internal/cause by `go test ./release/manual -update`. -->\n\n"+
		"%s\n\n| Cause | Meaning |\n|---|---|\n", aboutCauses)
	for _, entry := range cause.All() {
		page = fmt.Appendf(page, "| [`%s`](#%[1]s) | %s |\n", entry.ID, markdown(entry.Title))
	}
	for _, entry := range cause.All() {
		page = fmt.Appendf(page, "\n## %s\n\n%s\n", entry.ID, markdown(entry.Help))
		if entry.Avoid != "" {
			page = fmt.Appendf(page, "\n**Avoid** %s.\n", markdown(entry.Avoid))
		}
	}
	return page
}

// markdown keeps plain text from being read as markup, except for its `code`.
func markdown(text string) string {
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "<", `\<`, "|", `\|`, "$", `\$`, "~", `\~`, "__", `\_\_`, " _", ` \_`)
	parts := strings.Split(text, "`")
	for i := 0; i < len(parts); i += 2 {
		parts[i] = escape.Replace(parts[i])
	}
	return strings.Join(parts, "`")
}
