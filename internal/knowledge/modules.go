package knowledge

import (
	"strings"

	"github.com/culprit/culprit/internal/datafile"
)

var modules = datafile.Lazy[struct {
	Same  []string
	Other map[string]string
}](data, "data/modules.toml")

// WheelWith returns the well-known wheel that supplies a module, or "".
func WheelWith(module string) string {
	known := modules()
	for name := module; name != ""; name = name[:max(strings.LastIndexByte(name, '.'), 0)] {
		if wheel, listed := known.Other[name]; listed {
			return wheel
		}
	}
	top, _, _ := strings.Cut(module, ".")
	for _, wheel := range known.Same {
		if strings.ReplaceAll(wheel, "-", "_") == top {
			return wheel
		}
	}
	return ""
}
