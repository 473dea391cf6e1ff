package rules

import (
	"fmt"
	"path"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/loader"
)

var glibcOld = Rule{
	Cause: "glibc-old",
	Title: "a file needs a newer C library than the system has",
	Help: `The file was built on a newer system, and asks for a version of glibc such as GLIBC_2.34 that this one lacks, or it was built for musl. glibc cannot be swapped for one program or environment, because the loader is part of it.

The fix is a build for an older system, a build made on this machine, or a container with a newer system.`,
	Avoid:   "replacing glibc or putting another on LD_LIBRARY_PATH, which breaks every program",
	explain: explainOldGlibc,
}

func explainOldGlibc(f *Facts, x *failure) *finding.Finding {
	musl := x.Kind == loader.MissingLibrary && strings.HasPrefix(x.Name, "libc.musl")
	if !musl && (x.Kind != loader.MissingVersion || !strings.HasPrefix(x.Name, "GLIBC_")) {
		return nil
	}
	culprit := f.Machine.Tidy(x.Module.Path)
	have := x.Process.Runtime.Version
	found := &finding.Finding{Culprit: culprit, Root: "glibc"}
	found.Summary = fmt.Sprintf("%s needs %s, and this system has glibc %s", path.Base(culprit), strings.Replace(newestVersion(x.related), "GLIBC_2", "glibc 2", 1), have)
	if musl {
		found.Summary = path.Base(culprit) + " is built for musl, as on Alpine, and this system has glibc"
	}
	found.Add(labelNeeds, f.needs(x))
	found.Add("file", f.loads(x.Module.Path, x.Module.Source))
	// The newcomer may be a stray copy of something that the system has too.
	if x.Module.Source.Setting != "" {
		found.Propose(f.dropEntry(x.Process, x.Module.Path, x.Module.Source)...)
	}
	if strings.Contains(culprit, "/.singularity.d/") {
		found.Advise("Apptainer binds this file from the host: use an image whose system is at least as new as the host's")
	} else if owner := f.Owner(culprit); owner != nil && owner.Manager != inventory.Debian {
		found.Advise(fmt.Sprintf("install a build of %s for glibc %s or older, or build it on this machine", owner.Name, have))
	} else {
		found.Advise("build it on this machine, or run it in a container with a newer system")
	}
	return found
}
