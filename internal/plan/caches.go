package plan

import (
	"cmp"

	"github.com/culprit/culprit/internal/machine"
)

// Cache is a folder in which a framework keeps what it compiles, and without which Action fails.
type Cache struct {
	Action string
	// Variable names the folder. Otherwise it is Usual, inside the folder that the first of Within names.
	Variable string
	Usual    string
	Within   []string
	// Temporary says that Usual lies in the temporary folder, for which Python finds another if it cannot be written.
	Temporary bool
	// UnlessEnv is a variable that does away with the folder when it is 1.
	UnlessEnv string `toml:"unless_env"`
}

// Dir returns the folder.
func (c Cache) Dir(m *machine.Machine) string {
	return m.Tidy(cmp.Or(m.Getenv(c.Variable), c.UsualDir(m)))
}

// UsualDir returns the folder that is used if the variable is not set.
func (c Cache) UsualDir(m *machine.Machine) string {
	parent := ""
	for _, variable := range c.Within {
		parent = cmp.Or(parent, m.Getenv(variable))
	}
	if c.Temporary {
		parent = cmp.Or(parent, "/tmp")
	}
	return parent + "/" + c.Usual
}
