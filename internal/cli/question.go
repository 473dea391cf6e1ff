package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/inventory/jupyter"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/rules"
	"github.com/culprit/culprit/internal/version"
)

// question holds the flags that say what to diagnose, which several commands share.
type question struct {
	host, kernel              string
	pid                       int
	imports, require, ignore  []string
	all, notes                bool
	gpu, driver, addressLimit string
	on                        string
	// node is read once, however many targets are judged by it.
	node *recordedNode
	// inImage says that the question is about a container image.
	inImage bool
}

func (q *question) targetFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVar(&q.imports, "import", nil, "check only these `MODULES`, imported in this order")
	flags.StringVar(&q.host, "host", "", "open a library, or a Julia project, inside this `PROGRAM`")
	flags.StringVar(&q.kernel, "kernel", "", "take the interpreter and variables of the Jupyter kernel `NAME`")
}

// settingFlags are those that decide what gets loaded.
func (q *question) settingFlags(cmd *cobra.Command) {
	q.targetFlags(cmd)
	q.hardwareFlags(cmd)
	q.limitFlag(cmd)
}

func (q *question) checkFlags(cmd *cobra.Command) {
	q.settingFlags(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&q.all, "all", false, "also open every native file of the environment")
	flags.StringSliceVar(&q.require, "require", nil, "fail unless these `MODULES` are installed, and frameworks among them are CUDA builds")
	flags.StringSliceVar(&q.ignore, "ignore", nil, "leave out the findings of these `CAUSES`")
}

func (q *question) limitFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&q.addressLimit, "address-limit", "", "suppose this ulimit -v: a `SIZE` such as 4GiB, or a number of KiB")
}

func (q *question) hardwareFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&q.gpu, "gpu", "", "suppose this `GPU`: sm_86, 8.6 or a name such as A100")
	cmd.Flags().StringVar(&q.on, "on", "", "suppose the driver, GPU and limits of the node in this `SNAPSHOT`")
	cmd.Flags().StringVar(&q.driver, "driver", "", "suppose this driver `VERSION`, such as 535.104")
}

func (q *question) options() (options diagnose.Options, err error) {
	options = diagnose.Options{Imports: q.imports, Require: q.require, All: q.all, Notes: q.notes}
	for _, name := range slices.Concat(q.imports, q.require) {
		if name == "" || strings.ContainsAny(name, "/*?[ \\") {
			return options, fmt.Errorf("%q is not the name of a Python module", name)
		}
	}
	for _, name := range q.ignore {
		if rules.Named(finding.Cause(name)) == nil {
			return options, unknownCause(name)
		}
		options.Ignore = append(options.Ignore, finding.Cause(name))
	}
	if q.gpu != "" {
		if options.WhatIf.Capability, err = nvidia.ParseCapability(q.gpu); err != nil {
			return options, fmt.Errorf("--gpu: %w", err)
		}
		if nvidia.CapabilityOfModel(q.gpu) != 0 {
			options.WhatIf.Model = q.gpu
		}
	}
	options.WhatIf.Driver = version.Version(q.driver)
	if q.driver != "" && (strings.Trim(q.driver, "0123456789.") != "" || options.WhatIf.Driver.Major() < 300) {
		return options, fmt.Errorf("--driver takes a driver's version such as 535.104, not %q; it is not the CUDA version", q.driver)
	}
	if q.addressLimit != "" {
		limit, err := parseSize(q.addressLimit)
		options.AddressLimit = &limit
		if err != nil {
			return options, err
		}
	}
	if q.on != "" {
		err = q.judgeOn(&options)
	}
	return options, err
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

// diagnose examines the target that an argument names, or the active environment for "".
func (a *app) diagnose(q *question, name string) (*diagnose.Diagnosis, error) {
	m, target, options, err := a.pose(q, name)
	switch {
	case err != nil:
		return nil, err
	case q.pid != 0:
		return diagnose.RunObserved(m, a.cache, target, options, diagnose.Observed{Mapped: machine.Live().Mapped(q.pid)}, true)
	}
	d, err := diagnose.Run(m, a.cache, target, options)
	if err == nil {
		a.inspected = d.Machine
	}
	return d, err
}

// diagnoseOrSystem is diagnose, but takes the whole system where no environment is active.
func (a *app) diagnoseOrSystem(q *question, name string) (*diagnose.Diagnosis, error) {
	d, err := a.diagnose(q, name)
	if errors.Is(err, diagnose.ErrNoTarget) {
		return a.diagnose(q, "/")
	}
	return d, err
}

// pose turns flags and an argument into a machine, a target and options.
func (a *app) pose(q *question, name string) (m *machine.Machine, target diagnose.Target, options diagnose.Options, err error) {
	if options, err = q.options(); err != nil {
		return nil, target, options, err
	}
	if m, name, err = a.machineFor(name); err != nil {
		return nil, target, options, err
	}
	switch {
	case a.recorded != nil && (q.pid != 0 || q.kernel != ""):
		err = errors.New("--pid and --kernel are for this machine, not for a snapshot")
	case a.recorded != nil && name == "" && q.host == "":
		target = a.recorded.Target
		options.Kernel = a.recorded.Kernel
	case a.recorded != nil:
		name = cmp.Or(name, a.recorded.Target.Path)
	case (q.pid != 0 || q.kernel != "") && (name != "" || (q.pid != 0 && (q.kernel != "" || a.root != ""))):
		err = errors.New("--pid and --kernel each say what to check, so neither goes with another target")
	case q.pid != 0:
		m, name, err = processView(m, q.pid)
	case q.kernel != "":
		if options.Kernel, err = jupyter.Named(m, q.kernel); err == nil {
			m = m.WithEnv(options.Kernel.Env)
			name = options.Kernel.Program
		}
	case name == "" && a.root == "":
		if kernel := callingKernel(m); kernel != nil {
			m, name, options.Kernel = m.As(kernel), kernel.Program, jupyter.Running(m, kernel.Program)
		}
	}
	if err == nil && target.Kind == "" {
		target, err = diagnose.Resolve(m, a.cache, name, q.host)
		err = a.withHint(err, m, name)
	}
	switch {
	case a.recorded != nil && target.Prefix == a.recorded.Target.Prefix:
		options.Activated = a.recorded.Activated
	// A process, a kernel and a snapshot have their variables already, and so has what an image starts.
	case err != nil, q.pid != 0, options.Kernel != nil, a.recorded != nil, a.view != nil && name == "":
	default:
		m, options.Activated = diagnose.Activate(m, target, name)
	}
	switch live := a.view == nil && a.recorded == nil && a.root == ""; {
	case live && runtime.GOOS == "darwin" && !target.Windows && (err == nil || name == ""):
		err = errNoCUDAOnMac
	case err != nil:
	case target.Kind == diagnose.JuliaProject:
	case q.host != "" && target.Kind != diagnose.Library:
		err = fmt.Errorf("--host says who opens a library, and %s is not one", target.Path)
	case target.Kind != diagnose.Environment && len(q.imports)+len(q.require) > 0:
		err = fmt.Errorf("--import and --require are for an environment, and %s is a %s", target.Path, target.Kind)
	}
	return m, target, options, err
}

// machineFor returns the machine that a target lies on, and its name there. A snapshot is both.
func (a *app) machineFor(name string) (*machine.Machine, string, error) {
	if a.recorded != nil {
		a.recorded = nil
		a.cache = new(loader.Cache)
	}
	if name != "" && a.root == "" && a.view == nil {
		if entered, err := a.enterSnapshot(name); entered || err != nil {
			return a.recordedMachine(), "", err
		}
	}
	m, err := a.machine()
	return m, name, err
}

// processView returns the machine as a running process sees it, and its program.
func processView(m *machine.Machine, pid int) (*machine.Machine, string, error) {
	process, err := m.Process(pid)
	switch {
	case machine.IsAbsent(err):
		return nil, "", fmt.Errorf("there is no process %d", pid)
	case err != nil:
		return nil, "", fmt.Errorf("cannot look at process %d: %s", pid, machine.Reason(err))
	case process.Program == "":
		return nil, "", fmt.Errorf("process %d runs no program; it has ended, or belongs to the kernel", pid)
	}
	return m.Inside(pid).As(process), strings.TrimSuffix(process.Program, " (deleted)"), nil
}

// callingKernel returns the notebook kernel that started this process, or nil.
// The python on PATH there is the server's, which is the wrong one to check.
func callingKernel(m *machine.Machine) *machine.Process {
	const maxAncestors = 4
	if m.Getenv("JPY_PARENT_PID") == "" {
		return nil
	}
	for pid, depth := os.Getppid(), 0; depth < maxAncestors; depth++ {
		process, err := m.Process(pid)
		if err != nil {
			break
		}
		if slices.ContainsFunc(process.Args, func(arg string) bool { return arg == "ipykernel_launcher" || arg == "ipykernel" }) {
			return process
		}
		pid = process.Parent
	}
	return nil
}

// operand returns an optional argument, or "".
func operand(args []string, i int) string {
	if i < len(args) {
		return args[i]
	}
	return ""
}
