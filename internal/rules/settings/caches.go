package settings

import (
	"errors"
	"path"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/rules/propose"
)

// judgeCache finds that a framework cannot keep what it compiles. Its usual folder is judged only where there is a GPU to compile for.
func judgeCache(r reading, cache plan.Cache) *fault {
	m := r.Machine
	isUsual := r.value == ""
	if r.OnWindows() || (isUsual && (cache.Temporary || !r.LocalGPU() || m.Home() == "")) {
		return nil
	}
	dir := cache.Dir(m)
	why := whyUnwritable(m, dir)
	if why == "" || (cache.UnlessEnv != "" && m.Getenv(cache.UnlessEnv) == "1") {
		return nil
	}
	x := &fault{
		severity: finding.Error, effect: cache.Action + " will fail", reason: "names a folder that cannot be written", ofMachine: true,
	}
	elsewhere := propose.CachePlaces(r.Facts, cache)
	if isUsual {
		x.reason = "is not set, and the usual folder cannot be written"
		x.better = elsewhere
		x.add("cache", dir)
	} else if usual := cache.UsualDir(m); !cache.Temporary && whyUnwritable(m, usual) != "" {
		x.better = elsewhere
	}
	x.add("because", why)
	// An image may come with a cache that was filled beforehand.
	if entries, _ := m.ReadDir(dir); len(entries) > 0 {
		x.severity = finding.Warning
		x.effect += " unless all that it needs is cached"
	}
	return x
}

// whyUnwritable returns "" if a folder can be written or made, or if that is not known.
func whyUnwritable(m *machine.Machine, dir string) string {
	info, err := m.Stat(dir)
	for err != nil && !errors.Is(err, machine.ErrUndetermined) && dir != path.Dir(dir) {
		if m.Readlink(dir) != "" {
			return dir + " is a link that leads nowhere"
		}
		dir = path.Dir(dir)
		info, err = m.Stat(dir)
	}
	switch {
	case err != nil:
		return ""
	case !info.Mode.IsDir():
		return dir + " is not a folder"
	// The kernel lets root write there, and then refuses to make anything.
	case machine.Within("/proc", m.Real(dir)), machine.Within("/sys", m.Real(dir)):
		return dir + " holds only what the kernel puts there"
	}
	if err := m.Access(dir, machine.Write|machine.Execute); err != nil && !errors.Is(err, machine.ErrUndetermined) {
		return dir + ": " + machine.Reason(err)
	}
	return ""
}
