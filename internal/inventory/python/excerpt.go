package python

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/machine"
)

// Handover reduces a wrapper's last command to the words by which it is
// followed: the given variables, the interpreter, and the script's arguments.
func Handover(words, variables []string) (kept []string) {
	for i, word := range words[:len(words)-1] {
		switch name, _, assigns := strings.Cut(word, "="); {
		case skipsWord(words, i):
		case assigns && slices.Contains(variables, name):
			kept = append(kept, word)
		case assigns:
		case path.Base(word) == "pyenv" || strings.Contains(path.Base(word), "python"):
			return slices.Concat([]string{"exec", "env"}, kept, []string{word, words[len(words)-1]})
		default:
			return []string{"other", words[len(words)-1]}
		}
	}
	return nil
}

// ExcerptOfMetadata keeps a distribution's requirements, without any address.
func ExcerptOfMetadata(metadata string) string {
	var kept strings.Builder
	for _, text := range RequirementLines(metadata) {
		fmt.Fprintln(&kept, "Requires-Dist:", WithoutAddress(text))
	}
	return kept.String()
}

// ExcerptOfStartUp writes code that adds the same folders for modules and DLLs as some start-up code does, and does nothing else.
func ExcerptOfStartUp(m *machine.Machine, code string, clean func(path string) string) string {
	p := &Interpreter{machine: m}
	p.noteAddedFolders(code)
	var kept strings.Builder
	for _, dir := range AddedSites(code) {
		fmt.Fprintf(&kept, "import site; site.addsitedir(%q)\n", m.Native(clean(m.FromNative(dir))))
	}
	for _, dir := range p.DLLFolders {
		fmt.Fprintf(&kept, "import os; os.add_dll_directory(%q)\n", m.Native(clean(dir)))
	}
	for _, dir := range p.PathFolders {
		fmt.Fprintf(&kept, "import os; os.environ['PATH'] += %q\n", ";"+m.Native(clean(dir)))
	}
	return kept.String()
}
