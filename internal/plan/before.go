package plan

import "slices"

// OpenFirst makes a general plan open some files ahead of its own.
func (f *Framework) OpenFirst(files []string) {
	f.Stages[0].Steps = slices.Insert(f.Stages[0].Steps, 0, Step{Files: files, Required: true})
}
