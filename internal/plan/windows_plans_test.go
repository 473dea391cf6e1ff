package plan

import (
	"reflect"
	"testing"
)

func TestStagesOfAPlanHaveDistinctNames(t *testing.T) {
	for _, name := range Names() {
		seen := map[string]bool{}
		for _, stage := range Named(name).Stages {
			if seen[stage.Name] {
				t.Errorf("%s has two stages called %q; give one a name", name, stage.Name)
			}
			seen[stage.Name] = true
		}
	}
}

func TestWindowsKeepsWhatItsFileDoesNotMention(t *testing.T) {
	got, err := changeForWindows(decodePlan("torch"), []byte("without = ['linalg']\n[in_stage.use]\nstep = [{ names = ['a.dll'] }]"))
	if err != nil {
		t.Fatal(err)
	}
	want := decodePlan("torch")
	want.Stages[1].Steps = []Step{{Names: []string{"a.dll"}}}
	want.Stages = append(want.Stages[:3], want.Stages[4])
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestWindowsFileNamesOnlyWhatLinuxHas(t *testing.T) {
	for _, text := range []string{
		"without = ['misspelt']",
		"[in_stage.misspelt]\ncpu = true",
		"[in_tool.misspelt]\nvital = true",
		"misspelt = 1",
	} {
		if _, err := changeForWindows(decodePlan("torch"), []byte(text)); err == nil {
			t.Errorf("%q is accepted", text)
		}
	}
}
