package conda

import (
	"encoding/json"
	"path"
)

// AllFiles lists every path that a package installed, relative to the prefix.
func (p *Prefix) AllFiles(pkg *Package) (files []string) {
	_ = json.Unmarshal([]byte(string(p.fileList(pkg))+"]"), &files) // A record without the list names no files.
	return files
}

// RecordFile returns the package's file in conda-meta, relative to the prefix.
func (pkg *Package) RecordFile() string { return "conda-meta/" + path.Base(pkg.file) }
