package fix

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/journal"
	"github.com/culprit/culprit/internal/plan"
)

// RefusedError says why a change of packages was not made.
type RefusedError struct{ Reason string }

func (e *RefusedError) Error() string { return e.Reason }

// rehearse returns a *RefusedError unless the installer can make a change, and
// can also get everything again that it would remove or replace. It changes no package.
func (s *Session) rehearse(ctx context.Context, inv *inventory.Inventory, change *finding.PackageChange) error {
	// Pkg and pixi go back by their lock files, which say exactly where each package is from.
	if change.Julia || isPixi(inv, change) {
		return nil
	}
	_, _ = fmt.Fprintln(s.Progress, "Asking the installer what it would change, and whether that can be taken back.") // Progress is no result.
	incoming, err := wouldInstall(ctx, inv, change)
	if err != nil {
		return refusal(ctx, "the installer cannot carry it out", err)
	}
	installed := installedPackages(inv)
	var outgoing []journal.Package
	for _, name := range slices.Concat(change.Remove, incoming) {
		if why := whyLost(inv, installed, change, name); why != "" {
			return &RefusedError{"it would replace a package for good: " + why}
		}
		old := find(installed, journal.Package{Conda: change.Conda, Name: name})
		if old.Name != "" && !staysAsItIs(old, change) && !slices.Contains(outgoing, old) && !slices.Contains(s.obtainable, old) {
			outgoing = append(outgoing, old)
		}
	}
	if change.Conda {
		s.noteAddresses(inv, outgoing)
	}
	for _, back := range wayBack(outgoing, s.entry.Addresses) {
		if err := canObtain(ctx, inv, back); err != nil {
			return refusal(ctx, "what it would replace ("+strings.Join(namesIn(back), ", ")+") could not be installed again", err)
		}
	}
	s.obtainable = append(s.obtainable, outgoing...)
	return nil
}

// noteAddresses keeps the first address of each package, which is that from before the whole fix.
func (s *Session) noteAddresses(inv *inventory.Inventory, packages []journal.Package) {
	if s.entry.Addresses == nil {
		s.entry.Addresses = map[string]string{}
	}
	for _, pkg := range packages {
		if _, noted := s.entry.Addresses[pkg.Name]; !noted {
			s.entry.Addresses[pkg.Name] = inv.Conda.Address(inv.Conda.Package(pkg.Name))
		}
	}
}

func refusal(ctx context.Context, reason string, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return &RefusedError{reason + ": " + err.Error()}
}

// staysAsItIs reports whether a package is only reinstalled. Installers fetch it before they touch the old copy.
func staysAsItIs(pkg journal.Package, change *finding.PackageChange) bool {
	return change.Reinstall && !slices.Contains(change.Remove, pkg.Name) && slices.ContainsFunc(change.Install, func(r finding.Requirement) bool {
		return r.Name == pkg.Name && r.Spec.Exact() == pkg.Version
	})
}

// whyLost says why the package of this name could not be brought back after a change, or returns "".
func whyLost(inv *inventory.Inventory, installed []journal.Package, change *finding.PackageChange, name string) string {
	if !change.Conda {
		return whyIrreplaceable(inv, name)
	}
	// conda writes over a wheel of the same project, and takes its files along when it is removed.
	projects := []string{python.Normalize(name)}
	if torch := plan.Named("torch"); slices.Contains(torch.Conda, name) {
		projects = append(projects, torch.Name)
	}
	for _, project := range projects {
		if find(installed, journal.Package{Name: project}).Name != "" {
			return "conda's " + name + " would overwrite the " + project + " that pip installed"
		}
	}
	return ""
}
