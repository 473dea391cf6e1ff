package logs

import (
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/remedy"
	"github.com/culprit/culprit/internal/shell"
)

// noModule reasons about a Python package that is not there at all.
func noModule(q *inquiry) {
	distribution, framework := map[string]string{
		"torch": "torch", "torchvision": "torchvision", "torchaudio": "torchaudio", "tensorflow": "tensorflow",
		"tensorrt": "tensorrt", "onnxruntime": "onnxruntime-gpu",
		"ctranslate2": "ctranslate2", "vllm": "vllm", "numba": "numba", "paddle": "paddlepaddle-gpu", "llama_cpp": "llama-cpp-python",
		// The names of these depend on the driver's CUDA.
		"jax": "", "jaxlib": "", "cupy": "",
	}[q.name]
	q.about = q.name
	q.lacksModule = true
	if !framework {
		// Programs try many optional imports, and print the failure.
		q.strength = hint
	}
	s := q.suspect(cause.LibraryMissing)
	if f := q.find(isolatedBuild); f != nil {
		build := remedy.ActivePip().Command("install", "--no-build-isolation", "PACKAGE")
		q.favour(cause.LibraryMissing, 1, "a package is being built in an isolated environment, which does not have it", f).
			Advise("install "+q.name+" first, and then build without isolation", shell.Run(build...))
		return
	}
	s.Advise("activate the environment that has it; this shows which Python runs",
		shell.Run("python", "-c", "import sys; print(sys.executable)"))
	switch {
	case distribution != "":
		s.Advise("install it for that Python", shell.Run(remedy.PipOfPython("python").Command("install", distribution)...))
	case framework:
		s.Advise("install it for that Python; this names the build that suits the driver",
			shell.Run("culprit", "solve", strings.TrimSuffix(q.name, "lib")))
	default:
		s.Advise("install the package that provides it, with `python -m pip`")
	}
}

// distroPackage names a library's package in two families of Linux.
type distroPackage struct {
	debian, fedora string
	// display is set for those that OpenCV's usual wheel needs only to open windows.
	display bool
}

// systemPackage knows the libraries that wheels leave to the system, and that slim images and servers lack.
func systemPackage(soname string) (distroPackage, bool) {
	found, known := map[string]distroPackage{
		"libGL.so.1":          {"libgl1", "mesa-libGL", true},
		"libglib-2.0.so.0":    {"libglib2.0-0", "glib2", true},
		"libgthread-2.0.so.0": {"libglib2.0-0", "glib2", true},
		"libSM.so.6":          {"libsm6", "libSM", true},
		"libXext.so.6":        {"libxext6", "libXext", true},
		"libXrender.so.1":     {"libxrender1", "libXrender", true},
		"libxcb.so.1":         {"libxcb1", "libxcb", true},
		"libX11.so.6":         {"libx11-6", "libX11", false},
		"libEGL.so.1":         {"libegl1", "libglvnd-egl", false},
		"libOpenGL.so.0":      {"libopengl0", "libglvnd-opengl", false},
		"libGLU.so.1":         {"libglu1-mesa", "mesa-libGLU", false},
		"libgomp.so.1":        {"libgomp1", "libgomp", false},
		"libnuma.so.1":        {"libnuma1", "numactl-libs", false},
		"libibverbs.so.1":     {"libibverbs1", "libibverbs", false},
		"libsndfile.so.1":     {"libsndfile1", "libsndfile", false},
	}[soname]
	return found, known
}

func (q *inquiry) adviseSystem(p distroPackage) {
	q.about = q.lacks
	s := q.favour(cause.LibraryMissing, 100, "the system's package "+p.debian+" is not installed")
	// Too light to be shown, unless the log speaks for it.
	q.suppose(odds{cause.LibraryNotOnPath, 3})
	s.Advise("install it; on Fedora and RHEL it is called "+p.fedora, shell.Run("apt", "install", p.debian))
	if p.display && (q.find(frame) == nil || q.find(frame, named("cv2")) != nil) {
		s.advisePackages("if it is OpenCV that asks, use its headless build, which opens no windows", finding.PackageChange{
			Remove:    []string{"opencv-python"},
			Install:   []finding.Requirement{{Name: "opencv-python-headless"}},
			Reinstall: true,
		})
	}
}
