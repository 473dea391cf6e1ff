//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// mend fixes broken environments, syncs and undoes them. It fails only for an undo that leaves a difference.
func (l lab) mend() bool {
	var broken, mended, settled, synced, lasted, identical int
	for number := l.first; broken < l.count; number++ {
		e := l.broken(number, l.tools[broken%len(l.tools)], filepath.Join(l.dir, "app"))
		if e == nil {
			continue
		}
		broken++
		var outcome []string
		note := func(passed bool, count *int, yes, no string) {
			if passed {
				*count++
				outcome = append(outcome, yes)
			} else {
				outcome = append(outcome, no)
				l.keepLog(number, e)
			}
		}
		before := treeOf(e.dir)
		works := e.fixes()
		note(works, &mended, "mended", "NOT MENDED")
		if works {
			note(e.hasNothingToFix(), &settled, "nothing more to do", "FIXES AGAIN")
		}
		_, _ = e.run(e.undoCommand()...) // Its failure shows in the tree.
		differences := before.differences(treeOf(e.dir))
		note(len(differences) == 0, &identical, "undone", fmt.Sprintf("DIFFERS in %q", differences[:min(len(differences), 3)]))
		// A sync leaves traces of its own, which are not an undo's to take back. So it gets a fix to itself.
		if works && e.syncCommand() != nil {
			synced++
			note(e.fixes() && e.runAll(e.syncCommand()) == nil && e.imports(), &lasted, "survives a sync", "LOST IN A SYNC")
		}
		fmt.Printf("%d: %s: %s\n", number, e, strings.Join(outcome, ", "))
		must(os.RemoveAll(e.dir))
	}
	fmt.Printf("%d broken: %d mended, of which %d leave nothing to do; %d of %d survive a sync; %d undone to an identical tree\n",
		broken, mended, settled, lasted, synced, identical)
	return identical == broken
}

// fixes runs one fix, and reports whether the import then works.
func (e *environment) fixes() bool {
	_, _ = e.run(e.fixCommand()...) // Python is the judge.
	return e.imports()
}

// hasNothingToFix reports whether another fix takes no step.
func (e *environment) hasNothingToFix() bool {
	output, _ := e.run(append(e.fixCommand(), "--json")...) // A warning can make it fail.
	var result struct{ Steps []json.RawMessage }
	return json.Unmarshal([]byte(output), &result) == nil && result.Steps != nil && len(result.Steps) == 0
}
