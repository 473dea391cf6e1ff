package inventory

import (
	"cmp"
	"path"
	"strings"

	"github.com/culprit/culprit/internal/machine"
)

// Active returns the folder of the active environment, or else the python that
// the shell would run. At most one is set. Project is the environment of the
// working folder, or "".
func Active(m *machine.Machine, project string) (dir, program string) {
	program = cmp.Or(m.LookPath("python"), m.LookPath("python3"))
	// The Store's alias starts a Python that looking cannot find, or only offers to install one.
	if strings.Contains(strings.ToLower(program), "/microsoft/windowsapps/") {
		program = ""
	}
	inBase := m.Getenv("CONDA_DEFAULT_ENV") == "base"
	// The python on PATH is the one that runs, even if another environment is marked active.
	if program != "" && IsEnvironment(m, HomeOf(program)) && !inBase {
		return "", m.Tidy(program)
	}
	dirs := []string{m.Getenv("VIRTUAL_ENV"), m.Getenv("CONDA_PREFIX"), project}
	if inBase {
		// A base environment is active by habit, and a project's own is more to the point.
		dirs[1], dirs[2] = dirs[2], dirs[1]
	}
	for _, dir := range dirs {
		if dir != "" && m.IsDir(dir) {
			return m.Tidy(dir), ""
		}
	}
	if program == "" {
		return "", ""
	}
	return "", m.Tidy(program)
}

// HomeOf returns the environment or installation that an interpreter belongs to.
func HomeOf(program string) string {
	dir := path.Dir(program)
	if strings.EqualFold(path.Ext(program), ".exe") && !strings.EqualFold(path.Base(dir), "Scripts") {
		return dir
	}
	return path.Dir(dir)
}
