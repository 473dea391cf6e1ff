package discover_test

import (
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/culprit/culprit/internal/discover"
	"github.com/culprit/culprit/internal/gpu"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/testing/elftest"
	"github.com/culprit/culprit/internal/testing/testenv"
)

const (
	wheels    = "/venv/lib/python3.12/site-packages/nvidia"
	depot     = "/home/user/.julia/artifacts"
	pyenv     = "/pyenv/versions/3.12.1"
	pyenvBLAS = pyenv + "/lib/python3.12/site-packages/nvidia/cublas/lib/libcublas.so.12"
)

// crowded is a machine with every kind of installation. After a colon come a
// file's dependencies, or for a string in it, the string in quotes.
var crowded = []string{
	wheels + "/cu13/lib/libcublas.so.13",
	wheels + "/cublas/lib/libcublas.so.12:libcublasLt.so.12",
	wheels + "/cublas/lib/libcublasLt.so.12",
	wheels + "/cusparse/lib/libcusparse.so.12:libnvJitLink.so.12",
	wheels + "/nvjitlink/lib/libnvJitLink.so.12",
	wheels + `/cuda_nvrtc/lib/libnvrtc.so.12:"libnvrtc-builtins.so.12.4`,
	wheels + "/cuda_nvrtc/lib/libnvrtc-builtins.so.12.4",
	"/conda/lib/libcublas.so.12", "/conda/conda-meta/history",
	depot + "/aa/lib/libcudart.so.11.0", depot + "/aa/lib/libcublas.so.11",
	depot + "/bb/lib/libcudnn.so.8", depot + `/bb/lib/libcudnn_ops_infer.so.8:"libcublas.so.12`,
	depot + "/cc/lib/libcudnn.so.8", depot + `/cc/lib/libcudnn_ops_infer.so.8:"libcublas.so.11`,
	"/opt/mine/lib64/libcudart.so.12", "/opt/mine/lib64/libcublas.so.12", "/opt/mine/nvvm/README",
	"/usr/local/cuda/lib64/libcudart.so.11.0", "/usr/local/cuda/lib64/libcublas.so.11", "/usr/local/cuda/nvvm/README",
	"/usr/lib64/libcublas.so.12", "/usr/lib64/libcusparse.so.12", "/usr/lib64/libnccl.so.2",
	"/venv/pyvenv.cfg", "/venv/bin/python", "/venv/lib/python3.12/os.py", "/lib64/libc.so.6",
	"/pyenv/shims/python", pyenv + "/bin/python", pyenv + "/lib/python3.12/os.py", pyenvBLAS,
}

func search(t *testing.T, dir, variables string, whatIf gpu.WhatIf) *discover.Search {
	t.Helper()
	root := t.TempDir()
	files := map[string]elftest.File{testenv.Loader: {
		Versions: []string{"GLIBC_2.2.5"},
		Soname:   path.Base(testenv.Loader),
		Strings:  []string{"ld.so stable release version 2.36.", "/lib64/", "/usr/lib64/"},
	}}
	for _, line := range crowded {
		name, extra, _ := strings.Cut(line, ":")
		file := elftest.File{Soname: path.Base(name), Needed: strings.Fields(extra)}
		if text, ok := strings.CutPrefix(extra, `"`); ok {
			file.Needed = nil
			file.Strings = []string{text}
		}
		files[name] = file
	}
	for name, file := range files {
		if err := file.Write(filepath.Join(root, name)); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.WriteFile(root+"/venv/pyvenv.cfg", []byte("version = 3.12.1\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	m, err := machine.Rooted(root)
	if err != nil {
		t.Fatal(err)
	}
	cache := new(loader.Cache)
	process, _, err := loader.StartBare(m.WithOnlyEnv(machine.ParseEnviron(strings.Fields(variables))), cache)
	if err != nil {
		t.Fatal(err)
	}
	return discover.NewSearch(process, cache, dir, whatIf)
}

func TestChoice(t *testing.T) {
	const all = "VIRTUAL_ENV=/venv CONDA_PREFIX=/conda HOME=/home/user CUDA_HOME=/opt/mine"
	for _, c := range []struct {
		name, dir, variables string
		whatIf               gpu.WhatIf
		library, want        string
	}{
		{
			name: "wheels come first, the newest major of them", variables: all,
			library: "cublas", want: wheels + "/cu13/lib/libcublas.so.13",
		},
		{name: "one name in two majors is told apart", variables: all, library: "cusparse"},
		{
			name: "an older driver", variables: all, whatIf: gpu.WhatIf{Driver: "550"},
			library: "cublas", want: wheels + "/cublas/lib/libcublas.so.12",
		},
		{
			name: "a GPU that CUDA 13 dropped", variables: all, whatIf: gpu.WhatIf{Target: "sm_70"},
			library: "cublas", want: wheels + "/cublas/lib/libcublas.so.12",
		},
		{
			name: "a driver for CUDA 11 only", variables: all, whatIf: gpu.WhatIf{Driver: "470"},
			library: "cublas", want: depot + "/aa/lib/libcublas.so.11",
		},
		{name: "behind pyenv's shim", variables: "PATH=/pyenv/shims PYENV_VERSION=3.12", library: "cublas", want: pyenvBLAS},
		{name: "conda", variables: "CONDA_PREFIX=/conda HOME=/home/user", library: "cublas", want: "/conda/lib/libcublas.so.12"},
		{name: "an environment borrows nothing", variables: "CONDA_PREFIX=/conda", library: "nccl"},
		{
			name: "Julia's cuDNN for the same CUDA", variables: "JULIA_DEPOT_PATH=/none: HOME=/home/user",
			library: "cudnn", want: depot + "/cc/lib/libcudnn.so.8",
		},
		{name: "CUDA_HOME", variables: "CUDA_HOME=/opt/mine", library: "cublas", want: "/opt/mine/lib64/libcublas.so.12"},
		{name: "CUDA_PATH", variables: "CUDA_HOME=/gone CUDA_PATH=/opt/mine", library: "cublas", want: "/opt/mine/lib64/libcublas.so.12"},
		{name: "CUDA_ROOT", variables: "CUDA_ROOT=/opt/mine", library: "cublas", want: "/opt/mine/lib64/libcublas.so.12"},
		{name: "a toolkit takes add-ons from the system", library: "nccl", want: "/usr/lib64/libnccl.so.2"},
		{name: "but not its own libraries", variables: "CUDA_HOME=/opt/mine", library: "cusparse"},
		{
			name: "a toolkit older than the GPU gives way", whatIf: gpu.WhatIf{Target: "sm_120"},
			library: "cublas", want: "/usr/lib64/libcublas.so.12",
		},
		{name: "a folder", dir: "/opt/mine", variables: all, library: "cublas", want: "/opt/mine/lib64/libcublas.so.12"},
		{name: "a folder and nothing else", dir: "/opt/mine", library: "nccl"},
		{name: "site-packages", dir: path.Dir(wheels), library: "cublas", want: wheels + "/cu13/lib/libcublas.so.13"},
	} {
		t.Run(c.name, func(t *testing.T) {
			set, rejected := search(t, c.dir, c.variables, c.whatIf).Choose(nil)
			if set == nil {
				t.Fatalf("no set: %v", rejected)
			}
			if got := set.File(c.library); got != c.want {
				t.Errorf("%s gives %q, want %q", set, got, c.want)
			}
		})
	}
}

func TestNothingSuits(t *testing.T) {
	set, rejected := search(t, "/opt/mine", "", gpu.WhatIf{Driver: "470.82"}).Choose(nil)
	if set != nil || len(rejected) != 1 || rejected[0].Cause != "driver-old" {
		t.Errorf("chose %v and rejected %v", set, rejected)
	}
}

func TestOrder(t *testing.T) {
	set, _ := search(t, "/venv", "", gpu.WhatIf{Driver: "550"}).Choose(nil)
	for library, want := range map[string][]string{
		"cublas":   {wheels + "/cublas/lib/libcublasLt.so.12", wheels + "/cublas/lib/libcublas.so.12"},
		"cusparse": {wheels + "/nvjitlink/lib/libnvJitLink.so.12", wheels + "/cusparse/lib/libcusparse.so.12"},
		"nvrtc":    {wheels + "/cuda_nvrtc/lib/libnvrtc-builtins.so.12.4", wheels + "/cuda_nvrtc/lib/libnvrtc.so.12"},
	} {
		files, lacking := set.Order(library)
		if diff := cmp.Diff(want, files); diff != "" || lacking != nil {
			t.Errorf("%s lacks %v, and differs:\n%s", library, lacking, diff)
		}
	}
}
