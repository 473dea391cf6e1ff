package snapshot

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/object"
	"github.com/culprit/culprit/internal/parallel"
	"github.com/culprit/culprit/internal/redact"
)

// As with symbols, procedures that the same files provide are found or missed
// together in any process, so one of them can stand for the rest.

// exporter is one file that exports a procedure, itself if to is nil.
type exporter struct {
	file *watchedDLL
	to   *object.Forwarder
}

// procedureTable finds who exports what, and gathers the part that is to be kept.
type procedureTable struct {
	files   []*watchedDLL
	facts   []*dll
	private *redact.Paths
	// named lists the files that have a name in their table of exports.
	named   map[string][]*watchedDLL
	classes map[object.Procedure]string
	kept    map[string][]int
}

// recordDLLs describes the files, and says which of them export each procedure that it mentions.
func recordDLLs(files []*watchedDLL, private *redact.Paths) ([]*dll, map[string][]int) {
	t := &procedureTable{
		files: files, private: private,
		named: map[string][]*watchedDLL{}, classes: map[object.Procedure]string{}, kept: map[string][]int{},
	}
	names := make([][]string, len(files))
	parallel.Each(len(files), func(i int) { names[i] = slices.Collect(files[i].PEContents.Exports("")) })
	missed := map[object.Procedure]bool{}
	for i, file := range files {
		h := file.header
		file.number = i + 1
		t.facts = append(t.facts, &dll{
			Defect: h.Defect.String(), Arch: string(h.Arch), Bits: h.Bits, Kind: string(h.Kind), Span: h.Span, Writable: h.Writable,
			Linker: string(h.Linker), Wine: h.Wine, Version: string(file.Version()), answers: file.answers,
		})
		for _, name := range names[i] {
			t.named[name] = append(t.named[name], file)
		}
		for procedure, found := range file.found {
			missed[procedure] = missed[procedure] || !found
		}
	}
	for procedure, lacked := range missed {
		// The rules look C names up. A C++ name, of which PyTorch has megabytes, matters only where it is lacked.
		if lacked || !strings.HasPrefix(procedure.Name, "?") {
			t.keep(procedure)
		}
	}
	for i, file := range files {
		imports, err := file.Imports()
		if err != nil {
			t.facts[i].Damage = err.Error()
		}
		t.facts[i].Imports = mapped(imports, func(imported object.DLLImport) dllImport { return t.reduce(imported, missed) })
	}
	return t.facts, t.kept
}

func (t *procedureTable) reduce(imported object.DLLImport, missed map[object.Procedure]bool) dllImport {
	reduced := dllImport{DLL: t.dllName(imported.DLL), Delayed: imported.Delayed}
	represented := map[string]bool{}
	for _, procedure := range imported.Procedures {
		if class := t.classOf(procedure); !represented[class] || missed[procedure] || isTelling(procedure.Name) {
			represented[class] = true
			reduced.Procedures = append(reduced.Procedures, procedure.String())
			t.keep(procedure)
		}
	}
	return reduced
}

// isTelling recognises the imports that the rules look for by name.
func isTelling(name string) bool {
	return strings.HasPrefix(name, "_Mtx_") || nvidia.ReleaseInSymbol(name) != ""
}

// dllName redacts the rare import by a whole path.
func (t *procedureTable) dllName(name string) string {
	if strings.ContainsAny(name, `\/`) {
		return t.private.Text(name)
	}
	return name
}

func (t *procedureTable) exporters(procedure object.Procedure) (found []exporter) {
	candidates := t.files
	if procedure.Name != "" {
		candidates = t.named[procedure.Name]
	}
	for _, file := range candidates {
		if to, exported := file.PEContents.Export(procedure); exported {
			found = append(found, exporter{file, to})
		}
	}
	return found
}

// classOf is the same for procedures that the same files export, and forward to the same places.
func (t *procedureTable) classOf(procedure object.Procedure) string {
	if class, known := t.classes[procedure]; known {
		return class
	}
	// A forwarder often keeps the name, and so leads back here.
	t.classes[procedure] = procedure.String()
	var class []byte
	for _, e := range t.exporters(procedure) {
		class = fmt.Append(class, e.file.number, ";")
		if e.to != nil {
			class = fmt.Append(class, e.to.DLL, ">")
			if e.to.Procedure != procedure {
				class = fmt.Append(class, t.classOf(e.to.Procedure), ";")
			}
		}
	}
	// The sum keeps a chain of forwarders from growing with each link.
	t.classes[procedure] = fmt.Sprintf("%x", sha256.Sum256(class))
	return t.classes[procedure]
}

// keep enters a procedure, and those that it is forwarded to.
func (t *procedureTable) keep(procedure object.Procedure) {
	name := procedure.String()
	if t.kept[name] != nil {
		return
	}
	t.kept[name] = []int{}
	for _, e := range t.exporters(procedure) {
		if e.to == nil {
			t.kept[name] = append(t.kept[name], e.file.number)
			continue
		}
		facts := t.facts[e.file.number-1]
		if facts.Forwarders == nil {
			facts.Forwarders = map[string]forwarder{}
		}
		facts.Forwarders[name] = forwarder{t.dllName(e.to.DLL), e.to.String()}
		t.keep(e.to.Procedure)
	}
}
