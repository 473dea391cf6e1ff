package image

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/shell"
)

const unknown = shell.Unknown

func isUnknown(text string) bool { return strings.Contains(text, unknown) }

// shown is text as a report has it.
func shown(text string) string { return strings.ReplaceAll(text, unknown, "...") }

// loaderVariables decide which libraries load.
var loaderVariables = []string{"LD_LIBRARY_PATH", "LD_PRELOAD"}

type variable struct {
	expand.Variable
	// at is where it was set, or where it became unknown.
	at string
}

// process is one of the container's processes, on one way through its scripts.
type process struct {
	*starter
	vars   map[string]variable
	cwd    string
	uid    int
	limits memoryLimits
	// at names the line that is being read.
	at string
	// unsure is set in a branch that may not be taken.
	unsure bool
	// refusal tells of the last command that a shell on the way here could not run.
	refusal refusal
	// final is set if the container lives as long as this process.
	final bool
	// depth counts the commands, scripts and functions that led here.
	depth int
	shellState
}

func (p *process) fork() *process {
	child := *p
	child.vars, child.functions, child.hidden = maps.Clone(p.vars), maps.Clone(p.functions), maps.Clone(p.hidden)
	p.steps += len(p.vars) / 20
	return &child
}

// machine returns what a program would find. Of a value that is unknown in part it has the known entries.
func (p *process) machine() *machine.Machine {
	env := map[string]string{}
	for name, v := range p.vars {
		switch {
		case !v.Exported || !v.Set:
		case !isUnknown(v.Str):
			env[name] = v.Str
		case p.given[name] != nil:
			env[name] = *p.given[name]
		default:
			if known := slices.DeleteFunc(strings.Split(v.Str, ":"), isUnknown); len(known) > 0 {
				env[name] = strings.Join(known, ":")
			}
		}
	}
	m := p.base.WithOnlyEnv(env)
	m.Cwd, m.Limits = p.cwd, machine.Limits{AddressSpace: p.limits[0].soft, Data: p.limits[1].soft}
	if isUnknown(p.vars["PWD"].Str) {
		m.Cwd = "/" + unknown
	}
	return m
}

// Get, Set and Each make a process the environment of the expander.
func (p *process) Get(name string) expand.Variable {
	v := p.vars[name].Variable
	switch n, err := strconv.Atoi(name); {
	case name == "@", name == "*":
		v = expand.Variable{Set: true, Kind: expand.Indexed, List: append([]string{}, p.arguments...)}
	case name == "#":
		v = text(strconv.Itoa(len(p.arguments)))
		p.sawUnknown = p.sawUnknown || slices.ContainsFunc(p.arguments, isUnknown)
	case name == "?":
		v = text(map[machine.Answer]string{machine.Present: "0", machine.Absent: "1", machine.Undetermined: unknown}[p.status])
	case name == "BASH_SOURCE" && p.dialect.name == "":
		v = expand.Variable{Set: true, Kind: expand.Indexed, List: []string{p.file}}
	case (name == "UID" || name == "EUID") && p.dialect.name == "":
		v = text(strconv.Itoa(p.uid))
	case err == nil && n > 0 && n <= len(p.arguments):
		v = text(p.arguments[n-1])
	case !v.Set && slices.Contains([]string{"$", "!", "RANDOM", "HOSTNAME", "HOSTTYPE", "OSTYPE", "PPID"}, name):
		v = text(unknown)
	}
	// The expander asks for the folder with every word, and only a glob then uses it.
	p.sawUnknown = p.sawUnknown || (isUnknown(v.Str) && name != "PWD")
	return v
}

func (p *process) Set(name string, v expand.Variable) error {
	// Variables refer to each other, so a script could double one without end.
	const maxVariables, maxValue = 1000, 8 << 10
	old, exists := p.vars[name]
	if !exists && len(p.vars) >= maxVariables {
		p.giveUp()
		return nil
	}
	if len(v.Str) > maxValue {
		v.Str = unknown
	}
	v.Exported = v.Exported || old.Exported || p.exportsAll
	if !isUnknown(v.Str) || !isUnknown(old.Str) {
		old.at = p.at
	}
	p.vars[name] = variable{v, old.at}
	return nil
}

func (p *process) Each(visit func(string, expand.Variable) bool) {
	for name, v := range p.vars {
		if !visit(name, v.Variable) {
			return
		}
	}
}

func text(value string) expand.Variable {
	return expand.Variable{Set: true, Kind: expand.String, Str: value}
}

func (p *process) set(name, value string) { _ = p.Set(name, text(value)) } // It never fails.

func (p *process) export(name, value string) {
	v := text(value)
	v.Exported = true
	_ = p.Set(name, v) // It never fails.
}

// loseTrack records that code which cannot be read has run in this shell.
func (p *process) loseTrack() {
	p.export("LD_LIBRARY_PATH", vague(p.vars["LD_LIBRARY_PATH"].Str))
	p.set(condaHook, unknown)
	p.status, p.ranProgram = machine.Undetermined, true
}

// vague returns a list of folders to which anything may have been added.
func vague(list string) string {
	if isUnknown(list) {
		return list
	}
	return strings.TrimSuffix(unknown+":"+list, ":")
}

// either takes both ways of a branch whose condition is undetermined.
func (p *process) either(one, other func(*process)) {
	unsure := p.unsure
	p.unsure = true
	second := p.fork()
	one(p)
	other(second)
	p.join(second)
	p.unsure = unsure
}

// join merges another way through the script into this one. What they disagree on becomes unknown.
func (p *process) join(other *process) {
	if p.flow != other.flow {
		if p.flow > other.flow {
			*p, *other = *other, *p
		}
		p.parked = append(p.parked, other)
		return
	}
	for name := range other.vars {
		if _, ours := p.vars[name]; !ours {
			p.vars[name] = variable{}
		}
	}
	for name, ours := range p.vars {
		p.vars[name] = merge(name, ours, other.vars[name])
	}
	for n, limit := range p.limits {
		p.limits[n] = limit.merge(other.limits[n])
	}
	p.refusal = cmp.Or(p.refusal, other.refusal)
	maps.Copy(p.functions, other.functions)
	if p.status != other.status {
		p.status = machine.Undetermined
	}
	if !slices.Equal(p.arguments, other.arguments) {
		p.arguments = []string{unknown}
	}
}

// rejoin takes back the ways that have left by a flow since mark, now that they lead here.
func (p *process) rejoin(mark int, by flow) {
	if p.flow == by {
		p.flow = onward
	}
	waiting, unsure := slices.Clone(p.parked[mark:]), p.unsure
	p.parked = p.parked[:mark]
	for _, other := range waiting {
		if other.flow != by {
			p.parked = append(p.parked, other)
			continue
		}
		other.flow = onward
		p.join(other)
	}
	p.unsure = unsure
}

func merge(name string, a, b variable) variable {
	if len(a.Str) < len(b.Str) {
		a, b = b, a
	}
	switch {
	case a.Str == b.Str && a.Exported == b.Exported && slices.Equal(a.List, b.List):
		return a
	// An environment that may be activated is the one that is meant.
	case slices.Contains([]string{"PATH", "CONDA_PREFIX", "CONDA_DEFAULT_ENV", "VIRTUAL_ENV"}, name):
		return a
	}
	merged := variable{text(unknown), cmp.Or(a.at, b.at)}
	if merged.Exported = a.Exported || b.Exported; slices.Contains(loaderVariables, name) {
		merged.Str = vague(b.Str)
	}
	return merged
}
