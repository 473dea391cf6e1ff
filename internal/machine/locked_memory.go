package machine

import (
	"math"
	"strconv"
	"strings"
)

// Unlimited is what LockedMemoryLimit gives for no limit, since there zero is a limit like any other.
const Unlimited = math.MaxInt64

// LockedMemoryLimit returns the bytes that a process may lock, as `ulimit -l` sets them.
func (m *Machine) LockedMemoryLimit() (bytes int64, known bool) {
	const label = "Max locked memory"
	if m.windows {
		return 0, false
	}
	text, _ := m.Keeping(Matches(label + ` +\w+`)).ReadText("/proc/self/limits")
	_, rest, _ := strings.Cut(text, label)
	soft := append(strings.Fields(rest), "")[0]
	if soft == "unlimited" {
		return Unlimited, true
	}
	bytes, err := strconv.ParseInt(soft, 10, 64)
	return bytes, err == nil
}
