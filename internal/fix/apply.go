package fix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"slices"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/journal"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/remedy"
	"github.com/culprit/culprit/internal/shell"
	"github.com/culprit/culprit/internal/version"
)

// Session applies and undoes fixes in one home, whose journal it holds locked.
type Session struct {
	Home    Home
	Journal *journal.Journal
	// Progress receives what package managers print.
	Progress io.Writer
	// Diagnose looks at the target afresh, as a newly activated shell with
	// these edits would see it.
	Diagnose func(edits []finding.VariableEdit) (*diagnose.Diagnosis, error)

	// Edits are the variable edits in force, those of this session included.
	Edits []finding.VariableEdit

	entry *journal.Entry
	// failed holds the imports that really failed before anything was changed.
	failed map[string]bool
	// obtainable are the conda packages that the installer has shown it can get again.
	obtainable []journal.Package
}

// Apply carries out a plan. Several plans of one session make one journal
// entry. A step that could not be taken back is left out, and returned. After an error, call RollBack.
func (s *Session) Apply(ctx context.Context, d *diagnose.Diagnosis, plan *Plan) (refused []Refusal, err error) {
	if s.entry == nil {
		s.failed = reproduce(ctx, d)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		s.entry = new(journal.Entry)
	}
	if err := s.writeFiles(plan); err != nil {
		return nil, err
	}
	for _, step := range plan.Steps {
		change := step.Fix.Remedy.Packages
		if change == nil {
			continue
		}
		// An earlier step may have changed what is installed.
		if d, err = s.Diagnose(s.Edits); err != nil {
			return nil, err
		}
		outgoing, err := s.rehearse(ctx, d.Inventory, change)
		if refusal, ok := errors.AsType[*RefusedError](err); ok {
			refused = append(refused, Refusal{step, refusal.Reason})
			continue
		} else if err != nil {
			return nil, err
		}
		s.entry.Summary = append(s.entry.Summary, step.Fix.Summary)
		if err := s.changePackages(ctx, d.Inventory, change, outgoing); err != nil {
			return nil, err
		}
	}
	return refused, nil
}

// Refusal is a step that was not carried out.
type Refusal struct {
	Step   Step
	Reason string
}

// writeFiles makes a plan's links and activation scripts.
func (s *Session) writeFiles(plan *Plan) error {
	var files []journal.File
	for _, step := range plan.Steps {
		if step.Fix.Remedy.Packages == nil {
			s.entry.Summary = append(s.entry.Summary, step.Fix.Summary)
		}
		if link := step.Fix.Remedy.Link; link != nil {
			files = append(files, journal.File{Path: link.Path, State: journal.State{Link: link.Target}})
		}
	}
	s.entry.Variables = joinEdits(s.entry.Variables, plan.Variables)
	if plan.Variables != nil {
		s.Edits = joinEdits(recorded(s.Journal.Entries), s.entry.Variables)
		scripts, err := s.Home.Files(s.Edits)
		if err != nil {
			return err
		}
		files = append(files, scripts...)
	}
	if files == nil {
		return nil
	}
	return s.Journal.Write(s.entry, files)
}

func (s *Session) changePackages(
	ctx context.Context, inv *inventory.Inventory, change *finding.PackageChange, outgoing []journal.Package,
) error {
	entry := s.entry
	watched := len(s.entry.Changes)
	entry.After = nil
	if entry.Before == nil {
		entry.Before = installedPackages(inv)
		entry.Named = map[string]version.Spec{}
	}
	for _, name := range change.Names() {
		entry.Named[name] = ""
	}
	for _, requirement := range change.Install {
		entry.Named[requirement.Name] = requirement.Spec
	}
	for _, file := range projectFiles(inv) {
		change, err := journal.Watch(file)
		if err != nil {
			return err
		}
		entry.Changes = append(entry.Changes, change)
	}
	if err := s.Journal.Save(entry); err != nil {
		return err
	}
	if err := s.keep(inv, outgoing); err != nil {
		return err
	}
	// What a manager did before it failed has to be known too.
	failure := s.runChange(ctx, inv, change)
	after, err := s.Diagnose(s.Edits)
	if err != nil {
		return cmp.Or(failure, err)
	}
	entry.After = installedPackages(after.Inventory)
	for i := watched; i < len(entry.Changes); i++ {
		state, err := entry.Changes[i].Now()
		entry.Changes[i].After = &state
		if err != nil {
			return err
		}
	}
	return cmp.Or(failure, s.Journal.Save(entry))
}

// runChange rehearses again after a removal, since the installer may then choose other dependencies.
func (s *Session) runChange(ctx context.Context, inv *inventory.Inventory, change *finding.PackageChange) error {
	commands := remedy.PackageCommands(inv, change)
	if change.Remove == nil || change.Install == nil || change.Reinstall || change.Julia || remedy.IsPixi(inv, change) {
		return s.run(ctx, commands)
	}
	if err := s.run(ctx, commands[:1]); err != nil {
		return err
	}
	d, err := s.Diagnose(s.Edits)
	if err != nil {
		return err
	}
	rest := *change
	rest.Remove = nil
	outgoing, err := s.rehearse(ctx, d.Inventory, &rest)
	if err != nil {
		return err
	}
	if err := s.keep(d.Inventory, outgoing); err != nil {
		return err
	}
	// The rehearsal may have noted more addresses.
	if err := s.Journal.Save(s.entry); err != nil {
		return err
	}
	return s.run(ctx, commands[1:])
}

func (s *Session) run(ctx context.Context, commands [][]string) error {
	m := machine.Live()
	for _, command := range commands {
		_, _ = fmt.Fprintln(s.Progress, "+", remedy.Spell(m, command...)) // Progress is no result.
		cmd := commandFor(ctx, m, command)
		// An interrupted manager gets the chance to leave things in order. On Windows, Ctrl-C has reached it already.
		cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
		cmd.Stdout = s.Progress
		cmd.Stderr = s.Progress
		s.Journal.ShareLock(cmd)
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("%s: %w", programName(command), err)
		}
	}
	return nil
}

func commandFor(ctx context.Context, m *machine.Machine, words []string) *exec.Cmd {
	setting, words := shell.CutVariable(remedy.NativeWords(m, words))
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	if setting != "" {
		cmd.Env = append(os.Environ(), setting)
	}
	return cmd
}

func programName(command []string) string {
	_, command = shell.CutVariable(command)
	if slices.Equal(command[1:min(3, len(command))], []string{"-m", "pip"}) {
		return "pip"
	}
	return path.Base(command[0])
}

// Commit marks the session's entry as finished.
func (s *Session) Commit() error {
	s.entry.Done = true
	err := s.Journal.Save(s.entry)
	s.entry.Done = err == nil
	if err == nil {
		s.entry = nil
	}
	return err
}

// RollBack undoes what the session has done so far.
func (s *Session) RollBack(ctx context.Context) error {
	entry := s.entry
	s.entry = nil
	if entry == nil || s.Journal.Last() != entry {
		return nil // Nothing was written, so nothing was changed.
	}
	undo, err := s.PlanUndo()
	if err != nil {
		return err
	}
	return s.Undo(ctx, undo)
}
