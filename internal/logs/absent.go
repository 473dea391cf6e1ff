package logs

import (
	"cmp"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/rules/rule"
	"github.com/culprit/culprit/internal/version"
)

// absent reasons about a library that the loader did not find.
func absent(q *inquiry) {
	name := base(q.path)
	library, suffix := splitLibrary(name)
	q.library = library
	q.what = name + " is not found"
	q.lacks = name
	system, fromSystem := systemPackage(name)
	switch {
	case q.have != "":
		q.what = name + " cannot be opened"
		q.suppose(odds{cause.FilePermission, 1})
	case library != nil && library.Driver:
		driverAbsent(q, name)
	case rule.IsTorchLibrary(name):
		torchAbsent(q, name)
	case strings.HasPrefix(name, "libnvinfer") && containsAny(q.quote, "load dynamic library", "dlerror"):
		q.strength = noise
		q.favour(cause.NotALoadProblem, 1, "TensorFlow only mentions TensorRT, which it does not need")
	case containsAny(name, "libnccl-", "libibverbs", "libmlx5", "libgdrapi") && containsAny(q.quote, "nccl info", "plugin"):
		q.strength = noise
		q.favour(cause.NotALoadProblem, 1, "NCCL looks for it, and works without it")
	case strings.Contains(q.path, "/torch_extensions/"):
		q.favour(cause.StaleBuild, 5, "an earlier attempt to compile it failed, and left its folder behind")
		q.suppose(odds{cause.ToolkitNotFound, 30}, odds{cause.HostToolchainMissing, 25})
	case library != nil:
		// Someone without a GPU has no use for the library, so that is then what to say.
		q.suppose(odds{cause.LibraryMissing, 35}, odds{cause.LibraryNotOnPath, 30}, odds{cause.NoDevice, 1})
		q.triedByPath(name)
		q.compareMajors(suffix)
		q.lookForCopy(name)
	case strings.HasPrefix(name, "libbitsandbytes"):
		q.favour(cause.PackageIncompatible, 60, "this release of bitsandbytes has no library for PyTorch's CUDA")
		q.suppose(odds{cause.LibraryMissing, 20}, odds{cause.CPUOnlyBuild, 15})
	case fromSystem && q.find(nix) == nil:
		q.adviseSystem(system)
		q.lookForCopy(name)
	default:
		q.about = name
		q.suppose(odds{cause.LibraryMissing, 60}, odds{cause.LibraryNotOnPath, 30}, odds{cause.PackageIncompatible, 8})
		if suffix != "" {
			q.suppose(odds{cause.SonameMajorMismatch, 20})
		}
		if containsAny(name, "libpython", "libcaffe", "libggml", "libllama", "libonnxruntime") {
			q.suppose(odds{cause.LibraryNotOnPath, 40})
		} else if containsAny(name, "libmkl", "libssl", "libcrypto", "libffi", "libicu", "libboost", "libprotobuf", "libarrow", "libtensorflow_framework") && suffix != "" {
			// These change their names often, and some release of them is nearly always there.
			q.suppose(odds{cause.SonameMajorMismatch, 50})
		}
		q.lookForCopy(name)
	}
}

// triedByPath notices a program that gives the file's folder. It has usually seen the
// file, surely so if the name alone failed first, and glibc calls one for another processor absent.
func (q *inquiry) triedByPath(name string) {
	f := q.find(q.Kind, func(f *fact) bool { return f.pattern == q.pattern && strings.HasSuffix(f.path, "/"+name) })
	switch {
	case f == nil || q.Kind == unresolved:
	case f.line > q.line:
		q.favour(cause.WrongArchitecture, 100, "the program then finds the file itself, and the loader still passes over it, as it does one for another processor", f)
		q.favour(cause.CorruptFile, 60, "the file is a link to nothing")
	default:
		q.suppose(odds{cause.WrongArchitecture, 32})
	}
}

func driverAbsent(q *inquiry, name string) {
	q.tone = stated
	q.suppose(odds{cause.DriverMissing, 30}, odds{cause.NoDevice, 28}, odds{cause.DriverNotInjected, 22}, odds{cause.LibraryNotOnPath, 10})
	if q.library.Capability != "" {
		q.favour(cause.DriverNotInjected, 30, "a container gets it only if NVIDIA_DRIVER_CAPABILITIES lists "+q.library.Capability)
	}
	if f := q.find(wsl); f != nil {
		q.favour(cause.LibraryNotOnPath, 100, "under WSL it lies in /usr/lib/wsl/lib, which is not searched", f).
			Advise("add that folder for this command", prependCommand("/usr/lib/wsl/lib"))
	} else if containsAny(q.quote, "nvidia-container-cli", "nvidia-smi couldn") {
		q.favour(cause.DriverMissing, 130, "NVIDIA's own tool finds none on the host")
	} else if strings.HasSuffix(name, ".so") {
		q.favour(cause.LibraryNotOnPath, 40, "the program asks for the unversioned name, a link that is often absent or in a folder that is not searched")
	}
	q.lookForCopy(name)
}

// torchAbsent covers an extension that misses one of PyTorch's own libraries.
func torchAbsent(q *inquiry, name string) {
	switch {
	case q.Kind == unresolved:
		q.strength = noise
		q.favour(cause.NotALoadProblem, 1, "ldd never finds PyTorch's libraries for an extension; importing torch loads them")
	case containsAny(name, "cuda_cu", "cuda_cpp"):
		q.favour(cause.ABIMismatch, 45, "only some builds of PyTorch 1.8 to 1.13 have it, and the extension was made for one of those")
		q.suppose(odds{cause.PackageIncompatible, 35}, odds{cause.CPUOnlyBuild, 15}, odds{cause.MixedChannels, 8})
	case strings.Contains(name, "cuda"):
		q.suppose(odds{cause.CPUOnlyBuild, 60}, odds{cause.PackageIncompatible, 20}, odds{cause.LoadOrder, 10}, odds{cause.MixedChannels, 3})
	default:
		q.strength = status
		q.favour(cause.LoadOrder, 60, "an extension finds it only once torch has been imported").Advise("import torch first")
		q.suppose(odds{cause.ABIMismatch, 25})
	}
}

// compareMajors sets the major that is asked for against the releases that the log shows.
func (q *inquiry) compareMajors(suffix version.Version) {
	if suffix == "" || q.library.Sonames["any"] == string(suffix) {
		q.suppose(odds{cause.LibraryMissing, 15}, odds{cause.PackageIncompatible, 10})
		if f := q.find(cudnnVersion); f != nil && q.library.Name == "cudnn" {
			q.favour(cause.LibraryNotOnPath, 70, "it seems to be installed, but not where this process searches", f)
		}
		return
	}
	library := q.library
	majors := q.library.CUDAMajors(suffix)
	// Before CUDA 11 the minor was part of the name too, for NVRTC until 11.2, and for its builtins it still is.
	exact := library.Tracks && suffix.Fields() == 2 && library.Sonames[strconv.Itoa(suffix.Major())] != string(suffix)
	if exact || (len(majors) == 0 && (library.Tracks || (suffix.Major() < 10 && library.Sonames != nil))) {
		q.cuda = suffix.Cut(2)
	} else if len(majors) == 1 {
		q.cuda = version.Of(majors[0])
	}
	differs := func(have, want version.Version) bool {
		if library.Name == "nvrtc" && suffix == "11.2" && have.Fields() > 1 && have.Before(suffix) {
			return true
		}
		return have.Major() != want.Major() || (library.Name != "cudnn" && (exact || want.Major() < 11) && want.Fields() > 1 && have.Fields() > 1 && have.Cut(2) != want.Cut(2))
	}
	var same, other *fact
	var has string
	for _, f := range q.known {
		have := version.Version("")
		want := suffix
		title := library.Title
		switch copyOf, release := splitLibrary(f.path); {
		case (f.Kind == file || f.Kind == resolved) && copyOf == library:
			have = release
		case library.Name == "cudnn" && f.Kind == cudnnVersion:
			if have = f.version(); have.Fields() == 1 {
				have = have[:1]
			}
		case library.Name == "cudnn" && f.Kind == pkg && library.ShipsIn(strings.ToLower(f.name)):
			have = f.version()
		case library.Name == "cudnn" && f.Kind == pkg && named("torch", "pytorch")(f):
			have = cuDNNOfTorch(f.version())
		case f.Kind == toolkit || (f.Kind == pkg && named("cudatoolkit", "cuda-version", "cuda-toolkit", "pytorch-cuda")(f)):
			have = f.version()
			want = q.cuda
			title = "CUDA"
		case f.Kind == pkg && (named("torch", "pytorch")(f) || library.ShipsIn(f.name)):
			have = f.buildCUDA()
			want = q.cuda
			title = "CUDA"
		}
		if have == "" || want == "" {
			continue
		} else if !differs(have, want) {
			same = cmp.Or(same, f)
		} else if other == nil {
			other = f
			has = fmt.Sprintf("it belongs to %s %s, and the log shows %s %s", title, want, title, have)
		}
	}
	switch {
	case same != nil:
		q.favour(cause.LibraryNotOnPath, 70, "the release that has it seems to be installed, but not where this process searches", same)
		q.suppose(odds{cause.SonameMajorMismatch, 10})
	case other != nil && library.Name == "nvrtc-builtins":
		q.favour(cause.MixedLibraryVersions, 400, "NVRTC and its builtins come from different releases: "+has, other)
		q.suppose(odds{cause.SonameMajorMismatch, 100})
	case other != nil:
		q.favour(cause.SonameMajorMismatch, 400, has, other)
	case library.Name == "cudnn" && q.find(toolkitLoads) != nil:
		q.favour(cause.LibraryMissing, 60, "the toolkit's libraries load, and cuDNN is not part of the toolkit", q.find(toolkitLoads))
		q.suppose(odds{cause.SonameMajorMismatch, 30})
	case strings.Contains(base(q.path), "cudnn_") && suffix.Major() > 8:
		// The main library was found, or this part would not have been asked for.
		q.favour(cause.LibraryNotOnPath, 30, "cuDNN's main library loaded, and its parts are not in a folder that is searched")
		q.suppose(odds{cause.SonameMajorMismatch, 20})
	case q.framework() == "torch" && q.find(frame, func(f *fact) bool { return f.name != "torch" }) == nil && q.find(frame) != nil:
		// PyTorch brings its own libraries, so what else is installed matters little.
		q.suppose(odds{cause.SonameMajorMismatch, 15})
	case library.Name == "cudart" && q.find(frame, named("torch")) != nil && q.find(frame, named("torchaudio", "torchvision", "xformers", "flash_attn", "vllm")) != nil:
		// PyTorch has loaded its own runtime by now, under another name.
		q.favour(cause.PackageIncompatible, 60, "the extension was built for another CUDA than PyTorch")
		q.suppose(odds{cause.SonameMajorMismatch, 45})
	default:
		q.suppose(odds{cause.SonameMajorMismatch, 45})
	}
	if f := q.find(environment, func(f *fact) bool { return f.want == "lib64" }); f != nil && library.Wheel != "" {
		q.favour(cause.LibraryNotOnPath, 60, "the environment has both lib and lib64, and NVIDIA's wheels may be in the other", f)
	}
}

// cuDNNOfTorch returns the major of the cuDNN that a release of PyTorch brings, or "" if the table lacks it.
func cuDNNOfTorch(release version.Version) version.Version {
	for _, r := range knowledge.Sharing().Releases {
		if r.Framework == "torch" && release.Major() >= 2 && !r.Version.Before(release.Public()) {
			return r.CuDNN.Lowest().Cut(1)
		}
	}
	return ""
}

// lookForCopy notices a listing that shows the very file.
func (q *inquiry) lookForCopy(name string) {
	f := q.find(file, func(f *fact) bool { return strings.HasPrefix(base(f.path), name) })
	if f == nil {
		return
	}
	s := q.favour(cause.LibraryNotOnPath, 1500, "it exists, in a folder that this process does not search", f)
	if path.IsAbs(f.path) {
		s.Advise("add that folder, for this environment only", prependCommand(path.Dir(f.path)))
	}
}
