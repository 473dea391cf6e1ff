// Command image checks that an image of a real environment gets the findings of
// that environment, and times reading it beside decompressing it.
//
//	go run ./lab/image -env DIR -shadow DIR
//
// The image is this Debian system's C and C++ runtime with the environment over
// it, as one layer. It is read from archives and from a registry on loopback.
// It needs tar, gzip, zstd and seven times the environment's size under TMPDIR,
// and deletes what it made.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// form is one way to hold the image, and the command that decompresses it.
type form struct{ title, reference, peer string }

type lab struct{ dir, env, shadow string }

func main() {
	log.SetFlags(0)
	var l lab
	flag.StringVar(&l.env, "env", "", "the environment, which must hold its own Python")
	flag.StringVar(&l.shadow, "shadow", "", "an environment whose older libraries break it from LD_LIBRARY_PATH")
	flag.Parse()
	if !filepath.IsAbs(l.env) || !filepath.IsAbs(l.shadow) {
		log.Fatal("usage: image -env /ABSOLUTE/DIR -shadow /ABSOLUTE/DIR")
	}
	if err := l.run(); err != nil {
		log.Fatal(err)
	}
}

func (l *lab) run() (err error) {
	if l.dir, err = os.MkdirTemp("", "culprit-lab-image-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(l.dir)) }()
	if err := l.shell(`CGO_ENABLED=0 go build -o "$DIR/" ./cmd/culprit ./cmd/culprit-pull`).Run(); err != nil {
		return err
	}
	forms, stop, err := l.build()
	if err != nil {
		return err
	}
	defer stop()
	fmt.Println("| Image | Peer | Wall time | Processor time | Peak memory | Findings, as live |\n|---|---|---|---|---|---|")
	for _, f := range forms {
		if err := l.measure(f); err != nil {
			return err
		}
	}
	return nil
}

func (l *lab) shell(script string) *exec.Cmd {
	cmd := exec.Command("bash", "-euo", "pipefail", "-c", script)
	cmd.Env = append(os.Environ(), "DIR="+l.dir, "ENV_DIR="+l.env, "SHADOW="+l.shadow)
	cmd.Stderr = os.Stderr
	return cmd
}

// verdict is what must agree. Fixes are left out, since an image's are Dockerfile lines.
type verdict struct {
	OK           bool
	Error        string
	Undetermined []struct{ What string }
	Findings     []struct {
		Cause, Severity, Summary, Culprit string
		Evidence                          []struct{ Label, Text string }
	}
	Checked []struct{ Libraries []struct{ Path string } }
}

func (l *lab) check(env []string, args ...string) (v verdict, cmd *exec.Cmd, err error) {
	var complaint bytes.Buffer
	cmd = exec.Command(l.dir+"/culprit", append(args, "--json")...)
	cmd.Env = append(env, "PATH="+l.searchPath(), "TMPDIR="+l.dir)
	cmd.Stderr = &complaint
	output, _ := cmd.Output() // Findings make the status 1.
	if err := json.Unmarshal(output, &v); err != nil || v.Error != "" {
		return v, cmd, fmt.Errorf("%s: %s", cmd, &complaint)
	}
	return v, cmd, nil
}

func (l *lab) searchPath() string { return l.env + "/bin:/usr/bin:/bin" }

// question is a variable and a host.
type question struct{ variable, gpu, driver string }

func (q question) args() []string { return []string{"--gpu", q.gpu, "--driver", q.driver} }

// measure asks each question of the environment and of one form of its image,
// alternating with the peer, for at least half a minute. It prints the medians. Processor time includes
// the helper's, and is the fairer figure on a busy machine.
func (l *lab) measure(f form) error {
	var wall, processor [2][]float64
	timed := func(side int, cmd *exec.Cmd, start time.Time) {
		wall[side] = append(wall[side], time.Since(start).Seconds())
		processor[side] = append(processor[side], (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds())
	}
	var peak int64
	var causes []string
	questions := []question{
		{"LD_LIBRARY_PATH=", "A100", "570.26"},
		{"LD_LIBRARY_PATH=" + l.shadow + "/lib", "A100", "570.26"},
		{"LD_LIBRARY_PATH=", "B200", "470.82"},
	}
	began := time.Now()
	for n := 0; n < len(questions) || time.Since(began) < 30*time.Second; n++ {
		q := questions[n%len(questions)]
		live, _, err := l.check([]string{q.variable}, q.args()...)
		if err != nil {
			return err
		}
		start := time.Now()
		got, cmd, err := l.check(nil, append(q.args(), "--image", f.reference, "--env", q.variable)...)
		if err != nil {
			return err
		}
		timed(0, cmd, start)
		if fmt.Sprint(got) != fmt.Sprint(live) {
			return fmt.Errorf("%s, %v:\n image %v\n live  %v", f.title, q, got, live)
		}
		for _, found := range got.Findings {
			if !slices.Contains(causes, found.Cause) {
				causes = append(causes, found.Cause)
			}
		}
		peak = max(peak, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
		cmd = l.shell(`cd "$DIR"; ` + f.peer)
		start = time.Now()
		if err := cmd.Run(); err != nil {
			return err
		}
		timed(1, cmd, start)
	}
	compare := func(times [2][]float64) string {
		middle := len(times[0]) / 2
		ours := slices.Sorted(slices.Values(times[0]))[middle]
		theirs := slices.Sorted(slices.Values(times[1]))[middle]
		return fmt.Sprintf("%.1f s / %.1f s = %.2f", ours, theirs, ours/theirs)
	}
	fmt.Printf("| %s | `%s` | %s | %s | %d MB | %s |\n",
		f.title, f.peer, compare(wall), compare(processor), peak*1024/1e6, strings.Join(causes, ", "))
	return nil
}
