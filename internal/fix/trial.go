package fix

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/remedy"
)

// pipReportsSince is the first pip with --dry-run and --report.
const pipReportsSince = "22.2"

var errUnreadableTrial = errors.New("its dry run gave an answer that culprit cannot read")

// wouldInstall asks the installer for the names of all that a change would install or replace, dependencies included.
func wouldInstall(ctx context.Context, inv *inventory.Inventory, change *finding.PackageChange) ([]string, error) {
	if change.Install == nil {
		return nil, nil
	}
	if change.Conda {
		answer, _, err := ask(ctx, append(remedy.CondaFor(inv, change).Install(change), "--dry-run", "--json"))
		if err != nil {
			return nil, err
		}
		return namesInCondaTrial(answer)
	}
	pip := remedy.PipOf(inv)
	switch {
	case pip.IsUV:
		_, remarks, err := ask(ctx, append(pip.Install(change), "--dry-run", "--color", "never"))
		if err != nil {
			return nil, err
		}
		return namesInUVTrial(remarks)
	case pip.Release != "" && pip.Release.Before(pipReportsSince):
		return wouldDownload(ctx, inv, change)
	}
	answer, _, err := ask(ctx, append(pip.Install(change), "--dry-run", "--quiet", "--report", "-"))
	if err != nil {
		return nil, err
	}
	return namesInPipTrial(answer)
}

// wouldDownload serves a pip without dry runs. A download disregards what is
// installed, so this can name a package that would in fact stay.
func wouldDownload(ctx context.Context, inv *inventory.Inventory, change *finding.PackageChange) (names []string, err error) {
	dir, err := os.MkdirTemp("", "culprit-")
	if err != nil {
		return nil, err
	}
	defer removeScratch(dir)
	pip := remedy.PipOf(inv)
	command := append(pip.Command("download", "--dest", machine.FromHost(dir)), pip.Arguments(change)...)
	if _, _, err := ask(ctx, command); err != nil {
		return nil, err
	}
	files, err := os.ReadDir(dir)
	for _, file := range files {
		name, release := remedy.NameOfArchive(file.Name())
		if d := inv.Python.Distribution(name); d == nil || d.Version != release || change.Reinstall {
			names = append(names, name)
		}
	}
	return names, err
}

// canObtain returns an error unless conda can get these exact packages, which are installed now.
func canObtain(ctx context.Context, inv *inventory.Inventory, packages *finding.PackageChange) error {
	// Asked to reinstall, micromamba takes what is installed and never looks in the channel.
	// So the packages are fetched for an empty environment, which also leaves them in the cache.
	dir, err := os.MkdirTemp("", "culprit-")
	if err != nil {
		return err
	}
	defer removeScratch(dir)
	prefix := machine.FromHost(dir) + "/env"
	conda := remedy.CondaFor(inv, packages)
	_, _, err = ask(ctx, conda.Download(packages, prefix))
	if machine.Live().IsDir(prefix) {
		// The manager has put it on the user's list of environments, where a stale line does no harm.
		_, _, _ = ask(context.WithoutCancel(ctx), []string{conda.Program, "env", "remove", "--yes", "--prefix", prefix})
	}
	return err
}

// ask runs an installer and returns its two outputs. The error holds its last words.
func ask(ctx context.Context, command []string) (answer, remarks string, err error) {
	var stdout, stderr bytes.Buffer
	cmd := commandFor(ctx, machine.Live(), command)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	if err := cmd.Run(); err != nil {
		reason := cmp.Or(condaComplaint(stdout.String()), complaint(stderr.String()), err.Error())
		return "", "", fmt.Errorf("%s says %q", programName(command), reason)
	}
	return stdout.String(), stderr.String(), nil
}

// complaint returns the start of an installer's error on one line, without the warnings around it.
func complaint(output string) string {
	const mostWords = 50
	var words []string
	for line := range strings.Lines(output) {
		lower := strings.ToLower(line)
		if !strings.HasPrefix(lower, "warning") && !strings.HasPrefix(lower, "[notice]") && !strings.HasPrefix(line, "Using Python") {
			words = append(words, strings.Fields(line)...)
		}
	}
	return strings.Join(words[:min(len(words), mostWords)], " ")
}

// condaComplaint reads the error from the JSON of conda or mamba.
func condaComplaint(answer string) string {
	var failure struct {
		Message  string
		Problems []string `json:"solver_problems"`
	}
	_ = json.Unmarshal([]byte(answer), &failure) // Other output holds no such error.
	return complaint(failure.Message + " " + strings.Join(failure.Problems, "; "))
}

func namesInCondaTrial(answer string) (names []string, err error) {
	type record struct{ Name string }
	var trial struct {
		Success bool
		Actions struct{ Link, Unlink []record }
	}
	if json.Unmarshal([]byte(answer), &trial) != nil || !trial.Success {
		return nil, errUnreadableTrial
	}
	for _, pkg := range slices.Concat(trial.Actions.Link, trial.Actions.Unlink) {
		names = append(names, pkg.Name)
	}
	return names, nil
}

func namesInPipTrial(answer string) (names []string, err error) {
	var trial struct {
		Install []struct{ Metadata struct{ Name string } }
	}
	if json.Unmarshal([]byte(answer), &trial) != nil || trial.Install == nil {
		return nil, errUnreadableTrial
	}
	for _, pkg := range trial.Install {
		names = append(names, python.Normalize(pkg.Metadata.Name))
	}
	return names, nil
}

// namesInUVTrial reads lines such as " + jaxlib==0.6.2" and " - mine @ file:///src". Only the newest uv has JSON for this.
func namesInUVTrial(remarks string) (names []string, err error) {
	for line := range strings.Lines(remarks) {
		if words := strings.Fields(line); len(words) > 1 && slices.Contains([]string{"+", "-", "~"}, words[0]) {
			name, _, _ := strings.Cut(words[1], "==")
			names = append(names, python.Normalize(name))
		}
	}
	if names == nil && !strings.Contains(remarks, "Would make no changes") {
		return nil, errUnreadableTrial
	}
	return names, nil
}

func removeScratch(dir string) {
	_ = os.RemoveAll(dir) // A temporary folder that stays behind does not spoil the trial.
}
