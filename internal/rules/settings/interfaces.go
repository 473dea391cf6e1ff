package settings

import (
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory/system"
	"github.com/culprit/culprit/internal/rules/rule"
)

// judgeNCCLInterfaces goes by names alone. An interface that is down or has no address is of no use either, but no file shows an address.
func judgeNCCLInterfaces(r reading) *fault {
	// NCCL ignores a value of one character, and finds the interface by the address in NCCL_COMM_ID if that is set.
	if len(r.value) == 1 || r.Machine.Getenv("NCCL_COMM_ID") != "" {
		return nil
	}
	present := system.Interfaces(r.Machine)
	if present == nil || slices.ContainsFunc(present, func(name string) bool { return ncclSelects(r.value, name) }) {
		return nil
	}
	return lacksInterface(finding.Error, ncclFails, "matches no network interface", present)
}

// ncclSelects follows ncclOsFindInterfaces in NCCL's src/os/linux.cc. The value lists
// beginnings of names, or whole names after "=". A "^" before all that selects the others.
func ncclSelects(value, name string) bool {
	value, inverted := strings.CutPrefix(value, "^")
	value, whole := strings.CutPrefix(value, "=")
	var entries []string
	for entry := range strings.SplitSeq(value, ",") {
		if withoutPort, _, _ := strings.Cut(entry, ":"); withoutPort != "" {
			entries = append(entries, withoutPort)
		}
	}
	listed := entries == nil || slices.ContainsFunc(entries, func(entry string) bool {
		return name == entry || (!whole && strings.HasPrefix(name, entry))
	})
	return listed != inverted
}

// judgeGlooInterfaces gives a warning, since many programs use only NCCL. Gloo takes whole names, and needs each.
func judgeGlooInterfaces(r reading) *fault {
	present := system.Interfaces(r.Machine)
	if present == nil || len(r.value) == 1 {
		return nil
	}
	for entry := range strings.SplitSeq(r.value, ",") {
		if name, _, _ := strings.Cut(entry, ":"); name != "" && !slices.Contains(present, name) {
			reason := "lists " + entry + ", which is no network interface"
			return lacksInterface(finding.Warning, "a process group with the gloo backend will fail", reason, present)
		}
	}
	return nil
}

func lacksInterface(severity finding.Severity, effect, reason string, present []string) *fault {
	x := &fault{severity: severity, effect: effect, reason: reason, ofMachine: true}
	x.add("has", rule.List(present))
	return x
}
