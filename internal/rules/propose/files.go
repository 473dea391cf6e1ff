package propose

import (
	"path"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/rules/rule"
)

// Rename moves a file of the user's out of the way. A link or a folder is somebody's arrangement, and is left to them.
func Rename(f *rule.Facts, file string) finding.Remedy {
	renamed := file + ".off"
	if path.Ext(file) == ".py" {
		renamed = machine.Join(path.Dir(file), "my_"+path.Base(file))
	}
	if f.Machine.Exists(renamed) || f.Machine.Readlink(renamed) != "" || f.Machine.Readlink(file) != "" || f.Machine.IsDir(file) {
		return finding.Remedy{Summary: "give " + path.Base(file) + " another name"}
	}
	return finding.Remedy{
		Summary: "rename " + path.Base(file) + " to " + path.Base(renamed),
		Rename:  &finding.Rename{From: file, To: renamed},
	}
}
