package settings

import (
	"cmp"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/object"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/rules/propose"
	"github.com/culprit/culprit/internal/rules/rule"
)

// Sources: src/plugin/net.cc and plugin_open.cc of NCCL 2.30.
const (
	pluginVariable  = "NCCL_NET_PLUGIN"
	networkVariable = "NCCL_NET"
	ncclFails       = "every NCCL communicator will fail"
)

func loadsNCCL(f *rule.Facts, subject *plan.Framework) bool {
	_, nccl := ncclOf(f, subject)
	return nccl != nil
}

// ncclOf returns a process in which a subject has loaded NCCL, and that module, or nil.
func ncclOf(f *rule.Facts, subject *plan.Framework) (*loader.Process, *loader.Module) {
	for _, outcome := range f.Outcomes {
		if outcome.Framework != subject || outcome.Process == nil || outcome.Stage.When == plan.Optional {
			continue
		}
		if nccl := outcome.Process.Loaded("libnccl.so.2"); nccl != nil {
			return outcome.Process, nccl
		}
	}
	return nil, nil
}

// judgePlugins gives a warning unless the plug-in crashes, since NCCL goes on without it and says so only in its debugging output.
func judgePlugins(r reading) *fault {
	failure := pluginFailure(r)
	if failure == nil {
		return nil
	}
	x := &fault{
		severity: finding.Warning, ofMachine: true,
		effect: "NCCL will use its built-in network, which can be much slower between nodes",
		reason: "names a plug-in that it cannot use",
	}
	if failure.crashes {
		x.severity = finding.Error
		x.effect = "NCCL will crash with a bus error"
		x.reason = "names a plug-in that is cut short"
	} else if needsPlugin(r.Machine.Getenv(networkVariable)) {
		return nil // That variable's fault is the worse one.
	}
	x.add("plug-in", failure.why)
	return x
}

// judgeNetwork finds that NCCL is bound to a network which only a plug-in could supply, and has none.
func judgeNetwork(r reading) *fault {
	if !needsPlugin(r.value) || (r.Machine.Getenv(pluginVariable) == "" && hasSettingsFile(r.Machine)) {
		return nil
	}
	failure := pluginFailure(r)
	if failure == nil || failure.crashes {
		return nil
	}
	x := &fault{severity: finding.Error, effect: ncclFails, reason: "names a network that no plug-in supplies", ofMachine: true}
	x.add("plug-in", failure.why)
	if r.Machine.Getenv(pluginVariable) != "" {
		x.others = append(x.others, propose.Edit(finding.VariableEdit{Name: networkVariable}, finding.VariableEdit{Name: pluginVariable}))
	}
	return x
}

// hasSettingsFile reports whether NCCL may take the variables that are not set from a file.
func hasSettingsFile(m *machine.Machine) bool {
	return m.Getenv("NCCL_CONF_FILE") != "" || m.Exists(m.Home()+"/.nccl.conf") || m.Exists("/etc/nccl.conf")
}

func needsPlugin(network string) bool {
	return !slices.Contains([]string{"", "ib", "socket"}, strings.ToLower(network))
}

// unusable is why NCCL gets nothing from a plug-in.
type unusable struct {
	why     string
	crashes bool
}

// pluginFailure returns nil if NCCL gets a plug-in, or may get one.
func pluginFailure(r reading) (first *unusable) {
	list := cmp.Or(r.Machine.Getenv(pluginVariable), "libnccl-net.so")
	if strings.EqualFold(list, "none") {
		if r.variable == pluginVariable {
			return nil
		}
		return &unusable{why: pluginVariable + " turns plug-ins off"}
	}
	for _, name := range strings.FieldsFunc(list, func(char rune) bool { return char == ',' }) {
		failure := openPlugin(r, name)
		if failure == nil || failure.crashes {
			return failure
		}
		first = cmp.Or(first, failure)
	}
	return first
}

// openPlugin tries a name as it is, and then as the ending of NCCL's usual one.
func openPlugin(r reading, name string) *unusable {
	// That stands for a plug-in which is linked into the program.
	if strings.HasPrefix("STATIC_PLUGIN", strings.ToUpper(name)) {
		return nil
	}
	files := []string{name}
	if !strings.Contains(name, "/") && (!strings.HasPrefix(name, "lib") || !strings.HasSuffix(name, ".so")) {
		files = append(files, "libnccl-net-"+name+".so")
	}
	process, nccl := ncclOf(r.Facts, r.subject)
	failure := &unusable{why: strings.Join(files, " or ") + " is not found"}
	for _, file := range files {
		load := process.Fork().Open(file, nccl, loader.Mode{})
		switch problem := load.Failure(); {
		case load.Undetermined != nil:
			return nil
		case problem == nil:
			return lacksEntry(load.Root)
		case problem.Defect != nil:
			// The loader refuses a file that is cut within its headers, and touches the missing pages of any other.
			const page = 4096
			defect := problem.Defect
			crashes := defect.Kind == object.Truncated && defect.Size >= page && defect.Described > defect.Size+page
			return &unusable{why: problem.Path + " is " + defect.String(), crashes: crashes}
		case load.Root != nil:
			failure.why = load.Root.Path + " needs " + problem.Name + ", which is not found"
		}
	}
	return failure
}

func lacksEntry(plugin *loader.Module) *unusable {
	for _, module := range plugin.Closure() {
		if module.Assumed() {
			continue
		}
		for range module.File.Exports("ncclNetPlugin_v") {
			return nil
		}
	}
	return &unusable{why: plugin.Path + " is no network plug-in: it does not define ncclNetPlugin"}
}
