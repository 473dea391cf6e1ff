package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/command/check"
	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/gpu"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/view"
)

// questionFlags say what to diagnose. Several commands share them.
type questionFlags struct {
	host, kernel              string
	pid                       int
	imports, require, ignore  []string
	all, notes                bool
	gpu, driver, addressLimit string
	on                        string
}

func (q *questionFlags) targetFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVar(&q.imports, "import", nil, "check only these `MODULES`, imported in this order")
	flags.StringVar(&q.host, "host", "", "open a library, or a Julia project, inside this `PROGRAM`")
	flags.StringVar(&q.kernel, "kernel", "", "take the interpreter and variables of the Jupyter kernel `NAME`")
}

// settingFlags are those that decide what gets loaded.
func (q *questionFlags) settingFlags(cmd *cobra.Command) {
	q.targetFlags(cmd)
	q.hardwareFlags(cmd)
	q.limitFlag(cmd)
}

func (q *questionFlags) checkFlags(cmd *cobra.Command) {
	q.settingFlags(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&q.all, "all", false, "also open every native file of the environment")
	flags.StringSliceVar(&q.require, "require", nil, "fail unless these `MODULES` are installed, and frameworks among them are CUDA builds")
	flags.StringSliceVar(&q.ignore, "ignore", nil, "leave out the findings of these `CAUSES`")
}

func (q *questionFlags) limitFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&q.addressLimit, "address-limit", "", "suppose this ulimit -v: a `SIZE` such as 4GiB, or a number of KiB")
}

func (q *questionFlags) hardwareFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&q.gpu, "gpu", "", "suppose this `GPU`: sm_86, 8.6 or a name such as A100")
	cmd.Flags().StringVar(&q.on, "on", "", "suppose the driver, GPU and limits of the node in this `SNAPSHOT`")
	cmd.Flags().StringVar(&q.driver, "driver", "", "suppose this driver `VERSION`, such as 535.104, or a Jetson's R36.4")
}

// question turns the flags and a command's target, which may be "", into a question.
func (a *app) question(flags *questionFlags, target string) (check.Question, error) {
	q := check.Question{
		Source: view.Source{Root: a.root, Target: target, PID: flags.pid, Kernel: flags.kernel},
		Host:   flags.host,
	}
	var err error
	if q.Options, err = flags.options(); err != nil {
		return q, err
	}
	if flags.on != "" {
		q.Node, err = check.ReadNode(flags.on)
	}
	return q, err
}

func (q *questionFlags) options() (options diagnose.Options, err error) {
	options = diagnose.Options{Imports: q.imports, Require: q.require, All: q.all, Notes: q.notes}
	for _, name := range slices.Concat(q.imports, q.require) {
		if slices.Contains(strings.Split(name, "."), "") || strings.ContainsAny(name, "/*?[ \\;()=<>'\"") {
			return options, fmt.Errorf("%q is not the name of a Python module", name)
		}
	}
	for _, name := range q.ignore {
		if !cause.ID(name).Known() {
			return options, unknownCause(name)
		}
		options.Ignore = append(options.Ignore, cause.ID(name))
	}
	if options.WhatIf, err = q.whatIf(); err != nil {
		return options, err
	}
	if q.addressLimit != "" {
		limit, err := parseSize(q.addressLimit)
		if err != nil {
			return options, err
		}
		options.AddressLimit = &limit
	}
	return options, nil
}

func (q *questionFlags) whatIf() (whatIf gpu.WhatIf, err error) {
	if q.gpu != "" {
		capability, err := nvidia.ParseCapability(q.gpu)
		if err != nil {
			return whatIf, fmt.Errorf("--gpu: %w", err)
		}
		whatIf.Target = capability.Target()
		if nvidia.CapabilityOfModel(q.gpu) != 0 {
			whatIf.Model = q.gpu
		}
	}
	if q.driver != "" {
		err = nvidia.SupposeDriver(&whatIf, q.driver)
	}
	return whatIf, err
}

// parseSize reads a size with a unit. A bare number is in KiB, as ulimit prints it.
func parseSize(text string) (int64, error) {
	if text == "unlimited" {
		return 0, nil
	}
	number := strings.TrimRightFunc(text, unicode.IsLetter)
	unit, known := map[string]float64{
		"": 1 << 10, "b": 1, "k": 1 << 10, "kib": 1 << 10, "kb": 1e3, "m": 1 << 20, "mib": 1 << 20, "mb": 1e6,
		"g": 1 << 30, "gib": 1 << 30, "gb": 1e9, "t": 1 << 40, "tib": 1 << 40, "tb": 1e12,
	}[strings.ToLower(text[len(number):])]
	value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if size := value * unit; err == nil && known && size >= 1 && size < 1<<62 {
		return int64(size), nil
	}
	return 0, fmt.Errorf("--address-limit takes a size such as 4GiB or 500MB, a number of KiB, or unlimited, not %q", text)
}
