package rules

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/version"
)

var abiMismatch = Rule{
	Cause: "abi-mismatch",
	Title: "an extension was built for another version of its host",
	Help: `A compiled extension calls into the framework that it was built against, and PyTorch's C++ interface changes with every release. The message is an undefined symbol with a mangled name, such as _ZN3c10..., or an operator that "does not exist". PyTorch also moved to the C++11 string ABI between 2.5 and 2.7, which renames every function that takes a string.

The same cause covers an extension module built for another Python or platform or for NumPy 1 ("_ARRAY_API not found"), and any other symbol that no loaded library defines.

The fix is the build for what is installed.`,
	Avoid:   "changing the driver or the CUDA toolkit, which play no part in this",
	explain: explainABI,
	check:   checkNumPy,
}

// explainABI is the last resort for a symbol, so it never declines one.
func explainABI(f *Facts, x *failure) *finding.Finding {
	if !x.lacksSymbols() {
		return nil
	}
	owner := f.Owner(x.Module.Path)
	base := x.Framework.Base
	found := &finding.Finding{Culprit: f.Machine.Tidy(x.Module.Path)}
	found.Add(labelNeeds, f.needs(x))
	name := shortName(x.Module.Path)
	if owner != nil {
		name = owner.Name
	}
	switch {
	case base != nil && base.Name == "torch" && slices.ContainsFunc(x.related, func(p loader.Problem) bool { return IsTorchSymbol(p.Name) }):
		found.Culprit = name
		found.Summary = name + " was built for another PyTorch"
		if built := f.builtFor(x.Framework, owner); built != "" && !base.Version.StartsWith(built) {
			found.Summary = fmt.Sprintf("%s was built for torch %s, and torch is %s", name, built, base.Version.Public())
		} else if abi := f.otherStringABI(x); abi != "" {
			found.Summary = name + " and torch were built with different C++ string ABIs"
			found.Add("abi", abi)
		}
		found.Add("has", cmp.Or(base.Package, &inventory.Package{Manager: inventory.Wheel, Name: base.Name}).String())
		f.proposeMatching(found, owner, base)
	case strings.HasPrefix(strings.TrimLeft(x.Name, "_"), "Py") && f.Python != nil && x.Process.Program.Path != loader.BareProgram:
		found.Summary = fmt.Sprintf("%s was built for another Python than %s", name, f.Python.Version)
		if owner != nil {
			found.Propose(f.reinstall(owner))
		}
	case x.Provider != nil:
		found.Summary = fmt.Sprintf("%s was built for another %s", name, shortName(x.wanted))
		found.Add(labelLoads, f.loads(x.Path, x.Source))
		// One library can fail dozens of a package's modules.
		found.Root = name + " " + f.Machine.Tidy(x.Path)
		if own := f.Owner(x.Path); owner != nil && own != nil && own.Name == owner.Name {
			found.Summary = fmt.Sprintf("%s is not the one that the rest of %s was built for", path.Base(x.Path), name)
			found.Propose(f.reinstall(owner))
		}
	default:
		found.Summary = "nothing that is loaded defines " + ShortSymbol(x.Name)
		if x.Process.Program.Path == loader.BareProgram {
			found.Advise("if this is a plug-in that relies on its host, name the host with --host")
		}
	}
	if found.Remedies == nil {
		found.Advise("use the build of " + name + " for the libraries that are installed, or rebuild it here")
	}
	return found
}

// builtFor returns the PyTorch release that an extension names, or "".
func (f *Facts) builtFor(subject *plan.Framework, owner *inventory.Package) version.Version {
	if owner != nil && subject.BaseVersion == "" {
		for _, r := range owner.Requires() {
			if (r.Name == "torch" || r.Name == "pytorch") && (r.Spec.Exact() != "" || owner.Manager == inventory.Conda) {
				return r.Spec.Lowest().Public()
			}
		}
	}
	return subject.BaseVersion
}

// otherStringABI compares the extension's kind of std::string with PyTorch's,
// which one of libc10's own exports shows.
func (f *Facts) otherStringABI(x *failure) string {
	c10 := x.Process.Loaded("libc10.so")
	if c10 == nil {
		return ""
	}
	modern := func(symbol string) bool { return strings.Contains(symbol, "cxx11") }
	torchIsModern := slices.ContainsFunc(slices.Collect(c10.File.Exports("_ZN3c105Error")), modern)
	for _, problem := range x.related {
		if takesString := strings.Contains(readableSymbol(problem.Name), "std::string") || modern(problem.Name); takesString && modern(problem.Name) != torchIsModern {
			flag := map[bool]int{true: 1}
			return fmt.Sprintf("the extension has _GLIBCXX_USE_CXX11_ABI=%d, and torch has %d", flag[!torchIsModern], flag[torchIsModern])
		}
	}
	return ""
}
