package settings

import (
	"path"
	"slices"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/object"
	"github.com/culprit/culprit/internal/rules/rule"
)

// vocabulary is the native files that read a variable. They spell out each name that they accept,
// so they tell what this very release knows. Without files, no name is known to be lacking.
type vocabulary struct {
	files []*object.File
	names []string
}

// vocabularyOf trusts the files only if they have a word that every release accepts: a compiler may keep its strings in other ways.
func vocabularyOf(r reading, patterns []string, inEveryRelease string) (v vocabulary) {
	for _, pattern := range patterns {
		for _, name := range r.subject.Files(r.Inventory, pattern) {
			if file := r.Open(name); file != nil && file.Format == object.ELF && file.Contents != nil {
				v.files = append(v.files, file)
				v.names = append(v.names, path.Base(name))
			}
		}
	}
	if !v.has(inEveryRelease) {
		return vocabulary{}
	}
	return v
}

func (v vocabulary) has(word string) bool {
	return slices.ContainsFunc(v.files, func(file *object.File) bool { return file.Spells(word) == machine.Present })
}

func (v vocabulary) lacks(word string) bool {
	mayHave := func(file *object.File) bool { return file.Spells(word) != machine.Absent }
	return v.files != nil && !slices.ContainsFunc(v.files, mayHave)
}

// String says where names were looked for, or is "".
func (v vocabulary) String() string {
	if v.files == nil {
		return ""
	}
	return "among the names in " + rule.List(v.names)
}
