package machine_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/culprit/culprit/internal/machine"
)

// A staged PyTorch is dozens of layers. If each multiplied the work of those below it, this would never end.
func TestManyLayers(t *testing.T) {
	const layers = 80
	const site = "/lib/python3.12/site-packages"
	dir := machine.FromHost(t.TempDir())
	write := func(file string) {
		file = machine.HostPath(file)
		if os.MkdirAll(filepath.Dir(file), 0o755) != nil || os.WriteFile(file, nil, 0o644) != nil {
			t.Fatal("cannot write " + file)
		}
	}
	deep := dir + "/env" + site + "/a/b/c/d/e/f/g.py"
	write(deep)
	var changes []machine.Change
	for i := range layers {
		root := fmt.Sprint(dir, "/staged", i)
		write(fmt.Sprint(root, site, "/package", i, "/__init__.py"))
		changes = append(changes, machine.Merge(dir+"/env", machine.Live(), root))
	}
	view := machine.Live().WithChanges(changes...)
	if found := view.Glob(dir+"/env"+site, "*/__init__.py"); len(found) != layers || !view.Exists(deep) {
		t.Errorf("the view has %d of %d packages, and the environment's own file: %v", len(found), layers, view.Exists(deep))
	}
}
