package snapshot

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/object"
	"github.com/culprit/culprit/internal/version"
)

// apiSetSection names the table of API sets among a file's answers.
const apiSetSection = ".apiset"

// watchedDLL is a Windows file that notes what it is asked.
type watchedDLL struct {
	object.PEContents
	header object.PEHeader
	path   string
	// number is its place in the snapshot, from 1.
	number int

	asked
	// found has the procedures that were looked up, and whether they were there.
	found map[object.Procedure]bool
}

func (s *natives) openDLL(m *machine.Machine, name string) (*object.PEFile, error) {
	actual := s.recorder.spellings.of(m.Real(name))
	file, err := object.ReadPE(s.unrecorded, actual)
	if err != nil {
		s.recorder.update(actual, func(n *note) { n.Unreadable = failureOf(err) })
		return nil, err
	}
	info, _ := m.Stat(name)
	w := &watchedDLL{PEContents: file.PEContents, header: file.PEHeader, path: actual}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dlls[info.ID] = w
	return &object.PEFile{PEHeader: file.PEHeader, PEContents: w}, nil
}

func (s *natives) sortedDLLs() []*watchedDLL {
	return slices.SortedFunc(maps.Values(s.dlls), func(a, b *watchedDLL) int { return strings.Compare(a.path, b.path) })
}

func (s *natives) dllPaths() []string {
	return mapped(s.sortedDLLs(), func(w *watchedDLL) string { return w.path })
}

// place is 0 for a file that was not opened, or that could not be read to the end.
func (w *watchedDLL) place() int {
	if w == nil || w.Err() != nil {
		return 0
	}
	return w.number
}

func (w *watchedDLL) Export(wanted object.Procedure) (*object.Forwarder, bool) {
	to, found := w.PEContents.Export(wanted)
	return to, put(&w.asked, &w.found, wanted, found)
}

func (w *watchedDLL) Exports(prefix string) iter.Seq[string] {
	return w.noteExports(prefix, w.PEContents.Exports(prefix))
}

func (w *watchedDLL) Strings(prefix string) iter.Seq[string] {
	return w.noteStrings(prefix, w.PEContents.Strings(prefix))
}

// GPUCode keeps a bundle of every kind, since `tree` names all of a DLL's GPUs.
func (w *watchedDLL) GPUCode() iter.Seq[[]object.GPUImage] {
	return w.noteGPUCode(w.PEContents.GPUCode(), true)
}

func (w *watchedDLL) HasGPUCode() bool {
	w.GPUCode()
	return w.PEContents.HasGPUCode()
}

func (w *watchedDLL) APISets() object.APISets {
	return put(&w.asked, &w.answers.Sections, apiSetSection, []byte(w.PEContents.APISets()))
}

// openDLL is the object.Store's source of Windows files for a snapshot.
func (s *Snapshot) openDLL(m *machine.Machine, name string) (*object.PEFile, error) {
	n, err := s.opened(m, name, func(n *node) int { return n.DLL })
	if err != nil {
		return nil, err
	}
	f := s.body.DLLs[n.DLL-1]
	imports := mapped(f.Imports, func(i dllImport) object.DLLImport {
		return object.DLLImport{DLL: i.DLL, Procedures: mapped(i.Procedures, object.ParseProcedure), Delayed: i.Delayed}
	})
	return &object.PEFile{
		PEHeader: object.PEHeader{
			Defect: object.ParseDefect(f.Defect), Arch: object.Arch(f.Arch), Bits: f.Bits, Kind: object.Kind(f.Kind),
			Span: f.Span, Writable: f.Writable, Linker: version.Version(f.Linker), Wine: f.Wine,
		},
		PEContents: &recalledDLL{answered{&f.answers, m, m.Real(name)}, f, n.DLL, imports, s.body.Procedures},
	}, nil
}

// recalledDLL answers for one Windows file of a snapshot.
type recalledDLL struct {
	answered
	facts      *dll
	number     int
	imports    []object.DLLImport
	procedures map[string][]int
}

func (r *recalledDLL) Err() error               { return nil }
func (r *recalledDLL) Version() version.Version { return version.Version(r.facts.Version) }
func (r *recalledDLL) APISets() object.APISets  { return r.Section(apiSetSection) }

func (r *recalledDLL) Imports() ([]object.DLLImport, error) {
	if r.facts.Damage != "" {
		return r.imports, object.ParseDefect(r.facts.Damage)
	}
	return r.imports, nil
}

func (r *recalledDLL) Export(wanted object.Procedure) (*object.Forwarder, bool) {
	if to, forwarded := r.facts.Forwarders[wanted.String()]; forwarded {
		return &object.Forwarder{DLL: to.DLL, Procedure: object.ParseProcedure(to.Procedure)}, true
	}
	return nil, slices.Contains(recall(r.answered, r.procedures, wanted.String()), r.number)
}
