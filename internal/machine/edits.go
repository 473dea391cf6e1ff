package machine

import (
	"maps"
	"slices"
)

// WithEnv returns m with variables changed; a nil value unsets one.
func (m *Machine) WithEnv(changes map[string]*string) *Machine {
	env := maps.Clone(m.env)
	for name, value := range changes {
		if value == nil {
			delete(env, m.variable(name))
		} else {
			env[m.variable(name)] = *value
		}
	}
	return m.WithOnlyEnv(env)
}

// WithOnlyEnv returns m with exactly the given variables.
func (m *Machine) WithOnlyEnv(env map[string]string) *Machine {
	edited := *m
	edited.env = env
	if m.windows {
		edited.env = make(map[string]string, len(env))
		for _, name := range slices.Sorted(maps.Keys(env)) {
			edited.env[m.variable(name)] = env[name]
		}
	}
	return &edited
}

// WithPartialEnv returns m with only some of its variables known. Reading one that
// is not set is a gap if check gives an error that wraps ErrUndetermined.
func (m *Machine) WithPartialEnv(env map[string]string, check func(name string) error) *Machine {
	edited := m.WithOnlyEnv(env)
	edited.checkVariable = check
	return edited
}
