package inventory

import (
	"path"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory/origin"
	"github.com/culprit/culprit/internal/typo"
)

// LibraryPath is the variable that most faults and fixes are about.
const LibraryPath = "LD_LIBRARY_PATH"

// PathMistake is a folder that someone meant to put on the loader's search path.
type PathMistake struct {
	Dir string
	// Entry is the faulty entry of the variable, if it has one.
	Entry string
	// Variable is the one that holds the folder, if that is not the loader's.
	Variable    string
	Explanation string
}

// PathMistakes finds the attempts to put a folder on the search path that do not work.
// As a method, it links the shell parser only into programs that call it.
func (inv *Inventory) PathMistakes() []PathMistake {
	if inv.Machine.IsWindows() {
		return inv.mistakes.Get("PATH", inv.findWindowsPathMistakes)
	}
	return inv.mistakes.Get(LibraryPath, inv.findPathMistakes)
}

func (inv *Inventory) findPathMistakes() (mistakes []PathMistake) {
	m := inv.Machine
	home := strings.NewReplacer("~", m.Getenv("HOME"), "$HOME", m.Getenv("HOME"), "$CONDA_PREFIX", inv.Prefix, `"`, "", "'", "", "\r", "")
	for _, entry := range Entries(m.Getenv(LibraryPath)) {
		info, err := m.Stat(entry)
		switch meant := strings.TrimSpace(home.Replace(entry)); {
		case err == nil && !info.Mode.IsDir():
			mistakes = append(mistakes, PathMistake{
				Dir: path.Dir(m.Tidy(entry)), Entry: entry,
				Explanation: LibraryPath + " names the file " + entry + ", but its entries must be folders",
			})
		case err != nil && m.IsDir(meant):
			mistakes = append(mistakes, PathMistake{
				Dir: meant, Entry: entry,
				Explanation: LibraryPath + " holds " + entry +
					" literally: the loader expands no ~ or variable, and keeps quotes and blanks",
			})
		}
	}
	for _, name := range m.Variables() {
		if name != LibraryPath && ResemblesLibraryPath(name) {
			for _, entry := range Entries(m.Getenv(name)) {
				mistakes = append(mistakes, PathMistake{
					Dir: entry, Variable: name,
					Explanation: "the folder is in " + name + ", but the loader reads only " + LibraryPath,
				})
			}
		}
	}
	if _, set := m.LookupEnv(LibraryPath); !set {
		if setting := origin.Unexported(m, LibraryPath); setting != nil {
			for _, entry := range Entries(setting.Value) {
				mistakes = append(mistakes, PathMistake{
					Dir:         entry,
					Explanation: setting.String() + " sets " + LibraryPath + " without `export`, so programs never see it",
				})
			}
		}
	}
	return mistakes
}

// Entries splits a value of LD_LIBRARY_PATH, leaving out empty entries.
func Entries(value string) []string {
	separators := finding.VariableEdit{Name: LibraryPath}.Separators()
	return strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(separators, r) })
}

// ResemblesLibraryPath reports whether a name differs from that only in one
// stretch of at most three letters, as LD_LIBARY_PATH and DYLD_LIBRARY_PATH do.
func ResemblesLibraryPath(name string) bool {
	a, b := typo.Difference(strings.ToUpper(name), LibraryPath)
	return len(a) <= 3 && len(b) <= 3
}
