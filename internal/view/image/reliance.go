package image

import (
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/shell/play"
)

// reliance holds the places that a diagnosis rests on: where the loader found a library, and where it looked first.
type reliance struct {
	machine *machine.Machine
	// files is true for a library that was found, and false for a place that was only tried.
	files map[string]bool
	// ways does the same for the folders and links that lead to them too.
	ways map[string]bool
	// folders are those that libraries are looked for in.
	folders map[string]bool
}

func relianceOf(d *diagnose.Diagnosis) *reliance {
	r := &reliance{machine: d.Inventory.Machine, files: map[string]bool{}, ways: map[string]bool{}, folders: map[string]bool{}}
	seen := map[*loader.Module]bool{}
	for _, outcome := range slices.Concat(d.Outcomes, d.Sequence) {
		process := outcome.Process
		loads := outcome.Loads
		var modules []*loader.Module
		if process != nil {
			modules = slices.Collect(process.Modules())
		}
		if outcome.Failed != nil {
			modules = append(modules, outcome.Failed.Added...)
			loads = append(slices.Clone(loads), outcome.Failed)
		}
		for _, module := range modules {
			if !seen[module] {
				seen[module] = true
				if !module.Assumed() && module.Path != loader.BareProgram {
					r.add(module.Path, true)
				}
				r.search(process, module.Name, module.NeededBy)
			}
		}
		for _, load := range loads {
			for _, problem := range load.Problems {
				r.add(problem.Path, true)
				if problem.Kind == loader.MissingLibrary {
					r.search(process, problem.Name, problem.Module)
				}
			}
		}
	}
	return r
}

func (r *reliance) search(process *loader.Process, name string, from *loader.Module) {
	if process == nil || from == nil {
		return
	}
	for candidate := range process.Search(name, from) {
		// An empty entry makes the working folder one of them, by accident.
		r.add(candidate.Path, false)
		if path.IsAbs(candidate.Path) {
			r.folders[path.Dir(play.Place(r.machine, candidate.Path))] = true
		}
		if candidate.Outcome == loader.Loadable {
			return
		}
	}
}

func (r *reliance) add(name string, found bool) {
	if name == "" {
		return
	}
	for _, file := range []string{play.Place(r.machine, name), r.machine.Real(name)} {
		r.files[file] = r.files[file] || found
	}
	r.follow(r.machine.Abs(name), found, map[string]bool{})
}

// follow marks every folder and link on the way to a name.
func (r *reliance) follow(name string, found bool, seen map[string]bool) {
	for name != "" && !seen[name] {
		seen[name] = true
		at := play.Place(r.machine, name)
		r.ways[at] = r.ways[at] || found
		if target := r.machine.Readlink(at); path.IsAbs(target) {
			r.follow(target, found, seen)
		} else if target != "" {
			r.follow(machine.Join(path.Dir(at), target), found, seen)
		}
		name, _ = path.Split(name)
		name = strings.TrimRight(name, "/")
	}
}

// affected returns what a change may do away with or displace, or "".
func (r *reliance) affected(c play.Change) string {
	var hit []string
	switch c.Pattern {
	case "":
		if found, relied := r.ways[c.Path]; relied && (found || !c.Removes) || strings.HasPrefix(c.Path, "/etc/ld.so.") {
			return c.Path
		}
	// Files of unknown names count in a folder of libraries and in its prefix, but not in every folder above.
	case "*":
		for dir := range r.folders {
			aboveInUsr := machine.Within("/usr", c.Path) && machine.Within(c.Path, dir)
			if c.Path != "/" && (c.Path == dir || c.Path == path.Dir(dir) || aboveInUsr) {
				hit = append(hit, dir)
			}
		}
	default:
		for file, found := range r.files {
			if matches, _ := path.Match(c.Pattern, path.Base(file)); matches && machine.Within(c.Path, file) && (found || !c.Removes) {
				hit = append(hit, path.Base(file))
			}
		}
	}
	if hit == nil {
		return ""
	}
	return slices.Min(hit)
}

// makesCompatLink recognises the link of NGC's start-up script, which the toolkit's model has made where it would.
func (c *Container) makesCompatLink(change play.Change) bool {
	link := play.Place(c.build, nvidia.CompatDir+"/lib")
	return machine.Within(link, change.Path) && c.build.IsDir(link+".real")
}

func (c *Container) qualifyChanges(d *diagnose.Diagnosis) {
	if len(c.changes) == 0 {
		return
	}
	relied := relianceOf(d)
	for _, change := range c.changes {
		what := relied.affected(change)
		if what == "" || c.makesCompatLink(change) {
			continue
		}
		d.Ask("what loads after "+change.At+" has changed "+what, "make that change in a RUN line, or run culprit inside the container")
		d.Soften(change.At+" does not mend it", func(found finding.Finding) bool {
			return !found.Cause.Is(cause.OfLaunch) && !strings.HasPrefix(found.Culprit, "NVIDIA_")
		})
		return
	}
}
