package search

import (
	"fmt"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/imports"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/trial"
)

// unseenFault describes a real import's failure.
func unseenFault(d *diagnose.Diagnosis, module string, outcome *trial.Outcome) fault {
	f := fault{unseen: true, id: string(outcome.Result)}
	f.found = finding.Finding{Cause: cause.PackageIncompatible, Severity: finding.Error, Culprit: module}
	firstLine, _, _ := strings.Cut(outcome.LastWords(), "\n")
	f.found.Summary = fmt.Sprintf("`import %s` fails when it is tried: %.240s", module, firstLine)
	f.found.Evidence = []finding.Evidence{}
	f.found.Fixes = []finding.Fix{}
	f.addFrames(d, outcome.Stack)
	// The first exception was often only caught and worded anew.
	for _, exception := range slices.Backward(outcome.Exceptions) {
		f.addException(d, exception)
	}
	return f
}

// isOfMachine recognises the failures that no other release would mend, such as a lack of memory or of a driver.
func isOfMachine(d *diagnose.Diagnosis, module string, outcome *trial.Outcome) bool {
	if outcome.Result != trial.Raised {
		return outcome.Result != trial.Crashed
	}
	last := outcome.Exceptions[0]
	switch last.Type {
	case "MemoryError", "PermissionError", "TimeoutError", "ConnectionError", "BlockingIOError", "KeyboardInterrupt":
		return true
	case "OSError", "RuntimeError":
		// Packages that need a GPU to be imported say so in many ways. The user knows whether one that they name does.
		needsGPU := !d.LocalGPU() && !slices.Contains(d.Options.Imports, module) && outcome.Root().Kind == ""
		if needsGPU || strings.HasPrefix(last.Message, "[Errno ") {
			return true
		}
	}
	return slices.ContainsFunc(strings.FieldsFunc(last.Message, isNoPartOfName), nvidia.IsDriverLibrary)
}

func (f *fault) addException(d *diagnose.Diagnosis, exception trial.Exception) {
	f.id += " " + exception.Type + " " + exception.Module + " " + exception.Name
	if last := len(exception.Frames) - 1; exception.Kind == "" && last >= 0 {
		f.id += " in " + exception.Frames[last].Module
	}
	lacker := ownerOfFile(d, exception.File)
	if lacker == nil && exception.Kind == imports.MissingModule {
		f.missing = exception.Module
		f.found.Cause = cause.ModuleMissing
	}
	f.lacking = addPackage(f.lacking, lacker)
	// Packages that check each other name the one that they refuse.
	for _, word := range strings.FieldsFunc(exception.Message, isNoPartOfName) {
		if named := d.Python.Distribution(python.Normalize(strings.Trim(word, ".-_"))); named != nil {
			f.lacking = addPackage(f.lacking, ownerOfWheel(d, named))
		}
	}
	f.addFrames(d, exception.Frames)
}

func isNoPartOfName(c rune) bool {
	return !strings.ContainsRune("-_.", c) && (c < '0' || c > '9') && (c < 'a' || c > 'z') && (c < 'A' || c > 'Z')
}

func (f *fault) addFrames(d *diagnose.Diagnosis, frames []trial.Frame) {
	const nearest = 3
	for i, frame := range slices.Backward(frames) {
		owner := ownerOfFile(d, frame.File)
		f.asking = addPackage(f.asking, owner)
		for _, file := range frame.Uses {
			if used := ownerOfFile(d, file); i >= len(frames)-nearest && used != nil && (owner == nil || used.Name != owner.Name) {
				f.lacking = addPackage(f.lacking, used)
			}
		}
	}
}
