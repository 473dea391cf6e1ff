package loading

import (
	"fmt"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/rules/propose"
	"github.com/culprit/culprit/internal/rules/rule"
	"github.com/culprit/culprit/internal/version"
)

// ExecStack finds that a library asks for an executable stack, which glibc now refuses.
var ExecStack = rule.Rule{
	Cause:   cause.ExecStack,
	Explain: explainExecStack,
}

func explainExecStack(f *rule.Facts, x *rule.Failure) *finding.Finding {
	if x.Kind != loader.ExecStack {
		return nil
	}
	found := &finding.Finding{Culprit: f.Machine.Tidy(x.Path)}
	found.Summary = fmt.Sprintf("%s asks for an executable stack, which glibc %s refuses",
		rule.ShortName(x.Path), x.Process.Runtime.Version)
	found.Add("file", f.Describe(x.Path))
	allow := propose.Edit(finding.VariableEdit{Name: "GLIBC_TUNABLES", Prepend: []string{"glibc.rtld.execstack=2"}})
	allow.Summary = "allow executable stacks in this environment, as glibc did before 2.41"
	found.Propose(allow)
	if owner := f.Owner(x.Path); owner != nil && owner.Manager != inventory.Debian {
		found.Propose(finding.Remedy{Summary: "move to a newer build", Packages: &finding.PackageChange{
			Conda: owner.Manager == inventory.Conda, Install: []finding.Requirement{
				{Name: owner.Name, Spec: version.Spec(">" + owner.Version.Public())},
			},
		}})
	} else {
		found.Advise("link it again with `-z noexecstack`")
	}
	return found
}
