package fix

import (
	"cmp"
	"errors"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory/julia"
	"github.com/culprit/culprit/internal/journal"
)

// juliaHome keeps a journal in a Julia project. Pkg leaves the old versions in
// the depot, so restoring the project's files undoes a change of packages.
type juliaHome struct{ dir string }

func (h juliaHome) JournalDir() string { return h.dir + "/.culprit" }

func (h juliaHome) Scope() string { return "" }

func (h juliaHome) Files([]finding.VariableEdit) ([]journal.File, error) {
	return nil, errors.New("a Julia project cannot keep variables; use `culprit run --fix`")
}

func juliaFiles(project *julia.Project) []string {
	return []string{project.File, cmp.Or(project.ManifestFile, project.Dir()+"/Manifest.toml")}
}
