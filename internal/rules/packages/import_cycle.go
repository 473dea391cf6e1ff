package packages

import (
	"fmt"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/imports"
	"github.com/culprit/culprit/internal/rules/rule"
)

// ImportCycle finds that two modules each need the other before they have finished being imported.
var ImportCycle = rule.Rule{Cause: cause.ImportCycle, ExplainImport: explainCycle}

func explainCycle(_ *rule.Facts, x *rule.ImportFault) *finding.Finding {
	if x.Kind != imports.EarlyName {
		return nil
	}
	asker := x.Asker().Module
	found := &finding.Finding{Culprit: x.File}
	found.Summary = fmt.Sprintf("%s and %s import each other, and %s is not defined yet", x.Module, asker, x.Wanted())
	x.AddChain(found)
	found.Advise(fmt.Sprintf("move %s into a third module, or have %s import it inside the function that uses it", x.Name, asker))
	return found
}
