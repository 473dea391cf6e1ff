package main

import (
	"fmt"
	"os"
	"regexp"
	"strings"

	gocmp "github.com/google/go-cmp/cmp"
)

// checkSnapshot requires the live answers from a snapshot, which is read with
// the whole lab hidden under an empty mount and with no variable set.
func (t *trial) checkSnapshot() error {
	file, err := os.CreateTemp("", "lab-*.json.gz")
	must(err)
	must(file.Close())
	defer os.Remove(file.Name()) //nolint:errcheck // It is only scratch.
	whatIf := regexp.MustCompile(`--(?:gpu|driver) \S+`)
	target := whatIf.ReplaceAllString(t.arguments(), "")
	if output, ok := t.bash(`"$CULPRIT" snapshot -o ` + file.Name() + " " + target); !ok {
		return fmt.Errorf("no snapshot:\n%s", output)
	}
	info, err := os.Stat(file.Name())
	must(err)
	t.lab.largestSnapshot = max(t.lab.largestSnapshot, info.Size())

	again := strings.Join(regexp.MustCompile(`--(?:gpu|driver|import|address-limit) \S+`).FindAllString(t.arguments(), -1), " ")
	questions := []string{
		"check --notes", "check --all --notes", "check --gpu sm_120 --driver 570.26", "check --gpu V100 --driver 470.82",
		"why cudnn", "why nvJitLink", "why libstdc++.so.6",
	}
	if t.Args == "" {
		questions = append(questions, "list")
	}
	for _, question := range questions {
		if strings.HasPrefix(question, "why") && again != "" {
			continue
		}
		live, _ := t.culprit(question + " --json")
		replayed, _ := t.bash(fmt.Sprintf(`env -i $(command -v unshare) -rm /bin/sh -c `+
			`'exec 3<"$0"; /bin/mount -t tmpfs none "$1"; shift; exec /proc/self/fd/3 "$@"' "$CULPRIT" "$LAB" %s --json %s %s`,
			question, again, file.Name()))
		if home, _ := os.UserHomeDir(); strings.Count(home, "/") > 1 {
			live = strings.ReplaceAll(live, home, home[:strings.LastIndexByte(home, '/')]+"/USER")
		}
		if diff := gocmp.Diff(strings.Split(live, "\n"), strings.Split(replayed, "\n")); diff != "" {
			return fmt.Errorf("%s answers otherwise from a snapshot (-live +snapshot):\n%.2000s", question, diff)
		}
	}
	return nil
}
