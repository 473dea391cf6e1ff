package search

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/culprit/culprit/internal/installer"
	"github.com/culprit/culprit/internal/version"
)

// make resolves, stages and judges a move, and queues what follows from it. The candidate is nil if the move leads nowhere.
func (s *search) make(ctx context.Context, m *move) (*candidate, error) {
	c, err := s.resolve(ctx, m)
	if installer.KindOf(err) == installer.NoRelease {
		s.afterRefusal(m)
	}
	if c == nil {
		return nil, err
	}
	// What gives up less may be only a download away.
	if installer.KindOf(s.setback) == installer.OverBudget && s.takesBack(c) {
		return nil, nil
	}
	earlier := s.seen[c.key()]
	if later := s.weigh(m, c); later.cost > m.cost && earlier == nil && !m.weighed && !s.closingIn {
		// The installer's answer is remembered, and nothing has been downloaded for it that the installer did not need.
		s.push(later)
		return nil, nil
	}
	if earlier == nil {
		if err := s.stage(ctx, c); err != nil {
			return nil, err
		}
		if err := s.judge(ctx, c, m.from); err != nil {
			return nil, err
		}
		s.seen[c.key()] = c
		s.report(c)
	} else {
		c = earlier
	}
	if c.verdict == Mends || s.closingIn {
		return c, nil
	}
	s.afterVerdict(m, c)
	switch {
	case earlier != nil:
	case c == s.best:
		// A fault is gone for good, so the other ways to mend it are of no more use.
		s.queue = nil
		c.cost = 0
		c.walked = nil
		s.expand(c)
	case c.verdict != SameFault && len(c.faults) > 0 && c.hasOnlyTangles():
		// What is left takes no search.
		c.cost = 0
		s.expand(c)
	case c.verdict != SameFault:
		c.cost = m.cost + costOfDetour
		s.expand(c)
	case m.first && m.span != nil && m.span.high == "":
		// The newest release of one of a set may be behind the others, which a rule then knows to take back to it.
		c.cost = m.cost
		for _, f := range c.faults {
			if f.id == m.fault {
				s.offer(c, f, 0, proposed(c, f))
			}
		}
	}
	return c, nil
}

// weigh returns a move with the cost of what it turns out to change, beyond what it named.
func (s *search) weigh(m *move, c *candidate) *move {
	const replacedForOneStep = 2
	weighed := *m
	weighed.weighed = true
	cost := 0
	replaced := 0
	for _, release := range c.incoming {
		installed := m.from.versionOf(release.Name, m.conda)
		if installed == "" || installed == release.Version {
			continue
		}
		if breaksExtra(m.from.d, release) {
			cost = max(cost, costOfGuess)
		}
		if !slices.Contains(m.moved(), release.Name) {
			replaced++
			cost = max(cost, s.wants.rank(release.Name)*costOfRank)
			if s.wants.heavy[release.Name] {
				weighed.chargeHeavy()
			}
		}
		// A release from long ago may import, and yet lack all that the user installed the package for.
		if s.wants.named[release.Name] {
			cost = max(cost, min(seriesBack(installed, release.Version)-1, costOfGuess))
		}
	}
	weighed.cost += cost + replaced/replacedForOneStep
	return &weighed
}

// takesBack reports whether a candidate has an older series of a package that the user asked for.
func (s *search) takesBack(c *candidate) bool {
	return slices.ContainsFunc(c.incoming, func(release installer.Release) bool {
		return s.wants.named[release.Name] && seriesBack(s.root.versionOf(release.Name, c.conda), release.Version) > 0
	})
}

// afterRefusal gives the installer more freedom, or goes on with the rest of a span.
func (s *search) afterRefusal(m *move) {
	if m.span != nil {
		s.pushSpans(m, m.span.split("", ""))
	}
	if !m.first || m.freedom == anything {
		return
	}
	freer := *m
	freer.weighed = false
	freer.freedom++
	// Where a bound or a rule says what to install, the installer's answer will tell the cost.
	if m.span != nil || m.asOf != nil {
		freer.cost += costOfDetour
		if freer.freedom == anything {
			freer.chargeHeavy()
		}
	}
	s.push(&freer)
}

// afterVerdict queues the moves that are like one that did not mend everything.
func (s *search) afterVerdict(m *move, c *candidate) {
	left := m.fault
	if !slices.ContainsFunc(c.faults, func(f fault) bool { return f.id == m.fault }) {
		left = "harm"
		if len(c.faults) > 0 {
			left = c.faults[0].id
		}
	}
	switch {
	case m.span != nil:
		s.pushSpans(m, m.span.split(c.versionOf(m.span.name, m.conda).Public(), left))
		// The newest release that fits what is installed may not be new enough.
		if m.first && m.span.high == "" && left == m.fault {
			beyond := *m
			beyond.span = &span{name: m.span.name, low: c.versionOf(m.span.name, m.conda).Public(), lowFault: left}
			s.afterRefusal(&beyond)
		}
	case m.again && !m.source.Fresh && !m.conda && left == m.fault:
		fresh := *m
		fresh.source.Fresh = true
		s.push(&fresh)
	case m.asOf == nil && !m.again && !m.conda && m.install != nil:
		// The newest release within the bounds may be too new for those that set them.
		dated := *m
		dated.asOf = dependentsOf(m.from, m.install)
		dated.cost += costOfStep
		if dated.asOf != nil {
			s.push(&dated)
		}
	}
}

func (s *search) pushSpans(m *move, spans []span) {
	for _, rest := range spans {
		next := *m
		next.span = &rest
		next.first = false
		next.weighed = false
		next.cost += rest.promise(m.fault)
		s.push(&next)
	}
}

func (s *search) report(c *candidate) {
	if s.Progress == nil {
		return
	}
	judged := Candidate{Moves: movesOf(c.change), Verdict: c.verdict, LookSeconds: seconds(c.looking), TrialSeconds: seconds(c.trying)}
	if len(c.faults) > 0 {
		judged.Left = c.faults[0].found.Summary
	}
	s.Progress(judged)
}

func seconds(took time.Duration) float64 { return float64(took.Milliseconds()) / 1000 }

// key is the same for candidates that change the same.
func (c *candidate) key() string {
	var parts []string
	for _, release := range c.incoming {
		parts = append(parts, fmt.Sprint(keyOf(release)))
	}
	slices.Sort(parts)
	edits, _ := json.Marshal(c.variables) // Edits are only text.
	return fmt.Sprint(parts, slices.Sorted(slices.Values(c.removed)), string(edits))
}

// versionOf returns the version that a package has in a candidate that has been looked at, or "".
func (c *candidate) versionOf(name string, inConda bool) version.Version {
	if pkg := c.d.Conda.Package(name); inConda && pkg != nil {
		return pkg.Version
	}
	if wheel := c.d.Python.Distribution(name); !inConda && wheel != nil {
		return wheel.Version
	}
	return ""
}
