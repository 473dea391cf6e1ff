package conda

import (
	"encoding/json"
	"strings"
)

// IsCutShort reports whether one of a package's libraries is smaller than its record says, as after a full disk.
// It reads the whole record, which a snapshot does not keep.
func (p *Prefix) IsCutShort(pkg *Package) bool {
	var record struct {
		PathsData struct {
			Paths []struct {
				Path string `json:"_path"`
				Type string `json:"path_type"`
				Size int64  `json:"size_in_bytes"`
				// Mode is "text" for a file whose size changes with the prefix that is written into it.
				Mode string `json:"file_mode"`
			}
		} `json:"paths_data"`
	}
	data, _ := p.machine.Keeping(recordExcerpt{}).Map(pkg.file)
	_ = json.Unmarshal(data, &record) // A damaged record states nothing.
	for _, file := range record.PathsData.Paths {
		isLibrary := strings.HasSuffix(file.Path, ".so") || strings.Contains(file.Path, ".so.")
		if !isLibrary || file.Type != "hardlink" || file.Mode == "text" {
			continue
		}
		if info, err := p.machine.Stat(p.Dir + "/" + file.Path); err == nil && info.Size < file.Size {
			return true
		}
	}
	return false
}
