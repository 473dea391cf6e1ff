package cli_test

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha1"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/culprit/culprit/internal/inventory/julia"
)

const depot = "/home/user/.julia"

// TestJulia runs the transcripts that need a Julia, a depot and a registry.
func TestJulia(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/julia", UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			env.Values[manifestKey{}] = map[string]string{}
			env.Setenv("HOME", "/home/user")
			env.Setenv("DEPOT", depot)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"inside": inside, "causes": causes, "elf": writeELF, "put": put, "system": makeSystem, "gpu": makeGPU,
			"julia": makeJulia, "package": makeJuliaPackage, "project": makeProject, "artifact": makeArtifact,
			"register": register, "pack": pack, "age": age,
			"unescape": unescape, "dll": writeDLL,
		},
	})
}

type manifestKey struct{}

func hashOf(text string) string { return fmt.Sprintf("%x", sha1.Sum([]byte(text))) }

func uuidOf(name string) string {
	h := hashOf(name)
	return strings.Join([]string{h[:8], h[8:12], h[12:16], h[16:20], h[20:32]}, "-")
}

func appendTo(ts *testscript.TestScript, path, text string) {
	old, _ := os.ReadFile(onDisk(ts, path)) // It need not exist.
	write(ts, path, string(old)+text)
}

// julia VERSION installs Julia in /opt/julia, and puts it on PATH.
func makeJulia(ts *testscript.TestScript, _ bool, args []string) {
	writeELF(ts, false, []string{"/opt/julia/bin/julia", "program", "needs=libjulia.so.1,libc.so.6", "runpath=$ORIGIN/../lib"})
	writeELF(ts, false, []string{"/opt/julia/lib/libjulia.so.1", "string=GLIBCXX_3.4.31"})
	writeELF(ts, false, []string{"/opt/julia/lib/julia/libjulia-internal.so", "runpath=$ORIGIN"})
	writeELF(ts, false, []string{"/opt/julia/lib/julia/libstdc++.so.6", "versions=GLIBCXX_3.4.30"})
	write(ts, "/opt/julia/include/julia/julia_version.h", fmt.Sprintf("#define JULIA_VERSION_STRING %q\n", args[0]))
	ts.Setenv("PATH", "/opt/julia/bin:"+ts.Getenv("PATH"))
}

// package NAME VERSION [DEPENDENCY...] installs a package, and sets $NAME to its folder.
func makeJuliaPackage(ts *testscript.TestScript, _ bool, args []string) {
	name := args[0]
	tree := hashOf(args[0] + args[1])
	entry := fmt.Sprintf("[[deps.%s]]\nuuid = %q\nversion = %q\ngit-tree-sha1 = %q\n", name, uuidOf(name), args[1], tree)
	if len(args) > 2 {
		entry += "deps = [\"" + strings.Join(args[2:], `", "`) + "\"]\n"
	}
	ts.Value(manifestKey{}).(map[string]string)[name] = entry
	ts.Setenv(name, depot+"/packages/"+name+"/"+julia.Slug(uuidOf(name), tree))
	ts.Setenv(name+"_UUID", uuidOf(name))
	ts.Setenv(name+"_TREE", tree)
	write(ts, ts.Getenv(name)+"/src/"+name+".jl", "")
}

// project DIR NAME... writes a project whose manifest has every package so far.
func makeProject(ts *testscript.TestScript, _ bool, args []string) {
	write(ts, args[0]+"/Project.toml", "[deps]\n")
	for _, name := range args[1:] {
		appendTo(ts, args[0]+"/Project.toml", fmt.Sprintf("%s = %q\n", name, uuidOf(name)))
	}
	entries := slices.Sorted(maps.Values(ts.Value(manifestKey{}).(map[string]string)))
	write(ts, args[0]+"/Manifest.toml", "manifest_format = \"2.0\"\n"+strings.Join(entries, ""))
}

// artifact VARIABLE JLL CUDA LIBRARY... lists a lazy artifact and its wrapper, and sets $VARIABLE to its folder.
func makeArtifact(ts *testscript.TestScript, _ bool, args []string) {
	dir := ts.Getenv(args[1])
	tree := hashOf(args[0])
	appendTo(ts, dir+"/Artifacts.toml",
		fmt.Sprintf("[[%s]]\narch = \"x86_64\"\nos = \"linux\"\nlibc = \"glibc\"\nlazy = true\ncuda = %q\ngit-tree-sha1 = %q\n",
			strings.TrimSuffix(args[1], "_jll"), args[2], tree))
	for _, library := range args[3:] {
		appendTo(ts, dir+"/src/wrappers/x86_64-linux-gnu-cuda+"+args[2]+".jl",
			fmt.Sprintf("JLLWrappers.@init_library_product(\n %s,\n \"lib/%[1]s.so\",\n RTLD_LAZY | RTLD_DEEPBIND,\n)\n", library))
	}
	ts.Setenv(args[0], depot+"/artifacts/"+tree)
	ts.Setenv(args[0]+"_TREE", tree)
}

// register NAME VERSION[!] [[?]DEPENDENCY[=RANGE]...] adds a release to the
// depot's registry. An exclamation mark yanks it, and a question mark makes a dependency weak.
func register(ts *testscript.TestScript, _ bool, args []string) {
	name := args[0]
	index := depot + "/registries/General/Registry.toml"
	release, yanked := strings.CutSuffix(args[1], "!")
	dir := depot + "/registries/General/" + name
	old, _ := os.ReadFile(onDisk(ts, index))
	if line := fmt.Sprintf("%s = { name = %q, path = %[2]q }\n", uuidOf(name), name); !strings.Contains(string(old), line) {
		write(ts, index, cmp.Or(string(old), "[packages]\n")+line)
	}
	appendTo(ts, dir+"/Versions.toml", fmt.Sprintf("[%q]\ngit-tree-sha1 = %q\nyanked = %v\n", release, hashOf(name+release), yanked))
	tables := map[string]string{}
	for _, dependency := range args[2:] {
		dependency, weak := strings.CutPrefix(dependency, "?")
		dependency, bound, bounded := strings.Cut(dependency, "=")
		kind := ""
		if weak {
			kind = "Weak"
		}
		if dependency != "julia" {
			tables[kind+"Deps"] += fmt.Sprintf("%s = %q\n", dependency, uuidOf(dependency))
		}
		if bounded {
			tables[kind+"Compat"] += fmt.Sprintf("%s = %q\n", dependency, bound)
		}
	}
	for file, entries := range tables {
		appendTo(ts, dir+"/"+file+".toml", fmt.Sprintf("[%q]\n%s", release, entries))
	}
}

// pack DIR ARCHIVE writes a tar file, compressed as its name says.
func pack(ts *testscript.TestScript, _ bool, args []string) {
	var packed bytes.Buffer
	var compressor io.WriteCloser = gzip.NewWriter(&packed)
	if strings.HasSuffix(args[1], ".zst") {
		compressor, _ = zstd.NewWriter(&packed) // Only options can fail.
	}
	archive := tar.NewWriter(compressor)
	ts.Check(cmp.Or(archive.AddFS(os.DirFS(onDisk(ts, args[0]))), archive.Close(), compressor.Close()))
	write(ts, args[1], packed.String())
}

// age PATH dates a file a day back.
func age(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.Chtimes(onDisk(ts, args[0]), time.Time{}, time.Now().Add(-24*time.Hour)))
}

// unescape FILE replaces the Go string literal in a file with its bytes.
func unescape(ts *testscript.TestScript, _ bool, args []string) {
	text, err := strconv.Unquote(strings.TrimSpace(ts.ReadFile(args[0])))
	ts.Check(err)
	write(ts, "/"+args[0], text)
}
