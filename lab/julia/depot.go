package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/inventory/julia"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/testing/elftest"
)

// depot is a scratch depot and a project in it, made of real sources and links to real libraries.
type depot struct{ dir, julia, sources, cuda, cudnn string }

func (d *depot) build(s scenario) error {
	err := os.RemoveAll(d.dir + "/artifacts")
	if !s.keepCache {
		err = errors.Join(err, os.RemoveAll(d.dir+"/compiled"))
	}
	return errors.Join(err, d.writeProject(s), d.writeArtifacts(s), d.writeDriver())
}

func write(name, text string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(text), 0o644))
}

func (d *depot) writeProject(s scenario) error {
	manifest := "manifest_format = \"2.0\"\n"
	uuids := map[string]string{}
	m := machine.Live()
	sources := m.Glob(d.sources, "*/Project.toml")
	for _, file := range append(m.Glob(julia.OpenInstallation(m, d.julia).Dir, "share/julia/stdlib/v*/*/Project.toml"), sources...) {
		own, err := julia.ReadProject(m, file)
		if err != nil {
			return err
		}
		uuids[own.Name] = own.UUID
		manifest += fmt.Sprintf("[[deps.%s]]\nuuid = %q\n", own.Name, own.UUID)
		if len(own.Deps) > 0 {
			manifest += `deps = ["` + strings.Join(slices.Sorted(maps.Keys(own.Deps)), `", "`) + "\"]\n"
		}
		if !slices.Contains(sources, file) {
			continue
		}
		// Julia never checks a tree's hash as it loads, so any will do.
		tree := strings.Repeat("1", 40)
		manifest += fmt.Sprintf("version = %q\ngit-tree-sha1 = %q\n", own.Version, tree)
		if dir := filepath.Join(d.dir, "packages", own.Name, julia.Slug(own.UUID, tree)); !m.IsDir(dir) {
			if err := os.CopyFS(dir, os.DirFS(own.Dir())); err != nil {
				return err
			}
		}
	}
	project := fmt.Sprintf("[deps]\nCUDNN_jll = %q\n", uuids["CUDNN_jll"])
	if !s.unlisted {
		project += fmt.Sprintf("[extras]\n%s = %q\n", julia.RuntimeJLL, uuids[julia.RuntimeJLL])
	}
	return errors.Join(write(d.dir+"/project/Manifest.toml", manifest), write(d.dir+"/project/Project.toml", project),
		write(d.dir+"/project/LocalPreferences.toml", "[CUDA_Runtime_jll]\nversion = \"11.7\"\n"))
}

// writeArtifacts fills every artifact for this platform, so that Julia is free to choose another than predicted.
func (d *depot) writeArtifacts(s scenario) error {
	env, err := julia.Open(machine.Live().WithEnv(map[string]*string{"JULIA_DEPOT_PATH": &d.dir}), "", d.dir+"/project")
	if err != nil {
		return err
	}
	cuda, _ := filepath.Glob(d.cuda + "/*/lib/*.so*")
	cudnn, _ := filepath.Glob(d.cudnn + "/libcudnn*.so.8")
	actual := append(cudnn, slices.DeleteFunc(cuda, func(file string) bool { return strings.Contains(file, "libcudnn") })...)
	for _, pkg := range env.Stack[0].Packages {
		for _, artifact := range env.Artifacts(pkg) {
			if artifact.Tags["os"] != "linux" || artifact.Tags["arch"] != "x86_64" {
				continue
			}
			artifact.Dir = d.dir + "/artifacts/" + artifact.Tree
			err = errors.Join(err, os.MkdirAll(artifact.Dir+"/lib", 0o755))
			for _, product := range env.Products(pkg, &artifact) {
				if filepath.Base(product.Path) != s.without {
					err = errors.Join(err, place(product.Path, actual))
				}
			}
		}
	}
	return err
}

// place links a real library under both of its names, or writes an empty one if there is none.
func place(name string, actual []string) error {
	i := slices.IndexFunc(actual, func(file string) bool { return strings.HasPrefix(filepath.Base(file), filepath.Base(name)) })
	if i < 0 {
		return elftest.File{Soname: filepath.Base(name)}.Write(name)
	}
	// A hard link keeps $ORIGIN, and the name in /proc/self/maps, inside the artifact.
	file := filepath.Join(filepath.Dir(name), filepath.Base(actual[i]))
	target, err := filepath.EvalSymlinks(actual[i])
	err = errors.Join(err, os.Link(target, file))
	if file == name {
		return err
	}
	return errors.Join(err, os.Symlink(filepath.Base(file), name))
}

// writeDriver makes a library that answers as driver 470 does on a login node: CUDA 11.4, and no device.
func (d *depot) writeDriver() error {
	const source = "int cuDriverGetVersion(int *v) { *v = 11040; return 0; }\nint cuInit(int flags) { return 100; }\n"
	file := d.dir + "/driver/libcuda.so.470.82.01"
	if machine.Live().Exists(file) {
		return nil
	}
	return errors.Join(write(d.dir+"/driver/driver.c", source),
		exec.Command("gcc", "-shared", "-fPIC", "-Wl,-soname,"+nvidia.DriverSoname, "-o", file, d.dir+"/driver/driver.c").Run(),
		os.Symlink(filepath.Base(file), d.dir+"/driver/"+nvidia.DriverSoname))
}
