package windows_test

import (
	"testing"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/testing/petest"
	"github.com/culprit/culprit/internal/testing/ruletest"
)

// withRuntime writes a program from Visual C++ 14.40 that imports some procedures, and beside it a runtime of a minor release.
func withRuntime(t *testing.T, minor uint16, procedures ...string) *diagnose.Diagnosis {
	s := ruletest.New(t)
	program := petest.File{Program: true, Linker: [2]byte{14, 40}, Imports: []petest.Import{{DLL: "msvcp140.dll", Procedures: procedures}}}
	runtime := petest.File{Exports: []string{"_Mtx_lock", "_Mtx_init_in_situ"}, Version: [4]uint16{14, minor}}
	s.Text("/app/main.exe", string(program.Bytes()))
	s.Text("/app/msvcp140.dll", string(runtime.Bytes()))
	return s.Diagnose("/app/main.exe", diagnose.Options{})
}

func TestAnOldRuntimeFailsOnlyTheCodeThatLeavesAMutexZeroed(t *testing.T) {
	ruletest.Errors(t, withRuntime(t, 29, "_Mtx_lock"), cause.CxxRuntimeOld)
	ruletest.Errors(t, withRuntime(t, 29, "_Mtx_lock", "_Mtx_init_in_situ"))
	ruletest.Errors(t, withRuntime(t, 40, "_Mtx_lock"))
}

func TestAProcedureThatTheRuntimeLacksBlamesTheRuntime(t *testing.T) {
	found := ruletest.Errors(t, withRuntime(t, 29, "_Newer"), cause.CxxRuntimeOld)[0]
	if found.Culprit != "/app/msvcp140.dll" {
		t.Errorf("it blames %s", found.Culprit)
	}
}

func TestADLLOfNoPackageIsNotToBeDownloaded(t *testing.T) {
	s := ruletest.New(t)
	program := petest.File{Program: true, Imports: []petest.Import{{DLL: "libomp140.x86_64.dll", Procedures: []string{"fork"}}}}
	s.Text("/app/main.exe", string(program.Bytes()))
	found := ruletest.Errors(t, s.Diagnose("/app/main.exe", diagnose.Options{}), cause.LibraryMissing)[0]
	if !found.Damage || found.Avoid == "" || found.Remedies == nil {
		t.Errorf("got %+v, want a fault of the installation, with advice and a warning", found)
	}
}
