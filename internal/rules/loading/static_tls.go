package loading

import (
	"fmt"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/rules/propose"
	"github.com/culprit/culprit/internal/rules/rule"
)

// StaticTLS finds that libraries that are opened late have used up static thread-local space.
var StaticTLS = rule.Rule{
	Cause:   cause.StaticTLS,
	Explain: explainStaticTLS,
}

func explainStaticTLS(f *rule.Facts, x *rule.Failure) *finding.Finding {
	if x.Kind != loader.StaticTLS {
		return nil
	}
	size := x.Provider.File.TLS.Size
	found := &finding.Finding{
		Summary: "no static thread-local space is left for " + rule.ShortName(x.Path),
		Culprit: f.Machine.Tidy(x.Path),
	}
	found.Needs(fmt.Sprintf("%d bytes, for %s", size, f.Describe(x.Path)))
	found.Add("spare", fmt.Sprintf("%d bytes before this load", x.Process.SpareTLS()))
	found.Propose(propose.Edit(finding.VariableEdit{Name: "LD_PRELOAD", Prepend: []string{found.Culprit}}))
	if x.Process.Runtime.Features.TLSTunables {
		found.Propose(propose.Edit(finding.VariableEdit{
			Name:    "GLIBC_TUNABLES",
			Prepend: []string{fmt.Sprint("glibc.rtld.optional_static_tls=", (size/4096+2)*4096)},
		}))
	}
	return found
}
