package plan

import (
	"io/fs"

	"github.com/culprit/culprit/internal/datafile"
	"github.com/culprit/culprit/internal/finding"
)

// Work is a small piece of real GPU work in a framework, from its file in frameworks/work.
type Work struct {
	// Action names it, as the subject of "... fails".
	Action string
	// When is Use or Feature.
	When When
	// Stages names those of the plan that it goes through.
	Stages []string
	// Slow work is started first.
	Slow bool
	// SeveralGPUs marks work that one GPU would not really do.
	SeveralGPUs bool `toml:"several_gpus"`
	// Workarounds are settings, as NAME=VALUE, that avoid a part of the machine which may be broken. The search tries them last.
	Workarounds []string
	// Code is run after the import, in a process of its own. It checks its results with expect_gpu and expect_right,
	// and calls untried where it does not apply. Its numbers are small integers, which every precision gets right.
	Code string
}

// workFile is a file in frameworks/work. Its Start comes before each piece of code.
type workFile struct {
	Start string
	Work  []Work
}

// Work returns the work by which a framework is tried, which most have none of.
func (f *Framework) Work() []Work {
	name := "frameworks/work/" + f.Name + ".toml"
	switch {
	case f.Name == "numba_cuda":
		name = "frameworks/work/numba.toml"
	case f.Marker == "" && f.Package != nil && f.Package.Wheel == nil:
		name = "frameworks/work/" + f.Name + ".jl.toml"
	case f.Marker == "":
		return nil
	}
	if _, err := fs.Stat(files, name); err != nil {
		return nil
	}
	file := datafile.Decode[workFile](files, name)
	for i := range file.Work {
		file.Work[i].Code = file.Start + "\n" + file.Work[i].Code
	}
	return file.Work
}

// StagesOf identifies the stages that a piece of work goes through.
func (f *Framework) StagesOf(work *Work) (ids []finding.Stage) {
	for _, name := range work.Stages {
		id := finding.Stage{Subject: f.Name, Name: name}
		for _, stage := range f.Stages {
			if stage.Name == name {
				id = f.stageID(stage)
			}
		}
		ids = append(ids, id)
	}
	return ids
}
