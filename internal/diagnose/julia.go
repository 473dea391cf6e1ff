package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/inventory/julia"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/remedy"
)

// JuliaProject is the kind of a folder that Julia takes its packages from. Its Host is Julia.
const JuliaProject Kind = "julia-project"

// juliaTarget recognises a project's folder or file, or Julia itself, which
// stands for the project that it starts with.
func juliaTarget(m *machine.Machine, name, host string) (Target, bool) {
	dir := name
	base := path.Base(name)
	switch {
	case m.IsDir(name):
	case julia.IsProgramName(base):
		host = name
		if julia.IsLauncher(m, name) {
			host = julia.Locate(m, m.Cwd)
		}
		dir = julia.OpenInstallation(m, host).Active(m)
	case strings.HasSuffix(base, "Project.toml"), strings.Contains(base, "Manifest") && path.Ext(base) == ".toml":
		dir = path.Dir(name)
	}
	if dir == "" || !julia.IsProject(m, dir) {
		return Target{}, false
	}
	if host == "" {
		host = julia.Locate(m, dir)
	} else if m.IsDir(host) {
		host += julia.ProgramIn(m)
	}
	// Without a Julia of this system's, a project on a Windows drive is that Windows'.
	return Target{Kind: JuliaProject, Path: dir, Host: host, Windows: host == "" && driveOf(m, dir) != ""}, true
}

// activeJulia takes the project in the working folder, or the one that JULIA_PROJECT names.
func activeJulia(m *machine.Machine, host string) (Target, bool) {
	// conda's Julia sets the variable for the whole environment, whose Python then says more.
	inPython := inventory.IsEnvironment(m, inventory.HomeOf(m.LookPath("python")))
	if target, ok := juliaTarget(m, m.Cwd, host); ok || inPython || m.Getenv("JULIA_PROJECT") == "" {
		return target, ok
	}
	return juliaTarget(m, cmp.Or(host, m.LookPath("julia")), host)
}

// prepareJulia takes stock of a project and starts its Julia. Without one, a bare program stands in.
func (d *Diagnosis) prepareJulia(m *machine.Machine, cache *loader.Cache) error {
	if d.Target.Host == "" && m.IsWindows() {
		d.Target.Host = julia.Locate(m, d.Target.Path)
	}
	env, err := julia.Open(m, d.Target.Host, d.Target.Path)
	if err != nil {
		return err
	}
	d.Inventory = inventory.New(m, cache, "", nil, d.Options.WhatIf)
	d.Julia = env
	host := env.Program
	if file := d.Open(host); file == nil || file.Contents == nil {
		host = ""
	}
	if m.IsWindows() {
		err = d.startOnWindows(host)
	} else {
		err = d.startHost(m, host)
	}
	if err != nil {
		return err
	}
	var process *loader.Process
	if d.Simulator != nil {
		process = d.Simulator.Host
	}
	d.JuliaPlan = plan.NewJulia(d.Inventory, process)
	return d.chooseJuliaSubjects()
}

// chooseJuliaSubjects takes the packages that were named, or else all that concern the GPU.
func (d *Diagnosis) chooseJuliaSubjects() error {
	var packages []*julia.Package
	imports := d.juliaNames(d.Options.Imports)
	named := slices.Concat(imports, d.juliaNames(d.Options.Require))
	for i, name := range named {
		_, listed := d.Julia.Stack[0].Deps[name]
		switch pkg := d.Julia.Direct(name); {
		case pkg != nil:
			packages = append(packages, pkg)
		case d.Julia.Bundled(name), listed && i < len(imports):
			// What is listed and has no entry is the manifest's fault, and reported as that.
		case i < len(imports):
			return fmt.Errorf("--import: %s is not a package of %s, or of a project behind it", name, d.Target.Path)
		default:
			d.JuliaAbsent = append(d.JuliaAbsent, name)
		}
	}
	if len(d.Options.Imports) == 0 {
		packages = append(packages, d.JuliaPlan.GPUPackages()...)
	}
	d.JuliaImports = imports
	for i, pkg := range packages {
		if slices.Index(packages, pkg) == i {
			subject := d.JuliaPlan.Subject(pkg, nvidia.Capabilities(d.GPU().Devices))
			subject.Wanted = slices.Contains(named, pkg.Name)
			d.Subjects = append(d.Subjects, subject)
		}
	}
	if d.Julia.Stack[0].ManifestFile == "" && len(d.Julia.Stack[0].Deps) > 0 {
		d.Ask("which versions the project uses, since it has no manifest",
			remedy.Spell(d.Machine, d.Julia.Command(d.Machine), "--project="+d.Target.Path, "-e", "using Pkg; Pkg.instantiate()"))
	}
	return nil
}

// juliaNames lets the name of the package that the project itself is stand for its dependencies.
func (d *Diagnosis) juliaNames(given []string) (names []string) {
	for _, name := range given {
		if own := d.Julia.Stack[0]; name == own.Name {
			names = append(names, slices.Sorted(maps.Keys(own.Deps))...)
		} else {
			names = append(names, name)
		}
	}
	return names
}

func (d *Diagnosis) playJulia() {
	for _, subject := range d.Subjects {
		d.Outcomes = append(d.Outcomes, d.Simulator.Play(subject)...)
	}
}

func (d *Diagnosis) describeJulia() string {
	return strings.Join(strings.Fields("Julia "+string(d.Julia.Version)), " ") + " project " + d.Target.Path
}
