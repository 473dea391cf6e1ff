package system

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/parallel"
)

// PackageListsDir holds the list of each Debian package's files.
const PackageListsDir = dpkgDir + "/info"

// IncludePackageLists has a snapshot keep the list of every package.
func IncludePackageLists(m *machine.Machine) {
	lists := m.Glob(PackageListsDir, "*.list")
	parallel.Each(len(lists), func(i int) { m.Keeping(listExcerpt{}).Include(lists[i]) })
}

// listExcerpt keeps the recorded files of a package's list.
type listExcerpt struct{}

func (listExcerpt) Of(file machine.Original) (string, bool) {
	data, _ := file.Machine.Map(file.Path)
	var kept []byte
	for line := range bytes.Lines(data) {
		if name := string(bytes.TrimSpace(line)); file.Snapshot.HasFile(name) || file.Snapshot.HasFile("/usr"+name) {
			kept = append(kept, line...)
		}
	}
	if kept == nil {
		return "", true
	}
	return "/.\n" + string(kept), true
}

// statusExcerpt keeps the state and version of the driver's and the toolkit's packages.
type statusExcerpt struct{}

func (statusExcerpt) Of(file machine.Original) (string, bool) {
	fields := file.Snapshot.Regexp(`(?m)^(?:Package|Status|Version): .*`)
	var kept strings.Builder
	for stanza := range strings.SplitSeq(file.Text(), "\n\n") {
		if first, _, _ := strings.Cut(stanza, "\n"); strings.Contains(first, "nvidia") || strings.Contains(first, "cuda") {
			kept.WriteString(strings.Join(fields.FindAllString(stanza, -1), "\n") + "\n\n")
		}
	}
	return kept.String(), true
}

// groupsExcerpt keeps the names of the groups that the user may need to be in.
type groupsExcerpt struct{}

func (groupsExcerpt) Of(file machine.Original) (string, bool) {
	wanted := file.Snapshot.RestrictingGroups()
	var kept strings.Builder
	for _, match := range file.Snapshot.Regexp(`(?m)^([^:\n]*):[^:\n]*:(\d+)`).FindAllStringSubmatch(file.Text(), -1) {
		if id, err := strconv.Atoi(match[2]); err == nil && wanted[id] {
			fmt.Fprintf(&kept, "%s::%d:\n", file.Rename.Words(match[1]), id)
		}
	}
	return kept.String(), true
}
