package packaging

import "github.com/culprit/culprit/internal/inventory"

// MarkerHolds reports whether a marker, which may be "", can be true for an inventory's interpreter.
func MarkerHolds(inv *inventory.Inventory, marker string) bool {
	reader := Reader{Environment: environmentOf(inv)}
	return len(reader.occasions(marker)) > 0
}
