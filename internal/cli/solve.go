package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/culprit/culprit/internal/command/recommend"
	"github.com/culprit/culprit/internal/report"
	"github.com/culprit/culprit/internal/solve"
	"github.com/culprit/culprit/internal/view"
)

func (a *app) solveCommand() *cobra.Command {
	var q questionFlags
	var request recommend.Request
	cmd := &cobra.Command{
		Use:   "solve [SPEC...]",
		Short: "Choose versions that work together",
		Long: `Choose versions that work together, offline, and print the command that installs them.

For Julia a SPEC is NAME or NAME@RANGE. The answer stays as near as it can to the
manifest of the project in the working folder, suits the driver and GPU, and
avoids known-bad releases.

For Python a SPEC is a framework, with bounds as pip takes them. The answer is the
newest known builds that suit the driver and GPU and can share one environment.`,
		Example: `  culprit solve                            mend the Julia project here
  culprit solve --julia 1.10.5 Flux CUDA@5
  culprit solve Flux CUDA --gpu V100 --driver 535.104
  culprit solve torch jax                  for this machine
  culprit solve 'torch<2.9' --gpu V100 --driver 535.104 --manager uv`,
		RunE: func(cmd *cobra.Command, specs []string) error {
			v, err := a.openRoot()
			if err != nil {
				return err
			}
			solver, err := solverFor(cmd, specs)
			if err != nil {
				return err
			}
			request.Specs = specs
			if request.Question, err = a.question(&q, ""); err != nil {
				return err
			}
			solution, err := solver(v, request)
			if err != nil {
				return err
			}
			status := report.Healthy
			if len(solution.Findings) > 0 {
				status = report.Faulty
			}
			return emit(a, status, func(envelope report.Envelope) *report.Solution {
				solution.Envelope = envelope
				return solution
			}, func(p *report.Printer) { p.Solution(solution) })
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&request.Julia, "julia", "", "solve for this Julia `VERSION`, not the one on PATH")
	flags.StringVar(&request.Project, "project", "", "stay near the Julia project in `DIR`")
	flags.StringArrayVar(&request.Registries, "registry", nil,
		"read the registry at `PATH`, a folder or an archive, not those of the depots")
	flags.BoolVar(&request.AllowKnownBad, "allow-known-bad", false,
		"accept whatever Pkg would, unless --gpu, --driver or --on rules it out")
	flags.StringVar(&request.Python, "python", "", "keep to builds for this Python `VERSION`")
	flags.StringVar(&request.Manager, "manager", "pip", "write the command for this `MANAGER`: pip, uv or conda")
	flags.BoolVar(&request.PyPI, "pypi", false, "keep to builds that are on PyPI")
	q.hardwareFlags(cmd)
	a.rootFlag(cmd)
	a.jsonFlag(cmd)
	return cmd
}

type solver func(*view.View, recommend.Request) (*report.Solution, error)

// solverFor tells the language from the specs and flags, and refuses a flag that would have no effect.
func solverFor(cmd *cobra.Command, specs []string) (solver, error) {
	forJulia := firstGiven(cmd, "julia", "project", "registry", "allow-known-bad")
	forPython := firstGiven(cmd, "python", "manager", "pypi")
	forHardware := firstGiven(cmd, "gpu", "driver", "on")
	python := recommend.NamesPython(specs, forPython != "" || forHardware != "")
	switch {
	case forJulia == "" && (python || (forPython != "" && len(specs) == 0)):
		return recommend.Python, nil
	case forPython != "":
		return nil, fmt.Errorf("%s is only for Python's frameworks (%s)", forPython, strings.Join(solve.PythonFrameworks(), ", "))
	}
	return recommend.Julia, nil
}
