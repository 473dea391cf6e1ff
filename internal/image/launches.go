package image

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/machine"
)

// starter follows an image's command through launchers and shell scripts, by
// reading them, to the programs that do the work. Its processes share it.
type starter struct {
	base  *machine.Machine
	cache *loader.Cache
	*setting

	launches  []*Container
	questions []finding.Question
	// parked are ways through a script that have left the current block early.
	parked []*process
	// written holds the files that scripts change. After ranProgram, any file may have been made.
	written    map[string]bool
	ranProgram bool
	changes    []change
	usesGPU    map[string]bool
	dialects   map[string]dialect
	// madeFrom gives the unset variables that a word, or a NAME=VALUE, was made from.
	madeFrom map[string][]string
	// volumes are the folders of VOLUME.
	volumes []string
	// condaRoots are the installations that scripts have mentioned.
	condaRoots []string
	// meant is an environment that the scripts failed to activate.
	meant string
	// processor is what `uname -m` prints, or "".
	processor string
	// scripts, text and steps count the files that were read, their bytes, and the work of playing them.
	scripts, text, steps int
}

const theCommand = "the image's command"

// follow returns the container of the main program, with those of the others.
func (s *starter) follow(command []string) *Container {
	p := &process{starter: s, vars: map[string]variable{}, cwd: s.base.Cwd, uid: s.base.UID, final: true}
	for name, value := range machine.ParseEnviron(s.base.Environ()) {
		v := text(value)
		v.Exported = true
		p.vars[name] = variable{Variable: v}
	}
	p.at = theCommand
	if p.fork().start(command); s.launches == nil {
		p.launch(Container{})
	}
	main := s.main()
	for _, other := range s.launches {
		same := func(c *Container) bool {
			return c.program == other.program && c.limits == other.limits && slices.Equal(c.Machine.Environ(), other.Machine.Environ())
		}
		const maxOthers = 16
		// A script goes on after a command that fails.
		if other != main && other.Unfollowed != nil && other.lost {
			s.ask(other.Unfollowed.What, other.Unfollowed.Settle)
		}
		switch {
		case other.program == "" || same(main) || slices.ContainsFunc(main.Others, same):
		// A Python that only prepares the ground may import no framework.
		case other.Program(true) != "" && main.Program(true) != "" && path.Dir(other.program) == path.Dir(main.program):
		case len(main.Others) == maxOthers:
			s.giveUp()
		default:
			other.unsure = other.unsure || other.Program(true) != ""
			main.Others = append(main.Others, other)
		}
	}
	// The main program is checked as it would run, if it does.
	main.unsure = false
	main.Questions = slices.Concat(s.questions, main.Questions)
	return main
}

// main picks the launch that the image is for.
func (s *starter) main() *Container {
	for _, wanted := range []func(*Container) bool{
		func(c *Container) bool { return c.final && c.program != "" },
		func(c *Container) bool { return c.final && c.Tool == "" },
		func(c *Container) bool {
			return c.program != "" && c.Program(true) == "" && s.idles()
		},
		func(c *Container) bool { return c.final },
		// A script that hides the GPUs from one of its steps means to.
		func(c *Container) bool {
			value, set := c.Machine.LookupEnv("CUDA_VISIBLE_DEVICES")
			return c.program != "" && (!set || (value != "" && value != "-1"))
		},
		func(c *Container) bool { return c.work },
	} {
		for _, c := range slices.Backward(s.launches) {
			if wanted(c) {
				return c
			}
		}
	}
	return s.launches[len(s.launches)-1]
}

// idles reports whether the container ends in a tool, with its work in the background.
func (s *starter) idles() bool {
	return slices.ContainsFunc(s.launches, func(c *Container) bool { return c.final && c.Tool != "" })
}

// launch records that something starts with the variables as they are now.
func (p *process) launch(c Container) {
	c.Machine, c.setting, c.final, c.unsure, c.setAt = p.machine(), p.setting, p.final, p.unsure || p.testing, map[string]string{}
	c.limits, c.lacks, c.refusal, c.meant, c.changes = p.limits, p.lacking(), p.refusal, p.meant, p.changes
	for name, v := range p.vars {
		c.setAt[name] = v.at
	}
	for _, name := range loaderVariables {
		if _, given := p.given[name]; !given && p.vars[name].Exported && isUnknown(p.vars[name].Str) {
			c.vague = true
			c.Questions = append(c.Questions, finding.Question{
				What: fmt.Sprintf("what %s makes of %s, which only running it would show", p.vars[name].at, name), Settle: "give the value with `--env " + name + "=...`",
			})
		}
	}
	p.launches = append(p.launches, &c)
}

// fail records a command that cannot start.
func (p *process) fail(cause finding.Cause, culprit, reason, advice string) {
	mounted := p.inVolume(culprit) || isUnknown(p.machine().Tidy(culprit)) || (path.Ext(culprit) == ".sh" && p.mayBeMounted(path.Dir(culprit)))
	certain := !strings.Contains(culprit, "/") || !mounted || p.machine().Exists(culprit)
	c := p.failure(cause, culprit, reason, advice, certain)
	// A script may do without a tool that it names by a bare word.
	c.lost = c.lost && strings.Contains(culprit, "/")
	p.launch(c)
}

// failure describes why something cannot start. Where an earlier command may have put that right, it is only a question.
func (p *process) failure(cause finding.Cause, culprit, reason, advice string, certain bool) Container {
	c, reason := Container{lost: !p.unsure && !p.testing}, shown(reason)
	c.Unfollowed = &finding.Question{What: "what " + p.at + " starts, since " + reason, Settle: "name the program to check as a TARGET"}
	if unset := p.madeFrom[culprit]; unset != nil {
		c.Unfollowed = new(askForUnset("what "+p.at+" starts", unset))
	} else if c.lost && certain && (!p.ranProgram || p.machine().Exists(culprit)) {
		c.Fault = &finding.Finding{Cause: cause, Severity: finding.Error, Culprit: culprit, Summary: "the container will not start: " + reason}
		c.Fault.Add("from", p.at)
		c.Fault.Advise(advice)
	}
	return c
}

// spend counts a step, and reports whether there is room for it.
func (p *process) spend() bool {
	const maxSteps, maxDepth = 50_000, 200
	if p.steps++; p.steps > maxSteps || p.depth > maxDepth {
		p.giveUp()
		return false
	}
	return true
}

func (s *starter) giveUp() {
	s.ask("what the image's command starts, since its scripts are too long to follow", "run culprit inside the container")
}

func (s *starter) ask(what, settle string) {
	const maxQuestions = 20
	if question := (finding.Question{What: what, Settle: settle}); len(s.questions) < maxQuestions && !slices.Contains(s.questions, question) {
		s.questions = append(s.questions, question)
	}
}
