package cuda

import (
	"fmt"
	"unsafe"

	"github.com/culprit/culprit/internal/cause"
)

// revision gives the driver release that brought each function's second form.
// The first form stays exported, with its old behaviour, so a look-up by name
// would not tell. Source: cuda.h and cudaTypedefs.h of CUDA 13.
func revision(function string) int {
	switch function {
	case "cuDevicePrimaryCtxRelease":
		return 11000
	case "cuEventElapsedTime":
		return 12080
	}
	// The rest are older than any driver in use.
	return 0
}

// revised returns the name that a twice-defined function has in this driver.
func (s *Stack) revised(function string) string {
	if release, _ := s.start(); release < revision(function) {
		return function
	}
	return function + "_v2"
}

func (s *Stack) startDriver() (int, error) {
	if err := s.driver.Call("cuInit", 0); err != nil {
		return 0, err
	}
	var release int32
	if err := s.driver.Call("cuDriverGetVersion", uintptr(unsafe.Pointer(&release))); err != nil {
		return 0, err
	}
	s.driver.working.Store(true)
	return int(release), nil
}

// Device is one GPU.
type Device struct {
	// Index is its number among those that CUDA_VISIBLE_DEVICES leaves.
	Index int
	Name  string
	// Capability is the compute capability times ten: 90 for sm_90.
	Capability int
	// Memory is in bytes.
	Memory int64

	stack  *Stack
	handle uintptr
}

func (d Device) String() string { return fmt.Sprintf("%s (sm_%d)", d.Name, d.Capability) }

// Devices starts the driver and lists the GPUs. There is at least one, or an error.
func (s *Stack) Devices() ([]Device, error) {
	if _, err := s.start(); err != nil {
		return nil, err
	}
	var count int32
	if err := s.driver.Call("cuDeviceGetCount", uintptr(unsafe.Pointer(&count))); err != nil {
		return nil, err
	}
	if count <= 0 {
		e := newError(ErrNoGPU, Driver, "the driver lists no GPU")
		e.Cause = string(cause.NoDevice)
		return nil, e
	}
	devices := make([]Device, count)
	for i := range devices {
		devices[i] = Device{Index: i, stack: s}
		if err := devices[i].describe(); err != nil {
			return nil, err
		}
	}
	return devices, nil
}

func (d *Device) describe() error {
	const capabilityMajor, capabilityMinor = 75, 76
	var handle, major, minor int32
	name := make([]byte, 256)
	calls := sequence{library: d.stack.driver}
	calls.call("cuDeviceGet", uintptr(unsafe.Pointer(&handle)), uintptr(d.Index))
	d.handle = uintptr(handle)
	calls.call("cuDeviceGetName", uintptr(unsafe.Pointer(&name[0])), uintptr(len(name)), d.handle)
	calls.call("cuDeviceGetAttribute", uintptr(unsafe.Pointer(&major)), capabilityMajor, d.handle)
	calls.call("cuDeviceGetAttribute", uintptr(unsafe.Pointer(&minor)), capabilityMinor, d.handle)
	calls.call(d.stack.revised("cuDeviceTotalMem"), uintptr(unsafe.Pointer(&d.Memory)), d.handle)
	d.Name = goString(name)
	d.Capability = int(10*major + minor)
	return calls.err
}

// sequence makes calls until one fails.
type sequence struct {
	library *Library
	err     error
}

//go:uintptrescapes
func (s *sequence) call(name string, args ...uintptr) {
	if s.err == nil {
		s.err = s.library.Call(name, args...)
	}
}
