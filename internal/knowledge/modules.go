package knowledge

import (
	_ "embed"
	"strings"

	"github.com/culprit/culprit/internal/datafile"
)

//go:embed data/modules.toml
var modulesText string

var modules = datafile.Table[struct {
	Same  []string
	Other map[string]string
}]{Text: &modulesText}

// WheelWith returns the well-known wheel that supplies a module, or "".
func WheelWith(module string) string {
	known := modules.Get()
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
