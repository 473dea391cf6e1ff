package redact

import (
	"strings"
	"testing"
)

func TestPlaces(t *testing.T) {
	for text, want := range map[string]string{
		"/data/kim/env/lib/libz.so.1 hides /work/08123/kim/lib.":   "/data/NAME1/env/lib/libz.so.1 hides /work/NAME2/NAME1/lib.",
		`"D:\people\Mary Ann Lee\bin\a.dll"`:                       `"D:\NAME1\NAME2\bin\a.dll"`,
		`\\filer9\share\x.dll`:                                     `\\NAME1\share\x.dll`,
		`F:\kim lee data\a.dll hides C:\bin\a.dll and ~\b.dll`:     `F:\NAME1\a.dll hides C:\bin\a.dll and ~\b.dll`,
		`\\10.20.30.40\share\x.dll`:                                `\\NAME1\share\x.dll`,
		"/mnt/10.20.30.40/sw:/mnt/nfs-10-2-3-4/lib":                "/mnt/NAME1/sw:/mnt/NAME2/lib",
		"/opt/bin/acme:/opt/bin/python3.12:/srv/acme.software":     "/opt/bin/NAME1:/opt/bin/python3.12:/srv/NAME2",
		"pw@host/lib/libz.so":                                      "NAME1/lib/libz.so",
		"image registry.corp.example/team/app:1":                   "image NAME1/NAME2/app:1",
		"`https://chat.example/services/T1/k9?x=1`":                "`https://HOST/…`",
		"https://download.pytorch.org.corp.example/whl":            "https://HOST/…",
		"~/acme/lib/python3.12/site-packages/mmcv/_ext.abi3.so":    "~/NAME1/lib/python3.12/site-packages/mmcv/_ext.abi3.so",
		"export PATH=/opt/acme/bin:/usr/local/cuda-12.1/bin:$PATH": "export PATH=/opt/NAME1/bin:/usr/local/cuda-12.1/bin:$PATH",
	} {
		if got := Places(text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestPlacesOfSoftwareStay(t *testing.T) {
	const text = `Driver/library mismatch on linux/arm64; --index-url https://download.pytorch.org/whl/cu124 --device nvidia.com/gpu=all
		/usr/lib/x86_64-linux-gnu/libcuda.so.1 /dev/nvidia-uvm $CONDA_PREFIX/etc/conda/activate.d/env_vars.sh ~/.bashrc:12
		/opt/cudnn/8.9.2.26/lib/libcublas.so.12.1.3.1 /opt/TensorRT-10.0.1.6/lib /usr/bin/nvidia-smi /opt/bin/llama-server
		C:\Program Files\NVIDIA GPU Computing Toolkit\CUDA\v12.1\bin ~/.julia/packages/Flux/n3cOc/src/Flux.jl`
	if got := Places(text); got != text {
		t.Errorf("got %s", got)
	}
}

func FuzzPlaces(f *testing.F) {
	f.Add(`C:\a b\c https://h/x /usr/lib/`)
	f.Fuzz(func(t *testing.T, text string) {
		if got := Places(text + "\n/data/zq9/env\n"); strings.HasSuffix(got, "/zq9/env\n") {
			t.Errorf("the name is still in %q", got)
		}
	})
}
