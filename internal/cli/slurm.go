package cli

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/culprit/culprit/internal/diff"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/report"
	"github.com/culprit/culprit/internal/slurm"
	"github.com/culprit/culprit/internal/snapshot"
)

type slurmFlags struct {
	wanted bool
	slurm.Request
}

func (s *slurmFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&s.wanted, "slurm", false, "record each node of a cluster through srun, which gets the flags after --")
	flags.StringVarP(&s.Partition, "partition", "p", "", "with --slurm, the nodes of the partition `NAME`")
	flags.StringVarP(&s.Nodes, "nodelist", "w", "", "with --slurm, these `NODES`, such as gpu[01-08]")
	flags.DurationVar(&s.Wait, "wait", 2*time.Minute, "with --slurm, give up on a node after this `TIME` in the queue")
}

// firstGiven returns the first of some flags that was given, or "".
func firstGiven(cmd *cobra.Command, names ...string) string {
	if i := slices.IndexFunc(names, cmd.Flags().Changed); i >= 0 {
		return "--" + names[i]
	}
	return ""
}

// underAnyLimit starts `snapshot` as well as a job's address-space limit allows.
// A Go program needs about 1.5 GB of it, so a soft limit is lifted and passed on
// as a flag, and a hard one that is too low is named.
const underAnyLimit = `limit=$(ulimit -v); ulimit -S -v "$(ulimit -H -v)"
[ "$(ulimit -v)" = unlimited ] || "$0" --version >/dev/null 2>&1 || ! [ -x "$0" ] || {
  echo "its jobs have ulimit -v $limit, which is too little address space for culprit to start, and for CUDA" >&2; exit 1; }
exec "$0" snapshot --address-limit="$limit" "$@"`

func (a *app) snapshotCluster(cmd *cobra.Command, request slurm.Request, q *question, target, dir string) error {
	switch {
	case request.Partition == "" && request.Nodes == "":
		return errors.New("--slurm starts a job on each node, so say which: --partition NAME or --nodelist NODES")
	case dir == "-" || a.root != "":
		return errors.New("--slurm writes a folder of snapshots of the nodes themselves, so it takes neither `-o -` nor --root")
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	request.MaxOutput = snapshot.MaxSize
	request.Command = []string{"/bin/sh", "-c", underAnyLimit, self, "--output=-", "--host=" + q.host, "--kernel=" + q.kernel, "--import=" + strings.Join(q.imports, ","), "--"}
	if target != "" {
		request.Command = append(request.Command, target)
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	nodes, err := slurm.Nodes(ctx, request)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return fmt.Errorf("cannot make the folder %s: %s", dir, machine.Reason(err))
	}
	fmt.Fprintf(os.Stderr, "Asking %s, and waiting up to %s for each.\n", finding.Count(len(nodes), "node"), request.Wait)
	fileOf := func(node *slurm.Reply) string { return filepath.Join(dir, node.Node+snapshotEnding) }
	ended := 0
	slurm.Run(ctx, request, nodes, func(node *slurm.Reply) {
		keepReply(node, fileOf(node))
		if ctx.Err() == nil {
			ended++
			fmt.Fprintf(os.Stderr, "[%d/%d] %s: %s\n", ended, len(nodes), report.Clean(node.Node), node.State)
		}
	})
	if ctx.Err() != nil {
		return fmt.Errorf("interrupted; the jobs were cancelled, and %s holds the snapshots so far", dir)
	}
	var files []string
	for _, node := range nodes {
		if node.State == slurm.Answered {
			files = append(files, fileOf(node))
		}
	}
	result := &diff.Result{Groups: []*diff.Group{}, Findings: []finding.Finding{}}
	if files != nil {
		if result, err = a.compare(files); err != nil {
			return err
		}
	}
	cluster, status := report.NewCluster(result, nodes, dir)
	return emit(a, status, func(e report.Envelope) *report.Cluster {
		cluster.Envelope = e
		return cluster
	}, func(p *report.Printer) { p.Cluster(cluster) })
}

// keepReply writes a node's snapshot. An earlier one of a node that does not answer now would pass for today's, so it is set aside.
func keepReply(node *slurm.Reply, file string) {
	if node.State != slurm.Answered {
		_ = os.Rename(file, filepath.Join(filepath.Dir(file), "."+filepath.Base(file)+".old")) // Usually there is none.
		return
	}
	// A site's prolog may print before the command does.
	data := node.Output[max(bytes.Index(node.Output, []byte("\x1f\x8b\x08")), 0):]
	_, err := snapshot.ReadHead(bytes.NewReader(data))
	if err == nil {
		err = replaceSnapshot(file, data)
	}
	node.Output = nil
	if err != nil {
		node.State = slurm.Failed
		node.Detail = "its reply cannot be used, as happens when srun is told to label or redirect it: " + err.Error()
	}
}
