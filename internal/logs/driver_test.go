package logs

import (
	"testing"

	"github.com/culprit/culprit/internal/cause"
)

func TestDriverUpdateIsNotWarnedAgainstWhileItMayCure(t *testing.T) {
	for log, wantWarning := range map[string]bool{
		"Driver Version: 570.124.06\nCUDA error: device kernel image is invalid\n": false,
		"CUDA error: a PTX JIT compilation failed\n":                               false,
		"CUDA error: no kernel image is available for execution on the device\n":   true,
	} {
		first := explain(t, log).Findings[0]
		if first.Cause != cause.ArchUnsupported || (first.Avoid != "") != wantWarning {
			t.Errorf("got %s, which avoids %q, for\n%s", first.Cause, first.Avoid, log)
		}
	}
}
