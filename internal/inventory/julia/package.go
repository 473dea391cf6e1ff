package julia

import (
	"encoding/hex"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/version"
)

// Package is one entry of a manifest.
type Package struct {
	Name, UUID, Tree string
	Version          version.Version
	// Tracked is the path or repository that it follows in place of a registry, or "".
	Tracked string
	Pinned  bool
	// Dir is its source, or "" if that is not installed.
	Dir  string
	Deps []*Package
}

// String gives the name and version.
func (p *Package) String() string { return strings.TrimSpace(p.Name + " " + string(p.Version)) }

// Stdlib reports whether the package comes with Julia.
func (p *Package) Stdlib() bool { return p.Tree == "" && p.Tracked == "" && p.UUID != "" }

// Closure lists the package and all that it depends on, in the order in which they are
// initialised. That of nil is empty.
func (p *Package) Closure() (order []*Package) {
	seen := map[*Package]bool{}
	var visit func(*Package)
	visit = func(pkg *Package) {
		if pkg != nil && !seen[pkg] {
			seen[pkg] = true
			for _, dep := range pkg.Deps {
				visit(dep)
			}
			order = append(order, pkg)
		}
	}
	visit(p)
	return order
}

// Find returns the package of a name, or nil.
func Find(packages []*Package, name string) *Package {
	if i := slices.IndexFunc(packages, func(p *Package) bool { return p.Name == name }); i >= 0 {
		return packages[i]
	}
	return nil
}

// Slug returns the folder name under which a depot keeps one version of a package.
func Slug(uuid, tree string) string {
	const digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
	id, _ := hex.DecodeString(strings.ReplaceAll(uuid, "-", ""))
	hash, _ := hex.DecodeString(tree)
	slices.Reverse(id)
	sum := crc32.Checksum(append(id, hash...), crc32.MakeTable(crc32.Castagnoli))
	slug := make([]byte, 5)
	for i := range slug {
		slug[i] = digits[sum%62]
		sum = sum / 62
	}
	return string(slug)
}

// Code returns a source file without its comments, or "".
func Code(m *machine.Machine, file string) string {
	source, _ := m.Keeping(sourceExcerpt{}).ReadText(file)
	return StripComments(source)
}

// StripComments removes line comments and nested block comments, and keeps the line breaks.
func StripComments(source string) string {
	var code strings.Builder
	depth := 0
	quoted := false
	for i := 0; i < len(source); i++ {
		switch rest := source[i:]; {
		case rest[0] == '\n':
			// Ending a string with its line keeps a stray quote from hiding the rest of the file.
			quoted = false
			code.WriteByte('\n')
		case !quoted && strings.HasPrefix(rest, "#="):
			depth++
			i++
		case depth > 0 && strings.HasPrefix(rest, "=#"):
			depth--
			i++
		case depth > 0:
		case !quoted && rest[0] == '#':
			line, _, _ := strings.Cut(rest, "\n")
			i += len(line) - 1
		default:
			quoted = quoted != (rest[0] == '"' && (i == 0 || source[i-1] != '\\'))
			code.WriteByte(rest[0])
		}
	}
	return code.String()
}

// ListedDLLs returns the names in a source file's first find_library call for Windows.
func ListedDLLs(m *machine.Machine, file string) (names []string) {
	for _, call := range strings.Split(Code(m, file), "find_library(")[1:] {
		list, _, _ := strings.Cut(call, "]")
		for word := range strings.SplitSeq(list, `"`) {
			if strings.HasSuffix(word, ".dll") {
				names = append(names, word)
			}
		}
		if names != nil {
			break
		}
	}
	return names
}

// Call is one use of a native function in a package's source.
type Call struct {
	File string
	Line int
	// Arguments is the length of the tuple of types that follows the name, or 0 if none does.
	Arguments int
}

// Calls finds the uses of a function by its whole name.
func (p *Package) Calls(m *machine.Machine, function string) (calls []Call) {
	for _, pattern := range []string{"src/*.jl", "src/*/*.jl"} {
		for _, file := range m.Glob(p.Dir, pattern) {
			code := Code(m, file)
			line := 1
			for {
				before, after, found := strings.Cut(code, function)
				code = after
				line += strings.Count(before, "\n")
				if !found {
					break
				}
				if strings.HasPrefix(after, "(") || strings.HasPrefix(after, ",") {
					calls = append(calls, Call{file, line, tupleLength(after)})
				}
			}
		}
	}
	return calls
}

// tupleLength counts the elements of the tuple in ", (A, B{C, D})".
func tupleLength(code string) (length int) {
	code, follows := strings.CutPrefix(code, ",")
	code, opens := strings.CutPrefix(strings.TrimSpace(code), "(")
	depth := 0
	within := false
	for _, c := range code {
		switch {
		case !follows, !opens, c == ')' && depth == 0:
			return length
		case c == '{' || c == '(':
			depth++
		case c == '}' || c == ')':
			depth--
		case c == ',' && depth == 0:
			within = false
		case c > ' ' && !within:
			length++
			within = true
		}
	}
	return 0
}
