package fix

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/shell"
)

// describe writes a remedy out as words and commands.
func describe(fix *finding.Fix, d *diagnose.Diagnosis, remedy finding.Remedy) {
	fix.Remedy = remedy
	fix.Env = Variables(d.Machine, remedy.Variables)
	fix.Commands = []string{}
	write := func(commands ...string) { AddCommands(fix, d.Machine, commands...) }
	var parts []string
	if change := remedy.Packages; change != nil {
		parts = append(parts, describePackages(change))
		for _, command := range packageCommands(d.Inventory, change) {
			write(shell.Join(command...))
		}
	}
	if link := remedy.Link; link != nil {
		if !d.Machine.IsDir(path.Dir(link.Path)) {
			write(shell.Join("mkdir", "-p", path.Dir(link.Path)))
		}
		write(shell.Join("ln", "-s", link.Target, link.Path))
	}
	for _, edit := range remedy.Variables {
		words := describeEdit(edit)
		if d.ActivatedAt(edit.Name) != "" {
			words += " after activation"
		}
		parts = append(parts, words)
		if edit.Windows {
			addPair(fix, windowsVariableCommand(d.Machine, edit, fix.Env[edit.Name]))
		} else {
			write(shell.POSIX.SetVariable(edit.Name, fix.Env[edit.Name]))
		}
	}
	write(remedy.Commands...)
	fix.Manual = d.Machine.IsWindows() && !appliesOnWindows(d, remedy)
	fix.Summary = cmp.Or(remedy.Summary, strings.Join(parts, ", and "))
	if HomeOf(d) != nil && lacksInstaller(d.Inventory, remedy.Packages) {
		fix.Manual = true
		fix.Summary += "; that takes uv, or pip " + pipTargetsSince + " or later, and neither is in this environment or on PATH"
	}
	if why := whyIrreversible(d.Inventory, remedy.Packages); why != "" && HomeOf(d) != nil {
		fix.Manual = true
		fix.Summary += "; `culprit fix` leaves that to you, since " + why
	}
}

func describePackages(change *finding.PackageChange) string {
	var names []string
	for _, requirement := range change.Install {
		names = append(names, requirement.Name)
	}
	if change.Reinstall {
		return "reinstall " + strings.Join(names, ", ") + " without the cache"
	}
	return "install " + strings.Join(names, ", ")
}

func describeEdit(edit finding.VariableEdit) string {
	entries := func(list []string) string {
		switch {
		case len(list) > 1:
			return finding.Count(len(list), "folder")
		case list[0] == "":
			return "the empty entry"
		}
		return list[0]
	}
	switch {
	case len(edit.Drop) > 0 && len(edit.Prepend) > 0:
		return fmt.Sprintf("drop %s from %s, and put %s first", entries(edit.Drop[:1]), edit.Name, entries(edit.Prepend))
	case len(edit.Drop) > 0:
		return fmt.Sprintf("drop %s from %s", entries(edit.Drop), edit.Name)
	case len(edit.Prepend) > 0:
		return fmt.Sprintf("put %s first in %s", entries(edit.Prepend), edit.Name)
	case edit.Value == nil:
		return "unset " + edit.Name
	}
	return fmt.Sprintf("set %s to %s", edit.Name, *edit.Value)
}
