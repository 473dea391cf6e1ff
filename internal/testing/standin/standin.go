// Package standin builds small libraries that answer to the names of NVIDIA's,
// so that tests can load and call them without a GPU. source/common.h says how
// to make them misbehave.
package standin

import (
	"embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/testing/elftest"
)

//go:embed source
var source embed.FS

// Build writes these folders under root, using gcc:
//
//	driver     libcuda.so.1 and NVML
//	cuda13     NVRTC, cuBLAS, cuSPARSE, nvJitLink and cuDNN 9.19
//	cudnn9.14  an older cuDNN
//	cudnn8.9   the major before
func Build(root string) error {
	if err := os.CopyFS(root, source); err != nil {
		return err
	}
	b := &builder{root: root}
	b.compile("driver", "cuda", "1")
	b.compile("driver", "nvidia-ml", "1")
	b.write("cuda13", elftest.File{Soname: "libcublasLt.so.13"})
	b.compile("cuda13", "cublas", "13", "-L"+root+"/cuda13", "-l:libcublasLt.so.13")
	b.compile("cuda13", "nvrtc", "13")
	b.compile("cuda13", "nvJitLink", "13")
	b.compile("cuda13", "cusparse", "12", root+"/cuda13/libnvJitLink.so.13")
	b.cudnn("cuda13", 9, 19, 91900)
	b.cudnn("cudnn9.14", 9, 14, 91400)
	b.cudnn("cudnn8.9", 8, 9, 8900)
	return b.err
}

type builder struct {
	root string
	err  error
}

// compile gives the library a RUNPATH, as NVIDIA's have, which LD_LIBRARY_PATH beats.
func (b *builder) compile(dir, name, suffix string, flags ...string) {
	soname := "lib" + name + ".so." + suffix
	if b.err == nil {
		b.err = os.MkdirAll(filepath.Join(b.root, dir), 0o755)
	}
	if b.err != nil {
		return
	}
	output, err := exec.Command("gcc", append([]string{
		"-shared", "-fPIC", `-DLIBRARY="` + name + `"`, "-Wl,--no-as-needed,--enable-new-dtags,-rpath,$ORIGIN,-soname," + soname,
		"-o", filepath.Join(b.root, dir, soname), filepath.Join(b.root, "source", name+".c"), "-ldl",
	}, flags...)...).CombinedOutput()
	if err != nil {
		b.err = fmt.Errorf("building %s: %w: %s", soname, err, output)
	}
}

func (b *builder) write(dir string, file elftest.File) {
	if b.err == nil {
		b.err = file.Write(filepath.Join(b.root, dir, file.Soname))
	}
}

func (b *builder) cudnn(dir string, major, minor, release int) {
	parts := nvidia.CuDNNParts(major)
	soname := func(part nvidia.CuDNNPart) string { return fmt.Sprintf("libcudnn_%s.so.%d", part.Name, major) }
	for _, part := range parts {
		if !part.Recent {
			b.write(dir, elftest.File{Soname: soname(part), RunPath: "$ORIGIN", Defines: []elftest.Define{
				{Name: "cudnn_" + part.Name + "_version", Variable: true, Value: uint32(major<<16 | minor<<8)},
			}})
		}
	}
	b.compile(dir, "cudnn", fmt.Sprint(major), fmt.Sprintf("-DRELEASE=%d", release), `-DFIRST_PART="`+soname(parts[0])+`"`)
}
