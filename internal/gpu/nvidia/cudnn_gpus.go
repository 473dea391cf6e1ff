package nvidia

import "github.com/culprit/culprit/internal/version"

// CuDNNDropsOldGPUs is the first release of cuDNN without the GPUs before Turing.
const CuDNNDropsOldGPUs = version.Version("9.11")

// NeedsOldCuDNN reports whether a GPU is one of those.
func (c Capability) NeedsOldCuDNN() bool {
	const turing = 75
	return c != 0 && c < turing
}
