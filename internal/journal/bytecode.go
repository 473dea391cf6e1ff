package journal

import (
	"os"
	"path"
	"path/filepath"
	"strings"
)

// Python writes compiled modules by itself, so no package lists them all. They come and go with their sources.

const bytecodeFolder = "__pycache__"

func isBytecode(file string) bool { return path.Base(path.Dir(file)) == bytecodeFolder }

// bytecodeOf returns the compiled modules that an environment has for some files.
func bytecodeOf(prefix string, files []string) (compiled []string) {
	modules := map[string]map[string]bool{}
	for _, file := range files {
		if module, ok := strings.CutSuffix(path.Base(file), ".py"); ok {
			folder := path.Join(path.Dir(file), bytecodeFolder)
			if modules[folder] == nil {
				modules[folder] = map[string]bool{}
			}
			modules[folder][module] = true
		}
	}
	for folder, wanted := range modules {
		found, _ := os.ReadDir(filepath.Join(prefix, folder)) // Many have none.
		for _, file := range found {
			if module, _, _ := strings.Cut(file.Name(), "."); wanted[module] && !file.IsDir() {
				compiled = append(compiled, folder+"/"+file.Name())
			}
		}
	}
	return compiled
}
