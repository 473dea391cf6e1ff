package remedy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory/conda"
	"github.com/culprit/culprit/internal/inventory/system"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/shell"
)

// FromConda proposes the conda packages that have some libraries. It reports false if none is known for the first.
func FromConda(prefix *conda.Prefix, files []string) (finding.Remedy, bool) {
	change := &finding.PackageChange{Conda: true}
	if prefix == nil || prefix.MainChannel() != CondaForge {
		change.Index = CondaForge
	}
	for _, file := range files {
		library := knowledge.SystemLibraryWith(file)
		requirement := finding.Requirement{Name: library.Conda}
		if library.Release != "" {
			requirement.Spec = series(library.Release)
		}
		if requirement.Name != "" && !slices.Contains(change.Install, requirement) {
			change.Install = append(change.Install, requirement)
		}
	}
	return finding.Remedy{Packages: change}, knowledge.SystemLibraryWith(files[0]).Conda != ""
}

// FromSystem proposes the distribution's packages that have some libraries, of which the first matters most.
func FromSystem(installer system.Installer, files []string) finding.Remedy {
	first := knowledge.SystemLibraryWith(files[0])
	if systemPackage(installer, files[0]) == "" {
		return lookUp(installer, files[0])
	}
	var packages []string
	for _, file := range files {
		// One name that the distribution lacks would make the whole command fail.
		sure := file == files[0] || knowledge.SystemLibraryWith(file).Files != nil
		if name := systemPackage(installer, file); name != "" && sure && !slices.Contains(packages, name) {
			packages = append(packages, name)
		}
	}
	proposal := finding.Remedy{
		Summary:  "as root, install " + strings.Join(packages, ", "),
		Commands: []shell.Command{installer.Install(packages...)},
	}
	switch {
	case first.Files == nil:
		proposal.Summary = fmt.Sprintf("as root, install %s, if %s finds it by that name", files[0], installer)
	case first.Release != "":
		proposal.Caveat = fmt.Sprintf("only release %s has %s, and the distribution may have another", first.Release, files[0])
	}
	return proposal
}

// systemPackage returns the word by which an installer knows a library's package, or "".
func systemPackage(installer system.Installer, file string) string {
	library := knowledge.SystemLibraryWith(file)
	// RPM and apk record each library's name as something that its package provides.
	byFile := file + "()(64bit)"
	switch {
	case !strings.HasPrefix(file, "lib"):
	case installer == system.Apt:
		return library.Debian
	case installer == system.Pacman:
		return library.Arch
	case installer == system.Apk:
		return "so:" + file
	case installer == system.Zypper:
		return byFile
	case installer.IsFedoras():
		return cmp.Or(library.Fedora, byFile)
	}
	return ""
}

// lookUp is for a library whose package is not known for this installer.
func lookUp(installer system.Installer, file string) finding.Remedy {
	summary := file + " is no common system library, so it may come with other software; this asks whether the distribution has it"
	switch library := knowledge.SystemLibraryWith(file); {
	case installer == system.Pacman && library.Files != nil:
		return finding.Remedy{Summary: "install the package that this names", Commands: []shell.Command{shell.Run("pacman", "-F", file)}}
	case installer == system.Pacman:
		return finding.Remedy{Summary: summary, Commands: []shell.Command{shell.Run("pacman", "-F", file)}}
	case installer == system.Apt:
		return finding.Remedy{Summary: summary, Commands: []shell.Command{shell.Run("apt-file", "search", file)}}
	case library.Files != nil:
		return finding.Remedy{Summary: "install " + file + ", which Debian and Ubuntu have in " + library.Debian}
	}
	return finding.Remedy{Summary: file + " is no common system library: install the software that it comes with"}
}
