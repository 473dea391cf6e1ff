package rules

import (
	"fmt"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/loader"
)

var staticTLS = Rule{
	Cause: "static-tls",
	Title: "libraries that are opened late have used up static thread-local space",
	Help: `Some libraries, such as OpenMP runtimes and allocators, reach their thread-local variables at a fixed offset. glibc sets aside about 1.6 KiB for those that are opened after a program has started. When it is gone the message is "cannot allocate memory in static TLS block", and which library gets it depends on the order of imports.

The fix preloads the library, so that room is made for it at start-up, or asks glibc for more room.`,
	Avoid:   "adding memory: this space has a fixed size",
	explain: explainStaticTLS,
}

func explainStaticTLS(f *Facts, x *failure) *finding.Finding {
	if x.Kind != loader.StaticTLS {
		return nil
	}
	size := x.Provider.File.TLS.Size
	found := &finding.Finding{Summary: "no static thread-local space is left for " + shortName(x.Path), Culprit: f.Machine.Tidy(x.Path)}
	found.Add(labelNeeds, fmt.Sprintf("%d bytes, for %s", size, f.describe(x.Path)))
	found.Add("spare", fmt.Sprintf("%d bytes before this load", x.Process.SpareTLS()))
	found.Propose(edit(finding.VariableEdit{Name: "LD_PRELOAD", Prepend: []string{found.Culprit}}))
	if x.Process.Runtime.Features.TLSTunables {
		found.Propose(edit(finding.VariableEdit{Name: "GLIBC_TUNABLES", Prepend: []string{fmt.Sprint("glibc.rtld.optional_static_tls=", (size/4096+2)*4096)}}))
	}
	return found
}
