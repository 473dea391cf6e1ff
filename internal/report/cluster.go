package report

import (
	"fmt"
	"slices"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/diff"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/slurm"
)

// Cluster is the document of `culprit snapshot --slurm`.
type Cluster struct {
	Diff
	Nodes  []*slurm.Reply `json:"nodes"`
	Folder string         `json:"folder"`
}

// NewCluster adds the nodes that gave no snapshot to a comparison of the others.
func NewCluster(r *diff.Result, nodes []*slurm.Reply, folder string) (*Cluster, Status) {
	settle := map[slurm.State]string{slurm.Queued: "try again with a longer --wait"}
	var silent []finding.Question
	for _, node := range nodes {
		if node.State != slurm.Answered {
			silent = append(silent, finding.Question{
				What:   fmt.Sprintf("%s gave no snapshot (%s): %s", node.Node, node.State, node.Detail),
				Settle: settle[node.State],
			})
		}
	}
	r.Undetermined = append(append([]finding.Question{}, silent...), r.Undetermined...)
	if len(r.Groups) > 0 && !slices.ContainsFunc(r.Groups, func(g *diff.Group) bool { return !g.NoGPU }) {
		for i := range r.Findings {
			if r.Findings[i].Cause == cause.NoDevice {
				r.Findings[i].Add("perhaps", "the jobs asked for none; add `-- --gres=gpu:1`")
			}
		}
	}
	status := DiffStatus(r)
	if slices.ContainsFunc(r.Groups, func(g *diff.Group) bool { return len(g.Errors) > 0 }) {
		status = Faulty
	}
	return &Cluster{Diff{Result: r}, nodes, folder}, status
}

// Cluster writes the comparison of the nodes that answered.
func (p *Printer) Cluster(c *Cluster) {
	answered := 0
	for _, g := range c.Groups {
		answered += len(g.Members)
	}
	if answered == 0 {
		p.Paragraph("No node answered.")
		p.Questions(c.Undetermined)
		return
	}
	p.Diff(c.Result)
	p.Paragraph(fmt.Sprintf("%d of %s answered. Their snapshots are in %s.", answered, finding.Count(len(c.Nodes), "node"), c.Folder))
}
