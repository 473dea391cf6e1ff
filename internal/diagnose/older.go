package diagnose

import "io/fs"

// Replay is the tree of a snapshot.
type Replay interface {
	// SortGaps parts what a diagnosis could not read into what leaves its verdict open, and
	// what only checks ask for that are later than the snapshot. The latter are given in words.
	SortGaps(d *Diagnosis, gaps []*fs.PathError) (open []*fs.PathError, later []string)
	// HowToFill says how to get the answer for a gap, or "".
	HowToFill(gap *fs.PathError) string
}
