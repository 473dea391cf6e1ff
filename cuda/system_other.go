//go:build !linux && !windows

package cuda

import (
	"errors"
	"runtime"

	"github.com/culprit/culprit/internal/cause"
)

// system is one for which NVIDIA makes no driver, so every library is absent.
type system struct{}

func newSystem(Options) (*system, error)              { return new(system), nil }
func (*system) String() string                        { return "no CUDA libraries" }
func (*system) locate(string) string                  { return "" }
func (s *system) order(name string) ([]string, error) { return nil, s.absent(name) }

func (*system) absent(name string) error {
	e := newError(ErrAbsent, name, "there is no CUDA for "+runtime.GOOS)
	e.Cause = string(cause.NoDevice)
	e.Fix = "use Linux or Windows, with an NVIDIA GPU"
	e.kinds = append(e.kinds, ErrNoGPU)
	return e
}

func isFileOf(_, _ string) bool               { return false }
func openFile(string) (uintptr, error)        { return 0, errors.ErrUnsupported }
func lookUp(uintptr, string) (uintptr, error) { return 0, errors.ErrUnsupported }
