package fix

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/inventory/packaging"
	"github.com/culprit/culprit/internal/inventory/project"
	"github.com/culprit/culprit/internal/remedy"
	"github.com/culprit/culprit/internal/version"
	"github.com/culprit/culprit/internal/view/staged"
)

// uv, Poetry and pixi bring an environment back to what their lock file says, so a fix lasts only if that says it too.

// declarer works out what a project has to say for a staged change to last.
type declarer struct {
	inv     *inventory.Inventory
	project *project.Project
	change  *staged.Change
	// marker narrows what is newly declared to some machines, or is "".
	marker string
}

// describeLasting adds to a fix what a project's tool will do, so that the user knows before agreeing.
func describeLasting(fix *finding.Fix, d *diagnose.Diagnosis, change *staged.Change) {
	commands := projectCommands(d.Inventory, change)
	if commands == nil {
		return
	}
	p := project.Of(d.Inventory)
	remedy.TerminalOf(d.Machine).Write(fix, remedy.Script(commands)...)
	caveat := fmt.Sprintf("%s brings %s and %s into line", p.Tool, path.Base(p.Manifest), path.Base(p.Lock))
	fix.Summary = remedy.WithCaveats(fix.Summary, []string{caveat})
}

// projectCommands returns the commands with which a project's tool is to take a staged change on. It is nil if there is no need.
func projectCommands(inv *inventory.Inventory, change *staged.Change) [][]string {
	d := declarer{inv: inv, project: project.Of(inv), change: change}
	switch {
	case !d.project.Managed():
		return nil
	case d.project.Tool == project.Pixi:
		return d.pixiCommands()
	}
	return d.edit().Commands(d.project)
}

// declarations returns the places where the project asks for a package on this machine.
func (d declarer) declarations(name string) (found []project.Dependency) {
	for _, declared := range d.project.Dependencies() {
		if declared.Name == name && (declared.Marker == "" || packaging.MarkerHolds(d.inv, declared.Marker)) {
			found = append(found, declared)
		}
	}
	return found
}

// asked returns the requirement for which a package was staged, or false if it only follows another.
func asked(change *staged.Change, pkg staged.Package) (finding.Requirement, bool) {
	i := slices.IndexFunc(change.Requirements, func(r finding.Requirement) bool { return r.Package() == pkg.Name })
	if i < 0 {
		return finding.Pin(pkg.Name, pkg.Version), false
	}
	return change.Requirements[i], true
}

func has(packages []staged.Package, name string) bool {
	return slices.ContainsFunc(packages, func(pkg staged.Package) bool { return pkg.Name == name })
}

// edit leaves the manifest alone where the lock file has the right release already, and only the environment had strayed.
func (d declarer) edit() remedy.ProjectEdit {
	edit := remedy.ProjectEdit{Index: d.change.Index}
	locked := d.project.Locked()
	for _, pkg := range d.change.Remove {
		if !has(d.change.Add, pkg.Name) {
			edit.Remove = append(edit.Remove, d.declarations(pkg.Name)...)
		}
	}
	for _, pkg := range d.change.Add {
		installedByHand := locked[pkg.Name] == nil && has(d.change.Remove, pkg.Name)
		if !installedByHand && !isLocked(locked, pkg.Name, pkg.Version) {
			d.declare(&edit, pkg)
		}
	}
	return edit
}

func isLocked(locked map[string][]version.Version, name string, release version.Version) bool {
	return slices.ContainsFunc(locked[name], func(other version.Version) bool {
		return version.Compare(other, release) == 0 && (other == other.Public()) == (release == release.Public())
	})
}

// declare changes as little of the manifest as lets the tool arrive at a release.
func (d declarer) declare(edit *remedy.ProjectEdit, pkg staged.Package) {
	requirement, wasAsked := asked(d.change, pkg)
	pin := finding.Pin(pkg.Name, pkg.Version)
	// Only uv can be steered to a release within bounds.
	if d.project.Tool != project.UV {
		requirement.Spec = pin.Spec
	}
	declarations := d.declarations(pkg.Name)
	locking := project.Dependency{Name: pkg.Name, Spec: pin.Spec, Marker: d.marker}
	for _, declared := range declarations {
		if locking.Marker == "" {
			locking.Marker = declared.Marker
		}
		allows := d.project.Tool == project.UV && declared.Spec.Allows(pkg.Version)
		if allows && (!wasAsked || d.marker != "") {
			continue
		}
		bounded := requirement
		if allows && requirement.Spec.Exact() == "" {
			bounded.Spec = version.Intersect(declared.Spec, requirement.Spec)
		} else if requirement.Spec == "" {
			bounded.Spec = pin.Spec
		}
		edit.Add = append(edit.Add, remedy.Redeclare(declared, bounded))
	}
	if wasAsked && declarations == nil {
		edit.Add = append(edit.Add, remedy.Redeclare(project.Dependency{Marker: d.marker}, requirement))
	}
	edit.Lock = append(edit.Lock, locking)
}

// pinStrays declares the packages for which the tool has chosen another release than the one that was proved.
func (d declarer) pinStrays() (edit remedy.ProjectEdit) {
	locked := d.project.Locked()
	for _, pkg := range d.change.Add {
		if locked[pkg.Name] != nil && !isLocked(locked, pkg.Name, pkg.Version) {
			edit.Add = append(edit.Add, remedy.Redeclare(project.Dependency{Marker: d.marker}, finding.Pin(pkg.Name, pkg.Version)))
		}
	}
	return edit
}

// pixiCommands also installs, since pixi would install again whatever another has put there.
// It is nil for a change that pixi has no words for.
func (d declarer) pixiCommands() [][]string {
	change := &finding.PackageChange{Index: d.change.Index}
	for _, pkg := range d.change.Add {
		change.Conda = pkg.Conda
		sameRelease := slices.ContainsFunc(d.change.Remove, func(old staged.Package) bool {
			return old.Name == pkg.Name && old.Version == pkg.Version && old.Build == pkg.Build
		})
		requirement, wasAsked := asked(d.change, pkg)
		if !sameRelease && (wasAsked || d.declarations(pkg.Name) != nil) {
			requirement.Spec = finding.Pin(pkg.Name, pkg.Version).Spec
			change.Install = append(change.Install, requirement)
		}
	}
	for _, pkg := range d.change.Remove {
		change.Conda = pkg.Conda
		if !has(d.change.Add, pkg.Name) && d.declarations(pkg.Name) != nil {
			change.Remove = append(change.Remove, pkg.Name)
		}
	}
	if !change.Conda && (change.Index != "" || change.Names() == nil) {
		return nil
	}
	if change.Names() == nil {
		change.Reinstall = true
		change.Install = d.change.Requirements
	}
	return remedy.PixiCommands(d.inv, change)
}

// relock has uv or Poetry take a staged change into the project's files.
func (s *Session) relock(ctx context.Context, inv *inventory.Inventory, change *staged.Change) error {
	d := declarer{inv: inv, project: project.Of(inv), change: change}
	attempt := func() error {
		if err := s.run(ctx, d.edit().Commands(d.project)); err != nil {
			return err
		}
		return s.run(ctx, d.pinStrays().Commands(d.project))
	}
	err := s.Journal.Rewrite(s.entry, d.project.Files(), func(startOver func() error) error {
		if err := attempt(); err == nil || ctx.Err() != nil {
			return err
		}
		// A lock file is for all the Pythons and systems that the project allows, and the release may not serve them all.
		d.marker = thisMachine(inv)
		if err := startOver(); err != nil {
			return err
		}
		return attempt()
	})
	if err != nil {
		return fmt.Errorf("the fix would not last, since %s could not be changed: %w", d.project.Lock, err)
	}
	return nil
}

func thisMachine(inv *inventory.Inventory) string {
	system := "linux"
	if inv.OnWindows() {
		system = "win32"
	}
	return fmt.Sprintf("python_version == '%s' and sys_platform == '%s'", inv.Python.Version.Cut(2), system)
}
