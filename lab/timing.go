package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// side is the commands by which one program does some work.
type side [][]string

func command(words ...string) side { return side{words} }

// run returns the wall time. Each command is started under a prefix, such as strace.
func (s side) run(prefix ...string) time.Duration {
	start := time.Now()
	for _, words := range s {
		words = slices.Concat(prefix, words)
		cmd := exec.Command(words[0], words[1:]...)
		// Status 2 is misuse, whose time would flatter.
		err := cmd.Run()
		if cmd.ProcessState == nil || cmd.ProcessState.ExitCode() == 2 {
			log.Fatal(words, ": ", err)
		}
	}
	return time.Since(start)
}

// calls counts the system calls that name or list a file. On a network mount each is a round trip.
func (s side) calls() string {
	trace, err := os.CreateTemp("", "lab-*.trace")
	must(err)
	defer os.Remove(trace.Name()) //nolint:errcheck // It is only scratch.
	must(trace.Close())
	s.run("strace", "-f", "-qq", "-A", "-e", "trace=%file,getdents64", "-e", "signal=none", "-o", trace.Name())
	text, err := os.ReadFile(trace.Name())
	must(err)
	return fmt.Sprint(bytes.Count(text, []byte("\n")) - bytes.Count(text, []byte(" resumed>")))
}

// evict drops the contents of some files from memory. Their names stay cached, which only root could change.
func evict(paths []string) {
	unix.Sync()
	for _, top := range paths {
		must(filepath.WalkDir(top, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			file, err := os.Open(name)
			if err != nil {
				return err
			}
			defer file.Close()
			return unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED)
		}))
	}
}

// comparison is one row of the table.
type comparison struct {
	work, peerName string
	ours, peer     side
	rounds         int
	// inputs are evicted for the cold runs.
	inputs []string
}

const tableHead = "| Work | Warm | Cold | File calls | Peer | Warm | Cold | File calls | Ratio, warm |\n" +
	"|---|---|---|---|---|---|---|---|---|"

// print alternates the two sides, so that both meet the same machine. The warm
// time is a median after one run to fill the caches, and the cold one a single run.
func (r comparison) print() {
	sides := []side{r.ours, r.peer}
	var times [2][]time.Duration
	for round := range r.rounds + 1 {
		for i, s := range sides {
			took := s.run()
			if round > 0 {
				times[i] = append(times[i], took)
			}
		}
	}
	var medians [2]time.Duration
	cells := []string{r.work, "", "", "", r.peerName, "", "", "", ""}
	for i, s := range sides {
		if s == nil {
			continue
		}
		slices.Sort(times[i])
		medians[i] = times[i][r.rounds/2]
		evict(append(r.inputs, r.ours[0][0]))
		copy(cells[1+4*i:], []string{milliseconds(medians[i]), milliseconds(s.run()), s.calls()})
	}
	if r.peer != nil {
		cells[8] = fmt.Sprintf("%.3gx", float64(medians[1])/float64(medians[0]))
	}
	fmt.Println("| " + strings.Join(cells, " | ") + " |")
}

func milliseconds(d time.Duration) string {
	if d < 100*time.Millisecond {
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%d ms", d.Milliseconds())
}
