package main

import (
	"unsafe"

	"github.com/spf13/cobra"
	"golang.org/x/sys/windows"
)

// prepareConsole explains a double click, which would only flash a window. Cobra
// tells one by listing every process, so it is asked only if the console is ours alone.
func prepareConsole() {
	var processes [2]uint32
	list := windows.NewLazySystemDLL("kernel32.dll").NewProc("GetConsoleProcessList")
	count, _, _ := list.Call(uintptr(unsafe.Pointer(&processes)), uintptr(len(processes)))
	cobra.MousetrapHelpText = ""
	if uint32(count) == 1 {
		cobra.MousetrapHelpText = "culprit runs in a terminal. " +
			"Open PowerShell or a command prompt, activate the environment that fails, and run culprit there.\n\n"
		cobra.MousetrapDisplayDuration = 0 // Until Enter is pressed.
	}
}
