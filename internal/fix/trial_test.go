package fix

import (
	"slices"
	"testing"

	"github.com/culprit/culprit/internal/remedy"
)

const (
	uvTrial    = "Would install 2 packages\n - jaxlib==0.5.3 (from file:///wheels/jaxlib.whl)\n + jaxlib==0.6.2\n + My_Tool @ file:///src\n"
	pipTrial   = `{"version": "1", "install": [{"metadata": {"name": "ML_dtypes"}}]}`
	condaTrial = `{"success": true, "actions": {"LINK": [{"name": "libnvjitlink"}], "UNLINK": [{"name": "cuda-version"}]}}`
)

func TestDryRunsAreReadOrRefused(t *testing.T) {
	for _, c := range []struct {
		read   func(string) ([]string, error)
		answer string
		want   []string
	}{
		{namesInUVTrial, uvTrial, []string{"jaxlib", "jaxlib", "my-tool"}},
		{namesInUVTrial, "Would make no changes\n", nil},
		{namesInPipTrial, pipTrial, []string{"ml-dtypes"}},
		{namesInPipTrial, `{"install": []}`, nil},
		{namesInCondaTrial, condaTrial, []string{"libnvjitlink", "cuda-version"}},
	} {
		if got, err := c.read(c.answer); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, %v; want %v", c.answer, got, err, c.want)
		}
		// An answer in an unknown form must not pass for "nothing would change".
		for _, unknown := range []string{"", "{}", "All done."} {
			if _, err := c.read(unknown); err == nil {
				t.Errorf("the reader of %s accepts %q", c.answer, unknown)
			}
		}
	}
}

func FuzzDryRuns(f *testing.F) {
	for _, seed := range []string{uvTrial, pipTrial, condaTrial, "my-tool-1.0.tar.gz", "pip-22.0.2-py3-none-any.whl"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, read := range []func(string) ([]string, error){namesInUVTrial, namesInPipTrial, namesInCondaTrial} {
			if names, err := read(text); err != nil && names != nil {
				t.Errorf("both names and an error for %q", text)
			}
		}
		remedy.NameOfArchive(text)
		condaComplaint(text)
	})
}
