package julia_test

import (
	"testing"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/rules/julia"
	"github.com/culprit/culprit/internal/testing/ruletest"
)

const (
	fluxUUID  = `"587475ba-b771-5e3f-ad9e-33799f191a9c"`
	dependsOn = "[deps]\nFlux = " + fluxUUID + "\n"
	header    = "julia_version = \"1.10.5\"\nmanifest_format = \"2.0\"\n"
	fluxEntry = "[[deps.Flux]]\nuuid = " + fluxUUID + "\nversion = \"0.13.17\"\n"
	inDepot   = "git-tree-sha1 = \"0123456789012345678901234567890123456789\"\n"
	inFolder  = "path = \"/src/Flux\"\n"
)

func diagnoseProject(t *testing.T, manifest string) *diagnose.Diagnosis {
	s := ruletest.New(t)
	s.Text("/work/Project.toml", dependsOn)
	s.Text("/work/Manifest.toml", header+manifest)
	s.Text("/src/Flux/src/Flux.jl", "module Flux end\n")
	return s.Diagnose("/work", diagnose.Options{})
}

func TestAManifestMustHaveWhatIsDependedOn(t *testing.T) {
	for manifest, want := range map[string]cause.ID{
		"": cause.LibraryMissing,
		fluxEntry + inFolder + "deps = [\"Lost\"]\n": cause.CorruptFile,
	} {
		found := julia.StaleManifest.Check(diagnoseProject(t, manifest).Facts)
		if len(found) != 1 || found[0].Cause != want || found[0].Culprit != "/work/Manifest.toml" {
			t.Errorf("for %q it finds %+v, want %s", manifest, found, want)
		}
	}
}

func TestAPackageOfTheManifestMustBeOnDisk(t *testing.T) {
	ruletest.Errors(t, diagnoseProject(t, fluxEntry+inFolder))
	if found := ruletest.Errors(t, diagnoseProject(t, fluxEntry+inDepot), cause.LibraryMissing)[0]; found.Culprit != "Flux" {
		t.Errorf("it blames %s", found.Culprit)
	}
}
