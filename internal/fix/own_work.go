package fix

import (
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/inventory"
)

// withOwnWork notes in each move what no installer could bring back of the wheel that it replaces.
func withOwnWork(inv *inventory.Inventory, moves []Move) []Move {
	moves = slices.Clone(moves)
	for _, pkg := range owners(inv) {
		at := slices.IndexFunc(moves, func(m Move) bool { return m.Name == pkg.Name && m.Old == pkg.Version })
		if at < 0 || pkg.wheel == nil {
			continue
		}
		moves[at].Local = pkg.Local
		for _, file := range pkg.wheel.RecordedFiles() {
			// To read a wheel's libraries too would take seconds.
			if path.Ext(file.Path) == ".py" && isEdited(file) {
				moves[at].Edited = append(moves[at].Edited, strings.TrimPrefix(file.Path, pkg.wheel.Site+"/"))
			}
		}
	}
	return moves
}

// OwnWork names the edited files and the wheels from no index that the journal keeps.
func (s *Session) OwnWork() (kept []string) {
	for _, entry := range s.Journal.Entries {
		kept = append(kept, entry.Edited...)
		if entry.Swaps == 0 {
			continue
		}
		undo := Undoing{Entry: entry}
		undo.notePackages()
		for _, pkg := range undo.Returning {
			if pkg.Local {
				kept = append(kept, pkg.Name+" "+string(pkg.Version))
			}
		}
	}
	return kept
}
