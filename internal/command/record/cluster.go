package record

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/culprit/culprit/internal/command/check"
	"github.com/culprit/culprit/internal/command/compare"
	"github.com/culprit/culprit/internal/diff"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/report"
	"github.com/culprit/culprit/internal/slurm"
	"github.com/culprit/culprit/internal/view"
	"github.com/culprit/culprit/internal/view/snapshot"
)

// underAnyLimit starts `snapshot` as well as a job's address-space limit allows.
// A Go program needs about 1.5 GB of it, so a soft limit is lifted and passed on
// as a flag, and a hard one that is too low is named.
const underAnyLimit = `limit=$(ulimit -v); ulimit -S -v "$(ulimit -H -v)"
[ "$(ulimit -v)" = unlimited ] || "$0" --version >/dev/null 2>&1 || ! [ -x "$0" ] || {
  echo "its jobs have ulimit -v $limit, which is too little address space for culprit to start, and for CUDA" >&2; exit 1; }
exec "$0" snapshot --address-limit="$limit" "$@"`

// Cluster has each node record itself into a folder, and compares those that answer. Progress gets a line for each.
func Cluster(ctx context.Context, q check.Question, request slurm.Request, dir string,
	progress io.Writer,
) (*report.Cluster, report.Status, error) {
	var err error
	request.MaxOutput = snapshot.MaxSize
	if request.Command, err = nodeCommand(q); err != nil {
		return nil, 0, err
	}
	nodes, err := slurm.Nodes(ctx, request)
	if err != nil {
		return nil, 0, err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, 0, fmt.Errorf("cannot make the folder %s: %s", dir, machine.Reason(err))
	}
	// Progress that cannot be shown is no reason to stop the jobs.
	_, _ = fmt.Fprintf(progress, "Asking %s, and waiting up to %s for each.\n", finding.Count(len(nodes), "node"), request.Wait)
	ended := 0
	slurm.Run(ctx, request, nodes, func(node *slurm.Reply) {
		keepReply(node, fileOf(dir, node))
		if ctx.Err() == nil {
			ended++
			_, _ = fmt.Fprintf(progress, "[%d/%d] %s: %s\n", ended, len(nodes), report.Clean(node.Node), node.State)
		}
	})
	if ctx.Err() != nil {
		return nil, 0, fmt.Errorf("interrupted; the jobs were cancelled, and %s holds the snapshots so far", dir)
	}
	result, err := compareAnswered(dir, nodes)
	if err != nil {
		return nil, 0, err
	}
	cluster, status := report.NewCluster(result, nodes, dir)
	return cluster, status, nil
}

// nodeCommand asks this very program the question on a node.
func nodeCommand(q check.Question) ([]string, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	command := []string{
		"/bin/sh", "-c", underAnyLimit, self, "--output=-",
		"--host=" + q.Host, "--kernel=" + q.Source.Kernel, "--import=" + strings.Join(q.Options.Imports, ","), "--",
	}
	if q.Source.Target != "" {
		command = append(command, q.Source.Target)
	}
	return command, nil
}

func fileOf(dir string, node *slurm.Reply) string {
	return filepath.Join(dir, node.Node+view.SnapshotEnding)
}

func compareAnswered(dir string, nodes []*slurm.Reply) (*diff.Result, error) {
	var files []string
	for _, node := range nodes {
		if node.State == slurm.Answered {
			files = append(files, fileOf(dir, node))
		}
	}
	if files == nil {
		return &diff.Result{Groups: []*diff.Group{}, Findings: []finding.Finding{}}, nil
	}
	return compare.Run(files)
}

// keepReply writes a node's snapshot. An earlier one of a node that does not answer now would pass for today's, so it is set aside.
func keepReply(node *slurm.Reply, file string) {
	if node.State != slurm.Answered {
		_ = os.Rename(file, filepath.Join(filepath.Dir(file), "."+filepath.Base(file)+".old")) // Usually there is none.
		return
	}
	// A site's prolog may print before the command does.
	const gzipMagic = "\x1f\x8b\x08"
	data := node.Output[max(bytes.Index(node.Output, []byte(gzipMagic)), 0):]
	_, err := snapshot.ReadHead(bytes.NewReader(data))
	if err == nil {
		err = Save(file, data)
	}
	node.Output = nil
	if err != nil {
		node.State = slurm.Failed
		node.Detail = "its reply cannot be used, as happens when srun is told to label or redirect it: " + err.Error()
	}
}
