package gpu

import "github.com/culprit/culprit/internal/gpu"

// WhatIf has moved, and stays until its last caller follows.
type WhatIf = gpu.WhatIf
