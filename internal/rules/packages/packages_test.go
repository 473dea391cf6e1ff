package packages_test

import (
	"testing"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/testing/elftest"
	"github.com/culprit/culprit/internal/testing/ruletest"
)

func importingTrainer(s *ruletest.System) *diagnose.Diagnosis {
	return s.Diagnose(ruletest.Venv, diagnose.Options{Imports: []string{"trainer"}})
}

func TestAMissingModuleIsInstalledAsItIsDeclared(t *testing.T) {
	s := ruletest.New(t)
	s.Wheel("trainer", "1.0", "import helper\n", "helper>=2")
	found := ruletest.Errors(t, importingTrainer(s), cause.ModuleMissing)[0]
	if got := found.Remedies[0].Packages.Install[0]; got != (finding.Requirement{Name: "helper", Spec: ">=2"}) {
		t.Errorf("it installs %+v", got)
	}
	s.Wheel("helper", "2.1", "")
	ruletest.Errors(t, importingTrainer(s))
}

func TestAMissingNameBlamesThePackageOutsideItsBounds(t *testing.T) {
	s := ruletest.New(t)
	s.Wheel("trainer", "1.0", "from helper import fit\n", "helper<2")
	s.Wheel("helper", "2.1", "train = 1\n")
	if found := ruletest.Errors(t, importingTrainer(s), cause.PackageIncompatible)[0]; found.Culprit != "helper" {
		t.Errorf("it blames %s", found.Culprit)
	}
}

func TestACopyOnPythonPathIsTakenOffIt(t *testing.T) {
	s := ruletest.New(t)
	s.Wheel("trainer", "1.0", "from helper import fit\n")
	s.Wheel("helper", "1.0", "fit = 1\n")
	s.Text("/cluster/helper/__init__.py", "train = 1\n")
	s.Env["PYTHONPATH"] = "/cluster"
	found := ruletest.Errors(t, importingTrainer(s), cause.ModuleShadowed)[0]
	if left := found.Remedies[0].Variables[0].Apply("/cluster:/other"); left == nil || *left != "/other" {
		t.Errorf("the remedy is %+v", found.Remedies[0])
	}
}

func TestACPUBuildIsAnErrorOnlyBesideAGPU(t *testing.T) {
	s := ruletest.New(t)
	s.Wheel("torch", "2.4.0", "")
	s.Text(ruletest.Site+"/torch/version.py", "cuda = None\n")
	s.Library(ruletest.Site+"/torch/lib/libtorch_global_deps.so", elftest.File{})
	s.Library(ruletest.Site+"/torch/_C"+ruletest.Extension, elftest.File{})
	ruletest.Errors(t, s.Diagnose(ruletest.Venv, diagnose.Options{}))
	s.GPU("550.54.14")
	ruletest.Errors(t, s.Diagnose(ruletest.Venv, diagnose.Options{}), cause.CPUOnlyBuild)
}
