package nvidia

import (
	"fmt"
	"slices"
	"strings"
)

// State is what only the running driver knows of a GPU. What it does not tell is left zero.
type State struct {
	// Index is the GPU's number in nvidia-smi.
	Index int    `json:"index"`
	Name  string `json:"name"`
	UUID  string `json:"uuid,omitempty"`
	// Memory and Free are in bytes.
	Memory int64 `json:"memory,omitempty"`
	Free   int64 `json:"free,omitempty"`
	// Users are the programs that compute on it. A container does not see those outside it.
	Users []User      `json:"users,omitempty"`
	Mode  ComputeMode `json:"compute_mode,omitempty"`
	// MIG says that it is split, and Instances into how many parts that can compute.
	MIG       bool `json:"mig,omitempty"`
	Instances int  `json:"mig_instances,omitempty"`
	// Ailment is why it needs a reset.
	Ailment Ailment `json:"needs_reset,omitempty"`
}

// User is a process that has a GPU open.
type User struct {
	PID     int    `json:"pid"`
	Program string `json:"program,omitempty"`
	// Memory is the bytes that it holds there.
	Memory int64 `json:"memory,omitempty"`
}

// ComputeMode says how many processes a GPU admits.
type ComputeMode string

// The compute modes.
const (
	Shared     ComputeMode = "default"
	Exclusive  ComputeMode = "exclusive"
	Prohibited ComputeMode = "prohibited"
)

// Ailment is a reason why a GPU needs a reset.
type Ailment string

// The ailments.
const (
	// Lost: it no longer answers on the bus.
	Lost Ailment = "lost"
	// ResetAsked and RebootAsked are what the driver recommends after a fault.
	ResetAsked  Ailment = "reset-asked"
	RebootAsked Ailment = "reboot-asked"
	// RepairPending: bad memory is taken out of use only by a reset.
	RepairPending Ailment = "repair-pending"
)

// String names the GPU as nvidia-smi numbers it.
func (s State) String() string {
	if s.Name == "" {
		return fmt.Sprintf("GPU %d", s.Index)
	}
	return fmt.Sprintf("GPU %d (%s)", s.Index, strings.TrimPrefix(s.Name, "NVIDIA "))
}

// IsMPSServer reports whether the process holds the GPU only to share it among others.
func (u User) IsMPSServer() bool { return strings.HasPrefix(u.Program, "nvidia-cuda-mps") }

// SelectStates keeps the GPUs that a value of CUDA_VISIBLE_DEVICES leaves. It keeps all if that cannot be
// told: unless it is to go by the bus, as nvidia-smi does, CUDA numbers the fastest GPU first.
func SelectStates(value string, byBus bool, states []State) []State {
	devices := make([]Device, len(states))
	alike := true
	for i, state := range states {
		devices[i] = Device{UUID: state.UUID, Minor: state.Index}
		alike = alike && state.Name == states[0].Name
	}
	if !byBus && !alike && !strings.HasPrefix(value, "GPU-") {
		return states
	}
	selected := Select(value, devices).Devices
	return slices.DeleteFunc(slices.Clone(states), func(state State) bool {
		return !slices.ContainsFunc(selected, func(device Device) bool { return device.Minor == state.Index })
	})
}
