// Command lab checks culprit against real environments, and times it beside its peers.
//
//	go run ./lab score [CASE...]   build the environments, break them, diagnose, fix and undo
//	go run ./lab gpu -venv DIR     the same on a machine with a GPU
//	go run ./lab bench [WORD...]   time whole processes beside their peers, and count their file calls
//
// It needs micromamba, uv, gcc and strace, and about 50 GB under -dir. What has been
// built there is reused.
package main

import (
	"cmp"
	_ "embed"
	"flag"
	"log"
	"os"
	"os/exec"
)

var (
	//go:embed cases.toml
	casesText string
	//go:embed gpu.toml
	gpuText string
	//go:embed functions.sh
	functions string
)

// lab is the folder of environments and the binary under test.
type lab struct {
	dir, culprit, venv  string
	registry            string
	environments        map[string]environment
	failures, explained int
	largestSnapshot     int64
}

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: lab score|gpu|bench [-dir DIR] [-culprit FILE] [-venv DIR] [CASE...]")
	}
	cache, _ := os.UserCacheDir()
	l := new(lab)
	flags := flag.NewFlagSet("lab", flag.ExitOnError)
	flags.StringVar(&l.dir, "dir", cache+"/culprit-lab", "where the environments are kept")
	flags.StringVar(&l.culprit, "culprit", "", "the binary to test, in place of building this checkout")
	flags.StringVar(&l.venv, "venv", "", "for gpu and bench, an existing environment with PyTorch")
	flags.StringVar(&l.registry, "registry", "", "for bench, an unpacked Julia registry")
	_ = flags.Parse(os.Args[2:]) // It exits on an error.
	must(os.MkdirAll(l.dir, 0o755))
	if l.culprit == "" {
		l.culprit = l.dir + "/culprit"
		build("./cmd/culprit", l.culprit)
	}
	all := readCases(casesText)
	l.environments = all.Environment
	switch os.Args[1] {
	case "score":
		l.score(all.Case, flags.Args())
	case "gpu":
		l.score(readCases(gpuText).Case, flags.Args())
	case "bench":
		l.bench(flags.Args())
	default:
		log.Fatalf("there is no subcommand %q", os.Args[1])
	}
}

func build(pkg, binary string) {
	cmd := exec.Command("go", "build", "-o", binary, pkg)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	cmd.Stderr = os.Stderr
	must(cmd.Run())
	// The linker's own output starts 0.4 ms slower than a copy of it, which is what a package installs.
	data, err := os.ReadFile(binary)
	must(cmp.Or(err, os.Remove(binary), os.WriteFile(binary, data, 0o755)))
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
