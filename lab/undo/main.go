//go:build linux

// Command undo checks on small real environments that a package fix lasts, and that it can always be taken back.
//
//	go run ./lab/undo crash -culprit FILE -tools pip,uv -count 200     kill fixes, or fill their disk, and undo them
//	go run ./lab/undo mend -culprit FILE -tools micromamba -count 20   fix, sync, and undo
//
// The tools are pip, uv, micromamba, mamba, conda, uv-project, poetry and pixi. It needs those on PATH, with python3.12,
// uv, unshare and mount, and runs itself again in a mount namespace of its own. Every undo runs without a network.
package main

import (
	"flag"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// lab is one run's settings.
type lab struct {
	culprit string
	// dir gets the environments, one at a time, and the output of each that fails.
	dir   string
	tools []string
	// subjects are packages, each with the module to import from it.
	subjects []string
	seed     uint64
	// first is the number of the first environment to try.
	first, count int
}

// random returns the source of all choices for one environment, so that it can be made again alone.
func (l lab) random(number int) *rand.Rand { return rand.New(rand.NewPCG(l.seed, uint64(number))) }

const insideVariable = "LAB_IN_NAMESPACE"

// inNamespace returns the command that runs this program again where it may mount, or nil if it is there already.
func inNamespace(arguments ...string) *exec.Cmd {
	if os.Getenv(insideVariable) != "" {
		return nil
	}
	self, _ := os.Executable() // Without it the command fails, and says so.
	cmd := exec.Command("unshare", append([]string{"--map-root-user", "--mount", self}, arguments...)...)
	cmd.Env = append(os.Environ(), insideVariable+"=1")
	return cmd
}

func main() {
	log.SetFlags(0)
	runs := map[string]func(lab) bool{"crash": lab.crash, "mend": lab.mend}
	if len(os.Args) < 2 || runs[os.Args[1]] == nil {
		log.Fatal("usage: undo crash|mend [-culprit FILE] [-dir DIR] [-tools LIST] [-only LIST] [-seed N] [-first N] [-count N]")
	}
	if again := inNamespace(os.Args[1:]...); again != nil {
		again.Stdout = os.Stdout
		again.Stderr = os.Stderr
		must(again.Run())
		return
	}
	var l lab
	cache, _ := os.UserCacheDir()
	flags := flag.NewFlagSet("undo", flag.ExitOnError)
	flags.StringVar(&l.culprit, "culprit", "culprit", "the binary to test")
	flags.StringVar(&l.dir, "dir", filepath.Join(cache, "culprit-lab", "undo"), "where to work")
	flags.Uint64Var(&l.seed, "seed", 1, "the seed that decides every choice")
	flags.IntVar(&l.first, "first", 0, "the number of the first environment")
	flags.IntVar(&l.count, "count", 20, "how many mishaps, or how many broken environments")
	tools := flags.String("tools", "pip,uv", "who makes the environments, in turn")
	only := flags.String("only", "", "keep to these packages, with commas")
	_ = flags.Parse(os.Args[2:]) // It exits on an error.
	found, err := exec.LookPath(l.culprit)
	must(err)
	// Commands run in the environment's folder.
	l.culprit, err = filepath.Abs(found)
	must(err)
	l.subjects = subjectsAmong(*only)
	l.tools = strings.Split(*tools, ",")
	must(os.MkdirAll(l.dir, 0o755))
	if !runs[os.Args[1]](l) {
		os.Exit(1)
	}
}

// must ends the run on a failure of the lab's own.
func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
