package rule

import (
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/solve/registry"
)

// Registries are Julia's, which are too costly to open for every diagnosis.
type Registries struct{ set *registry.Set }

// Open reads the registries in the project's depots, of which there must be one.
func (r *Registries) Open(inv *inventory.Inventory) (_ *registry.Set, err error) {
	if r.set == nil {
		r.set, err = registry.Open(inv.Machine, registry.InDepots(inv.Machine, inv.Julia.Depots))
	}
	return r.set, err
}

// Consulted lists the UUIDs of the packages that have been read.
func (r *Registries) Consulted() []string { return r.set.Consulted() }
