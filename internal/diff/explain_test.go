package diff_test

import (
	"slices"
	"testing"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/diff"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/testing/elftest"
	"github.com/culprit/culprit/internal/testing/testenv"
)

// system is a machine whose program needs a symbol that the CUDA runtime in /usr/lib64 has, and the one in /old lacks.
type system struct {
	env map[string]string
	// withoutRuntime leaves out the copy in /usr/lib64.
	withoutRuntime bool
}

func (s system) side(t *testing.T, label string) diff.Side {
	t.Helper()
	const runtime = "libcudart.so.12"
	inLoader := []string{"ld.so stable release version 2.36.", "/lib64/", "/usr/lib64/"}
	files := map[string]elftest.File{
		testenv.Loader:         {Versions: []string{"GLIBC_2.36"}, Strings: inLoader},
		"/app/server":          {Interpreter: testenv.Loader, Needed: []string{runtime}, Imports: []elftest.Import{{Name: "cudaNew"}}},
		"/old/" + runtime:      {Soname: runtime},
		"/extra/libother.so.1": {},
	}
	if !s.withoutRuntime {
		files["/usr/lib64/"+runtime] = elftest.File{Soname: runtime, Defines: []elftest.Define{{Name: "cudaNew"}}}
	}
	root := t.TempDir()
	for path, file := range files {
		if err := file.Write(root + path); err != nil {
			t.Fatal(err)
		}
	}
	m, err := machine.Rooted(root)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.Close)
	target := diagnose.Target{Kind: diagnose.Program, Path: "/app/server", Host: "/app/server"}
	d, err := diagnose.Run(m.WithOnlyEnv(s.env), new(loader.Cache), target, diagnose.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return diff.Side{Label: label, Profile: diff.ProfileOf(d), Diagnose: func() (*diagnose.Diagnosis, error) { return d, nil }}
}

func errorsOf(result *diff.Result) []finding.Finding {
	return slices.DeleteFunc(slices.Clone(result.Findings), func(f finding.Finding) bool { return f.Severity != finding.Error })
}

// blamed lists the differences that are said to explain an error.
func blamed(result *diff.Result) (differences []diff.Difference) {
	for _, group := range result.Groups {
		for _, d := range group.Differences {
			if d.Explains {
				differences = append(differences, d)
			}
		}
	}
	return differences
}

func TestTheVariableBehindAnErrorIsFoundBySimulation(t *testing.T) {
	good := system{env: map[string]string{"XLA_FLAGS": "--one"}}
	bad := system{env: map[string]string{"XLA_FLAGS": "--two", "LD_LIBRARY_PATH": "/old"}}
	result := compare(t, bad.side(t, "cluster"), good.side(t, "laptop"))
	requireEqual(t, result.Groups[0].Members, []string{"laptop"})
	requireEqual(t, blamed(result), []diff.Difference{{Kind: diff.Variable, Name: "LD_LIBRARY_PATH", This: "/old", Explains: true}})
	found := errorsOf(result)
	if len(found) != 1 {
		t.Fatalf("got %+v", found)
	}
	requireEqual(t, found[0].Summary, "LD_LIBRARY_PATH is why it fails on cluster and not on laptop")
	requireEqual(t, found[0].Evidence[:3], []finding.Evidence{
		{Label: "works", Text: "laptop: unset"},
		{Label: "fails", Text: "cluster: /old"},
		{Label: "checked", Text: "simulated with the working value, the error is gone"},
	})
}

func TestAFailingMajorityIsExplainedByTheOneThatWorks(t *testing.T) {
	bad := system{env: map[string]string{"LD_LIBRARY_PATH": "/old"}}
	result := compare(t, system{}.side(t, "spare"), bad.side(t, "a"), bad.side(t, "b"))
	requireEqual(t, result.Groups[0].Errors, []cause.ID{cause.LibraryShadowed})
	requireEqual(t, blamed(result), []diff.Difference{{Kind: diff.Variable, Name: "LD_LIBRARY_PATH", First: "/old", Explains: true}})
}

func TestAVariableThatOnlyHappensToDifferIsNotBlamed(t *testing.T) {
	bad := system{env: map[string]string{"LD_LIBRARY_PATH": "/extra"}, withoutRuntime: true}
	result := compare(t, system{}.side(t, "good"), bad.side(t, "bad"))
	if len(errorsOf(result)) != 1 {
		t.Fatalf("got %+v", result.Findings)
	}
	if slices.ContainsFunc(blamed(result), func(d diff.Difference) bool { return d.Kind == diff.Variable }) {
		t.Errorf("got %+v", blamed(result))
	}
}

func TestAnErrorThatBothHaveIsNotPutDownToADifference(t *testing.T) {
	a := system{env: map[string]string{"LD_LIBRARY_PATH": "/old", "XLA_FLAGS": "--one"}}
	b := system{env: map[string]string{"LD_LIBRARY_PATH": "/old", "XLA_FLAGS": "--two"}}
	result := compare(t, a.side(t, "a"), b.side(t, "b"))
	requireEqual(t, result.Groups[1].Errors, []cause.ID{cause.LibraryShadowed})
	if len(errorsOf(result)) != 0 || blamed(result) != nil {
		t.Errorf("got %+v, blaming %+v", result.Findings, blamed(result))
	}
}

func TestHomeFoldersMakeNoDifference(t *testing.T) {
	ada := system{env: map[string]string{"HOME": "/home/ada", "LD_LIBRARY_PATH": "/home/ada/lib"}}
	bob := system{env: map[string]string{"HOME": "/users/bob", "LD_LIBRARY_PATH": "/users/bob/lib"}}
	result := compare(t, ada.side(t, "ada"), bob.side(t, "bob"))
	requireEqual(t, result.Groups[0].Members, []string{"ada", "bob"})
}
