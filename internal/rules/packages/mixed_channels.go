package packages

import (
	"fmt"
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/rules/rule"
)

// MixedChannels finds that conda packages that link to each other come from different channels.
var MixedChannels = rule.Rule{
	Cause:   cause.MixedChannels,
	Explain: explainMixedChannels,
}

func explainMixedChannels(f *rule.Facts, x *rule.Failure) *finding.Finding {
	if !x.LacksSymbols() || f.Conda == nil || f.LoadsFromOutside(x) || knowledge.RemovalOf(x.Name) != nil ||
		rule.IsStandardCxx(x.Name) || strings.Contains(x.Wanted, "stdc++") {
		return nil
	}
	consumer := f.Owner(x.Module.Path)
	var provider *inventory.Package
	if x.Provider != nil {
		provider = f.Owner(x.Path)
	} else if x.Framework.Base != nil && rule.IsTorchSymbol(x.Name) {
		provider = x.Framework.Base.Package
	}
	if consumer == nil || provider == nil || consumer.Channel == "" || provider.Channel == "" || consumer.Channel == provider.Channel {
		return nil
	}
	found := &finding.Finding{Culprit: consumer.Name}
	found.Summary = fmt.Sprintf("%s is from %s, and the %s that it links to is from %s",
		consumer.Name, consumer.Channel, provider.Name, provider.Channel)
	found.Needs(f.DescribeNeed(x))
	found.Add("has", provider.String())
	found.Propose(finding.Remedy{
		Summary: "take " + consumer.Name + " from " + provider.Channel + " too",
		Packages: &finding.PackageChange{
			Conda:   true,
			Index:   provider.Channel,
			Install: []finding.Requirement{{Name: provider.Channel + "::" + consumer.Name}, finding.Pin(provider.Name, provider.Version)},
		},
	})
	return found
}
