package plan

import (
	"cmp"

	"github.com/culprit/culprit/internal/finding"
)

// KnetKernels is the name of the stage that opens Knet's own library.
const KnetKernels = "knet"

// DriverStage identifies the opening of the driver, which all GPU work goes through.
func DriverStage() finding.Stage { return finding.Stage{Subject: "CUDA", Name: string(Use)} }

// ID identifies the stage across diagnoses.
func (o *Outcome) ID() finding.Stage { return o.Framework.stageID(o.Stage) }

// ID identifies the stage that plays the import.
func (f *Followed) ID() finding.Stage {
	return f.Framework.stageID(&Stage{When: Import, Module: f.Subject.Module})
}

// ImportID identifies the framework's own import.
func (f *Framework) ImportID() finding.Stage {
	return f.stageID(&Stage{When: Import, Module: f.ImportName()})
}

func (f *Framework) stageID(stage *Stage) finding.Stage {
	id := finding.Stage{Subject: f.Name, Name: cmp.Or(stage.Name, string(stage.When))}
	if stage.Module != f.Name {
		id.Module = stage.Module
	}
	return id
}

// PackageNames has the name of the framework's package, if it has one, for Finding.Involves.
func (f *Framework) PackageNames() []string {
	if f.Package == nil {
		return nil
	}
	return []string{f.Package.Name}
}
