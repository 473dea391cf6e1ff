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
	"github.com/culprit/culprit/internal/remedy"
)

// RefusedError says why a change of packages was not made.
type RefusedError struct{ Reason string }

func (e *RefusedError) Error() string { return e.Reason }

// rehearse returns the packages that a change would remove or replace, and changes none.
// The error is a *RefusedError if the installer cannot make the change, or if it could not be taken back.
func (s *Session) rehearse(ctx context.Context, inv *inventory.Inventory, change *finding.PackageChange) ([]journal.Package, error) {
	// Pkg and pixi go back by their lock files, which say exactly where each package is from.
	if change.Julia || remedy.IsPixi(inv, change) {
		return nil, nil
	}
	// Progress is no result.
	_, _ = fmt.Fprintln(s.Progress, "Asking the installer what it would change, and whether that can be taken back.")
	incoming, err := wouldInstall(ctx, inv, change)
	if err != nil {
		return nil, refusal(ctx, "the installer cannot carry it out", err)
	}
	installed := installedPackages(inv)
	var outgoing []journal.Package
	for _, name := range slices.Concat(change.Remove, incoming) {
		if why := whyLost(inv, installed, change, name); why != "" {
			return nil, &RefusedError{"it would replace a package for good: " + why}
		}
		if old := find(installed, journal.Package{Conda: change.Conda, Name: name}); old.Name != "" && !slices.Contains(outgoing, old) {
			outgoing = append(outgoing, old)
		}
	}
	if !change.Conda {
		return outgoing, nil
	}
	return outgoing, s.rehearseCondaUndo(ctx, inv, change, outgoing)
}

// rehearseCondaUndo checks that conda can get packages again. Their files alone would not do, since it also runs their scripts.
func (s *Session) rehearseCondaUndo(
	ctx context.Context, inv *inventory.Inventory, change *finding.PackageChange, outgoing []journal.Package,
) error {
	needed := slices.DeleteFunc(slices.Clone(outgoing), func(pkg journal.Package) bool {
		return staysAsItIs(pkg, change) || slices.Contains(s.obtainable, pkg)
	})
	s.noteAddresses(inv, needed)
	for _, back := range wayBack(needed, s.entry.Addresses) {
		if err := canObtain(ctx, inv, back); err != nil {
			return refusal(ctx, "what it would replace ("+strings.Join(back.Names(), ", ")+") could not be installed again", err)
		}
	}
	s.obtainable = append(s.obtainable, needed...)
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
	pins := func(r finding.Requirement) bool { return r.Name == pkg.Name && r.Spec.Exact() == pkg.Version }
	return change.Reinstall && !slices.Contains(change.Remove, pkg.Name) && slices.ContainsFunc(change.Install, pins)
}

// whyLost says why the package of this name could not be brought back after a change, or returns "".
func whyLost(inv *inventory.Inventory, installed []journal.Package, change *finding.PackageChange, name string) string {
	if !change.Conda {
		if _, elsewhere := wheelFiles(inv, name); elsewhere != nil {
			return name + " has a file outside this environment, " + elsewhere[0]
		}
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
