package system

import (
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/shell"
)

// Installer is the program that installs a distribution's packages.
type Installer string

// The installers. Fedora's relatives have dnf or one of the three after it, which take the same names.
const (
	NoInstaller Installer = ""
	Apt         Installer = "apt-get"
	Dnf         Installer = "dnf"
	MicroDnf    Installer = "microdnf"
	TinyDnf     Installer = "tdnf"
	Yum         Installer = "yum"
	Zypper      Installer = "zypper"
	Pacman      Installer = "pacman"
	Apk         Installer = "apk"
)

// InstallerOf returns a machine's installer.
func InstallerOf(m *machine.Machine) Installer {
	if m.IsDir(dpkgDir) {
		return Apt
	}
	for _, installer := range []Installer{Dnf, MicroDnf, TinyDnf, Yum, Zypper, Pacman} {
		if m.Exists("/usr/bin/" + string(installer)) {
			return installer
		}
	}
	switch {
	case m.Exists("/etc/redhat-release"):
		return Dnf
	case m.IsDir("/etc/apk"):
		return Apk
	}
	return NoInstaller
}

// IsFedoras reports whether an installer takes Fedora's names.
func (i Installer) IsFedoras() bool { return i == Dnf || i == MicroDnf || i == TinyDnf || i == Yum }

// Install returns the command that installs packages.
func (i Installer) Install(packages ...string) shell.Command {
	verb := "install"
	switch i {
	case Pacman:
		verb = "-S"
	case Apk:
		verb = "add"
	default:
	}
	return shell.Run(append([]string{"sudo", string(i), verb}, packages...)...)
}

// InstallCommand returns the command that installs a package of the system, given its names on Debian and on Fedora.
func InstallCommand(m *machine.Machine, debian, fedora string) shell.Command {
	if installer := InstallerOf(m); installer.IsFedoras() || installer == Zypper {
		return installer.Install(fedora)
	}
	return Apt.Install(debian)
}
