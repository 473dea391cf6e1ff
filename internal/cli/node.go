package cli

import (
	"fmt"
	"slices"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/shell"
	"github.com/culprit/culprit/internal/snapshot"
)

// recordedNode is the snapshot of --on, with its diagnosis.
type recordedNode struct {
	snapshot  *snapshot.Snapshot
	diagnosis *diagnose.Diagnosis
}

func readNode(name string) (*recordedNode, error) {
	s, err := readFile(name, snapshot.Read)
	if err != nil {
		return nil, fmt.Errorf("--on: %w", err)
	}
	d, err := s.Diagnose(diagnose.Options{})
	if err != nil {
		return nil, fmt.Errorf("--on: %s: %w", name, err)
	}
	return &recordedNode{s, d}, nil
}

// judgeOn takes the driver, the GPU and the limits from a node's snapshot, where no flag gives them.
func (q *question) judgeOn(options *diagnose.Options) (err error) {
	if q.node == nil {
		if q.node, err = readNode(q.on); err != nil {
			return err
		}
	}
	s := q.node.snapshot
	node := q.node.diagnosis
	if q.driver == "" {
		if err := q.supposeDriver(options, node); err != nil {
			return err
		}
	}
	if q.gpu == "" {
		if err := q.supposeGPU(options, node); err != nil {
			return err
		}
	}
	if node.Theatre != nil {
		options.WhatIf.Processor = node.Theatre.Host.Runtime.Arch
	}
	// Without an address limit, only a Windows target heeds the other, which is its commit.
	if q.addressLimit == "" && s.Windows == nil {
		options.AddressLimit = &s.AddressLimit
	}
	if q.addressLimit == "" || s.Windows == nil {
		options.DataLimit = &s.DataLimit
	}
	return nil
}

func (q *question) supposeDriver(options *diagnose.Options, node *diagnose.Diagnosis) error {
	// These are the node's own faults, which no environment could mend.
	ofNode := []finding.Cause{"driver-missing", "driver-kernel-mismatch", "driver-not-injected", "device-permission", "fabric-manager"}
	for _, found := range node.Findings {
		if found.Severity == finding.Error && slices.Contains(ofNode, found.Cause) {
			return fmt.Errorf("--on: on that node, %s. `%s` gives the fix; --driver supposes that it is mended", found.Summary, shell.Join("culprit", q.on))
		}
	}
	options.WhatIf.Driver = node.SystemDriver()
	if q.inImage && node.GPU().Module != "" {
		// A container gets the libraries of the kernel module's own release.
		options.WhatIf.Driver = node.GPU().Module
	}
	if options.WhatIf.Driver == "" {
		return fmt.Errorf("--on: %s shows no NVIDIA driver; %s", q.on, takeOnGPU)
	}
	return nil
}

const takeOnGPU = "take it on a node with a GPU, in a job that asks for one"

func (q *question) supposeGPU(options *diagnose.Options, node *diagnose.Diagnosis) error {
	devices := node.VisibleGPUs()
	switch capabilities := nvidia.Capabilities(devices); {
	case len(devices) == 0:
		return fmt.Errorf("--on: %s shows no GPU; %s, or give --gpu", q.on, takeOnGPU)
	case len(capabilities) > 1:
		return fmt.Errorf("--on: %s has GPUs of several kinds, %v; choose one with --gpu", q.on, slices.Sorted(slices.Values(capabilities)))
	case len(capabilities) == 0:
		options.Open = []finding.Question{{What: "whether there is code for the GPU of " + q.on + ", whose generation is not known", Settle: "name it with --gpu"}}
	default:
		options.WhatIf.Capability, options.WhatIf.Model, options.WhatIf.Count = capabilities[0], devices[0].Model, len(node.GPU().Devices)
	}
	return nil
}
