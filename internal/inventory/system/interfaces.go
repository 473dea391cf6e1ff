package system

import (
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/machine"
)

// Interfaces names the network interfaces, or returns nil if they are not known.
// Unlike /sys/class/net, the file that it reads is always that of this process's own network.
func Interfaces(m *machine.Machine) []string {
	text, _ := m.Keeping(interfacesExcerpt{}).ReadText("/proc/net/dev")
	return interfacesIn(text)
}

func interfacesIn(table string) (names []string) {
	for line := range strings.Lines(table) {
		if name, _, found := strings.Cut(line, ":"); found {
			names = append(names, strings.TrimSpace(name))
		}
	}
	slices.Sort(names)
	return names
}

// interfacesExcerpt keeps the names, without the counts of traffic.
type interfacesExcerpt struct{}

func (interfacesExcerpt) Of(file machine.Original) (string, bool) {
	var kept strings.Builder
	for _, name := range interfacesIn(file.Text()) {
		kept.WriteString(file.Rename.Text(file.Snapshot.InterfaceName(name)) + ":\n")
	}
	return kept.String(), true
}
