package fix

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/remedy"
	"github.com/culprit/culprit/internal/shell"
)

// run has package managers do their work.
func (s *Session) run(ctx context.Context, commands [][]string) error {
	m := machine.Live()
	for _, command := range commands {
		_, _ = fmt.Fprintln(s.Progress, "+", remedy.Spell(m, command...)) // Progress is no result.
		cmd := commandFor(ctx, m, command)
		// A Python that the manager starts would leave compiled modules in packages that are no part of the fix.
		cmd.Env = append(cmd.Environ(), "PYTHONDONTWRITEBYTECODE=1")
		// uv would write the indexes of these variables into the manifest, with any token in their paths. It needs none to edit.
		if programName(command) == "uv" && slices.Contains(command, "--frozen") {
			cmd.Env = slices.DeleteFunc(cmd.Env, namesUVIndex)
		}
		// An interrupted manager gets the chance to leave things in order. On Windows, Ctrl-C has reached it already.
		cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
		cmd.Stdout = s.Progress
		cmd.Stderr = s.Progress
		endWithThisProcess(cmd)
		s.Journal.ShareLock(cmd)
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("%s: %w", programName(command), err)
		}
	}
	return nil
}

func namesUVIndex(setting string) bool {
	name, _, _ := strings.Cut(setting, "=")
	return name == "UV_INDEX" || name == "UV_DEFAULT_INDEX"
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
