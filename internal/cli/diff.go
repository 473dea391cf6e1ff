package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/diff"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/parallel"
	"github.com/culprit/culprit/internal/report"
	"github.com/culprit/culprit/internal/snapshot"
)

func (a *app) diffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff A B...",
		Short: "Say why it works on one machine or environment and not on another",
		Long: `Say why it works on one machine or environment and not on another.

Each argument is a snapshot, a folder of snapshots, or a TARGET as for check.
Many are sorted into groups of like ones, and each is compared with the largest.
The exit status is 1 if there is a difference that can change what loads.`,
		Example: `  culprit diff laptop.json.gz cluster.json.gz
  culprit diff ~/envs/old ~/envs/new
  culprit diff nodes/`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if slices.Contains(args, "") {
				return emptyError("an argument")
			}
			names := expandFolders(args)
			if len(names) < 2 {
				return misuse(cmd, "name two things to compare, or a folder with several snapshots")
			}
			result, err := a.compare(names)
			if err != nil {
				return err
			}
			return emit(a, report.DiffStatus(result), func(e report.Envelope) report.Diff { return report.Diff{Envelope: e, Result: result} },
				func(p *report.Printer) { p.Diff(result) })
		},
	}
	a.jsonFlag(cmd)
	return cmd
}

func (a *app) compare(names []string) (*diff.Result, error) {
	sides := make([]diff.Side, len(names))
	errs := make([]error, len(names))
	parallel.Each(len(names), func(i int) {
		var head *snapshot.Head
		if head, errs[i] = readFile(names[i], snapshot.ReadHead); errs[i] == nil {
			sides[i] = diff.Side{Profile: head.Profile, Diagnose: func() (*diagnose.Diagnosis, error) {
				s, err := readFile(names[i], snapshot.Read)
				if err != nil {
					return nil, err
				}
				return s.Diagnose(diagnose.Options{})
			}}
		}
	})
	var unread []finding.Question
	for i, label := range labels(names) {
		if isOtherTarget(names[i], errs[i]) {
			d, err := a.diagnose(new(question), names[i])
			if err != nil {
				return nil, err
			}
			sides[i] = diff.Side{Profile: diff.ProfileOf(d), Diagnose: func() (*diagnose.Diagnosis, error) { return d, nil }}
			if slices.Contains(errs, nil) {
				snapshot.RedactProfile(d.Machine, sides[i].Profile)
			}
		} else if errs[i] != nil {
			unread = append(unread, finding.Question{What: errs[i].Error()})
			continue
		}
		sides[i].Label = label
	}
	// One bad file among many does not end the comparison of the rest.
	if sides = slices.DeleteFunc(sides, func(s diff.Side) bool { return s.Diagnose == nil }); unread != nil && len(sides) < 2 {
		return nil, errors.New(unread[0].What)
	}
	a.inspected = nil // Each side's paths are spelled in its own way.
	result, err := diff.Compare(sides)
	if err == nil {
		result.Undetermined = append(result.Undetermined, unread...)
	}
	return result, err
}

// labels names each side by its file, or by its whole path if two files have one name.
func labels(names []string) []string {
	short := make([]string, len(names))
	seen := map[string]bool{}
	for i, name := range names {
		short[i] = filepath.Base(name)
		if isDescriptor(name) {
			short[i] = fmt.Sprint("argument ", i+1)
		}
		for _, ending := range []string{".gz", ".json", ".snapshot", ".snap"} {
			short[i] = strings.TrimSuffix(short[i], ending)
		}
		if seen[short[i]] || short[i] == "" {
			return names
		}
		seen[short[i]] = true
	}
	return short
}
