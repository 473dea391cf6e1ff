package cli_test

import (
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/culprit/culprit/internal/testing/wheeltest"
)

// publish NAME VERSION,... CODE REQUIREMENT... writes releases of a wheel to the folder "index".
func publish(ts *testscript.TestScript, _ bool, args []string) {
	for release := range strings.SplitSeq(args[1], ",") {
		wheel := wheeltest.Wheel{Name: args[0], Version: release, Code: args[2], Requires: args[3:]}
		ts.Check(wheel.Write(ts.MkAbs("index")))
	}
}

// serve PASSWORD makes a package index of that folder, and sets $INDEX to its address without a scheme.
func serve(ts *testscript.TestScript, _ bool, args []string) {
	server := wheeltest.Serve(ts.MkAbs("index"), args[0])
	ts.Defer(server.Close)
	ts.Setenv("INDEX", server.Listener.Addr().String()+"/simple")
}
