package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/fix"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/inventory/julia"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/remedy"
	"github.com/culprit/culprit/internal/report"
	"github.com/culprit/culprit/internal/shell"
	"github.com/culprit/culprit/internal/solve"
	"github.com/culprit/culprit/internal/solve/registry"
	"github.com/culprit/culprit/internal/solve/resolver"
	"github.com/culprit/culprit/internal/version"
)

// solveFlags holds what only `solve` asks.
type solveFlags struct {
	question
	julia, project, python, manager string
	registries                      []string
	allowKnownBad, pypi             bool
}

func (a *app) solveCommand() *cobra.Command {
	var s solveFlags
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
			m, err := a.machine()
			if err != nil {
				return err
			}
			solver, err := a.solverFor(cmd, specs)
			if err != nil {
				return err
			}
			solution, err := solver(m, &s, specs)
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
	flags.StringVar(&s.julia, "julia", "", "solve for this Julia `VERSION`, not the one on PATH")
	flags.StringVar(&s.project, "project", "", "stay near the Julia project in `DIR`")
	flags.StringArrayVar(&s.registries, "registry", nil, "read the registry at `PATH`, a folder or an archive, not those of the depots")
	flags.BoolVar(&s.allowKnownBad, "allow-known-bad", false, "accept whatever Pkg would, unless --gpu, --driver or --on rules it out")
	flags.StringVar(&s.python, "python", "", "keep to builds for this Python `VERSION`")
	flags.StringVar(&s.manager, "manager", "pip", "write the command for this `MANAGER`: pip, uv or conda")
	flags.BoolVar(&s.pypi, "pypi", false, "keep to builds that are on PyPI")
	s.hardwareFlags(cmd)
	a.rootFlag(cmd)
	a.jsonFlag(cmd)
	return cmd
}

type solver func(*machine.Machine, *solveFlags, []string) (*report.Solution, error)

// solverFor tells the language from the specs and flags, and refuses a flag that would have no effect.
func (a *app) solverFor(cmd *cobra.Command, specs []string) (solver, error) {
	forJulia := firstGiven(cmd, "julia", "project", "registry", "allow-known-bad")
	forPython := firstGiven(cmd, "python", "manager", "pypi")
	forHardware := firstGiven(cmd, "gpu", "driver", "on")
	// Julia's names have capitals, and it has a Torch and a TensorFlow too.
	python := slices.ContainsFunc(specs, func(spec string) bool {
		lower := spec == strings.ToLower(spec)
		known := frameworkOf(pythonName(spec)) != ""
		return (lower && known) || (cmp.Or(forPython, forHardware) != "" && (lower || known))
	})
	switch {
	case forJulia == "" && (python || (forPython != "" && len(specs) == 0)):
		return a.solvePython, nil
	case forPython != "":
		return nil, fmt.Errorf("%s is only for Python's frameworks (%s)", forPython, strings.Join(solve.PythonFrameworks(), ", "))
	}
	return a.solveJulia, nil
}

func setCommand(solution *report.Solution, m *machine.Machine, words []string) {
	var written finding.Fix
	remedy.TerminalOf(m).Write(&written, shell.Run(words...))
	solution.Commands = written.Commands
	solution.CmdCommands = written.CmdCommands
}

// juliaQuestion starts from the project, if there is one. With --julia, only --project names one.
func (a *app) juliaQuestion(m *machine.Machine, s *solveFlags) (q solve.Julia, env *julia.Environment, err error) {
	release := version.Version(strings.TrimPrefix(s.julia, "v"))
	if s.julia != "" && (release.Cut(3) != release || release.Major() != 1 || release.Fields() < 2) {
		return q, nil, fmt.Errorf("--julia takes a version such as 1.10.5, not %q", s.julia)
	}
	installation := julia.OpenInstallation(m, julia.Locate(m, m.Cwd))
	if s.project != "" || s.julia == "" {
		target, err := diagnose.Resolve(m, a.cache, s.project, "")
		if err == nil && target.Kind == diagnose.JuliaProject {
			if env, err = julia.Open(m, target.Host, target.Path); err != nil {
				return q, nil, err
			}
			installation = env.Installation
		} else if s.project != "" {
			return q, nil, cmp.Or(err, fmt.Errorf("%s has no Project.toml", s.project))
		}
	}
	if installation.Version = cmp.Or(release, installation.Version); installation.Version.Major() != 1 {
		return q, nil, fmt.Errorf("no Julia 1.x is on PATH; give --julia VERSION, or for Python name one of %s", strings.Join(solve.PythonFrameworks(), ", "))
	}
	paths := s.registries
	if paths == nil {
		if paths = registry.InDepots(m, installation.Depots(m)); paths == nil {
			return q, nil, errors.New("no Julia depot has a registry; give --registry PATH, or run `pkg> registry add General`")
		}
	}
	q = solve.Julia{OS: installation.OS()}
	if q.Registry, err = registry.Open(m, paths); err == nil && env != nil {
		q, err = solve.FromProject(env, q.Registry)
	}
	q.Release = installation.Version
	q.AllowKnownBad = s.allowKnownBad
	return q, env, err
}

// suitHardware holds the question to the driver and GPUs. Pkg's plain question leaves out this machine's own.
func (s *solveFlags) suitHardware(q *solve.Julia, m *machine.Machine) error {
	options, err := s.options()
	if err != nil || (s.allowKnownBad && !options.WhatIf.Any()) {
		return err
	}
	host := nvidia.Inspect(m, options.WhatIf)
	q.Driver = host.Module
	q.GPUs = nvidia.Capabilities(host.Devices)
	return nil
}

func (a *app) solveJulia(m *machine.Machine, s *solveFlags, specs []string) (*report.Solution, error) {
	if len(specs) == 0 && s.project == "" && (s.julia != "" || !julia.IsProject(m, m.Cwd)) {
		return nil, errors.New("name what to solve for, such as `torch jax` or `Flux CUDA`, or give a Julia --project")
	}
	q, env, err := a.juliaQuestion(m, s)
	for _, spec := range specs {
		if err == nil {
			// Pkg's prompt takes `add Flux, CUDA`.
			err = q.Ask(strings.TrimSuffix(spec, ","))
		}
	}
	if err != nil {
		return nil, err
	}
	if err := s.suitHardware(&q, m); err != nil {
		return nil, err
	}
	answer, lacks, err := q.SolveWithBackends()
	if errors.Is(err, resolver.ErrTooHard) {
		return nil, fmt.Errorf("%w: %w; bound some of the packages", machine.ErrUndetermined, err)
	} else if err != nil {
		return nil, err
	}
	purpose := []string{"Julia " + string(q.Release), strings.Join(q.Registry.Paths, ", ")}
	if q.Driver != "" {
		purpose = append(purpose, "driver "+string(q.Driver))
	}
	for _, capability := range q.GPUs {
		purpose = append(purpose, capability.String())
	}
	solution := report.NewSolution(strings.Join(purpose, " · "))
	if answer.Conflict != nil {
		solution.Findings = []finding.Finding{answer.Conflict.Finding(q.Release)}
		return solution, nil
	}
	solution.Versions = answer.Versions
	for _, move := range answer.Moves {
		solution.Choices = append(solution.Choices, move.String())
	}
	for _, bad := range answer.Avoided {
		solution.Notes = append(solution.Notes, "This keeps clear of a known fault: "+bad.Reason+".")
	}
	program := "julia"
	project := ""
	if env != nil {
		program = env.Command(m)
		project = env.Stack[0].Dir()
	}
	if change := answer.Change(); change != nil {
		setCommand(solution, m, fix.PkgCommand(program, project, change))
		solution.Notes = append(solution.Notes, "The whole set has "+finding.Count(len(answer.Versions), "package")+", which --json lists.")
		if env != nil && env.Version != "" && env.Version.Cut(2) != q.Release.Cut(2) {
			solution.Notes = append(solution.Notes, fmt.Sprintf("Run the command with Julia %s; the project's is now %s.", q.Release, env.Version))
		}
	} else {
		solution.Notes = []string{"Nothing needs to change."}
	}
	solution.Notes = append(solution.Notes, report.JuliaGPUNotes(q, answer, lacks)...)
	return solution, nil
}
