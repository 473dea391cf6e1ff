// Driver makes the calls that its arguments name, as pairs of verb and operand,
// and prints what the real loader did.
package main

import (
	"debug/pe"
	"encoding/binary"
	"fmt"
	"os"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func main() {
	var flags uint64
	for args := os.Args[1:]; len(args) >= 2; args = args[2:] {
		operand := args[1]
		number, _ := strconv.ParseUint(operand, 10, 32)
		switch args[0] {
		case "safe":
			key := must(registry.OpenKey(registry.LOCAL_MACHINE, `System\CurrentControlSet\Control\Session Manager`, registry.SET_VALUE))
			check(key.SetDWordValue("SafeDllSearchMode", uint32(number)))
		case "path":
			check(os.Setenv("PATH", operand))
		case "cd":
			check(os.Chdir(operand))
		case "add":
			must(windows.AddDllDirectory(windows.StringToUTF16Ptr(operand)))
		case "set":
			check(windows.SetDllDirectory(operand))
		case "default":
			check(windows.SetDefaultDllDirectories(uint32(number)))
		case "flags":
			flags = number
		case "load":
			if _, err := windows.LoadLibraryEx(operand, 0, uintptr(flags)); err != nil {
				fmt.Printf("error %d\n", err.(windows.Errno))
				return
			}
			if !list() {
				return
			}
			fmt.Println("next")
		}
	}
}

// list prints the generated modules, and reports whether all their imports are bound.
func list() (bound bool) {
	var modules [256]windows.Handle
	var size uint32
	check(windows.EnumProcessModules(windows.CurrentProcess(), &modules[0], uint32(unsafe.Sizeof(modules)), &size))
	bound = true
	for _, module := range modules[:size/8] {
		var buffer [windows.MAX_PATH]uint16
		must(windows.GetModuleFileName(module, &buffer[0], windows.MAX_PATH))
		if path := strings.ToLower(windows.UTF16ToString(buffer[:])); strings.Contains(path, `\gen`) {
			fmt.Println("module", path)
			if count := unbound(module, path); count > 0 {
				fmt.Println("unbound", path, count)
				bound = false
			}
		}
	}
	return bound
}

// unbound counts the imports that lead into no module. Where Windows would fail
// the load, Wine points them at a stub of its own.
func unbound(module windows.Handle, path string) (count int) {
	file := must(pe.Open(path))
	defer file.Close()
	header := file.OptionalHeader.(*pe.OptionalHeader64)
	image := unsafe.Slice((*byte)(unsafe.Pointer(module)), header.SizeOfImage)
	le := binary.LittleEndian
	for at := header.DataDirectory[pe.IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress; at != 0 && le.Uint32(image[at+16:]) != 0; at += 20 {
		for slot := le.Uint32(image[at+16:]); le.Uint64(image[slot:]) != 0; slot += 8 {
			const byAddress = windows.GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | windows.GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT
			var owner windows.Handle
			if windows.GetModuleHandleEx(byAddress, *(**uint16)(unsafe.Pointer(&image[slot])), &owner) != nil {
				count++
			}
		}
	}
	return count
}
