package jupyter

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/shell/play"
)

// UserDir returns the user's Jupyter data folder.
func UserDir(m *machine.Machine) string {
	return cmp.Or(m.Getenv("JUPYTER_DATA_DIR"), cmp.Or(m.Getenv("XDG_DATA_HOME"), m.Getenv("HOME")+"/.local/share")+"/jupyter")
}

// dataDirs lists where the server looks, in order.
func dataDirs(m *machine.Machine) []string {
	active := environmentOf(m, m.LookPath("python"))
	server := active
	if program := m.LookPath("jupyter"); program != "" {
		server = environmentOf(m, interpreterOf(m, program))
	}
	user := []string{UserDir(m)}
	if usesUserSite(m, server) {
		user = append(user, cmp.Or(m.Getenv("PYTHONUSERBASE"), m.Getenv("HOME")+"/.local")+"/share/jupyter")
	}
	dirs := slices.Concat(user, dataDirOf(server))
	if prefersEnvironment(m, server) {
		dirs = slices.Concat(dataDirOf(server), user)
	}
	// An editor also offers the kernels of the active environment, which need not have a server.
	all := slices.Concat(m.PathList("JUPYTER_PATH"), dirs, []string{"/usr/local/share/jupyter", "/usr/share/jupyter"}, dataDirOf(active))
	var distinct []string
	for _, dir := range all {
		if !slices.Contains(distinct, dir) {
			distinct = append(distinct, dir)
		}
	}
	return distinct
}

func dataDirOf(prefix string) []string {
	if prefix == "" {
		return nil
	}
	return []string{prefix + "/share/jupyter"}
}

// interpreterOf returns the Python that a script's first line names, or else the script, which then lies beside its Python.
func interpreterOf(m *machine.Machine, script string) string {
	head, _ := m.ReadHead(script, 512)
	if program := play.Interpreter(head); path.IsAbs(program) && strings.HasPrefix(path.Base(program), "python") {
		return program
	}
	return script
}

// environmentOf returns the conda or virtual environment that a program lies in, or "".
func environmentOf(m *machine.Machine, program string) string {
	if prefix := path.Dir(path.Dir(program)); program != "" && (m.Exists(prefix+"/pyvenv.cfg") || m.Exists(prefix+"/conda-meta")) {
		return prefix
	}
	return ""
}

func usesUserSite(m *machine.Machine, prefix string) bool {
	config, err := m.ReadText(prefix + "/pyvenv.cfg")
	return m.Getenv("PYTHONNOUSERSITE") == "" && (err != nil || strings.Contains(config, "include-system-site-packages = true"))
}

// prefersEnvironment is jupyter_core's prefer_environment_over_user. Before release 5, only the variable counted.
func prefersEnvironment(m *machine.Machine, prefix string) bool {
	if value, set := m.LookupEnv("JUPYTER_PREFER_ENV_PATH"); set {
		return !slices.Contains([]string{"no", "n", "false", "off", "0", "0.0"}, strings.ToLower(value))
	}
	info, err := m.Stat(prefix)
	if prefix == "" || err != nil || info.UID != m.UID || m.Glob(prefix, "lib/python3*/site-packages/jupyter_core-4.*") != nil {
		return false
	}
	conda, inConda := m.LookupEnv("CONDA_PREFIX")
	isBase := cmp.Or(m.Getenv("CONDA_DEFAULT_ENV"), "base") == "base"
	return m.Exists(prefix+"/pyvenv.cfg") || (inConda && strings.HasPrefix(prefix, conda) && !isBase)
}
