package main

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/report"
	"github.com/culprit/culprit/internal/solve/registry"
	"github.com/culprit/culprit/internal/version"
)

// compareSolvers asks both solvers the same questions. Where culprit finds a set,
// Pkg must accept that very set; where it finds none, neither may Pkg.
func compareSolvers(args []string) error {
	flags := flag.NewFlagSet("solve", flag.ExitOnError)
	julia := flags.String("julia", "julia", "Julia 1.12")
	release := flags.String("release", "1.12.5", "the Julia to solve for")
	dir := flags.String("registry", "", "an unpacked registry")
	script := flags.String("oracle", "lab/julia/ask-pkg.jl", "the script that asks Pkg")
	count := flags.Int("n", 500, "how many random questions to ask; with 0, questions are read from the input")
	seed := flags.Uint64("seed", 1, "the seed of the questions")
	_ = flags.Parse(args) // It exits on an error.

	questions, err := chooseQuestions(*dir, version.Version(*release), *count, *seed)
	if err != nil {
		return err
	}
	ask, stop, err := startPkg(exec.Command(*julia, "--startup-file=no", *script, *dir, *release, "-"))
	if err != nil {
		return err
	}
	defer stop()
	tally := map[string]int{}
	slowest := time.Duration(0)
	for _, question := range questions {
		start := time.Now()
		solve := []string{"solve", "--json", "--allow-known-bad", "--julia", *release, "--registry", *dir}
		ours, err := culprit[report.Solution](exec.Command("culprit", append(solve, question...)...))
		slowest = max(slowest, time.Since(start))
		if err != nil {
			return err
		}
		theirs := ask(question)
		result := ""
		pinned := slices.Clone(question)
		for name, v := range ours.Versions {
			pinned = append(pinned, name+"@"+string(v.Public()))
		}
		switch {
		case !ours.OK && theirs == "UNSAT":
			result = "both find no set"
		case !ours.OK || ask(pinned) != "SOLVED":
			result = "WRONG"
		case theirs == "SOLVED":
			result = "both find a set, and Pkg accepts culprit's"
		default:
			result = "Pkg says " + theirs + ", but accepts culprit's set"
		}
		tally[result]++
		if !strings.HasPrefix(result, "both") {
			fmt.Println(result, question, theirs)
		}
	}
	for _, result := range slices.Sorted(maps.Keys(tally)) {
		fmt.Printf("%4d %s\n", tally[result], result)
	}
	fmt.Println("culprit's slowest answer took", slowest.Round(time.Millisecond))
	if tally["WRONG"] > 0 {
		return fmt.Errorf("%d answers are wrong", tally["WRONG"])
	}
	return nil
}

func startPkg(cmd *exec.Cmd) (ask func([]string) string, stop func(), err error) {
	input, _ := cmd.StdinPipe() // These fail only on a command that has started.
	output, _ := cmd.StdoutPipe()
	lines := bufio.NewScanner(output)
	ask = func(specs []string) string {
		_, _ = io.WriteString(input, strings.Join(specs, " ")+"\n") // A failure shows as no answer.
		verdict := "SOLVED"
		for lines.Scan() {
			if line := lines.Text(); line == "---" {
				return verdict
			} else if line == "UNSAT" || line == "TIMEOUT" {
				verdict = line
			}
		}
		return "no answer"
	}
	return ask, func() {
		_ = input.Close()
		_ = cmd.Wait()
	}, cmd.Start()
}

// chooseQuestions takes one to three packages each, half of them bounded to the series of some release.
func chooseQuestions(dir string, release version.Version, count int, seed uint64) (questions [][]string, err error) {
	if count == 0 {
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			questions = append(questions, strings.Fields(lines.Text()))
		}
		return questions, nil
	}
	set, err := registry.Open(machine.Live(), []string{dir})
	if err != nil {
		return nil, err
	}
	files, _ := filepath.Glob(dir + "/?/*/Versions.toml")
	random := rand.New(rand.NewPCG(seed, 0))
	stdlibs := knowledge.JuliaStdlibs(release)
	for range count {
		var question []string
		for size := 1 + random.IntN(3); len(question) < size; {
			name := filepath.Base(filepath.Dir(files[random.IntN(len(files))]))
			uuids := set.UUIDs(name)
			if len(uuids) != 1 || name == "julia" || stdlibs[uuids[0]].Name != "" {
				continue
			}
			if random.IntN(2) == 0 {
				releases := set.Package(uuids[0]).Releases
				name += "@" + string(releases[random.IntN(len(releases))].Version.Cut(2))
			}
			question = append(question, name)
		}
		questions = append(questions, question)
	}
	return questions, nil
}
