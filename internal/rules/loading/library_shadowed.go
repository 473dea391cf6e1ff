package loading

import (
	"fmt"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/rules/propose"
	"github.com/culprit/culprit/internal/rules/rule"
)

// LibraryShadowed finds that an unfit copy of a library is found before a fitting one.
var LibraryShadowed = rule.Rule{
	Cause:   cause.LibraryShadowed,
	Explain: explainShadowed,
}

func explainShadowed(f *rule.Facts, x *rule.Failure) *finding.Finding {
	if !x.LacksSymbols() || x.Provider == nil || len(x.Fits()) == 0 {
		return nil
	}
	good := x.Fits()[0]
	age := "another"
	if f.Release(x.Path).Before(f.Release(good)) {
		age = "an older"
	} else if f.Release(good).Before(f.Release(x.Path)) {
		age = "a newer"
	}
	// An environment's own copy is not a stranger, whatever else the machine has.
	if f.Holds(x.Path) && !f.Holds(good) {
		return nil
	}
	how := "is found first"
	if x.AfterOther {
		how = "is loaded already"
	}
	found := &finding.Finding{
		Summary: fmt.Sprintf("%s %s %s", age, rule.ShortName(x.Wanted), how),
		Culprit: f.Machine.Tidy(x.Path), Root: f.RootOf(x.Path, x.Source),
	}
	found.Needs(f.DescribeNeed(x))
	found.Add("loads", f.DescribeLoad(x.Path, x.Source))
	found.Add("hides", f.Describe(good)+", which has what is needed")
	propose.Prefer(f, found, x.Process, x.Path, x.Source, good)
	return found
}
