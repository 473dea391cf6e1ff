package nvidia

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Selection is what CUDA_VISIBLE_DEVICES leaves of a machine's GPUs.
type Selection struct {
	Devices []Device
	// Code is the error that cuInit returns, or 0. Why completes "The variable ...".
	Code int
	Why  string
}

// Select reads CUDA_VISIBLE_DEVICES as the driver does; the rules were observed
// with driver 580. The first entry decides between numbers and UUIDs, the first
// bad entry ends the list, and a repeated one spoils all of it.
func Select(value string, devices []Device) Selection {
	const noDevice, invalidDevice = 100, 101
	entries := strings.Split(value, ",")
	// MIG slices are not in any file, so such a value gets the benefit of the doubt.
	if strings.HasPrefix(value, "MIG-") {
		return Selection{Devices: devices}
	}
	find := byNumber
	if strings.HasPrefix(value, "GPU-") {
		find = byUUID
	}
	var chosen []int
	var selection Selection
	for _, entry := range entries {
		index, why := find(entry, devices)
		if why != "" {
			if chosen == nil {
				return Selection{Code: noDevice, Why: why}
			}
			break
		}
		if slices.Contains(chosen, index) {
			return Selection{Code: invalidDevice, Why: "names one GPU twice, which spoils the whole list"}
		}
		chosen = append(chosen, index)
		selection.Devices = append(selection.Devices, devices[index])
	}
	return selection
}

// byNumber reads as strtol does: leading blanks and trailing text are ignored.
func byNumber(entry string, devices []Device) (index int, why string) {
	trimmed := strings.TrimSpace(entry)
	digits := strings.TrimLeft(trimmed, "+-")
	rest := strings.TrimLeft(digits, "0123456789")
	index, err := strconv.Atoi(trimmed[:len(trimmed)-len(rest)])
	switch {
	case trimmed == "":
		return 0, "is empty where a GPU should be named, which hides them all"
	case strings.ContainsAny(trimmed[:1], `"'[(`):
		return 0, fmt.Sprintf("has a %s in the value itself, and the driver reads only plain numbers", trimmed[:1])
	case err != nil:
		return 0, fmt.Sprintf("begins with %q, which is neither a number nor a GPU's UUID", trimmed)
	case index < 0:
		return 0, "begins with a negative number, which hides every GPU"
	case index >= len(devices):
		return 0, fmt.Sprintf("begins with GPU %d, but numbering starts at 0 and ends at %d here", index, len(devices)-1)
	}
	return index, ""
}

func byUUID(entry string, devices []Device) (index int, why string) {
	prefix, ok := strings.CutPrefix(strings.TrimRight(entry, " "), "GPU-")
	matches := func(d Device) bool { return strings.HasPrefix(strings.ToLower(d.UUID), "gpu-"+strings.ToLower(prefix)) }
	if index = slices.IndexFunc(devices, matches); index < 0 {
		// The driver withholds a GPU's UUID until something has opened it.
		index = slices.IndexFunc(devices, func(d Device) bool { return d.UUID == "" })
	}
	if !ok || prefix == "" || index < 0 || slices.ContainsFunc(devices[index+1:], matches) {
		return 0, fmt.Sprintf("begins with %q, which does not pick out a GPU of this machine", entry)
	}
	return index, ""
}

// HidesAll recognises the values of VisibleDevices by which people and schedulers hide every GPU.
func HidesAll(value string) bool { return value == "" || value == "-1" || value == "NoDevFiles" }
