package plan

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"github.com/culprit/culprit/internal/parallel"
)

// windowsFile is a file in frameworks/windows. It is decoded over the plan for
// Linux, so whatever it does not mention stays as it is there.
type windowsFile struct {
	Plan
	// These replace fields of the stage, rescue or tool of a name, as [in_stage.import] does.
	InStage  map[string]*Stage  `toml:"in_stage"`
	InRescue map[string]*Rescue `toml:"in_rescue"`
	InTool   map[string]*Tool   `toml:"in_tool"`
	// Without names the stages and tools that Windows does not have.
	Without []string
}

var windowsPlans parallel.Memo[string, *Plan]

// OnWindows returns a framework's plan for Windows, or nil.
func OnWindows(name string) *Plan {
	return windowsPlans.Get(name, func() *Plan {
		text, err := files.ReadFile("frameworks/windows/" + name + ".toml")
		if err != nil {
			return nil
		}
		plan, err := changeForWindows(decodePlan(name), text)
		if err != nil {
			panic(fmt.Sprintf("frameworks/windows/%s.toml: %v", name, err))
		}
		return plan
	})
}

// changeForWindows applies the text of a windowsFile to a plan, which it uses up.
func changeForWindows(linux *Plan, text []byte) (*Plan, error) {
	file := windowsFile{Plan: *linux, InStage: map[string]*Stage{}, InRescue: map[string]*Rescue{}, InTool: map[string]*Tool{}}
	for _, stage := range file.Stages {
		file.InStage[stage.Name] = stage
		for i, rescue := range stage.Rescues {
			file.InRescue[rescue.Name] = &stage.Rescues[i]
		}
	}
	for i, tool := range file.Tools {
		file.InTool[tool.Name] = &file.Tools[i]
	}
	named := file.countParts()
	if err := toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&file); err != nil {
		return nil, err
	}
	if file.countParts() != named {
		return nil, errors.New("it changes a stage, rescue or tool that the plan for Linux does not have")
	}
	for _, name := range file.Without {
		if file.InStage[name] == nil && file.InTool[name] == nil {
			return nil, fmt.Errorf("the plan for Linux has no stage or tool %q", name)
		}
		file.Stages = slices.DeleteFunc(file.Stages, func(stage *Stage) bool { return stage.Name == name })
		file.Tools = slices.DeleteFunc(file.Tools, func(tool Tool) bool { return tool.Name == name })
	}
	return &file.Plan, nil
}

func (w *windowsFile) countParts() int { return len(w.InStage) + len(w.InRescue) + len(w.InTool) }
