package windows_test

import (
	"testing"

	"github.com/culprit/culprit/internal/loader/windows"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/object"
	"github.com/culprit/culprit/internal/testing/petest"
)

// These tests hold what the comparison with Wine cannot show.

func needs(dll, procedure string) []petest.Import {
	return []petest.Import{{DLL: dll, Procedures: []string{procedure}}}
}

func processWith(t *testing.T, files map[string]petest.File) *windows.Process {
	root := t.TempDir()
	for path, file := range files {
		check(t, file.Write(root+path))
	}
	m, err := machine.Rooted(root)
	check(t, err)
	t.Cleanup(m.Close)
	return windows.Bare(&windows.System{Machine: m, Store: new(object.Store), Dir: "/Windows"}, object.AMD64, 64)
}

func TestKnownDLLsAndTheirDependenciesCannotBeShadowed(t *testing.T) {
	load := processWith(t, map[string]petest.File{
		"/lib/a.dll": {Imports: needs("USER32.dll", "f")}, "/lib/user32.dll": {}, "/lib/inner.dll": {},
		"/Windows/System32/user32.dll": {Exports: []string{"f"}, Imports: needs("inner.dll", "g")},
		"/Windows/System32/inner.dll":  {Exports: []string{"g"}},
	}).LoadLibrary(`C:\lib\a.dll`, windows.AlteredSearchPath)
	if load.Code != 0 || len(load.Added) != 3 || load.Added[2].Path != "/Windows/System32/inner.dll" {
		t.Errorf("error %d, problems %+v", load.Code, load.Problems)
	}
}

func TestFailedLoadLeavesNothingLoaded(t *testing.T) {
	p := processWith(t, map[string]petest.File{
		"/old/a.dll": {Imports: needs("b.dll", "f")}, "/old/b.dll": {},
		"/new/a.dll": {Imports: needs("b.dll", "f")}, "/new/b.dll": {Exports: []string{"f"}},
	})
	first := p.LoadLibrary("/old/a.dll", windows.AlteredSearchPath)
	second := p.LoadLibrary("/new/a.dll", windows.AlteredSearchPath)
	if first.Code != windows.ProcedureNotFound || second.Code != 0 {
		t.Errorf("errors %d and %d, want 127 and 0", first.Code, second.Code)
	}
}

func TestForwarderLoopEnds(t *testing.T) {
	p := processWith(t, map[string]petest.File{"/a.dll": {Imports: needs("b.dll", "f")}, "/b.dll": {Exports: []string{"f=b.f"}}})
	if load := p.LoadLibrary("/a.dll", windows.AlteredSearchPath); load.Code != windows.ProcedureNotFound {
		t.Errorf("error %d, want 127", load.Code)
	}
}
