package image

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/shell/play"
)

// starter gathers the programs that an image's command leads to.
type starter struct {
	cache *loader.Cache
	*setting

	launches  []*Container
	questions []finding.Question
	usesGPU   map[string]bool
}

const theCommand = "the image's command"

// follow returns the container of the main program, with those of the others.
func (s *starter) follow(player *play.Player, command []string) *Container {
	player.FilledLater = comesFromHost
	player.UserID = func(name string) (int, bool) {
		who, _, err := lookUpUser(player.Base, name)
		return int(who.uid), err == nil
	}
	player.StopsAt = func(p *play.Process, program string) bool {
		return python.IsProgramName(path.Base(program)) || process{p, s}.isTool(program)
	}
	player.OnStop = func(p *play.Process, stop play.Stop) { process{p, s}.judge(stop) }
	first := player.Start(theCommand, command)
	if s.launches == nil {
		process{first, s}.launch(Container{})
	}
	for _, doubt := range player.Doubts {
		s.ask(questionAbout(doubt))
	}
	main := s.main()
	// A line that is known to fail has been asked about, and more exactly.
	if !slices.ContainsFunc(player.Doubts, func(doubt play.Doubt) bool { return doubt.Kind == play.MayEnd }) {
		s.askIfReached(main)
	}
	for _, other := range s.launches {
		same := func(c *Container) bool {
			return c.program == other.program && c.limits == other.limits && slices.Equal(c.Machine.Environ(), other.Machine.Environ())
		}
		const maxOthers = 16
		// A script goes on after a command that fails.
		if other != main && other.Unfollowed != nil && other.lost {
			s.ask(other.Unfollowed.About(finding.Launch, other.at))
		}
		switch {
		case other.program == "" || same(main) || slices.ContainsFunc(main.Others, same):
		// A Python that only prepares the ground may import no framework.
		case other.Program(true) != "" && main.Program(true) != "" && path.Dir(other.program) == path.Dir(main.program):
		case len(main.Others) == maxOthers:
			s.ask(questionAbout(play.Doubt{Kind: play.TooLong}))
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

// askIfReached asks about a line at which the script may end before a launch. In a loop, the first round counts.
func (s *starter) askIfReached(launch *Container) {
	first := slices.IndexFunc(s.launches, func(c *Container) bool { return c.at == launch.at && c.program == launch.program })
	if risk := s.launches[first].risk; risk != (play.Doubt{}) && launch.Fault == nil {
		s.ask(questionAbout(risk))
	}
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
			value, set := c.Machine.LookupEnv(nvidia.VisibleDevices)
			return c.program != "" && (!set || !nvidia.HidesAll(value))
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
func (p process) launch(c Container) {
	c.Machine = p.Machine()
	c.setting = p.setting
	c.final = p.Final
	c.unsure = p.Unsure()
	c.setAt = p.SetAt()
	c.limits = p.Limits
	c.lacks = p.Lacking()
	c.refusal = p.Refusal
	c.at = p.At
	c.risk = p.Risk
	c.meant = p.Meant
	c.changes = p.Changes
	for _, name := range play.LoaderVariables {
		if _, given := p.given[name]; !given && p.PassesUnknown(name) {
			c.vague = true
			c.Questions = append(c.Questions, finding.Question{
				What:   fmt.Sprintf("what %s makes of %s, which only running it would show", c.setAt[name], name),
				Settle: "give the value with `--env " + name + "=...`",
			})
		}
	}
	p.launches = append(p.launches, &c)
}

// fail records a command that cannot start.
func (p process) fail(id cause.ID, culprit, reason, advice string) {
	mounted := p.inVolume(culprit) || play.IsUnknown(p.Machine().Tidy(culprit)) ||
		(path.Ext(culprit) == ".sh" && p.mayBeMounted(path.Dir(culprit)))
	certain := !strings.Contains(culprit, "/") || !mounted || p.Machine().Exists(culprit)
	c := p.failure(id, culprit, reason, advice, certain)
	// A script may do without a tool that it names by a bare word.
	c.lost = c.lost && strings.Contains(culprit, "/")
	p.launch(c)
}

// failure describes why something cannot start. Where an earlier command may have put that right, it is only a question.
func (p process) failure(id cause.ID, culprit, reason, advice string, certain bool) Container {
	reason = play.Shown(reason)
	c := Container{lost: !p.Unsure()}
	c.Unfollowed = &finding.Question{What: "what " + p.At + " starts, since " + reason, Settle: "name the program to check as a TARGET"}
	if unset := p.UnsetBehind(culprit); unset != nil {
		c.Unfollowed = new(askForUnset("what "+p.At+" starts", unset))
	} else if c.lost && certain && (!p.RanProgram || p.Machine().Exists(culprit)) {
		c.Fault = &finding.Finding{
			Cause: id, Severity: finding.Error, Culprit: culprit, Summary: "the container will not start: " + reason,
		}
		c.Fault.Add("from", p.At)
		c.Fault.Advise(advice)
	}
	return c
}

func (s *starter) ask(question finding.Question) {
	const maxQuestions = 20
	if len(s.questions) < maxQuestions {
		s.questions = finding.AppendQuestions(s.questions, question)
	}
}

func questionAbout(doubt play.Doubt) finding.Question {
	name := play.Shown(doubt.Name)
	switch doubt.Kind {
	case play.EnvironmentMissing:
		return finding.Ask(doubt.At+" activates the conda environment "+name+", which was not found in the image",
			"if it is mounted when the container starts, check it inside the container")
	case play.UnsetUnderNounset:
		if isArgument := name != "" && name[0] <= '9'; isArgument {
			return finding.Ask("whether the script is given the argument $"+name+", without which `set -u` ends it at "+doubt.At,
				"write ${"+name+":-} there")
		}
		return finding.Ask("whether the container is given "+name+", without which `set -u` ends the script at "+doubt.At,
			"write ${"+name+":-} there, or give it with `--env "+name+"=...`")
	case play.MayFail:
		return finding.Ask("whether the script gets past "+doubt.At+", which is not known to succeed, and ends the script if it fails",
			"run culprit inside the container, or name the program to check as a TARGET")
	case play.BeyondPOSIX:
		return finding.Ask("what "+name+" makes of "+doubt.At+", which has a form of bash's language", "run the script with bash")
	case play.MayEnd:
		return finding.Ask("whether the script gets past "+doubt.At+", since `"+name+"` fails in the image as it is",
			"correct that line; if the container is given what it lacks, run culprit inside the container")
	}
	question := finding.Ask("what the image's command starts, since its scripts are too long to follow", "run culprit inside the container")
	return question.About(finding.Progress, "")
}
