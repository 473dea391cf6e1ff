package search

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/fix"
	"github.com/culprit/culprit/internal/installer"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/trial"
	"github.com/culprit/culprit/internal/view/staged"
)

// candidate is a state of the environment: the one that it is in, or one after some moves.
type candidate struct {
	// incoming has each release that is staged, and removed the packages that go without a successor.
	incoming []installer.Release
	removed  []string
	// asked names the releases that moves chose. The others came along.
	asked     []string
	conda     bool
	variables []finding.VariableEdit
	// walked names the packages whose releases are being searched on the way here.
	walked []string
	cost   int

	change  *staged.Change
	d       *diagnose.Diagnosis
	faults  []fault
	verdict Verdict
	// ofMachine has the real failures of the modules that the user named, which no package would mend.
	ofMachine []finding.Finding
	// required remembers what dependents returns.
	required map[string][]dependency
	// bettered is the candidate that was the best before this one, or nil.
	bettered *candidate
	// tried is set once it has had its trial.
	tried bool
	// imported has what really importing each module did.
	imported map[string]*trial.Outcome
	// looking and trying are how long its diagnosis and its real imports took.
	looking, trying time.Duration
}

// examineRoot finds the faults of the environment as it is. What Python really does outweighs the prediction.
func (s *search) examineRoot(ctx context.Context) (err error) {
	root := s.root
	if root.imported, err = s.Trials.ImportEach(ctx, root.d, s.subjects); err != nil {
		return err
	}
	for _, found := range root.d.Findings {
		if found.Severity == finding.Error && fix.Disproves(root.imported, root.d, &found) {
			s.disproved = append(s.disproved, found)
		}
	}
	root.faults = s.faultsIn(root.d)
	for _, module := range s.subjects {
		if outcome := root.imported[module]; outcome.Failed() && fix.ShouldImport(root.d, module) && !isOfSettings(root.d, module) {
			root.addUnseen(module, outcome)
		}
	}
	return nil
}

// isOfSettings reports whether trials have traced an import's failure to something other than packages.
func isOfSettings(d *diagnose.Diagnosis, module string) bool {
	return slices.ContainsFunc(d.Followed, func(followed *plan.Followed) bool {
		fails := func(found finding.Finding) bool {
			return found.Fails(followed.ID()) && (found.Cause == cause.HarmfulSetting || found.Cause == cause.LoadOrder)
		}
		return followed.Subject.Module == module && slices.ContainsFunc(d.Findings, fails)
	})
}

func (c *candidate) hasUnseen() bool {
	return slices.ContainsFunc(c.faults, func(f fault) bool { return f.unseen })
}

func (c *candidate) addUnseen(module string, outcome *trial.Outcome) {
	f := unseenFault(c.d, module, outcome)
	switch {
	case f.among(c.faults):
	case !isOfMachine(c.d, module, outcome):
		c.faults = append(c.faults, f)
	case slices.Contains(c.d.Options.Imports, module):
		f.found.Cause = cause.ImportFailed
		c.ofMachine = append(c.ofMachine, f.found)
	}
}

// judge looks at a staged candidate, and really imports only if it may be the last.
func (s *search) judge(ctx context.Context, c *candidate, parent *candidate) (err error) {
	if err := s.look(c); err != nil {
		return err
	}
	c.faults = s.faultsIn(c.d)
	harmful := fix.Harms(s.root.d, c.d) || len(brokenRequirements(s.root, c)) > 0
	isLast := len(c.faults) == 0 || s.root.hasUnseen()
	if !harmful && ((s.isBetter(c) && isLast) || s.couldFallBackOn(c)) {
		if harmful, err = s.try(ctx, c); err != nil {
			return err
		}
	}
	switch {
	case harmful:
		c.verdict = Harms
	case len(c.faults) == 0:
		c.verdict = Mends
	case !slices.ContainsFunc(parent.faults, func(f fault) bool { return !f.among(c.faults) }):
		c.verdict = SameFault
	default:
		c.verdict = OtherFault
	}
	if !harmful && s.isBetter(c) {
		c.bettered = s.best
		s.best = c
	} else if !harmful && s.couldFallBackOn(c) {
		s.fallback = c
		s.left.resolutions = min(s.left.resolutions, 8)
	}
	return nil
}

// proveBest gives a best candidate that leaves some faults its trial, and goes back to an earlier one if that shows harm.
func (s *search) proveBest(ctx context.Context) error {
	for s.best != nil && !s.best.tried {
		harmful, err := s.try(ctx, s.best)
		if err != nil {
			return err
		}
		if harmful {
			s.best = s.best.bettered
		}
	}
	return nil
}

// isBetter reports whether a candidate leaves fewer faults than any so far, and none that is new.
func (s *search) isBetter(c *candidate) bool {
	best := s.root
	if s.best != nil {
		best = s.best
	}
	// To take away what a package requires is no step forward, unless all then works.
	fewer := len(c.faults) == 0 || (len(c.faults) < len(best.faults) && !c.lacksRequired())
	return fewer && !slices.ContainsFunc(c.faults, func(f fault) bool { return !f.among(s.root.faults) })
}

// couldFallBackOn is false for a release that a search happened upon, whose new fault is more likely its own.
func (s *search) couldFallBackOn(c *candidate) bool {
	return s.fallback == nil && len(c.walked) == 0 && !slices.ContainsFunc(c.faults, func(f fault) bool { return !f.beyondPackages })
}

func (s *search) look(c *candidate) (err error) {
	started := time.Now()
	root := s.root.d
	view := c.change.Over(root.Machine).WithEnv(fix.Variables(root.Machine, c.variables))
	c.d, err = root.WithOtherFiles(view, root.Options)
	c.looking = time.Since(started)
	return err
}

// try really imports the subjects, and then the other packages that the change could break.
func (s *search) try(ctx context.Context, c *candidate) (harmful bool, err error) {
	c.tried = !s.onlyLooks
	others, err := s.bystanders(c)
	if err != nil || len(others.broken) > 0 {
		c.faults = append(c.faults, others.broken...)
		return true, err
	}
	subjects := slices.DeleteFunc(slices.Clone(s.subjects), func(module string) bool {
		return !fix.ShouldImport(c.d, module) && s.root.imported[module].Failed()
	})
	processes := fix.Processes(c.d, subjects)
	// The others have much in common with a subject, which then need not be imported again.
	if last := len(processes) - 1; last >= 0 {
		processes[last] = slices.Concat(processes[last], others.modules)
	} else if len(others.modules) > 0 {
		processes = [][]string{others.modules}
	}
	if len(processes) == 0 || s.onlyLooks {
		return false, nil
	}
	s.left.trials--
	started := time.Now()
	if c.imported, err = s.importStaged(ctx, c, processes); err != nil {
		return false, err
	}
	c.trying = time.Since(started)
	for _, module := range slices.Concat(processes...) {
		if !c.imported[module].Failed() {
			continue
		}
		before, err := s.Trials.ImportEach(ctx, s.root.d, []string{module})
		if err != nil {
			return false, err
		}
		worked := !before[module].Failed()
		if worked || slices.Contains(subjects, module) {
			c.addUnseen(module, c.imported[module])
		}
		harmful = harmful || worked
	}
	return harmful, nil
}

// importStaged imports modules in a stand-in for the environment after a change.
func (s *search) importStaged(ctx context.Context, c *candidate, processes [][]string) (map[string]*trial.Outcome, error) {
	standIn := s.Place.Scratch + "/stand-in"
	defer func() { _ = os.RemoveAll(machine.HostPath(standIn)) }() // What stays goes with the scratch folder.
	if err := c.change.StandIn(standIn); err != nil {
		return nil, err
	}
	prefix := c.change.Prefix
	base := fix.TrialOf(c.d)
	base.Program = movePaths(base.Program, prefix, standIn)
	m := base.Machine
	moved := map[string]*string{}
	for _, name := range m.Variables() {
		moved[name] = new(movePaths(m.Getenv(name), m.Native(prefix), m.Native(standIn)))
	}
	base.Machine = m.WithEnv(moved)
	outcomes, err := s.Trials.Run(ctx, base, processes)
	for _, outcome := range outcomes {
		movePathsIn(outcome, standIn, prefix)
	}
	if err != nil {
		return nil, err
	}
	return outcomes, s.repeatWork(ctx, c, base)
}

// movePaths rewrites each path in a list of them that is a folder or lies in it.
func movePaths(list, from, to string) string {
	separator := string(os.PathListSeparator)
	entries := strings.Split(list, separator)
	for i, entry := range entries {
		if rest, ok := strings.CutPrefix(entry, from); ok && (rest == "" || os.IsPathSeparator(rest[0])) {
			entries[i] = to + rest
		}
	}
	return strings.Join(entries, separator)
}

func movePathsIn(outcome *trial.Outcome, from, to string) {
	moveFrames := func(frames []trial.Frame) {
		for i := range frames {
			frames[i].File = movePaths(frames[i].File, from, to)
			for j, file := range frames[i].Uses {
				frames[i].Uses[j] = movePaths(file, from, to)
			}
		}
	}
	moveFrames(outcome.Stack)
	for i := range outcome.Exceptions {
		exception := &outcome.Exceptions[i]
		exception.File = movePaths(exception.File, from, to)
		exception.Message = strings.ReplaceAll(exception.Message, from, to)
		moveFrames(exception.Frames)
	}
}
