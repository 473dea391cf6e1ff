package nvidia

import "github.com/culprit/culprit/internal/gpu"

// WhatIf has moved to package gpu.
type WhatIf = gpu.WhatIf
