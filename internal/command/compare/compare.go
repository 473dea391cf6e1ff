// Package compare is `culprit diff`: it turns snapshots and targets into the sides that package diff compares.
package compare

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/command/check"
	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/diff"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/parallel"
	"github.com/culprit/culprit/internal/view"
	"github.com/culprit/culprit/internal/view/snapshot"
)

// Run compares snapshots and targets on this machine.
func Run(names []string) (*diff.Result, error) {
	heads := make([]*snapshot.Head, len(names))
	errs := make([]error, len(names))
	parallel.Each(len(names), func(i int) { heads[i], errs[i] = view.ReadSnapshotHead(names[i]) })
	anySnapshot := slices.Contains(errs, nil)

	cache := new(loader.Cache)
	var sides []diff.Side
	var unread []error
	for i, label := range labels(names) {
		switch {
		case errs[i] == nil:
			sides = append(sides, recordedSide(label, names[i], heads[i]))
		case view.IsOtherTarget(names[i], errs[i]):
			d, _, err := check.Diagnose(check.Question{Source: view.Source{Target: names[i], Cache: cache}})
			if err != nil {
				return nil, err
			}
			sides = append(sides, liveSide(label, d, anySnapshot))
		default:
			unread = append(unread, errs[i])
		}
	}
	// One bad file among many does not end the comparison of the rest.
	if unread != nil && len(sides) < 2 {
		return nil, unread[0]
	}
	result, err := diff.Compare(sides)
	if err != nil {
		return nil, err
	}
	for _, err := range unread {
		result.Undetermined = append(result.Undetermined, finding.Ask(err.Error(), ""))
	}
	return result, nil
}

// recordedSide reads the whole snapshot only if a finding needs it.
func recordedSide(label, file string, head *snapshot.Head) diff.Side {
	diagnoseWhole := func() (*diagnose.Diagnosis, error) {
		s, err := view.ReadSnapshot(file)
		if err != nil {
			return nil, err
		}
		return s.Diagnose(diagnose.Options{})
	}
	return diff.Side{Label: label, Profile: head.Profile, WithoutSettings: !head.HasSettings(), Diagnose: diagnoseWhole}
}

// liveSide can remove names as a snapshot does, so that they make no difference against one.
func liveSide(label string, d *diagnose.Diagnosis, redacted bool) diff.Side {
	profile := diff.ProfileOf(d)
	if redacted {
		snapshot.RedactProfile(d.Machine, profile)
	}
	return diff.Side{Label: label, Profile: profile, Diagnose: func() (*diagnose.Diagnosis, error) { return d, nil }}
}

// ExpandFolders replaces a folder of snapshots with those, and passes over what else lies in it.
func ExpandFolders(args []string) (names []string) {
	for _, arg := range args {
		files := snapshotsIn(arg)
		if len(files) == 0 || (len(args) > 1 && diagnose.HoldsTarget(machine.Live(), arg)) {
			files = []string{arg}
		}
		names = append(names, files...)
	}
	return names
}

func snapshotsIn(dir string) (files []string) {
	entries, _ := os.ReadDir(dir) // Anything else is a target.
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") || entry.IsDir() {
			continue
		}
		if file := filepath.Join(dir, entry.Name()); strings.HasSuffix(file, view.SnapshotEnding) || view.IsSnapshot(file) {
			files = append(files, file)
		}
	}
	return files
}

// labels names each side by its file, or by its whole path if two files have one name.
func labels(names []string) []string {
	short := make([]string, len(names))
	seen := map[string]bool{}
	for i, name := range names {
		short[i] = filepath.Base(name)
		if view.IsDescriptor(name) {
			short[i] = fmt.Sprint("argument ", i+1)
		}
		for _, ending := range []string{".gz", ".json", ".snapshot", ".snap"} {
			short[i] = strings.TrimSuffix(short[i], ending)
		}
		if seen[short[i]] || short[i] == "" {
			return names
		}
		seen[short[i]] = true
	}
	return short
}
