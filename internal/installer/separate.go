package installer

import (
	"encoding/csv"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/remedy"
	"github.com/culprit/culprit/internal/view/staged"
)

// separate describes one of the wheels in a prefix. Unless it is alone there, its files are linked into a new one.
func (w *wheels) separate(prefix string, release Release, alone bool) (pkg staged.Package, err error) {
	pkg = staged.Package{Name: release.Name, Version: release.Version, Root: prefix, Download: release.Size}
	if pkg.Files, err = w.recorded(prefix, release.Name); err != nil || alone {
		return pkg, err
	}
	if pkg.Root, err = w.newFolder("wheel"); err != nil {
		return pkg, err
	}
	return pkg, staged.LinkFiles(prefix, pkg.Root, pkg.Files)
}

// recorded lists the files of a wheel that was just installed in a prefix.
func (w *wheels) recorded(prefix, name string) (files []string, err error) {
	entries, err := os.ReadDir(machine.HostPath(prefix + "/" + w.site))
	for _, entry := range entries {
		stem, isMetadata := strings.CutSuffix(entry.Name(), ".dist-info")
		if found, _ := remedy.NameOfArchive(stem + ".whl"); !isMetadata || found != name {
			continue
		}
		record, err := os.ReadFile(machine.HostPath(path.Join(prefix, w.site, entry.Name(), "RECORD")))
		if err != nil {
			return nil, err
		}
		for _, file := range filesOnRecord(string(record), w.site) {
			// Wheels list files that they do not have, such as compiled modules.
			if info, err := os.Lstat(machine.HostPath(prefix + "/" + file)); err == nil && !info.IsDir() {
				files = append(files, file)
			}
		}
		return files, nil
	}
	if err != nil && !machine.IsAbsent(err) {
		return nil, err
	}
	return nil, fmt.Errorf("the installer was asked to unpack %s, and did not put it where Python looks", name)
}

// filesOnRecord returns each path in a RECORD once, relative to the prefix, and none that leads out of it.
func filesOnRecord(record, site string) (files []string) {
	reader := csv.NewReader(strings.NewReader(record))
	reader.FieldsPerRecord = -1
	reader.LazyQuotes = true
	lines, _ := reader.ReadAll() // With these settings any text can be read.
	seen := map[string]bool{}
	for _, fields := range lines {
		file := path.Join(site, strings.ReplaceAll(fields[0], `\`, "/"))
		if fs.ValidPath(file) && !seen[file] {
			seen[file] = true
			files = append(files, file)
		}
	}
	return files
}
