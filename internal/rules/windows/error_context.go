package windows

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/loader/windows"
	"github.com/culprit/culprit/internal/rules/rule"
)

// ErrorContext says what Windows makes of a failure that another rule has explained.
var ErrorContext = rule.Rule{Applies: rule.OnWindows, AddContext: addWindowsContext}

func addWindowsContext(f *rule.Facts, x *rule.Failure, found *finding.Finding) {
	code := map[loader.ProblemKind]windows.Code{
		loader.MissingLibrary: windows.ModuleNotFound, loader.UndefinedSymbol: windows.ProcedureNotFound,
		loader.BadFile: windows.BadFormat, loader.WrongArchitecture: windows.BadFormat,
	}[x.Kind]
	if x.Failed != nil && x.Failed.Root != nil && code != 0 && f.Julia == nil && x.Failed.Root.NeededBy != nil {
		found.Add("shows as", fmt.Sprintf("error %d about %s", code, path.Base(x.Failed.Root.Path)))
	}
	if found.Cause == cause.LibraryMissing {
		found.Avoid = cmp.Or(found.Avoid, downloadSites)
	}
	// A real PATH always has System32.
	switch dir := windows.Dir(f.Machine); {
	case x.Kind != loader.MissingLibrary || strings.Contains(x.Name, "/"):
	case dir == "":
		found.Add("unseen", "Windows' own folders and variables; --root names its drive C")
	case windows.Of(x.Process).SearchedPath(x.Wanted) && !f.OnPath(dir+"/System32") && f.Machine.Getenv("WINEPATH") == "":
		found.Add("unseen", "Windows' own PATH; WINEPATH can give it")
	}
}
