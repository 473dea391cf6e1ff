package logs

import (
	"cmp"
	"strings"
	"sync"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/shell"
)

// localAdvice replaces a cause's usual advice in one language or on one system.
type localAdvice struct {
	advice
	Avoid string
}

// settingTable is data/settings.toml.
type settingTable struct{ Julia, Windows map[finding.Cause]localAdvice }

var settings = sync.OnceValue(func() *settingTable { return knowledge.Decode[settingTable](data, "data/settings.toml") })

// onWindows returns the fact that shows the failure to be on Windows, or nil. What programs
// print counts before what people say, since "Windows 11" may be the host of WSL or of a container.
func (q *inquiry) onWindows() *fact {
	for _, f := range q.known {
		switch f.Kind {
		case windowsOutput:
			return f
		case unixOutput:
			return nil
		}
	}
	if q.find(wsl) != nil || q.find(container) != nil {
		return nil
	}
	return q.find(windows)
}

// shell returns the family of the shell that the log shows, which is POSIX unless it shows another.
func (q *inquiry) shell() shell.Family {
	switch {
	case q.find(cshSign) != nil:
		return shell.Csh
	case q.find(fishSign) != nil:
		return shell.Fish
	}
	return shell.POSIX
}

// inJulia reports whether the failure is Julia's own, and not that of a Python which it has called.
func (q *inquiry) inJulia() bool {
	return q.find(julia) != nil && q.prefix() == "" && q.framework() == ""
}

// localAdvice is zero if the usual advice suits the language and system of the log.
func (q *inquiry) localAdvice(cause finding.Cause) localAdvice {
	var forJulia, forWindows localAdvice
	if q.inJulia() {
		forJulia = settings().Julia[cause]
	}
	if q.onWindows() != nil {
		forWindows = settings().Windows[cause]
	}
	return cmp.Or(forWindows, forJulia)
}

// prescribe gives a suspect its fixes, for the language, system and shell that the log shows.
func (q *inquiry) prescribe(s *suspect) {
	if local := q.localAdvice(s.cause); s.Fixes == nil && local.Fix != "" {
		s.advise(local.Fix, local.Command)
	}
	q.remedy(s)
	q.addJuliaContext(s)
	if q.onWindows() != nil {
		s.spellForWindows()
		return
	}
	for _, fix := range s.Fixes {
		for i, command := range fix.Commands {
			fix.Commands[i] = q.shell().Respell(command)
		}
	}
}

// spellForWindows writes the commands for PowerShell and cmd, and drops those that set the variables of Linux's loader.
func (s *suspect) spellForWindows() {
	for i := range s.Fixes {
		fix := &s.Fixes[i]
		posix := fix.Commands
		fix.Commands = []string{}
		for _, command := range posix {
			if strings.Contains(command, " LD_") {
				continue
			}
			pair := shell.Pair{PowerShell: command, Cmd: command}
			if words := shell.Split(command); words != nil {
				pair = shell.JoinWindows(words...)
			}
			fix.Commands = append(fix.Commands, pair.PowerShell)
			fix.CmdCommands = append(fix.CmdCommands, pair.Cmd)
		}
	}
}
