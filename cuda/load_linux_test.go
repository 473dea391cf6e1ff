package cuda_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/ebitengine/purego"

	"github.com/culprit/culprit/cuda"
	"github.com/culprit/culprit/internal/testing/elftest"
)

func TestStates(t *testing.T) {
	alone(t, "each is reached only by its own step", nil, func(t *testing.T) {
		stack := stackIn(standIns + "/cuda13")
		blas := stack.Library(cuda.CuBLAS)
		equal(t, stack.Library("nccl").State(), cuda.Absent)
		fails(t, stack.Library("nccl").Load(), cuda.ErrAbsent, "[library-missing]", "install NCCL")
		check(t, blas.Check())
		equal(t, stack.Library(cuda.CuDNN).Version(), "9.19.0")
		equal(t, blas.State(), cuda.Found)
		equal(t, mappedFrom("libcu"), "")
		check(t, blas.Load())
		equal(t, blas.State(), cuda.Loaded)
		equal(t, mappedFrom("libcudnn")+mappedFrom("libcuda"), "")
		must(open(stack).NewBLAS(nil))
		equal(t, blas.State(), cuda.Working)
	})
}

func TestStartUpCodes(t *testing.T) {
	for code, cause := range map[int]string{
		2: "gpu-work-failed", 34: "driver-stub", 35: "driver-old", 46: "gpu-work-failed", 100: "no-device",
		101: "device-hidden", 304: "gpu-work-failed",
		802: "fabric-manager", 803: "driver-kernel-mismatch", 804: "driver-old", 999: "driver-wedged",
	} {
		alone(t, strconv.Itoa(code), []string{fmt.Sprint("FAULT_cuInit=", code)}, func(t *testing.T) {
			stack := stackIn(standIns)
			_, err := stack.Devices()
			fails(t, err, cuda.ErrCall, "STAND_IN_ERROR", "; fix: ")
			e, _ := errors.AsType[*cuda.Error](err)
			equal(t, fmt.Sprint(e.Function, e.Code, e.Cause), fmt.Sprint("cuInit", code, cause))
			equal(t, errors.Is(err, cuda.ErrNoGPU), code == 100)
			equal(t, stack.Library(cuda.Driver).State(), cuda.Loaded)
		})
	}
}

func TestStartUnderALimit(t *testing.T) {
	alone(t, "out of memory is the limit's doing", []string{"FAULT_cuInit=2"}, func(t *testing.T) {
		check(t, syscall.Setrlimit(syscall.RLIMIT_AS, &syscall.Rlimit{Cur: 1 << 46, Max: 1 << 46}))
		fails(t, errorOf(stackIn(standIns).Devices()), cuda.ErrCall, "[address-space-limit]", "ulimit -v")
	})
}

func TestFaults(t *testing.T) {
	alone(t, "a missing function", nil, func(t *testing.T) {
		cudnn := stackIn(standIns + "/cuda13").Library(cuda.CuDNN)
		fails(t, cudnn.Call("cudnnSetRNNDescriptor"), cuda.ErrSymbol,
			"undefined symbol: cudnnSetRNNDescriptor", "[symbol-removed]", "call cudnnSetRNNDescriptor_v8")
		fails(t, errorOf(cudnn.Symbol("cudnnNew")), cuda.ErrSymbol, "[abi-mismatch]")
	})
	alone(t, "a cuDNN with other signatures", []string{"CUDNN_RELEASE=4007"}, func(t *testing.T) {
		fails(t, errorOf(open(stackIn(standIns+"/cuda13")).NewDNN(nil)), cuda.ErrSymbol, "cuDNN 4 is too old", "install cuDNN 9")
	})
	alone(t, "a missing part, on which cuDNN would abort", nil, func(t *testing.T) {
		dir := install(t, "cuda13", t.TempDir())
		check(t, os.Remove(dir+"/libcudnn_graph.so.9"))
		fails(t, errorOf(open(stackIn(dir)).NewDNN(nil)), cuda.ErrLoad, "[library-missing]", "libcudnn_graph.so.9")
	})
	alone(t, "parts of two releases", nil, func(t *testing.T) {
		dir := install(t, "cuda13", t.TempDir())
		check(t, os.WriteFile(dir+"/libcudnn_ops.so.9", must(os.ReadFile(standIns+"/cudnn9.14/libcudnn_ops.so.9")), 0o644))
		fails(t, stackIn(dir).Library(cuda.CuDNN).Load(), cuda.ErrLoad, "[mixed-library-versions]")
		fails(t, errorOf(cuda.Find(cuda.Options{Dir: dir, Need: []string{cuda.CuDNN}})), cuda.ErrLoad, "[mixed-library-versions]")
		equal(t, mappedFrom("libcudnn"), "")
	})
	alone(t, "a truncated file, on which the loader would crash", nil, func(t *testing.T) {
		dir := install(t, "cuda13", t.TempDir())
		file := dir + "/libcublas.so.13"
		check(t, os.Truncate(file, 2000))
		fails(t, stackIn(dir).Library(cuda.CuBLAS).Load(), cuda.ErrLoad, "[corrupt-file]")
		given := must(cuda.Find(cuda.Options{Files: []string{file}}))
		fails(t, given.Library(cuda.CuBLAS).Load(), cuda.ErrLoad, "truncated", "[corrupt-file]")
	})
	alone(t, "bad options", nil, func(t *testing.T) {
		for _, options := range []cuda.Options{{Dir: "/no/such"}, {Files: []string{"/no/such"}}, {Dir: "/", Files: []string{}}} {
			fails(t, errorOf(cuda.Find(options)), cuda.ErrArgument)
		}
		fails(t, errorOf(cuda.Find(cuda.Options{Dir: standIns + "/cuda13", Need: []string{"cu*"}})), cuda.ErrAbsent)
	})
}

func TestStrayCopies(t *testing.T) {
	stray := []string{"LD_LIBRARY_PATH=@/cudnn9.14:@/driver"}
	alone(t, "stay out", stray, func(t *testing.T) {
		must(open(stackIn(standIns + "/cuda13")).NewDNN(nil))
		equal(t, mappedFrom("libcudnn"), standIns+"/cuda13")
	})
	alone(t, "get in when exactly the dispatcher is asked for", stray, func(t *testing.T) {
		stack := must(cuda.Find(cuda.Options{Files: []string{standIns + "/cuda13/libcudnn.so.9"}}))
		fails(t, stack.Library(cuda.CuDNN).Check(), cuda.ErrLoad, "[mixed-library-versions]", "LD_LIBRARY_PATH")
		must(open(stack).NewDNN(nil))
		equal(t, mappedFrom("libcudnn_graph"), standIns+"/cudnn9.14")
		fails(t, stack.Library(cuda.CuBLAS).Load(), cuda.ErrAbsent, "Options.Files")
	})
	alone(t, "are refused once they are in the process", nil, func(t *testing.T) {
		must(purego.Dlopen(standIns+"/cudnn9.14/libcudnn_ops.so.9", purego.RTLD_NOW))
		fails(t, stackIn(standIns+"/cuda13").Library(cuda.CuDNN).Load(), cuda.ErrLoad, "[library-shadowed]", "libcudnn_ops.so.9")
	})
	alone(t, "fail in the loader's own words", nil, func(t *testing.T) {
		old := t.TempDir() + "/libnvJitLink.so.13"
		check(t, elftest.File{Soname: filepath.Base(old)}.Write(old))
		err := must(cuda.Find(cuda.Options{Files: []string{old, standIns + "/cuda13/libcusparse.so.12"}})).Library("cusparse").Load()
		fails(t, err, cuda.ErrLoad, "undefined symbol: __nvJitLinkCreate_13_0", "[library-shadowed]")
		_, kept := errors.AsType[purego.Dlerror](err)
		equal(t, kept, true)
	})
}

// TestSeparateModule builds an example as docs/cuda.md says that an importer should.
func TestSeparateModule(t *testing.T) {
	needStandIns(t)
	dir := t.TempDir()
	clone := must(filepath.Abs(".."))
	// With the clone's own requirements and sums, the build needs no network.
	requirements := string(must(exec.Command("go", "mod", "edit", "-print", "-module=example").Output()))
	module := strings.TrimSpace(string(must(exec.Command("go", "list", "-m").Output())))
	sums := strings.TrimSuffix(strings.TrimSpace(string(must(exec.Command("go", "list", "-m", "-f={{.GoMod}}").Output()))), ".mod") + ".sum"
	for name, text := range map[string]string{
		"go.mod":  fmt.Sprintf("%s\nrequire %s v0.0.0\nreplace %[2]s => %q\n", requirements, module, clone),
		"go.sum":  string(must(os.ReadFile(sums))),
		"main.go": string(must(os.ReadFile("examples/saxpy/main.go"))),
	} {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	build := exec.Command("go", "build", "-modfile=go.mod", "-buildvcs=false", "-o", "saxpy", ".")
	build.Dir = dir
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	checkSize(t, dir+"/saxpy")
	for fault, want := range map[string]string{"0": "Stand-in 0 (sm_86)", "100": "the CPU"} {
		example := exec.Command(dir + "/saxpy")
		example.Env = []string{"LD_LIBRARY_PATH=" + standIns + "/driver:" + standIns + "/cuda13", "FAULT_cuInit=" + fault}
		equal(t, string(must(example.Output())), "[14 23 32 41] on "+want+"\n")
	}
}

// checkSize requires that the linker has dropped what the package imports and never calls.
func checkSize(t *testing.T, program string) {
	t.Helper()
	const limit = 5_850_000
	content := must(os.ReadFile(program))
	if len(content) > limit {
		t.Errorf("the example has %d bytes, and the limit is %d", len(content), limit)
	}
	if strings.Contains(string(content), "mvdan.cc/sh/v3/syntax.(*Parser)") {
		t.Error("the example holds a shell parser")
	}
}
