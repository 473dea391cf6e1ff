// Package slurm runs one command on each node of a cluster, as a job of its
// own. It is a thin layer over sinfo and srun, so the site's accounts, limits
// and plug-ins apply as they do to any job.
package slurm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Request says where to run what.
type Request struct {
	// Partition and Nodes, a list in Slurm's form, each narrow the choice.
	Partition, Nodes string
	// Wait bounds the time in the queue.
	Wait time.Duration
	// Flags are for srun.
	Flags, Command []string
	// MaxOutput bounds what a node may send.
	MaxOutput int
}

// State says how a node fared.
type State string

// The states.
const (
	Answered State = "answered"
	Down     State = "down"
	Queued   State = "queued"
	Failed   State = "failed"
)

// Reply is one node's.
type Reply struct {
	Node  string `json:"node"`
	State State  `json:"state"`
	// Detail is Slurm's or the command's own account of any other state than Answered.
	Detail string `json:"detail,omitempty"`
	Output []byte `json:"-"`

	partition string
}

// More jobs at once than this would press on a site's submit limits.
const maxJobs = 64

// runTime is the time limit of each job, which is short so that it fits in between others.
const runTime = 2 * time.Minute

// Nodes lists the nodes that a request is for. Those that cannot take a job are Down.
func Nodes(ctx context.Context, r Request) (nodes []*Reply, err error) {
	args := []string{"--Node", "--noheader", "--format=%N|%P|%T|%a|%E"}
	if r.Partition != "" {
		args = append(args, "--partition="+r.Partition)
	}
	if r.Nodes != "" {
		args = append(args, "--nodes="+r.Nodes)
	}
	table, err := ask(ctx, "sinfo", args...)
	if err != nil {
		return nil, err
	}
	nodes = parseNodes(table)
	if r.Nodes != "" {
		// sinfo passes over a name that it does not know.
		names, err := ask(ctx, "scontrol", "show", "hostnames", r.Nodes)
		if err != nil {
			return nil, err
		}
		for name := range strings.FieldsSeq(names) {
			if !slices.ContainsFunc(nodes, func(n *Reply) bool { return n.Node == name }) {
				return nil, fmt.Errorf("there is no node %s in %s; `sinfo -N` lists them", name, cmp.Or(r.Partition, "any partition"))
			}
		}
	}
	if nodes == nil {
		return nil, fmt.Errorf("there is no node in a partition %s; `sinfo` lists the partitions", r.Partition)
	}
	return nodes, nil
}

func ask(ctx context.Context, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	out, err := exec.CommandContext(ctx, program, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return "", fmt.Errorf("%s failed: %s", program, cmp.Or(account(exit.Stderr), exit.Error()))
	} else if errors.Is(err, exec.ErrNotFound) {
		return "", fmt.Errorf("%s is not on PATH; run this on a login node of the cluster", program)
	}
	return string(out), err
}

// parseNodes takes a node that is in several partitions from the default one, or else the first that is up.
func parseNodes(table string) (nodes []*Reply) {
	byName := map[string]*Reply{}
	for line := range strings.Lines(table) {
		fields := strings.SplitN(strings.TrimSpace(line), "|", 5)
		// A name becomes that of a file.
		if len(fields) < 5 || fields[0] == "" || strings.ContainsAny(fields[0], `/\`) {
			continue
		}
		partition, isDefault := strings.CutSuffix(fields[1], "*")
		node := &Reply{Node: fields[0], partition: partition}
		switch state := fields[2]; {
		case fields[3] != "up":
			node.State = Down
			node.Detail = "the partition " + partition + " is " + fields[3]
		case strings.HasSuffix(state, "*"), state == "unknown":
			node.State = Down
			node.Detail = "it does not respond"
		case takesNoJobs(state):
			node.State = Down
			node.Detail = "it is " + state
			if reason := fields[4]; reason != "none" {
				node.Detail += ": " + reason
			}
		}
		if known := byName[node.Node]; known == nil {
			byName[node.Node] = node
			nodes = append(nodes, node)
		} else if node.State == "" && (isDefault || known.State == Down) {
			*known = *node
		}
	}
	return nodes
}

func takesNoJobs(state string) bool {
	unusable := []string{"down", "drain", "fail", "maint", "future", "inval"}
	return slices.ContainsFunc(unusable, func(prefix string) bool { return strings.HasPrefix(state, prefix) })
}

// Run runs the command on each node that is not Down, and calls done as each ends.
func Run(ctx context.Context, r Request, nodes []*Reply, done func(*Reply)) {
	var jobs sync.WaitGroup
	var mu sync.Mutex
	slots := make(chan struct{}, maxJobs)
	for _, node := range nodes {
		slots <- struct{}{}
		jobs.Go(func() {
			if node.State == "" {
				node.run(ctx, r)
			}
			<-slots
			mu.Lock()
			defer mu.Unlock()
			done(node)
		})
	}
	jobs.Wait()
}

func (n *Reply) run(ctx context.Context, r Request) {
	ctx, cancel := context.WithTimeout(ctx, r.Wait+runTime+time.Minute)
	defer cancel()
	// The user's flags come later, so they win.
	args := slices.Concat([]string{
		"--job-name=culprit", "--partition=" + n.partition, "--nodelist=" + n.Node, "--nodes=1", "--ntasks=1",
		fmt.Sprint("--time=", runTime.Minutes()), fmt.Sprint("--immediate=", max(int(r.Wait.Seconds()), 1)),
	}, r.Flags, r.Command)
	cmd := exec.CommandContext(ctx, "srun", args...)
	stdout := &bounded{room: r.MaxOutput}
	stderr := &bounded{room: 64 << 10}
	cmd.Stdout = stdout
	cmd.Stderr = stderr
	cmd.WaitDelay = 10 * time.Second
	// A killed srun would leave its job behind.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	// These would change the output, where the user's other defaults are to apply.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "SLURM_LABELIO=") })
	err := cmd.Run()
	switch message := account(stderr.data); {
	case err == nil:
		n.State = Answered
		n.Output = stdout.data
	case stayedQueued(message):
		n.State = Queued
		n.Detail = "its job did not start within " + r.Wait.String()
	default:
		n.State = Failed
		n.Detail = cmp.Or(message, err.Error())
	}
}

// stayedQueued recognises srun's words for a job that --immediate gave up on.
func stayedQueued(message string) bool {
	says := func(words string) bool { return strings.Contains(message, words) }
	if says("Unable to allocate resources") && (says("busy") || says("timed out") || says("Immediate")) {
		return true
	}
	return says("Unable to create step") && says("busy")
}

// account joins what srun and the command said, without srun's account of the queue.
func account(text []byte) string {
	var lines []string
	for line := range bytes.Lines(text) {
		if line := strings.TrimSpace(string(line)); line != "" && !strings.HasPrefix(line, "srun: job ") && !slices.Contains(lines, line) {
			lines = append(lines, line[:min(len(line), 300)])
		}
	}
	others := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return strings.Contains(line, "Exited with exit code") })
	if len(others) > 0 {
		lines = others
	}
	// Of a crash, the first lines name the cause.
	return strings.Join(lines[:min(len(lines), 3)], "; ")
}

// bounded keeps the beginning of what is written to it.
type bounded struct {
	data []byte
	room int
}

func (b *bounded) Write(data []byte) (int, error) {
	b.data = append(b.data, data[:min(len(data), b.room-len(b.data))]...)
	return len(data), nil
}
