package loading

import (
	"fmt"
	"path"
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/rules/propose"
	"github.com/culprit/culprit/internal/rules/rule"
)

// GlibcOld finds that a file needs a newer C library than the system has.
var GlibcOld = rule.Rule{
	Cause:   cause.GlibcOld,
	Explain: explainOldGlibc,
}

func explainOldGlibc(f *rule.Facts, x *rule.Failure) *finding.Finding {
	musl := x.Kind == loader.MissingLibrary && strings.HasPrefix(x.Name, "libc.musl")
	if !musl && (x.Kind != loader.MissingVersion || !strings.HasPrefix(x.Name, "GLIBC_")) {
		return nil
	}
	culprit := f.Machine.Tidy(x.Module.Path)
	have := x.Process.Runtime.Version
	found := &finding.Finding{Culprit: culprit, Root: "glibc"}
	found.Summary = fmt.Sprintf("%s needs %s, and this system has glibc %s",
		path.Base(culprit), strings.Replace(rule.NewestVersion(x.Related), "GLIBC_2", "glibc 2", 1), have)
	if musl {
		found.Summary = path.Base(culprit) + " is built for musl, as on Alpine, and this system has glibc"
	}
	found.Needs(f.DescribeNeed(x))
	found.Add("file", f.DescribeLoad(x.Module.Path, x.Module.Source))
	// The newcomer may be a stray copy of something that the system has too.
	if x.Module.Source.Setting != "" {
		found.Propose(propose.DropEntry(f, x.Process, x.Module.Path, x.Module.Source)...)
	}
	if strings.Contains(culprit, "/.singularity.d/") {
		found.Advise("Apptainer binds this file from the host: use an image whose system is at least as new as the host's")
	} else if owner := f.Owner(culprit); owner != nil && owner.Manager != inventory.Debian {
		found.AdviseSearch(fmt.Sprintf("install a build of %s for glibc %s or older, or build it on this machine", owner.Name, have))
	} else {
		found.Advise("build it on this machine, or run it in a container with a newer system")
	}
	return found
}
