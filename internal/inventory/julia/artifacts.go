package julia

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/version"
)

// Artifact is one build of a package's binary files.
type Artifact struct {
	Name, Tree string
	Tags       map[string]string
	// Lazy artifacts are downloaded when they are first needed.
	Lazy bool
	// Dir is where it is or would be. Redirected names what moved it out of the depot, or is "".
	Dir, Redirected string
}

// Artifacts lists a package's builds for all platforms.
func (e *Environment) Artifacts(pkg *Package) []Artifact {
	return e.artifacts.Get(pkg, func() (artifacts []Artifact) {
		var top table
		if file := firstOf(e.Machine, pkg.Dir, "JuliaArtifacts.toml", "Artifacts.toml"); pkg.Dir != "" && file != "" {
			e.noteDamage(file, decode(e.Machine, file, &top))
		}
		for _, name := range slices.Sorted(maps.Keys(top)) {
			builds := listOf[table](top[name])
			if only, ok := top[name].(table); ok {
				builds = []table{only}
			}
			for _, build := range builds {
				artifact := Artifact{Name: name, Tree: text(build, "git-tree-sha1"), Lazy: build["lazy"] == true, Tags: map[string]string{}}
				for key := range build {
					if value := text(build, key); value != "" && key != "git-tree-sha1" {
						artifact.Tags[key] = value
					}
				}
				// The hash becomes a folder's name, which a fix may delete.
				if len(artifact.Tree) == 40 && strings.Trim(artifact.Tree, "0123456789abcdef") == "" {
					artifacts = append(artifacts, artifact)
				}
			}
		}
		return artifacts
	})
}

// Platform is the tags that a process has.
type Platform map[string]string

// Select returns the build of an artifact for a platform, or nil. Only tags that
// both have are compared; the fewest unshared tags wins, and then the newest CUDA.
func (e *Environment) Select(pkg *Package, name string, host Platform) (best *Artifact) {
	unshared := func(a *Artifact) int {
		count := len(host)
		for key := range a.Tags {
			count++
			if host[key] != "" {
				count -= 2
			}
		}
		return count
	}
	for _, a := range e.Artifacts(pkg) {
		if a.Name == name && a.suits(host, pkg.Name == RuntimeJLL) &&
			(best == nil || cmp.Or(unshared(best)-unshared(&a), version.Compare(a.CUDA(), best.CUDA())) >= 0) {
			best = &a
		}
	}
	if best != nil {
		e.place(pkg, best)
	}
	return best
}

// CUDA returns the toolkit that the build is for, or "".
func (a *Artifact) CUDA() version.Version { return version.Version(a.Tags["cuda"]) }

// suits lets a library built for an earlier minor serve from CUDA 11 on, unless the match must be exact.
func (a *Artifact) suits(host Platform, exact bool) bool {
	for key, value := range a.Tags {
		wanted := version.Version(host[key])
		compatible := key == "cuda" && !exact && wanted.Major() >= 11 && wanted.Major() == a.CUDA().Major() && !wanted.Before(a.CUDA())
		if wanted != "" && string(wanted) != value && !compatible {
			return false
		}
	}
	return true
}

// place follows the overrides, and otherwise takes the first depot that has the artifact.
func (e *Environment) place(pkg *Package, a *Artifact) {
	m := e.Machine
	target := a.Tree
	if override := pkg.Dir + "/override"; m.IsDir(override) {
		a.Dir = override
		a.Redirected = override
		return
	}
	for _, depot := range slices.Backward(e.Depots) {
		var overrides table
		file := depot + "/artifacts/Overrides.toml"
		if !m.Exists(file) {
			continue
		}
		e.noteDamage(file, decode(m, file, &overrides))
		byName, _ := overrides[pkg.UUID].(table)
		for _, entry := range []any{overrides[a.Tree], byName[a.Name]} {
			if value, ok := entry.(string); ok && value == "" {
				target = a.Tree
				a.Redirected = ""
			} else if ok {
				target = value
				a.Redirected = file
			}
		}
	}
	if a.Dir = m.FromNative(target); path.IsAbs(a.Dir) {
		return
	}
	for i, depot := range e.Depots {
		if dir := depot + "/artifacts/" + target; m.IsDir(dir) {
			a.Dir = dir
			return
		} else if i == 0 {
			a.Dir = dir
		}
	}
}

// Product is a library that a JLL opens as it is initialised.
type Product struct {
	Name, Path             string
	Lazy, Global, DeepBind bool
}

// Products lists the libraries of an artifact in the order in which its wrapper opens them.
func (e *Environment) Products(pkg *Package, a *Artifact) []Product {
	products := ParseWrapper(Code(e.Machine, e.wrapper(pkg, a)))
	preferences := e.Preferences(pkg).Values
	for i, product := range products {
		own := a.Dir + "/" + strings.ReplaceAll(product.Path, `\\`, "/")
		products[i].Path = e.Machine.FromNative(cmp.Or(preferences[product.Name+"_path"], own))
	}
	return products
}

// wrapper returns the file whose name, such as x86_64-linux-gnu-cxx11-cuda+12.0.jl, spells out the artifact's tags.
func (e *Environment) wrapper(pkg *Package, a *Artifact) string {
	parts := []string{a.Tags["arch"], "linux", "gnu"}
	if e.OS() == "windows" {
		parts = []string{a.Tags["arch"], "w64", "mingw32"}
	}
	for key, value := range a.Tags {
		switch key {
		case "arch", "os", "libc":
		case "cxxstring_abi":
			parts = append(parts, value)
		case "libgfortran_version":
			parts = append(parts, "libgfortran"+string(version.Version(value).Cut(1)))
		default:
			parts = append(parts, key+"+"+value)
		}
	}
	slices.Sort(parts)
	for _, file := range e.Machine.Glob(pkg.Dir, "src/wrappers/*.jl") {
		if slices.Equal(parts, slices.Sorted(strings.SplitSeq(strings.TrimSuffix(path.Base(file), ".jl"), "-"))) {
			return file
		}
	}
	return ""
}

// ParseWrapper reads the @init_library_product calls of a JLL. A library whose flags are `nothing` is not opened.
func ParseWrapper(code string) (products []Product) {
	for _, call := range strings.Split(code, "@init_library_product(")[1:] {
		call, _, _ = strings.Cut(call, ")")
		arguments := strings.SplitN(call, ",", 3)
		if len(arguments) < 3 || strings.Contains(arguments[2], "nothing") {
			continue
		}
		has := func(flag string) bool { return strings.Contains(arguments[2], flag) }
		products = append(products, Product{
			Name: strings.TrimSpace(arguments[0]), Path: strings.Trim(arguments[1], "\" \t\r\n"),
			Lazy: !has("RTLD_NOW"), Global: has("RTLD_GLOBAL"), DeepBind: has("RTLD_DEEPBIND"),
		})
	}
	return products
}
