package nvidia

import "github.com/culprit/culprit/internal/machine"

// What a snapshot keeps of the files that describe the driver and the devices.
const (
	// attributeExcerpt is for a file of /proc or /sys that holds one value.
	attributeExcerpt     machine.Verbatim = 1024
	informationExcerpt   machine.Matches  = `(?m)^(?:Model|GPU UUID|Device Minor|GPU Excluded):.*`
	fabricManagerExcerpt machine.Matches  = `^nv-fabricmanage`
	jetsonReleaseExcerpt machine.Matches  = `R\d+|REVISION: [\d.]+`
)

// moduleExcerpt keeps the version of a kernel module.
type moduleExcerpt struct{}

func (moduleExcerpt) Of(file machine.Original) (string, bool) {
	return "\x00" + file.Found(file.Text(), `\x00version=[\d.]+`), true
}
