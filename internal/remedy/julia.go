package remedy

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/culprit/culprit/internal/finding"
)

// PkgCommand writes a change as one command for Julia's package manager. Project is a folder, or "" for the active one.
func PkgCommand(program, project string, change *finding.PackageChange) []string {
	// In a Julia string a dollar sign begins code.
	quote := func(text string) string { return strings.ReplaceAll(strconv.Quote(text), "$", `\$`) }
	var specs, indirect []string
	for _, r := range change.Install {
		specs = append(specs, fmt.Sprintf("PackageSpec(name=%s, version=%s)", quote(r.Name), quote(string(r.Spec.Exact()))))
	}
	for _, name := range change.Remove {
		indirect = append(indirect, quote(name))
	}
	code := "using Pkg; Pkg.add([" + strings.Join(specs, ", ") + "])"
	if indirect != nil {
		code += "; Pkg.rm([" + strings.Join(indirect, ", ") + "])"
	}
	if project == "" {
		return []string{program, "-e", code}
	}
	return []string{program, "--project=" + project, "-e", code}
}
