package snapshot

import (
	"bytes"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/inventory/conda"
	"github.com/culprit/culprit/internal/inventory/python"
)

const dpkgLists = "/var/lib/dpkg/info"

const publicChannels = "conda-forge defaults anaconda main bioconda nvidia pytorch pytorch-nightly pytorch-lts rapidsai rapidsai-nightly numba pyg xformers intel"

// isOfInterest reports whether a file on a package's list is a library, or was asked about.
func (e *excerpter) isOfInterest(dir string, file []byte) bool {
	if e.machine.IsWindows() {
		name := strings.ReplaceAll(string(file), `\`, "/")
		return e.notes[dir+name] != nil || isLibrary(name, true)
	}
	return e.notes[dir+string(file)] != nil || (bytes.Contains(file, []byte(".so")) && python.IsLibraryName(string(file)))
}

// ofPackageRecord reduces a package's list of files to libraries and recorded files.
func (e *excerpter) ofPackageRecord(name string) (excerpt string, isRecord bool) {
	dir := path.Dir(name)
	base := path.Base(name)
	var kept []byte
	switch {
	case path.Base(dir) == "conda-meta" && path.Ext(base) == ".json":
		return e.ofCondaRecord(path.Dir(dir), base), true
	case base == "RECORD":
		data, _ := e.machine.Map(name)
		site := path.Dir(dir) + "/"
		for line := range bytes.Lines(data) {
			// The fields are a path, a hash and a size.
			size := bytes.LastIndexByte(line, ',')
			if hash := bytes.LastIndexByte(line[:max(size, 0)], ','); hash > 0 && (e.isOfInterest(site, bytes.Trim(line[:hash], `"`)) || python.NamesPackage(line[:hash])) {
				kept = append(append(kept, line[:hash+1]...), line[size:]...)
			}
		}
	case dir == dpkgLists:
		data, _ := e.machine.Map(name)
		for line := range bytes.Lines(data) {
			if file := bytes.TrimSpace(line); isFile(e.notes[string(file)]) || isFile(e.notes["/usr"+string(file)]) {
				kept = append(kept, line...)
			}
		}
		if kept != nil {
			kept = append([]byte("/.\n"), kept...)
		}
	case name == "/var/lib/dpkg/status":
		for _, stanza := range strings.Split(e.text(name), "\n\n") {
			if first, _, _ := strings.Cut(stanza, "\n"); strings.Contains(first, "nvidia") || strings.Contains(first, "cuda") {
				kept = append(kept, strings.Join(e.compiled(`(?m)^(?:Package|Status|Version): .*`).FindAllString(stanza, -1), "\n")+"\n\n"...)
			}
		}
	default:
		return "", false
	}
	return string(kept), true
}

func (e *excerpter) condaPrefix(dir string) *conda.Prefix {
	return e.prefixes.Get(dir, func() *conda.Prefix { return conda.Open(e.machine, dir) })
}

func (e *excerpter) ofCondaRecord(dir, base string) string {
	prefix := e.condaPrefix(dir)
	var excerpt struct {
		conda.Record
		Files []string `json:"files"`
	}
	if pkg := prefix.WithRecord(base); pkg != nil {
		excerpt.Record = prefix.Record(pkg)
		// The name of any other may be a person's, a company's or a token.
		if !slices.Contains(strings.Fields(publicChannels), excerpt.Channel) {
			excerpt.Channel = "another-channel"
		}
		// On Windows, Python and its DLLs lie at the top.
		files := prefix.Files(pkg, map[bool]string{true: ".", false: "/"}[e.machine.IsWindows()])
		excerpt.Files = slices.DeleteFunc(files, func(file string) bool { return !e.isOfInterest(dir+"/", []byte(file)) })
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(excerpt) // Strings always encode.
	return text.String()
}

// dropEmptyPackageLists leaves out the system's packages that own no recorded file.
func dropEmptyPackageLists(nodes map[string]*node) {
	dir := nodes[dpkgLists]
	if dir == nil || dir.Listing == nil {
		return
	}
	for entry := range dir.Listing.Entries {
		if n := nodes[dpkgLists+"/"+entry]; n == nil || n.Text == nil || *n.Text == "" {
			delete(nodes, dpkgLists+"/"+entry)
			delete(dir.Listing.Entries, entry)
		}
	}
	dir.Listing.Whole, dir.Listing.Patterns = false, nil
}

func isFile(n *note) bool { return n != nil && n.Error == "" && n.Type != "d" }
