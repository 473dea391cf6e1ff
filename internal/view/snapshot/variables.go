package snapshot

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/diff"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/inventory/system"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/redact"
)

// Of these it matters only that they are set.
const flags = "KUBERNETES_SERVICE_HOST WINEPATH"

func matters(m *machine.Machine, name string) bool {
	if release, versioned := strings.CutPrefix(name, nvidia.ReleaseVariable); versioned {
		return strings.Trim(release, "0123456789_") == ""
	}
	// An entry of PATH may have been meant to lie in the folder that another variable names.
	if m.IsWindows() && strings.Contains(strings.ToUpper(m.Getenv("PATH")), "%"+name+"%") && m.IsDir(m.Getenv(name)) {
		return true
	}
	return slices.Contains(diagnose.Variables(), name) || inventory.ResemblesLibraryPath(name)
}

func variablesOf(m *machine.Machine, clean func(string) string) map[string]string {
	kept := map[string]string{}
	for _, name := range m.Variables() {
		if matters(m, name) {
			kept[name] = clean(withoutFlags(name, m.Getenv(name)))
		} else if slices.Contains(strings.Fields(flags), name) && m.Getenv(name) != "" {
			kept[name] = "set"
		}
	}
	return kept
}

// withoutFlags drops the parts of a value that no rule reads, since a flag can hold a secret. Credentials go
// before the value is split into paths, after which nothing would show that a folder's name is a password.
func withoutFlags(variable, value string) string {
	value = redact.Value(value)
	switch program, _, flagged := strings.Cut(value, " -"); {
	case variable == "XLA_FLAGS":
		return strings.Join(slices.DeleteFunc(strings.Fields(value), func(flag string) bool { return !strings.HasPrefix(flag, "--xla_") }), " ")
	case variable == "CC" && flagged:
		return program + " -FLAGS"
	}
	return value
}

// identify gathers the names of people and hosts. Mentioned holds further lists of paths.
func identify(m *machine.Machine, known redact.Identity, nodes map[string]*node, mentioned []string) *redact.Paths {
	// A Windows that is seen from outside has a home there too.
	if strings.Count(known.Home, "/") > 1 {
		known.Users = append(known.Users, path.Base(known.Home))
	}
	known.Home = cmp.Or(m.Home(), known.Home)
	for _, name := range []string{"USER", "LOGNAME", "USERNAME", "SUDO_USER", "SLURM_JOB_USER"} {
		known.Users = append(known.Users, m.Getenv(name))
	}
	for _, name := range []string{"HOSTNAME", "HOST", "COMPUTERNAME", "USERDOMAIN", "USERDNSDOMAIN", "SLURMD_NODENAME", "SLURM_SUBMIT_HOST"} {
		known.Hosts = append(known.Hosts, m.Getenv(name))
	}
	// A name shows by its place near the top of a path.
	const deepest = 6
	known.RealHome = m.Real(known.Home)
	known.Others = accounts(m)
	source := mapped(mentioned, func(list string) string { return list + "/" })
	for name, n := range nodes {
		// A folder is another person's where the owner changes to them.
		if above := nodes[path.Dir(name)]; n.Type == "d" && n.UID >= firstPerson && n.UID != m.UID && above != nil && above.UID != n.UID &&
			!machine.Within("/opt", name) && !machine.Within("/usr", name) {
			known.Others = append(known.Others, path.Base(name))
		}
		if (n.Error == "" || machine.Within("/UNC:", name)) && n.Type != "f" && strings.Count(name, "/") <= deepest && !machine.Within("/usr/lib", name) && !machine.Within(system.PackageListsDir, name) && !machine.Within("/sys", name) {
			source = append(source, name+"/")
		}
	}
	for _, name := range m.Variables() {
		switch {
		case !matters(m, name):
		case m.IsWindows():
			source = append(source, mapped(m.PathList(name), func(dir string) string { return dir + "/" })...)
		default:
			source = append(source, m.Getenv(name)+"/")
		}
	}
	slices.Sort(source)
	slices.Sort(known.Others)
	known.Source = strings.Join(source, "\n")
	return redact.NewPaths(known)
}

// firstPerson is the lowest user number that is no service's.
const firstPerson = 1000

// accounts lists the people that the machine itself knows. A site's directory is out of reach.
func accounts(m *machine.Machine) (names []string) {
	text, _ := m.ReadText("/etc/passwd")
	for line := range strings.Lines(text) {
		if fields := strings.Split(line, ":"); len(fields) > 2 {
			if uid, _ := strconv.Atoi(fields[2]); uid >= firstPerson {
				names = append(names, fields[0])
			}
		}
	}
	return names
}

// RedactProfile removes from a live machine's profile what its snapshot would lack, so that the two can be compared.
func RedactProfile(m *machine.Machine, profile diff.Profile) {
	private := identify(m, redact.Identity{}, nil, nil)
	for i, fact := range profile {
		if fact.Kind == diff.Variable {
			fact.Value = redact.Value(fact.Value)
		}
		if slices.Contains([]diff.Kind{diff.Culprit, diff.Variable, diff.Place, diff.Library}, fact.Kind) {
			profile[i].Value = private.Text(fact.Value)
		}
	}
}
