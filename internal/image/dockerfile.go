package image

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/shell"
)

// Recast rewrites the fixes for a machine as those for an image.
func (c *Container) Recast(d *diagnose.Diagnosis) {
	for i := range d.Findings {
		found := &d.Findings[i]
		if len(found.Fixes) > 0 && found.Fixes[0].Remedy.LiftLimits {
			recastLimit(found, c.limitedAt(d, found))
		}
		for j := range found.Fixes {
			c.recast(&found.Fixes[j])
		}
	}
}

// recastLimit points to whoever set a limit, since one that a RUN line lifts ends with that line.
func recastLimit(found *finding.Finding, at string) {
	lift := &found.Fixes[0]
	lift.Summary, lift.Commands = "lift the limit on the host, for whatever starts the container; no line of a Dockerfile can", nil
	if at != "" {
		lift.Summary, found.Fixes = "remove the limit that "+at+" sets", found.Fixes[:1]
	}
}

// recast writes a fix as lines for the Dockerfile.
func (c *Container) recast(fix *finding.Fix) {
	lines, asRoot := []string{}, false
	for _, command := range fix.Commands {
		command, needsRoot := strings.CutPrefix(command, "sudo ")
		program, rest, _ := strings.Cut(command, " ")
		asRoot = asRoot || needsRoot || program == "chmod" || program == "rm"
		switch program {
		case "export", "unset", "set": // ENV lines take their place.
		case "apt-file": // This is for the user to try, and not for the build.
			lines = append(lines, command)
		case "apt-get":
			lines = append(lines, "RUN apt-get update && apt-get --yes "+rest)
		case "dnf":
			lines = append(lines, "RUN dnf --assumeyes "+rest)
		default:
			lines = append(lines, "RUN "+command)
		}
	}
	if asRoot && c.user != "" {
		lines = slices.Concat([]string{"USER root"}, lines, []string{"USER " + shell.Quote(c.user)})
	}
	for _, name := range slices.Sorted(maps.Keys(fix.Env)) {
		switch value := fix.Env[name]; {
		case c.setAt[name] != "":
			fix.Summary += "; do it at " + c.setAt[name] + ", which sets it after any ENV line"
		// A Dockerfile has no escape for a line's end.
		case value != nil && strings.ContainsFunc(*value, unicode.IsControl):
		case value != nil:
			lines = append(lines, "ENV "+name+`="`+strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`).Replace(*value)+`"`)
		// A Dockerfile cannot unset a variable, and for these an empty one is not the same.
		case strings.HasSuffix(name, "_VISIBLE_DEVICES"):
			fix.Summary += "; delete the ENV line that sets it"
		default:
			lines = append(lines, "ENV "+name+`=""`)
		}
	}
	// With commands of its own, a remedy is no longer one that `culprit fix` applies.
	fix.Commands, fix.Remedy.Commands = lines, lines
}
