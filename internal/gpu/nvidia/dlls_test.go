package nvidia_test

import (
	"testing"

	"github.com/culprit/culprit/internal/gpu/nvidia"
)

func TestDLLNames(t *testing.T) {
	for name, want := range map[string]string{
		"cudnn_ops64_9.dll": "cudnn_ops 9", "CUBLASLT64_12.DLL": "cublasLt 12", "cudart64_110.dll": "cudart 11.0",
		"cublas64_75.dll":   "cublas 7.5",
		"nvrtc64_120_0.dll": "nvrtc 12.0", "nvrtc-builtins64_124.dll": "nvrtc-builtins 12.4", "nvJitLink_130_0.dll": "nvJitLink 13.0",
		"nvcuda.dll": "cuda ", "cuTENSOR.dll": "cutensor ", "nvinfer_plugin_10.dll": "nvinfer_plugin 10", "MSVCP140_1.dll": "msvcp140_1 ",
	} {
		if stem, suffix := nvidia.SplitName(name); stem+" "+string(suffix) != want {
			t.Errorf("%s is %s %s, want %s", name, stem, suffix, want)
		}
	}
	for _, library := range nvidia.Libraries() {
		if name := library.DLL(12); name != "" && nvidia.LibraryOf(name) != library {
			t.Errorf("%s is not taken for %s", name, library.Name)
		}
	}
}

func TestTableAdmitsAnyName(t *testing.T) {
	library := nvidia.LibraryNamed("cufile")
	library.Name = "other"
	defer func() { library.Name = "cufile" }()
	for file, want := range map[string]bool{"/lib/libother.so.3": true, "other64_3.dll": true, "other.so": false, "libothers.so": false} {
		if got := nvidia.LibraryOf(file) == library; got != want {
			t.Errorf("%s is that library: %v", file, got)
		}
	}
}

func FuzzFileNames(f *testing.F) {
	f.Add("nvrtc64_120_0.dll")
	f.Add("libcudnn-74a4c495.so.9.1.0")
	f.Add(".dll")
	f.Fuzz(func(_ *testing.T, name string) {
		nvidia.CUDAMajorOf(name)
		nvidia.SplitName(name)
		nvidia.AnyMajor(name)
	})
}
