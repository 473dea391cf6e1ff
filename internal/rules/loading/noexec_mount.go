package loading

import (
	"slices"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/rules/propose"
	"github.com/culprit/culprit/internal/rules/rule"
	"github.com/culprit/culprit/internal/shell"
)

// NoExecMount finds that a library is on a file system that forbids running code.
var NoExecMount = rule.Rule{
	Cause:   cause.NoExecMount,
	Explain: explainNoExec,
	Check:   checkCompileCache,
}

func explainNoExec(f *rule.Facts, x *rule.Failure) *finding.Finding {
	if x.Kind != loader.NoExecMount {
		return nil
	}
	found := &finding.Finding{Summary: x.MountPoint + " is mounted with noexec", Culprit: x.MountPoint}
	found.Add("file", f.DescribeLoad(x.Path, x.Source))
	if !f.Holds(x.Path) && x.Process != nil {
		found.Propose(propose.DropEntry(f, x.Process, x.Path, x.Source)...)
	}
	found.Advise("move the files to another file system; an environment has to be made again there")
	found.Advise("as root, allow code on this one", shell.Run("sudo", "mount", "-o", "remount,exec", x.MountPoint))
	return found
}

func checkCompileCache(f *rule.Facts) (findings []finding.Finding) {
	for _, subject := range f.CUDASubjects() {
		if subject.Compiler == nil {
			continue
		}
		m := f.Machine
		// torch.compile keeps its own cache, with Triton's inside it.
		caches := subject.Caches
		if torch := plan.Find(f.Subjects, "torch"); torch != nil {
			caches = slices.Concat(caches, torch.Caches)
		}
		for _, cache := range caches {
			dir := cache.Dir(m)
			mount := m.NoExecMount(dir)
			if mount == nil {
				continue
			}
			found := finding.Finding{
				Severity: rule.SeverityFor(subject, finding.Error), Culprit: mount.Point,
				Summary: subject.Compiler.Action + " will fail: what they compile goes to " +
					mount.Point + ", which is mounted with noexec",
			}
			found.Add("cache", dir)
			for _, place := range propose.CachePlaces(f, cache) {
				found.Propose(propose.SetVariable(cache.Variable, place))
			}
			findings = append(findings, found)
		}
	}
	return findings
}
