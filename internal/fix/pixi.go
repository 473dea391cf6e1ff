package fix

import (
	"fmt"
	"maps"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/inventory/project"
)

// pixiTable is any part of a pixi manifest that can set variables.
type pixiTable struct {
	Activation      struct{ Env map[string]string }
	Feature, Target map[string]pixiTable
	// Tool is the top of pyproject.toml, where the other tools have tables of any shape.
	Tool struct{ Pixi *pixiTable }
}

func (t pixiTable) sets(name string) bool {
	if _, set := t.Activation.Env[name]; set {
		return true
	}
	inner := slices.AppendSeq(slices.Collect(maps.Values(t.Feature)), maps.Values(t.Target))
	if t.Tool.Pixi != nil {
		inner = append(inner, *t.Tool.Pixi)
	}
	return slices.ContainsFunc(inner, func(table pixiTable) bool { return table.sets(name) })
}

// pixiActivation returns what an activation script needs besides under pixi,
// which passes on only the variables that a script leaves set.
func pixiActivation(inv *inventory.Inventory, edits []finding.VariableEdit) (code string, err error) {
	file := project.OfPixi(inv.Machine, inv.Conda.Dir).Manifest
	var manifest pixiTable
	text, _ := inv.Machine.ReadText(file)
	_ = toml.Unmarshal([]byte(text), &manifest) // pixi itself refuses a manifest that is damaged.
	for _, edit := range edits {
		if manifest.sets(edit.Name) {
			return "", fmt.Errorf("%s sets %s under activation.env, which has the last word; change it there", file, edit.Name)
		}
		if edit.EditsList() {
			code += fmt.Sprintf("export %[1]s=\"${%[1]s-}\"\n", edit.Name)
		} else if edit.Value == nil {
			return "", fmt.Errorf("pixi's activation cannot unset %s; unset it where it is set", edit.Name)
		}
	}
	return code, nil
}
