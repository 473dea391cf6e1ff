package main

import (
	"bytes"
	"errors"
	"path/filepath"
	"unsafe"

	"github.com/culprit/culprit/cuda"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/probe/wire"
)

// nvml asks the driver's management library. It changes nothing, and opens no context on a GPU.
// A GPU or driver that cannot answer a question leaves that part of the state zero.
//
// Source of the numbers and layouts: nvml.h, as nvidia-ml-py 13.620 gives it.
type nvml struct{ *cuda.Library }

// readStates describes each GPU that this process may use.
func readStates(result *wire.Result) error {
	stack, err := cuda.Find(cuda.Options{Files: []string{}})
	if err != nil {
		return err
	}
	library := nvml{stack.Library("nvidia-ml")}
	var count uint32
	c := calls{library: library.Library}
	c.call("nvmlInit_v2")
	c.call("nvmlDeviceGetCount_v2", uintptr(unsafe.Pointer(&count)))
	for index := range int(count) {
		var gpu uintptr
		err := library.Call("nvmlDeviceGetHandleByIndex_v2", uintptr(index), uintptr(unsafe.Pointer(&gpu)))
		if err == nil {
			result.States = append(result.States, library.describe(index, gpu))
		} else if ailment := ailmentIn(err); ailment != "" {
			result.States = append(result.States, nvidia.State{Index: index, Ailment: ailment})
		}
	}
	return c.err
}

func (n nvml) describe(index int, gpu uintptr) nvidia.State {
	state := nvidia.State{
		Index: index,
		Name:  n.text("nvmlDeviceGetName", gpu),
		UUID:  n.text("nvmlDeviceGetUUID", gpu),
		Users: n.users(gpu),
		Mode:  n.computeMode(gpu),
	}
	var memory struct{ total, free, used int64 }
	state.Ailment = ailmentIn(n.Call("nvmlDeviceGetMemoryInfo", gpu, uintptr(unsafe.Pointer(&memory))))
	state.Memory = memory.total
	state.Free = memory.free
	if state.Ailment == "" {
		state.Ailment = n.ailment(gpu)
	}
	var now, afterReset uint32
	if n.Call("nvmlDeviceGetMigMode", gpu, uintptr(unsafe.Pointer(&now)), uintptr(unsafe.Pointer(&afterReset))) == nil && now != 0 {
		state.MIG = true
		state.Instances = n.instances(gpu)
	}
	return state
}

func (n nvml) text(function string, subject uintptr) string {
	buffer := make([]byte, 4096)
	if n.Call(function, subject, uintptr(unsafe.Pointer(&buffer[0])), uintptr(len(buffer))) != nil {
		return ""
	}
	text, _, _ := bytes.Cut(buffer, []byte{0})
	return string(text)
}

func (n nvml) computeMode(gpu uintptr) nvidia.ComputeMode {
	const shared, prohibited = 0, 2
	var mode uint32
	switch err := n.Call("nvmlDeviceGetComputeMode", gpu, uintptr(unsafe.Pointer(&mode))); {
	case err != nil:
		return ""
	case mode == shared:
		return nvidia.Shared
	case mode == prohibited:
		return nvidia.Prohibited
	}
	return nvidia.Exclusive
}

func (n nvml) users(gpu uintptr) (users []nvidia.User) {
	const most = 1024
	type process struct {
		pid uint32
		// memory is -1 where the system does not tell, as on Windows.
		memory int64
		_      [2]uint32
	}
	processes := make([]process, most)
	count := uint32(most)
	const listProcesses = "nvmlDeviceGetComputeRunningProcesses_v3"
	if n.Call(listProcesses, gpu, uintptr(unsafe.Pointer(&count)), uintptr(unsafe.Pointer(&processes[0]))) != nil {
		return nil
	}
	for _, p := range processes[:min(count, most)] {
		user := nvidia.User{PID: int(p.pid), Memory: max(p.memory, 0)}
		if program := n.text("nvmlSystemGetProcessName", uintptr(p.pid)); program != "" {
			user.Program = filepath.Base(program)
		}
		users = append(users, user)
	}
	return users
}

func (n nvml) instances(gpu uintptr) (count int) {
	var slots uint32
	if n.Call("nvmlDeviceGetMaxMigDeviceCount", gpu, uintptr(unsafe.Pointer(&slots))) != nil {
		return 0
	}
	for slot := range slots {
		var instance uintptr
		if n.Call("nvmlDeviceGetMigDeviceHandleByIndex", gpu, uintptr(slot), uintptr(unsafe.Pointer(&instance))) == nil {
			count++
		}
	}
	return count
}

// ailment asks for the driver's own recommendation. Older drivers make none, and tell only of memory that awaits repair.
func (n nvml) ailment(gpu uintptr) nvidia.Ailment {
	const recoveryAction = 230
	const reset, rebootNode, drainAndReset, resetBus, rebootSystem = 1, 2, 4, 6, 7
	field := struct {
		id, _     uint32
		_, _      int64
		_, status uint32
		value, _  uint32
	}{id: recoveryAction}
	if n.Call("nvmlDeviceGetFieldValues", gpu, 1, uintptr(unsafe.Pointer(&field))) == nil && field.status == 0 {
		switch field.value {
		case reset, drainAndReset, resetBus:
			return nvidia.ResetAsked
		case rebootNode, rebootSystem:
			return nvidia.RebootAsked
		}
		return ""
	}
	// A GPU either remaps rows or retires pages, and refuses the other question.
	var corrected, uncorrected, pending, failed uint32
	if n.Call("nvmlDeviceGetRemappedRows", gpu, uintptr(unsafe.Pointer(&corrected)), uintptr(unsafe.Pointer(&uncorrected)),
		uintptr(unsafe.Pointer(&pending)), uintptr(unsafe.Pointer(&failed))) != nil {
		_ = n.Call("nvmlDeviceGetRetiredPagesPendingStatus", gpu, uintptr(unsafe.Pointer(&pending))) // Then nothing is known to be pending.
	}
	if pending != 0 {
		return nvidia.RepairPending
	}
	return ""
}

// ailmentIn reads the errors that any call gives for a GPU that has failed.
func ailmentIn(err error) nvidia.Ailment {
	const lost, resetRequired = 15, 16
	switch e, isStatus := errors.AsType[*cuda.Error](err); {
	case isStatus && e.Code == lost:
		return nvidia.Lost
	case isStatus && e.Code == resetRequired:
		return nvidia.ResetAsked
	}
	return ""
}
