package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/report"
	"github.com/culprit/culprit/internal/view/image"
)

// imageFlags say which image to check, and how its container is started.
type imageFlags struct {
	reference, platform string
	env                 []string
}

func (f *imageFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.reference, "image", "", "check the container image `REF`: an archive, an OCI layout, a registry's image, or - for standard input")
	flags.StringVar(&f.platform, "platform", "", "take the image for this `PLATFORM`, such as linux/arm64")
	flags.StringArrayVar(&f.env, "env", nil, "start the image with this `NAME=VALUE`, as docker run does")
}

func (f *imageFlags) used(cmd *cobra.Command) bool {
	return cmd.Flags().Changed("image") || f.platform != "" || f.env != nil
}

// variables reads --env. A name alone takes this process's value, as it does for Docker.
func (f *imageFlags) variables() (map[string]*string, error) {
	variables := map[string]*string{}
	for _, entry := range f.env {
		name, value, set := strings.Cut(entry, "=")
		if name == "" {
			return nil, fmt.Errorf("--env takes NAME=VALUE or NAME, not %q", entry)
		}
		if !set {
			value, set = os.LookupEnv(name)
		}
		variables[name] = nil
		if set {
			variables[name] = &value
		}
	}
	return variables, nil
}

// checkImage checks targets inside an image. An empty one means what the image runs.
func (a *app) checkImage(q *question, flags imageFlags, targets []string, verdict report.Verdict) error {
	// Whatever is wrong with the flags is told before a long download.
	options, err := q.options()
	env, envErr := flags.variables()
	switch {
	case err != nil || envErr != nil:
		return cmp.Or(err, envErr)
	case flags.reference == "":
		return errors.New("name an image with --image, which --platform and --env are for")
	case q.pid != 0 || a.root != "":
		return errors.New("--image says which machine to check, so it goes with neither --pid nor --root")
	case flags.reference == "-" && term.IsTerminal(int(os.Stdin.Fd())):
		return errors.New("--image - reads an archive from a pipe, as in `docker save IMAGE | culprit check --image -`")
	}
	host := options.WhatIf
	host.Image = true
	// An image's index is large and lasting, and its garbage plentiful.
	debug.SetGCPercent(40)
	var progress progressLine
	opened, err := image.Open(flags.reference, image.Options{Platform: flags.platform, Processor: host.Processor, Scratch: scratchFolder(), Stdin: os.Stdin, Progress: progress.show})
	progress.clear()
	if err != nil {
		return err
	}
	defer opened.Close()
	container, err := opened.Start(host, env)
	if err != nil {
		return err
	}

	diagnoses, err := a.diagnoseContainer(container, q, targets, host)
	if err != nil {
		return fmt.Errorf("in the image %s, %w", flags.reference, err)
	}
	var others []*diagnose.Diagnosis
	if targets[0] == "" && q.kernel == "" {
		tellOfCommand(container, diagnoses[0])
		others = a.diagnoseOthers(container, q, host, verdict)
	}
	conclude(container, q, diagnoses, verdict)
	return a.emitCheck(append(diagnoses, others...), verdict, opened)
}

func imageHeading(of *image.Image) string {
	heading := "image " + of.Reference + " · " + of.Platform
	if of.Unchecked != "" {
		heading += " · its command, " + of.Unchecked + ", links no GPU library"
	}
	return heading
}

// scratchFolder avoids Linux's /tmp, which is often memory.
func scratchFolder() string {
	const onDisk = "/var/tmp"
	if info, err := os.Stat(onDisk); err == nil && info.Mode().Perm() == 0o777 && runtime.GOOS == "linux" && os.Getenv("TMPDIR") == "" {
		return onDisk
	}
	return os.TempDir()
}

// progressLine rewrites one line on a terminal, and adds a line now and then to a log.
type progressLine struct {
	terminal bool
	next     time.Time
	width    int
}

func (p *progressLine) show(what string, done, total int64) {
	if p.next.IsZero() {
		p.terminal = term.IsTerminal(int(os.Stderr.Fd()))
	} else if time.Now().Before(p.next) {
		return
	}
	text := "reading the image's " + what + ": " + finding.Size(done)
	if total > 0 {
		text += " of " + finding.Size(total)
	}
	p.next = time.Now().Add(5 * time.Second)
	if !p.terminal {
		fmt.Fprintln(os.Stderr, text)
		return
	}
	p.next = time.Now().Add(100 * time.Millisecond)
	p.width = max(p.width, len(text))
	fmt.Fprintf(os.Stderr, "\r%-*s", p.width, text)
}

func (p *progressLine) clear() {
	if p.width > 0 {
		fmt.Fprintf(os.Stderr, "\r%*s\r", p.width, "")
	}
}
