package machine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Process is what the kernel shows of a running process.
type Process struct {
	Parent int
	// Program is the path that it was started by, which for a virtual
	// environment's Python is not the file that runs.
	Program string
	Args    []string
	Cwd     string
	// Env holds the variables that it was started with.
	Env    map[string]string
	Limits Limits
}

// Process describes a running process.
func (m *Machine) Process(pid int) (*Process, error) {
	if m.windows {
		return nil, errors.New("only Linux shows what a process has loaded; use `culprit run`")
	}
	dir := "/proc/" + strconv.Itoa(pid)
	environ, err := m.ReadText(dir + "/environ")
	if err != nil {
		return nil, err
	}
	commandLine, _ := m.ReadText(dir + "/cmdline")
	status, _ := m.ReadText(dir + "/status")
	limits, _ := m.ReadText(dir + "/limits")
	p := &Process{
		Parent: int(numberAfter(status, "\nPPid:")), Program: m.Readlink(dir + "/exe"), Cwd: m.Readlink(dir + "/cwd"),
		Args: strings.Split(strings.TrimSuffix(commandLine, "\x00"), "\x00"), Env: ParseEnviron(strings.Split(environ, "\x00")),
		Limits: ParseLimits(limits),
	}
	seen := m.As(p)
	named := p.Args[0]
	if !strings.Contains(named, "/") {
		named = seen.LookPath(named)
	}
	if named != "" && seen.SameFile(named, p.Program) {
		p.Program = seen.Tidy(named)
	}
	return p, nil
}

// ParseLimits reads the text of /proc/PID/limits.
func ParseLimits(text string) Limits {
	return Limits{AddressSpace: numberAfter(text, "Max address space"), Data: numberAfter(text, "Max data size")}
}

// numberAfter returns 0 for anything else, such as "unlimited".
func numberAfter(text, key string) int64 {
	_, rest, _ := strings.Cut(text, key)
	n, _ := strconv.ParseInt(append(strings.Fields(rest), "")[0], 10, 64)
	return n
}

// As returns the machine as a process sees it.
func (m *Machine) As(p *Process) *Machine {
	seen := m.WithOnlyEnv(p.Env)
	seen.Cwd = cmp.Or(p.Cwd, m.Cwd)
	seen.Limits = p.Limits
	seen.Args = p.Args
	return seen
}

// Inside returns the files as a process sees them, which differ if it is in a container.
func (m *Machine) Inside(pid int) *Machine {
	root := fmt.Sprintf("/proc/%d/root", pid)
	if !m.Exists(root) || m.SameFile(root, "/") {
		return m
	}
	inside := *m
	inside.Root = root
	inside.files = newFiles(rootedTree{Tree: m.tree, root: root})
	return &inside
}

// Mapped lists the files that a process has mapped.
func (m *Machine) Mapped(pid int) []string {
	text, _ := m.ReadText(fmt.Sprintf("/proc/%d/maps", pid))
	return ParseMaps(text)
}

// ParseMaps returns the distinct files in the text of /proc/PID/maps. Mappings
// grow downwards, so reading from the end gives roughly the order of loading.
// The name of a file that has been replaced ends in " (deleted)".
func ParseMaps(text string) (files []string) {
	seen := map[string]bool{}
	for line := range strings.Lines(text) {
		if at := strings.IndexByte(line, '/'); at >= 0 && !seen[line[at:]] {
			seen[line[at:]] = true
			files = append(files, strings.TrimSuffix(line[at:], "\n"))
		}
	}
	slices.Reverse(files)
	return files
}

// Children lists the processes that a process has started.
func (m *Machine) Children(pid int) (children []int) {
	for _, file := range m.Glob(fmt.Sprintf("/proc/%d/task", pid), "*/children") {
		text, _ := m.ReadText(file)
		for field := range strings.FieldsSeq(text) {
			if child, err := strconv.Atoi(field); err == nil {
				children = append(children, child)
			}
		}
	}
	return children
}
