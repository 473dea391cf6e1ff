package logs

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/shell"
	"github.com/culprit/culprit/internal/solve"
	"github.com/culprit/culprit/internal/version"
)

// drop advises a variable without one of its entries.
func (s *suspect) drop(variable *fact, entry string) {
	summary := "drop " + entry + " from " + variable.name
	// A line from a script still has other variables in it, and a very long one was cut.
	if strings.Contains(variable.have, "$") || len(variable.have) == maxField {
		s.Advise(summary)
		return
	}
	value := finding.VariableEdit{Name: variable.name, Drop: []string{entry}}.Apply(variable.have)
	s.Propose(finding.Remedy{
		Summary:   summary,
		Variables: []finding.VariableEdit{{Name: variable.name, Value: value}},
		Commands:  []shell.Command{shell.Export(variable.name, value)},
	})
}

func prependCommand(dir string) shell.Command { return shell.Prepend("LD_LIBRARY_PATH", dir) }

// propose gives a suspect the most particular fix that the facts allow.
func (q *inquiry) propose(s *suspect) {
	if s.Remedies != nil {
		return
	}
	switch s.cause {
	case cause.DriverOld, cause.ArchUnsupported, cause.CPUOnlyBuild:
		q.adviseBuild(s)
	case cause.ABIMismatch, cause.PackageIncompatible:
		q.adviseExtension(s)
	case cause.LibraryMissing, cause.MixedLibraryVersions, cause.CorruptFile:
		q.adviseLibrary(s)
	case cause.DuplicatePackages:
		if q.library != nil && q.library.Wheel != "" {
			s.Advise("if `pip list` shows two " + q.library.Wheel + " wheels, uninstall both, and install the framework again, which brings back its own")
		}
	case cause.StaticTLS:
		if strings.HasPrefix(q.path, "/") {
			s.Advise("preload it", shell.Export("LD_PRELOAD", &q.path))
		}
	}
	if advice := s.cause.Entry().Advice; advice.Fix != "" && (s.Remedies == nil || s.cause == cause.DriverOld) {
		s.follow(advice)
	}
}

// adviseBuild asks solve for the nearest build that suits the driver and GPU that the log shows.
func (q *inquiry) adviseBuild(s *suspect) {
	name := q.framework()
	needs := solve.Needs{Driver: q.find(driverVersion).version(), Python: cmp.Or(q.find(pythonVersion).version(), q.find(environment).version()), Windows: q.onWindows() != nil}
	if level, err := strconv.Atoi(q.have); err == nil && s.cause == cause.DriverOld && needs.Driver == "" {
		toolkit, _ := nvidia.ToolkitFor(version.Of(level/1000, level%1000/10))
		needs.Driver = toolkit.Driver
	}
	if gpu, _ := q.gpu(); gpu != 0 {
		needs.GPUs = []nvidia.Capability{gpu}
	}
	// Without the deciding fact any build would seem to do, and a compiler's refusal is not the framework's.
	if (s.cause == cause.ArchUnsupported && (needs.GPUs == nil || q.have != "")) || (s.cause != cause.ArchUnsupported && needs.Driver == "") {
		return
	}
	installed := q.find(pkg, named(name, "py"+name, name+"-gpu"))
	builds := slices.DeleteFunc(solve.Builds(name, installed.version(), needs), func(b solve.Build) bool {
		return s.cause != cause.CPUOnlyBuild && b.Version == installed.version().Public() && b.CUDA.StartsWith(cmp.Or(installed.buildCUDA(), defaultCUDA(b)))
	})
	if len(builds) == 0 {
		return
	}
	wanted := builds[0].Requirement()
	command := []string{"pip", "install", "--force-reinstall", wanted.Name + string(wanted.Spec)}
	for _, extension := range []string{"torchvision", "torchaudio"} {
		if release := builds[0].With[extension]; release != "" && q.find(pkg, named(extension)) != nil {
			command = append(command, extension+"=="+string(release))
		}
	}
	if builds[0].Index != "" {
		command = append(command, "--index-url", builds[0].Index)
	}
	s.Advise("switch to "+builds[0].String(), shell.Run(command...))
}

// defaultCUDA returns the CUDA of the build that a version without a label stands for.
func defaultCUDA(b solve.Build) version.Version {
	if release := solve.TorchRelease(b.Version); b.Framework == "torch" && release != nil {
		return release.CUDA
	}
	return b.CUDA
}

func (q *inquiry) adviseExtension(s *suspect) {
	torch := q.torch()
	name := strings.ToLower(q.culprit)
	release := solve.TorchRelease(torch.version().Public())
	if release == nil || release.With[name] == "" {
		return
	}
	command := []string{"pip", "install", "--force-reinstall", "--no-deps", name + "==" + string(release.With[name])}
	if cuda := torch.buildCUDA(); cuda != "" && (cuda != release.CUDA || q.onWindows() != nil) {
		command = append(command, "--index-url", solve.TorchIndex(cuda))
	}
	s.Advise(fmt.Sprintf("install the %s that was built for torch %s", name, release.Version), shell.Run(command...))
}

// adviseLibrary names the package that carries one of NVIDIA's libraries.
func (q *inquiry) adviseLibrary(s *suspect) {
	library := cmp.Or(q.library, knowledge.LibraryOf(q.path))
	if library == nil || library.Conda == "" {
		return
	}
	major := cmp.Or(q.cuda.Major(), nvidia.CUDAMajorOf(q.path), q.torch().buildCUDA().Major())
	bound := ""
	if _, suffix := splitLibrary(q.path); q.cuda.Fields() > 1 && library.Tracks {
		bound = fmt.Sprintf(">=%s,<%d", q.cuda, major+1)
	} else if s.cause == cause.LibraryMissing && suffix != "" && library.Name == "cudnn" {
		bound = fmt.Sprintf("==%d.*", suffix.Major())
	}
	switch wheel := library.Distribution(major); {
	case s.cause == cause.MixedLibraryVersions && bound == "", q.find(frame) != nil && q.prefix() == "":
	case s.cause == cause.CorruptFile:
		if wheel != "" && strings.Contains(q.path, "-packages/nvidia/") {
			s.Advise("reinstall "+wheel+" without the cache, in the version that `pip list` shows", shell.Run("pip", "install", "--force-reinstall", "--no-cache-dir", "--no-deps", wheel+"==VERSION"))
		}
	case q.usesConda() && major >= 12:
		s.Advise("install "+library.Conda+", and keep the CUDA packages to one channel", shell.Run("conda", "install", "-c", "conda-forge", library.Conda+bound))
	case wheel != "" && q.prefix() != "":
		s.Advise("install "+wheel, shell.Run("pip", "install", wheel+bound))
	}
}

// usesConda reports whether NVIDIA's libraries come from conda: a list says so, or one lies in the environment's own lib.
func (q *inquiry) usesConda() bool {
	return first(q.setup.facts, pkg, fromChannel) != nil || (q.prefix() != "" && path.Dir(path.Clean(q.path)) == q.prefix()+"/lib")
}

func fromChannel(f *fact) bool { return f.by != "" && f.by != "pypi" && containsAny(f.name, "cu") }
