package loading

import (
	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/object"
	"github.com/culprit/culprit/internal/rules/propose"
	"github.com/culprit/culprit/internal/rules/rule"
	"github.com/culprit/culprit/internal/shell"
)

// EagerBinding finds that a program binds optional driver functions at start-up.
var EagerBinding = rule.Rule{
	Cause:   cause.EagerBinding,
	Explain: explainEagerBinding,
}

func explainEagerBinding(f *rule.Facts, x *rule.Failure) *finding.Finding {
	library := knowledge.LibraryExporting(x.Name)
	if x.Kind != loader.UndefinedSymbol || x.When != loader.AtLoad || library == nil || !library.Driver ||
		x.Module.File.Use(&x.Symbol) != object.OnCall || (!x.Module.File.BindNow && f.Machine.Getenv("LD_BIND_NOW") == "") {
		return nil
	}
	found := &finding.Finding{
		Summary: "it binds functions of " + library.Title + " before it can check for them",
		Culprit: f.Machine.Tidy(x.Module.Path),
	}
	found.Needs(f.DescribeNeed(x))
	if x.Provider != nil {
		found.Add("loads", f.DescribeLoad(x.Path, x.Source))
	}
	if !x.Module.File.BindNow {
		found.Culprit = "LD_BIND_NOW"
		found.Add("because", "LD_BIND_NOW is set"+f.SetAt("LD_BIND_NOW", f.Machine.Getenv("LD_BIND_NOW")))
		found.Propose(propose.Edit(finding.VariableEdit{Name: "LD_BIND_NOW"}))
		return found
	}
	found.Add("because", "it was linked with -z now")
	found.Advise("link it with `-Wl,-z,lazy`; for a Go program", shell.Run("go", "build", "-ldflags=-extldflags=-Wl,-z,lazy"))
	return found
}
