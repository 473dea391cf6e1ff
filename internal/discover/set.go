package discover

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/object"
	"github.com/culprit/culprit/internal/version"
)

// Source is a kind of installation.
type Source string

// The sources, in the order in which they are tried.
const (
	Folder  Source = "folder"
	Wheels  Source = "wheels"
	Conda   Source = "conda"
	Julia   Source = "Julia artifacts"
	Toolkit Source = "toolkit"
	System  Source = "system"
)

// Set is the libraries of one installation that are for one CUDA major.
type Set struct {
	Source Source
	Root   string
	// CUDA is the major, or 0 if no file's name gives it away.
	CUDA int

	search *Search
	dirs   []string
	// addOns lists where to find the libraries that no toolkit includes, such as cuDNN.
	addOns func() []string
}

func (s *Set) String() string {
	if s.CUDA == 0 {
		return fmt.Sprintf("%s (%s)", s.Root, s.Source)
	}
	return fmt.Sprintf("%s (%s, CUDA %d)", s.Root, s.Source, s.CUDA)
}

// majors lists the CUDA majors that the folders have libraries for, newest first.
func (s *Set) majors() (majors []int) {
	occupied := false
	for _, dir := range s.dirs {
		for _, file := range s.search.Machine.Glob(dir, "lib[cn]*.so.*") {
			library := knowledge.LibraryOf(file)
			occupied = occupied || (library != nil && !library.Driver)
			// cuFFT and others number their releases apart from CUDA's.
			if library != nil && slices.Contains([]string{"cudart", "cublas", "nvrtc", "nvJitLink"}, library.Name) {
				_, suffix := knowledge.SplitName(file)
				majors = append(majors, suffix.Major())
			}
		}
	}
	if majors == nil && occupied {
		return []int{0}
	}
	slices.SortFunc(majors, func(a, b int) int { return b - a })
	return slices.Compact(majors)
}

// File returns the set's copy of a library, named as in "cublas", or "".
func (s *Set) File(name string) string {
	if strings.ContainsAny(name, `/\*?[`) {
		return ""
	}
	library := nvidia.LibraryNamed(name)
	if file := s.fileIn(s.dirs, name, library); file != "" || s.addOns == nil || (library != nil && !library.Suffixed) {
		return file
	}
	return s.fileIn(s.addOns(), name, library)
}

func (s *Set) fileIn(dirs []string, name string, library *knowledge.Library) string {
	pattern := "lib" + name + ".so.[0-9]*"
	if library != nil && len(library.Sonames) > 1 && library.Soname(s.CUDA) != "" {
		pattern = library.Soname(s.CUDA)
	}
	for _, dir := range dirs {
		files := s.search.Machine.Glob(dir, pattern)
		// The newest major comes first, and under its shortest name, which is the soname.
		slices.SortStableFunc(files, func(a, b string) int { return suffixOf(b).Major() - suffixOf(a).Major() })
		for _, file := range files {
			if major := s.builtFor(file); major == 0 || s.CUDA == 0 || major == s.CUDA {
				return file
			}
		}
	}
	return ""
}

func suffixOf(file string) version.Version {
	_, suffix := knowledge.SplitName(file)
	return suffix
}

// builtFor returns the CUDA major that a file is for, or 0. Several libraries
// keep one name across majors, and only what they open tells them apart.
func (s *Set) builtFor(name string) int {
	names := append([]string{name}, s.header(name).Needed...)
	if stem, suffix := knowledge.SplitName(name); stem == "cudnn" {
		for _, part := range []string{"ops_infer", "adv"} {
			partFile := partPath(name, nvidia.CuDNNPart{Name: part, Major: suffix.Major()})
			if file := s.search.Open(partFile); file != nil && file.Contents != nil {
				for text := range file.Strings("libcublas") {
					if major := nvidia.CUDAMajorOf(text); major != 0 {
						return major
					}
				}
			}
		}
	}
	for _, name := range names {
		if major := nvidia.CUDAMajorOf(name); major != 0 {
			return major
		}
	}
	return 0
}

func (s *Set) header(name string) object.Header {
	if file := s.search.Open(name); file != nil {
		return file.Header
	}
	return object.Header{}
}

func partPath(dispatcher string, part nvidia.CuDNNPart) string {
	return path.Dir(dispatcher) + "/" + part.Soname()
}

// Companions lists the libraries that one opens by name as it runs.
// Source: the strings of cuDNN 8.9 and 9, and of cuSPARSE and cuFFT for CUDA 13.2.
func Companions(name string) []string {
	switch name {
	case "cudnn":
		return []string{"cublas", "nvrtc"}
	case "cusparse":
		return []string{"nvJitLink"}
	case "cufft":
		return []string{"nvJitLink", "nvrtc"}
	}
	return nil
}

// Order lists the files to open for a library, each after those that it needs
// and the library itself last. The loader reuses a name that is already loaded,
// so it then searches for none of them. Lacking names the NVIDIA files that are
// needed and are not in the set.
func (s *Set) Order(name string) (files, lacking []string) {
	o := &ordering{Set: s}
	if file := s.File(name); file != "" {
		o.visit(file)
	}
	return o.files, o.lacking
}

type ordering struct {
	*Set
	visited, files, lacking []string
}

func (o *ordering) visit(file string) {
	if slices.Contains(o.visited, file) {
		return
	}
	o.visited = append(o.visited, file)
	m := o.search.Machine
	stem, suffix := knowledge.SplitName(file)
	for _, name := range Companions(stem) {
		if companion := o.File(name); companion != "" {
			o.visit(companion)
		}
	}
	for _, needed := range o.header(file).Needed {
		if library := knowledge.LibraryOf(needed); library != nil && !library.Driver && !strings.Contains(needed, "/") {
			o.require(needed, file)
		}
	}
	switch stem {
	case "cudnn":
		for _, part := range nvidia.CuDNNParts(suffix.Major()) {
			if name := partPath(file, part); !part.Recent || m.Exists(name) {
				o.require(path.Base(name), file)
			}
		}
	case "nvrtc":
		if opened := o.search.Open(file); opened != nil && opened.Contents != nil {
			if builtins := nvidia.BuiltinsOf(opened, false); builtins != "" {
				o.require(builtins, file)
			}
		}
	}
	o.files = append(o.files, file)
}

// require visits the set's file of a name, preferring the one beside its user.
func (o *ordering) require(name, user string) {
	for _, dir := range append([]string{path.Dir(user)}, o.dirs...) {
		if file := dir + "/" + name; o.search.Machine.Exists(file) {
			o.visit(file)
			return
		}
	}
	if !slices.Contains(o.lacking, name) {
		o.lacking = append(o.lacking, name)
	}
}
