// Command skew measures culprit on real environments that one ordinary change has upset.
//
//	go run ./lab/skew build -seed 1 -count 100 -set seen   make environments, and record what Python does in them
//	go run ./lab/skew score -seed 1 -culprit FILE [-try]   compare culprit's verdicts with those records
//	go run ./lab/skew speed -seed 1 -culprit FILE          time culprit beside the real import in the healthy ones
//	go run ./lab/skew fix -seed 1 -installer pip [NUMBER...]   fix copies of the broken ones, import, and undo
//
// It needs uv, micromamba and, for fix, unshare. Environments share their files with uv's cache by
// hard links, and those that exist are reused. So are the results of fix, until its scratch folder is removed.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: skew build|score|speed|fix [-dir DIR] [-seed N] [-count N] [-set seen|unseen|all] [-culprit FILE]")
	}
	cache, _ := os.UserCacheDir()
	flags := flag.NewFlagSet("skew", flag.ExitOnError)
	dir := flags.String("dir", filepath.Join(cache, "culprit-lab", "skew"), "where the environments are kept")
	seed := flags.Uint64("seed", 1, "the seed that decides every choice")
	first := flags.Int("first", 0, "for build, the number of the first environment")
	count := flags.Int("count", 100, "for build, how many environments to try")
	changes := flags.Int("changes", 1, "for build, how many changes an environment may get until its import fails")
	set := flags.String("set", "seen", "for build, the packages to draw from: seen, unseen or all")
	culprit := flags.String("culprit", "culprit", "the binary to test")
	installer := flags.String("installer", "uv", "for fix, who seems to have made the environments: uv or pip")
	maxDownload := flags.String("max-download", "6GiB", "for fix, what each fix may download")
	timed := flags.Bool("timed", false, "for fix, also time each fix of packages against doing it by hand")
	scratch := flags.String("scratch", "", "for fix, a folder on the same disk for the copies and culprit's output (default DIR/fixed)")
	try := flags.Bool("try", false, "for score, have culprit make trials too")
	healthy := flags.Int("healthy", 0, "for score, take only this many of the healthy environments, drawn by the seed (default all)")
	_ = flags.Parse(os.Args[2:]) // It exits on an error.

	run := filepath.Join(*dir, fmt.Sprint("seed-", *seed))
	switch os.Args[1] {
	case "build":
		b := builder{shared: *dir, dir: run, seed: *seed, packages: readPackages(*set), changes: *changes}
		for number := *first; number < *first+*count; number++ {
			if err := b.build(number); err != nil {
				log.Printf("%d: left out: %v", number, err)
			}
		}
	case "score":
		s := scorer{culprit: *culprit, try: *try, healthy: *healthy, seed: *seed, only: flags.Args()}
		if err := s.score(run); err != nil {
			log.Fatal(err)
		}
	case "speed":
		if err := speed(run, *culprit); err != nil {
			log.Fatal(err)
		}
	case "fix":
		f := fixer{shared: *dir, dir: run, culprit: *culprit, installer: *installer, maxDownload: *maxDownload, only: flags.Args()}
		f.timed = *timed
		f.scratch = cmp.Or(*scratch, filepath.Join(*dir, "fixed"))
		if err := f.run(); err != nil {
			log.Fatal(err)
		}
	default:
		log.Fatalf("there is no subcommand %q", os.Args[1])
	}
}
