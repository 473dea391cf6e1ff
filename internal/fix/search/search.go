// Package search finds the change of packages that mends an environment, and proves it before anything is touched.
//
// It has no case for any cause. Each fault suggests moves: what its rule proposes, and other
// releases of the packages on its two sides. The cheapest move is resolved by the environment's
// installer, staged in scratch, and judged by a new diagnosis and then by really importing.
// A candidate that only gets further suggests moves in turn.
package search

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/fix"
	"github.com/culprit/culprit/internal/installer"
	"github.com/culprit/culprit/internal/view/staged"
)

// Searcher searches in one environment. What it has staged lasts as long as the scratch folder.
type Searcher struct {
	Place  installer.Workplace
	Trials *fix.Trials
	// Keep names the packages that must stay as they are.
	Keep []string
	// Strict also mends warnings, and Variables lets a candidate change variables too.
	Strict, Variables bool
	// Compare also looks for a way that leaves alone what the best one moves.
	Compare bool
	// Prepare is called before an installer is first needed. It returns the scratch folder.
	Prepare func() (string, error)
	// Progress is told of each candidate once it is judged.
	Progress func(Candidate)

	unpacked map[unpackedKey]staged.Package
}

// Candidate is a change that was judged.
type Candidate struct {
	Moves   []fix.Move `json:"packages"`
	Verdict Verdict    `json:"verdict"`
	// Left is the first fault that it leaves.
	Left string `json:"left,omitempty"`
	// LookSeconds is the time of its diagnosis, and TrialSeconds that of its real imports, if it got so far.
	LookSeconds  float64 `json:"look_seconds"`
	TrialSeconds float64 `json:"trial_seconds,omitempty"`
}

// Verdict says how a candidate did.
type Verdict string

// The verdicts.
const (
	Mends      Verdict = "mends"
	SameFault  Verdict = "same-fault"
	OtherFault Verdict = "other-fault"
	// Harms: something that worked before does not.
	Harms Verdict = "harms"
)

// Result is what a search found.
type Result struct {
	// Step is nil if nothing is mended.
	Step *fix.Step
	// Unseen are the faults that only a real import showed, and that are left.
	Unseen []finding.Finding
	// Disproved are the findings about imports that really work.
	Disproved []finding.Finding
	// Obstacle says why faults are left that packages might have mended, or is nil.
	Obstacle error
}

// limits bound a search. An installer's answer takes up to seconds, and a real import up to a minute.
type limits struct{ resolutions, trials int }

// search is one run of a Searcher.
type search struct {
	*Searcher
	root *candidate
	// wheels and conda are nil where the environment has no such installer.
	wheels, conda installer.Installer
	wants         wants
	// subjects are the modules that are really imported.
	subjects  []string
	disproved []finding.Finding

	queue []*move
	left  limits
	// onlyLooks makes no trials.
	onlyLooks bool
	// closingIn is set once a candidate mends everything, and only nearer releases are of interest.
	closingIn bool
	// asked and seen hold the requests that were resolved and the changes that were judged.
	asked map[string]resolution
	seen  map[string]*candidate
	// best mends the most, if not all.
	best *candidate
	// fallback mends every fault, and so uncovers one that no package mends, such as a system library that is missing.
	fallback *candidate
	// setback is the most telling reason for which a move could not be made.
	setback error
}

// Run searches. The error is that of the context, or of a Python that cannot be started.
func (s *Searcher) Run(ctx context.Context, d *diagnose.Diagnosis) (Result, error) {
	run, err := s.begin(ctx, d)
	if err != nil {
		return Result{}, err
	}
	result := Result{Disproved: run.disproved, Unseen: run.root.ofMachine}
	if len(run.root.faults) == 0 {
		return result, nil
	}
	run.left = limits{resolutions: 60, trials: 16}
	result.Obstacle = run.explore(ctx)
	if ctx.Err() != nil {
		return result, context.Cause(ctx)
	}
	if err := run.proveBest(ctx); err != nil {
		return result, err
	}
	if run.best == nil && run.fallback != nil {
		run.best = run.fallback
		result.Obstacle = nil
	}
	last := run.root
	if run.best != nil {
		last = run.best
		if result.Step, err = run.step(ctx, last); err != nil {
			return result, err
		}
		if s.Compare && result.Obstacle == nil {
			result.Step.Alternative = run.otherWay(ctx)
		}
	}
	result.Unseen = last.ofMachine
	for _, f := range last.faults {
		if f.unseen {
			result.Unseen = append(result.Unseen, f.found)
		}
	}
	return result, nil
}

func (s *Searcher) begin(ctx context.Context, d *diagnose.Diagnosis) (*search, error) {
	run := &search{Searcher: s, root: &candidate{d: d}, asked: map[string]resolution{}, seen: map[string]*candidate{}}
	run.subjects = fix.Subjects(d)
	return run, run.examineRoot(ctx)
}

// explore makes moves, the cheapest first, until a candidate has no fault. It returns why none has.
func (s *search) explore(ctx context.Context) error {
	if err := s.findInstallers(); err != nil {
		return err
	}
	s.wants = wantsOf(s.root.d, s.subjects, s.Keep)
	s.expand(s.root)
	for len(s.queue) > 0 && s.left.resolutions > 0 && s.left.trials > 0 {
		next := s.queue[0]
		s.queue = s.queue[1:]
		c, err := s.make(ctx, next)
		switch kind := installer.KindOf(err); {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case kind == installer.DiskFull, (kind == installer.NoNetwork || kind == installer.LoginRefused) && next.source.Index == "":
			return err
		case errors.Is(err, errContradiction):
		case err != nil:
			s.noteSetback(err)
		case c != nil && c.verdict == Mends:
			return s.closeIn(ctx, next, c)
		}
	}
	if s.setback != nil && installer.KindOf(s.setback) != installer.NoRelease {
		return s.setback
	}
	return &NoFitError{Tried: len(s.seen), Kept: s.Keep, Refusal: s.setback}
}

func (s *search) findInstallers() (err error) {
	if s.Place.Scratch == "" {
		if s.Place.Scratch, err = s.Prepare(); err != nil {
			return err
		}
	}
	s.wheels = installer.ForWheels(s.root.d.Inventory, s.Place)
	s.conda = installer.ForConda(s.root.d.Inventory, s.Place)
	if s.wheels == nil && s.conda == nil {
		return errors.New("neither uv nor a pip that could serve is in this environment or on PATH")
	}
	return nil
}

// noteSetback prefers a download that was too large, and then any reason that the user could remove, to the mere lack of a release.
func (s *search) noteSetback(err error) {
	onlyLack := installer.KindOf(s.setback) == installer.NoRelease && installer.KindOf(err) != installer.NoRelease
	firstOverBudget := installer.KindOf(s.setback) != installer.OverBudget && installer.KindOf(err) == installer.OverBudget
	if s.setback == nil || onlyLack || firstOverBudget {
		s.setback = err
	}
}

// push queues moves behind those that cost the same.
func (s *search) push(moves ...*move) {
	s.queue = append(s.queue, moves...)
	slices.SortStableFunc(s.queue, func(a, b *move) int { return a.cost - b.cost })
}

// NoFitError says that the search ended without a set of releases that mends every fault.
type NoFitError struct {
	// Tried counts the candidates that were staged.
	Tried int
	Kept  []string
	// Refusal is the installer's first, or nil.
	Refusal error
}

func (e *NoFitError) Error() string {
	text := "no release was found that fits"
	if e.Tried > 0 {
		text += fmt.Sprintf(" (%s tried)", finding.Count(e.Tried, "candidate"))
	}
	if e.Kept != nil {
		text += " with what --keep holds"
	}
	if refusal, ok := errors.AsType[*installer.Error](e.Refusal); ok && e.Tried == 0 {
		text += fmt.Sprintf(": %s says %q", refusal.Program, refusal.Says)
	}
	return text
}
