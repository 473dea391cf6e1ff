package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/culprit/culprit/internal/view"
)

// imageFlags say which image to check, and how its container is started.
type imageFlags struct {
	reference, platform string
	env                 []string
}

func (f *imageFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.reference, "image", "",
		"check the container image `REF`: an archive, an OCI layout, a registry's image, or - for standard input")
	flags.StringVar(&f.platform, "platform", "", "take the image for this `PLATFORM`, such as linux/arm64")
	flags.StringArrayVar(&f.env, "env", nil, "start the image with this `NAME=VALUE`, as docker run does")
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

// source returns the image that the flags name, or nil if none of them is given.
func (f *imageFlags) source(cmd *cobra.Command) (*view.ImageSource, error) {
	if firstGiven(cmd, "image", "platform", "env") == "" {
		return nil, nil
	}
	env, err := f.variables()
	switch {
	case err != nil:
		return nil, err
	case f.reference == "":
		return nil, errors.New("name an image with --image, which --platform and --env are for")
	case f.reference == "-" && term.IsTerminal(int(os.Stdin.Fd())):
		return nil, errors.New("--image - reads an archive from a pipe, as in `docker save IMAGE | culprit check --image -`")
	}
	progress := new(progressLine)
	return &view.ImageSource{Reference: f.reference, Platform: f.platform, Env: env, Progress: progress.show, Opened: progress.clear}, nil
}
