package cuda

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/version"
)

// Compile turns CUDA C++ into a module for a compute capability, such as a
// [Device]'s, using NVRTC. It needs no GPU. The options are NVRTC's.
//
// The result is machine code, which a driver older than NVRTC can also load. It
// is PTX only if NVRTC is too old to make machine code for that GPU.
func (s *Stack) Compile(source string, capability int, options ...string) ([]byte, error) {
	nvrtc := s.Library(NVRTC)
	target, output, err := compileTarget(nvrtc, capability)
	if err != nil {
		return nil, err
	}
	pointers := []*byte{cString("--gpu-architecture=" + target)}
	for _, option := range options {
		pointers = append(pointers, cString(option))
	}
	var program uintptr
	err = nvrtc.Call("nvrtcCreateProgram", uintptr(unsafe.Pointer(&program)),
		uintptr(unsafe.Pointer(cString(source))), uintptr(unsafe.Pointer(cString("kernel.cu"))), 0, 0, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = nvrtc.Call("nvrtcDestroyProgram", uintptr(unsafe.Pointer(&program))) }() // The result is a copy.
	if err := nvrtc.Call("nvrtcCompileProgram", program, uintptr(len(pointers)), uintptr(unsafe.Pointer(&pointers[0]))); err != nil {
		log, _ := fetch(nvrtc, "nvrtcGetProgramLog", program) // The error stands without it.
		return nil, withLog(err, log)
	}
	nvrtc.working.Store(true)
	return fetch(nvrtc, output, program)
}

// compileTarget returns the architecture to compile for, and the function that gives the result.
func compileTarget(nvrtc *Library, capability int) (target, output string, err error) {
	var major, minor, count int32
	calls := sequence{library: nvrtc}
	calls.call("nvrtcVersion", uintptr(unsafe.Pointer(&major)), uintptr(unsafe.Pointer(&minor)))
	release := version.Of(int(major), int(minor))
	if release.Before("11.2") {
		return fmt.Sprintf("compute_%d", capability), "nvrtcGetPTX", calls.err
	}
	calls.call("nvrtcGetNumSupportedArchs", uintptr(unsafe.Pointer(&count)))
	known := make([]int32, max(count, 1))
	calls.call("nvrtcGetSupportedArchs", uintptr(unsafe.Pointer(&known[0])))
	older := slices.DeleteFunc(known, func(arch int32) bool { return int(arch) > capability })
	switch {
	case calls.err != nil:
		return "", "", calls.err
	case len(older) == 0:
		e := newError(ErrCall, NVRTC, fmt.Sprintf("NVRTC %s cannot compile for sm_%d", release, capability))
		if last := nvidia.Capability(capability).Generation().Last; last != "" {
			e.Cause = string(cause.ArchUnsupported)
			e.Fix = "use the NVRTC of CUDA " + string(last)
		}
		return "", "", e
	case int(slices.Max(older)) < capability:
		return fmt.Sprintf("compute_%d", slices.Max(older)), "nvrtcGetPTX", nil
	}
	return fmt.Sprintf("sm_%d", capability), "nvrtcGetCUBIN", nil
}

// fetch uses one of NVRTC's pairs of functions, for a size and then the bytes.
func fetch(nvrtc *Library, function string, program uintptr) ([]byte, error) {
	var size uintptr
	if err := nvrtc.Call(function+"Size", program, uintptr(unsafe.Pointer(&size))); err != nil || size == 0 {
		return nil, err
	}
	data := make([]byte, size)
	return data, nvrtc.Call(function, program, uintptr(unsafe.Pointer(&data[0])))
}
