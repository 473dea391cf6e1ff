package diagnose_test

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory/jupyter"
	"github.com/culprit/culprit/internal/journal"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/redact"
	"github.com/culprit/culprit/internal/testing/elftest"
	"github.com/culprit/culprit/internal/testing/testenv"
	"github.com/culprit/culprit/internal/view/snapshot"
)

// FuzzTextFiles puts one text in the place of every text file that a diagnosis
// parses, in an environment with a fault, so that the evidence is gathered too.
func FuzzTextFiles(f *testing.F) {
	for _, seed := range []string{
		"export LD_LIBRARY_PATH=$(dirname \"$0\")/x:${A:-b}\nexec python \"$@\"\n",
		"home = /usr/bin\nRequires-Dist: nvidia-cudnn-cu12 (>=9,<10); extra == 'x'\n",
		`{"channel": "a/b", "depends": ["x >=1"], "files": ["lib/a.so"], "argv": ["env", "-u", "A", "python"], "env": {"A": "$B"}}`,
		"local a = pathJoin(\"x\", b)\nprepend_path(\"LD_LIBRARY_PATH\", a)\nset a ${a}x\n",
		"1 0 8:1 / /env rw,noexec - ext4 x rw\nModel: RTX 4090\n",
	} {
		f.Add(seed)
	}
	root := f.TempDir()
	const site = "/env/lib/python3.11/site-packages"
	for path, file := range map[string]elftest.File{
		testenv.Loader: {Versions: []string{"GLIBC_2.36"}}, "/env/bin/python3.11": {Interpreter: testenv.Loader},
		"/old/libcudart.so.12":                      {},
		site + "/torch/lib/libtorch_global_deps.so": {Needed: []string{"libcudart.so.12"}, Imports: []elftest.Import{{Name: "cudaNew"}}},
	} {
		if err := file.Write(root + path); err != nil {
			f.Fatal(err)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, path := range []string{
			"/env/pyvenv.cfg", "/env/lib/python3.11/os.py", "/env/conda-meta/a-1-0.json", "/env/conda-meta/state",
			"/env/conda-meta/history", "/env/bin/python",
			site + "/a.pth", site + "/torch/version.py", site + "/torch/__init__.py",
			site + "/torch-2.11.dist-info/METADATA", site + "/torch-2.11.dist-info/RECORD",
			"/h/.bashrc", "/h/.config/fish/config.fish", "/h/.local/share/jupyter/kernels/k/kernel.json",
			"/m.lua", "/m", "/etc/ld.so.preload",
			"/proc/self/mountinfo", "/proc/driver/nvidia/version", "/proc/driver/nvidia/gpus/0/information",
			"/var/lib/dpkg/info/a.list", "/env/.culprit/1.json",
		} {
			prefix := map[string]string{"/env/bin/python": "#!/bin/sh\n"}[path]
			if err := cmp.Or(os.MkdirAll(filepath.Dir(root+path), 0o755), os.WriteFile(root+path, []byte(prefix+text), 0o755)); err != nil {
				t.Fatal(err)
			}
		}
		m, _ := machine.Rooted(root)
		defer m.Close()
		m = m.WithOnlyEnv(map[string]string{
			"HOME": "/h", "LD_LIBRARY_PATH": "/old", "_LMFILES_": "/m.lua:/m", "CUDA_VISIBLE_DEVICES": text,
		})
		_, _ = jupyter.Kernels(m)
		_, _ = journal.Read(m, "/env/.culprit")
		for _, host := range []string{"/env/bin/python", "/env/bin/python3.11"} {
			target := diagnose.Target{Kind: diagnose.Environment, Path: "/env", Prefix: "/env", Host: host}
			// A snapshot makes excerpts of the same files, and takes ten times as long.
			if len(text)%8 == 0 {
				_, _ = snapshot.Take(m, target, diagnose.Options{}, redact.Identity{Users: []string{text}})
			}
			d, err := diagnose.Run(m, new(loader.Cache), target, diagnose.Options{})
			if err == nil && !d.Has(finding.Error) && len(d.Questions) == 0 {
				t.Error("a broken environment passed for a healthy one")
			}
		}
	})
}
