package loading

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/remedy"
	"github.com/culprit/culprit/internal/rules/rule"
	"github.com/culprit/culprit/internal/version"
)

// SymbolRemoved finds that a newer library has dropped a symbol that its consumer needs.
var SymbolRemoved = rule.Rule{
	Cause:   cause.SymbolRemoved,
	Explain: explainRemoved,
}

func explainRemoved(f *rule.Facts, x *rule.Failure) *finding.Finding {
	if x.Kind != loader.UndefinedSymbol && x.Kind != loader.MissingVersion {
		return nil
	}
	var removal *knowledge.Removal
	for _, problem := range x.Related {
		removal = cmp.Or(removal, knowledge.RemovalOf(problem.Name))
	}
	older := olderMajorWith(f, x)
	if removal == nil && older == "" && successorOf(x) == "" {
		return nil
	}
	found := &finding.Finding{
		Culprit: f.Machine.Tidy(cmp.Or(x.Path, x.Module.Path)),
		Summary: rule.ShortName(x.Wanted) + " no longer has it",
	}
	if x.When == loader.AtLoad {
		found.Summary = rule.ShortName(x.Wanted) + " no longer has " + rule.ShortSymbol(x.Name)
	}
	found.Needs(f.DescribeNeed(x))
	if x.Provider != nil {
		found.Add("loads", f.DescribeLoad(x.Path, x.Source))
	}
	if older != "" {
		found.Add("had it", f.Describe(older))
	}
	successor := successorOf(x)
	if removal != nil {
		found.Summary = fmt.Sprintf("%s %s removed %s", removal.Library, removal.Release, removal.Symbol)
		successor = cmp.Or(removal.Successor, successor)
		if pkg := f.Conda.Package(removal.Package); pkg != nil {
			found.Culprit = pkg.Name
			found.Add("found", inventory.OfConda(f.Conda, pkg).String())
			found.Propose(finding.Remedy{Packages: new(remedy.BeforeRemoval(removal))})
			return found
		}
	}
	advice := "update " + path.Base(x.Module.Path) + " to a release for this library"
	if successor != "" {
		advice += ", which would call " + successor
	}
	found.Advise(advice)
	if removal != nil {
		found.Advise(fmt.Sprintf("build it against a %s before %s", removal.Library, removal.Release))
	}
	return found
}

// olderMajorWith returns an older release of the library that has the symbol, or "".
func olderMajorWith(f *rule.Facts, x *rule.Failure) string {
	anyMajor := knowledge.AnyMajor(x.Wanted)
	if x.Kind != loader.UndefinedSymbol || anyMajor == "" {
		return ""
	}
	for _, other := range f.Copies(anyMajor, x.Process, x.Module) {
		if f.Release(other).Before(f.Release(x.Path)) && f.Open(other).Defines(x.Name) {
			return other
		}
	}
	return ""
}

// successorOf returns a later form of the function, which NVIDIA names with a "_v" suffix.
func successorOf(x *rule.Failure) string {
	if x.Kind != loader.UndefinedSymbol || x.Provider == nil || x.Provider.File.Contents == nil || x.Library() == nil {
		return ""
	}
	stem, number, _ := strings.Cut(x.Name, "_v")
	for _, export := range slices.Backward(slices.Sorted(x.Provider.File.Exports(stem + "_v"))) {
		if later := version.Version(export[len(stem)+2:]); later.Major() > version.Version(number).Major() {
			return strings.Clone(export)
		}
	}
	return ""
}
