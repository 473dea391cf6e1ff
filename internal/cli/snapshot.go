package cli

import (
	"bytes"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/redact"
	"github.com/culprit/culprit/internal/report"
	"github.com/culprit/culprit/internal/snapshot"
)

func (a *app) snapshotCommand() *cobra.Command {
	var q question
	var cluster slurmFlags
	var output string
	cmd := &cobra.Command{
		Use:   "snapshot [TARGET] -o FILE",
		Short: "Record what a diagnosis needs, for use on another machine",
		Long: `Record what a diagnosis needs, for use on another machine.

check, why, list and diff take the file as a TARGET, and tree takes it as --root.
It holds facts about libraries, not their code, and only the variables that
matter. Credentials are removed, and so are the names of users and hosts
wherever they are words of their own. Names of packages and projects stay.

With --slurm, each node records itself in a job, and the nodes are compared.`,
		Example: `  culprit snapshot -o laptop.json.gz
  ssh node7 culprit snapshot -o - > node7.json.gz
  culprit snapshot --slurm --partition gpu -o nodes -- --gres=gpu:1`,
		RunE: func(cmd *cobra.Command, args []string) error {
			targets := args
			if dash := cmd.ArgsLenAtDash(); dash >= 0 && cluster.wanted {
				targets = args[:dash]
				cluster.Flags = args[dash:]
			}
			switch stray := firstGiven(cmd, "partition", "nodelist", "wait"); {
			case len(targets) > 1:
				return operands(0, 1)(cmd, targets)
			case output == "":
				return misuse(cmd, "-o FILE is missing")
			case cluster.wanted:
				return a.snapshotCluster(cmd, cluster.Request, &q, operand(targets, 0), output)
			case stray != "":
				return fmt.Errorf("%s goes with --slurm", stray)
			case output == "-" && (a.json || term.IsTerminal(int(os.Stdout.Fd()))):
				return errors.New("with -o - the snapshot goes to standard output, which must be a file or a pipe, and leaves no room for --json")
			}
			return a.snapshot(&q, operand(targets, 0), output)
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to `FILE`, or - for standard output; with --slurm, a folder")
	q.targetFlags(cmd)
	q.limitFlag(cmd)
	cluster.register(cmd)
	a.rootFlag(cmd)
	a.jsonFlag(cmd)
	return cmd
}

func (a *app) snapshot(q *question, name, output string) error {
	m, target, options, err := a.pose(q, name)
	if errors.Is(err, diagnose.ErrNoTarget) {
		m, target, options, err = a.pose(q, "/")
	}
	if err != nil {
		return err
	}
	if a.recorded != nil {
		return errors.New("that is a snapshot already")
	}
	if m.IsWindows() {
		a.inspected = m
	}
	host, _ := os.Hostname() // A host without a name has none to hide.
	s, err := snapshot.Take(m, target, options, redact.Identity{Hosts: []string{host}})
	if err != nil {
		return err
	}
	var file bytes.Buffer
	if err = s.Write(&file); err != nil {
		return err
	}
	size := int64(file.Len())
	if output == "-" {
		_, err = file.WriteTo(os.Stdout)
		return err
	}
	if err = replaceSnapshot(output, file.Bytes()); err != nil {
		return err
	}
	return emit(a, report.Healthy, func(e report.Envelope) report.Recorded {
		return report.Recorded{Envelope: e, File: output, Size: size, Format: snapshot.Format}
	}, func(p *report.Printer) {
		p.Paragraph(fmt.Sprintf("Wrote %s (%s), a snapshot of %s. `culprit check` and `culprit diff` read it on any machine.", output, finding.Size(size), target.Path))
	})
}

// enterSnapshot makes a snapshot the machine to inspect. It reports false if name is something else.
func (a *app) enterSnapshot(name string) (bool, error) {
	s, err := readFile(name, snapshot.Read)
	if isOtherTarget(name, err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if a.acts {
		return false, fmt.Errorf("%s is a snapshot, and `culprit %s` works only on the machine itself; `culprit check` shows the fixes", name, a.cmd.Name())
	}
	view := s.View()
	a.recorded = &view
	a.cache = view.Cache
	return true, nil
}

func (a *app) recordedMachine() *machine.Machine {
	if a.recorded == nil {
		return nil
	}
	return a.recorded.Machine
}
