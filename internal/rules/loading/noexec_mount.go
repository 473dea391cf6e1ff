package loading

import (
	"cmp"
	"strings"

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
		// torch.compile keeps its own cache, with Triton's inside it, under the temporary folder.
		caches := [][2]string{
			{subject.Compiler.CacheVariable, cmp.Or(m.Getenv("TRITON_HOME"), m.Getenv("HOME")) + "/" + subject.Compiler.CacheDir},
		}
		if plan.Find(f.Subjects, "torch") != nil {
			caches = append(caches, [2]string{"TORCHINDUCTOR_CACHE_DIR", cmp.Or(m.Getenv("TMPDIR"), "/tmp") + "/torchinductor"})
		}
		for _, cache := range caches {
			dir := m.Tidy(cmp.Or(m.Getenv(cache[0]), cache[1]))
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
			for _, base := range []string{m.Getenv("HOME") + "/.cache", f.Prefix + "/var/cache"} {
				found.Propose(propose.SetVariable(cache[0], base+"/"+strings.ToLower(strings.TrimSuffix(cache[0], "_CACHE_DIR"))))
			}
			findings = append(findings, found)
		}
	}
	return findings
}
