// Command julia compares culprit with real Julia. It uses no network.
//
//	go run ./lab/julia solve -julia JULIA -registry DIR [-n 500]
//	go run ./lab/julia load -julia JULIA -sources DIR -cuda DIR -cudnn DIR -other-cudnn DIR
//
// culprit is taken from PATH. The limits in load suit CUDA_Driver_jll and CUDA_Runtime_jll 0.5.0 and CUDNN_jll 8.8.1,
// with NVIDIA's wheels of CUDA 11.7 and cuDNN 8.5. For -other-cudnn, cuDNN 8.7 serves. All must lie on TMPDIR's file system.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
)

func main() {
	err := errors.New("usage: julia solve|load [FLAG...]")
	if len(os.Args) > 1 {
		if run := map[string]func([]string) error{"solve": compareSolvers, "load": compareLoads}[os.Args[1]]; run != nil {
			err = errors.Join(os.Setenv("JULIA_PKG_OFFLINE", "true"), os.Setenv("JULIA_PKG_SERVER", ""), run(os.Args[2:]))
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// culprit runs a command and decodes its JSON, whatever its verdict is.
func culprit[T any](cmd *exec.Cmd) (document T, err error) {
	cmd.Stderr = os.Stderr
	output, runErr := cmd.Output()
	var failure struct{ Error string }
	if json.Unmarshal(output, &failure) == nil && failure.Error != "" {
		return document, fmt.Errorf("%s: %s", cmd, failure.Error)
	}
	if err := json.Unmarshal(output, &document); err != nil {
		return document, fmt.Errorf("%s: %w", cmd, errors.Join(runErr, err))
	}
	return document, nil
}
