package imports

import (
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/inventory/python"
)

// Native code makes most of the names of the module torch, so following leaves it open. Yet newer
// packages often ask it for a name that it lacks, and its wheel has files that list them all.
// Compared with the real names of 2.5.1, 2.8.0 and 2.14.0, by TestRealNames.

var (
	torchStubs = []string{"_C/__init__.pyi", "_C/_VariableFunctions.pyi"}
	// The stubs leave out some types of element, such as int1.
	torchTypeHeaders = []string{"include/torch/headeronly/core/ScalarType.h", "include/c10/core/ScalarType.h"}
)

// torchNames holds the names that are known to exist, and counts the stubs that have been read into it.
type torchNames struct {
	known map[string]bool
	stubs int
}

// linkTorch raises if another package cannot do without a name that torch does not have.
func (f *follower) linkTorch(m *module, name string, raises external) {
	if m.name != "torch" || m.running || m.folders == nil || name[0] == '_' || !f.isForeign(m) || !f.cannotDoWithout() {
		return
	}
	if _, bound := m.scope.names[name]; bound || f.torchDeclares(m, name) {
		return
	}
	if f.torchMayMake(m, name) {
		f.torch.known[name] = true
		return
	}
	f.missing(raises, &Fault{Kind: MissingName, Module: m.name, Name: name, File: m.file})
}

// torchDeclares reads no more stubs than it must. It is true of every name if one cannot be read.
func (f *follower) torchDeclares(m *module, name string) bool {
	if f.torch.known == nil {
		f.torch.known = map[string]bool{}
	}
	for ; !f.torch.known[name] && f.torch.stubs < len(torchStubs); f.torch.stubs++ {
		if f.sources.peek(f.machine, path.Join(m.folders[0], torchStubs[f.torch.stubs]), f.torch.addStub) != nil {
			return true
		}
	}
	return f.torch.known[name]
}

func (t *torchNames) addStub(code string) {
	for line := range strings.Lines(code) {
		if line[0] == ' ' {
			continue
		}
		line = strings.TrimPrefix(strings.TrimPrefix(line, "def "), "class ")
		if end := strings.IndexAny(line, "(:[ "); end > 0 && !t.known[line[:end]] {
			t.known[strings.Clone(line[:end])] = true
		}
	}
}

// torchMayMake looks in the places that are slower to search.
func (f *follower) torchMayMake(m *module, name string) bool {
	if f.hasSubmodule(m, name) || m.source.hasWord(name) || f.mayBeTorchType(m, name) || f.mayBeTorchDevice(name) {
		return true
	}
	bindings := f.modules["torch._C"]
	if bindings == nil {
		return true
	}
	files := f.nativeCode(bindings)
	return len(files) < 2 || holdsText(files, name)
}

func (f *follower) mayBeTorchType(m *module, name string) (listed bool) {
	hasHeader := false
	for _, header := range torchTypeHeaders {
		_ = f.sources.peek(f.machine, path.Join(m.folders[0], header), func(code string) { // The header has moved between releases.
			hasHeader = true
			listed = listed || hasWord(strings.ToLower(code), name)
		})
	}
	return listed || !hasHeader
}

// mayBeTorchDevice covers the modules that plug-ins register, as torch-npu does torch.npu.
func (f *follower) mayBeTorchDevice(name string) bool {
	isPlugIn := func(d *python.Distribution) bool {
		return strings.Contains(d.Name, "torch") && (strings.Contains(d.Name, name) || strings.Contains(d.Name, "extension"))
	}
	return slices.ContainsFunc(f.python.Distributions, isPlugIn)
}
