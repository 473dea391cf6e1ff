package rules

import (
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/object"
	"github.com/culprit/culprit/internal/shell"
)

var eagerBinding = Rule{
	Cause: "eager-binding",
	Title: "a program binds optional driver functions at start-up",
	Help: `Bindings such as go-nvml name every function of the newest driver, open the driver themselves, and call only what it has. That relies on lazy binding. Linked with "-z now", as hardened toolchains do by default, or run with LD_BIND_NOW, the program dies at start-up on the first function that is not there.

The fix is to link lazily, or to look the functions up at run time.`,
	Avoid:   "updating the driver: the next release of the binding will name newer functions again",
	explain: explainEagerBinding,
}

func explainEagerBinding(f *Facts, x *failure) *finding.Finding {
	library := knowledge.LibraryExporting(x.Name)
	if x.Kind != loader.UndefinedSymbol || x.When != loader.AtLoad || library == nil || !library.Driver ||
		x.Module.File.Use(&x.Symbol) != object.OnCall || (!x.Module.File.BindNow && f.Machine.Getenv("LD_BIND_NOW") == "") {
		return nil
	}
	found := &finding.Finding{Summary: "it binds functions of " + library.Title + " before it can check for them", Culprit: f.Machine.Tidy(x.Module.Path)}
	found.Add(labelNeeds, f.needs(x))
	if x.Provider != nil {
		found.Add(labelLoads, f.loads(x.Path, x.Source))
	}
	if !x.Module.File.BindNow {
		found.Culprit = "LD_BIND_NOW"
		found.Add("because", "LD_BIND_NOW is set"+f.setAt("LD_BIND_NOW", f.Machine.Getenv("LD_BIND_NOW")))
		found.Propose(edit(finding.VariableEdit{Name: "LD_BIND_NOW"}))
		return found
	}
	found.Add("because", "it was linked with -z now")
	found.Advise("link it with `-Wl,-z,lazy`; for a Go program", shell.Run("go", "build", "-ldflags=-extldflags=-Wl,-z,lazy"))
	return found
}
