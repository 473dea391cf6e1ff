// Command puppet stands in for the programs that a test needs on Windows.
package main

import (
	"fmt"
	"os"
	"strconv"
)

func main() {
	args := os.Args[2:]
	switch verb := os.Args[1]; verb {
	case "args":
		for _, arg := range args {
			show(arg)
		}
	case "env":
		show(os.Getenv(args[0]))
	case "-c":
		// As a Python would, whose imports work.
		fmt.Println("\x1e" + `{"Started": true, "Result": "passed"}`)
	case "fail":
		status, _ := strconv.ParseUint(args[0], 0, 32)
		fmt.Println("output")
		fmt.Fprintln(os.Stderr, args[1])
		os.Exit(int(status))
	}
}

func show(value string) { fmt.Print("\x02", value, "\x03") }
