package nvidia

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/culprit/culprit/internal/gpu"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/object"
	"github.com/culprit/culprit/internal/version"
)

// Windows is the platform of a target for that system.
const Windows Platform = "windows"

// InspectWindows is Inspect for a machine whose Windows folder is dir. Without
// that folder, the GPUs of the system that looks stand in.
func InspectWindows(m *machine.Machine, store *object.Store, dir string, whatIf gpu.WhatIf) *Host {
	h := Inspect(m, whatIf)
	h.Platform = Windows
	if dir == "" {
		return h
	}
	var devices []Device
	for _, adapter := range m.Adapters() {
		if _, rest, ok := strings.Cut(strings.ToUpper(adapter.ID), "VEN_10DE&DEV_"); ok && len(rest) >= 4 {
			number, _ := strconv.ParseInt(rest[:4], 16, 32)
			capability := cmp.Or(CapabilityOfDevice(int(number)), CapabilityOfModel(adapter.Name))
			devices = append(devices, Device{Model: adapter.Name, Capability: capability, Minor: -1})
		}
	}
	if driver, err := store.OpenPE(m, dir+"/System32/nvcuda.dll"); err == nil && driver.Defect == nil {
		h.Module = cmp.Or(whatIf.Driver, driverOfFile(driver.Version()))
		if devices == nil {
			devices = []Device{{Minor: -1}}
		}
	}
	if whatIf.Target == "" && devices != nil {
		h.Devices = devices
	}
	return h
}

// driverOfFile reads 560.94 from 32.0.15.6094: NVIDIA's number is the last five digits of Windows'.
func driverOfFile(file version.Version) version.Version {
	digits := file.Field(2)%10*10000 + file.Field(3)
	if file.Fields() != 4 || digits < 30000 {
		return ""
	}
	return version.Version(fmt.Sprintf("%d.%02d", digits/100, digits%100))
}
