package loading_test

import (
	"slices"
	"testing"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/testing/elftest"
	"github.com/culprit/culprit/internal/testing/ruletest"
)

var fitting = elftest.File{Defines: []elftest.Define{{Name: "work"}}}

// withProgram writes /app/main, which needs "work" from libwork.so.2 and looks in /app/lib.
func withProgram(t *testing.T) *ruletest.System {
	s := ruletest.New(t)
	s.Program("/app/main", elftest.File{
		Needed:  []string{"libwork.so.2"},
		RunPath: "/app/lib",
		Imports: []elftest.Import{{Name: "work", How: elftest.Address}},
	})
	return s
}

func TestEachFaultOfALibraryHasItsCause(t *testing.T) {
	const own = "/app/lib/libwork.so.2"
	for _, c := range []struct {
		cause   cause.ID
		culprit string
		arrange func(*ruletest.System)
	}{
		{cause.LibraryMissing, "libwork.so.2", func(*ruletest.System) {}},
		{cause.CorruptFile, own, func(s *ruletest.System) { s.Text(own, "") }},
		{cause.WrongArchitecture, own, func(s *ruletest.System) { s.Library(own, elftest.File{Foreign: "32-bit"}) }},
		{cause.SonameMajorMismatch, "libwork.so.2", func(s *ruletest.System) { s.Library("/app/lib/libwork.so.1", fitting) }},
		{cause.LibraryNotOnPath, "libwork.so.2", func(s *ruletest.System) {
			s.Library("/other/libwork.so.2", fitting)
			s.Env["LD_LIBRARY_PATH"] = "/other/libwork.so.2"
		}},
		{cause.GlibcOld, own, func(s *ruletest.System) {
			newer := fitting
			newer.Needed = []string{"libc.so.6"}
			newer.Imports = []elftest.Import{{Name: "arc4random", Version: "GLIBC_2.38", Library: "libc.so.6"}}
			s.Library(own, newer)
		}},
	} {
		t.Run(string(c.cause), func(t *testing.T) {
			s := withProgram(t)
			c.arrange(s)
			found := ruletest.Errors(t, s.Diagnose("/app/main", diagnose.Options{}), c.cause)[0]
			if found.Culprit != c.culprit || found.Remedies == nil {
				t.Errorf("blames %s with the remedies %v, want %s and a remedy", found.Culprit, found.Remedies, c.culprit)
			}
		})
	}
}

func TestAnUnfitCopyCountsOnlyIfItIsFoundFirst(t *testing.T) {
	s := withProgram(t)
	s.Library("/app/lib/libwork.so.2", fitting)
	s.Library("/old/libwork.so.2", elftest.File{})
	ruletest.Errors(t, s.Diagnose("/app/main", diagnose.Options{}))

	s.Env["LD_LIBRARY_PATH"] = "/old:/harmless"
	found := ruletest.Errors(t, s.Diagnose("/app/main", diagnose.Options{}), cause.LibraryShadowed)[0]
	if edit := found.Remedies[0].Variables[0]; edit.Name != "LD_LIBRARY_PATH" || !slices.Equal(edit.Drop, []string{"/old"}) {
		t.Errorf("the first remedy is %+v, and should drop only /old", edit)
	}
}

func TestAFolderThatCarriesMPIStaysOnThePath(t *testing.T) {
	s := withProgram(t)
	s.Library("/app/lib/libwork.so.2", fitting)
	s.Library("/old/libwork.so.2", elftest.File{})
	s.Library("/old/libmpi.so.40", elftest.File{})
	s.Env["LD_LIBRARY_PATH"] = "/old"
	found := ruletest.Errors(t, s.Diagnose("/app/main", diagnose.Options{}), cause.LibraryShadowed)[0]
	if edit := found.Remedies[0].Variables[0]; edit.Drop != nil || !slices.Equal(edit.Prepend, []string{"/app/lib"}) {
		t.Errorf("the first remedy is %+v, and should put /app/lib first", edit)
	}
}
