package syntax_test

import (
	"bufio"
	_ "embed"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/culprit/culprit/internal/imports/syntax"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/testing/testenv"
)

var (
	python = flag.String("python", "python3", "the Python whose ast module is the oracle")
	tree   = flag.String("tree", "", "a folder of Python files to compare, in place of a part of the standard library")
)

//go:embed testdata/outline.py
var outlineScript string

// TestAgreesWithCPython compares outlines: each statement's kind, depth and
// line, with the names that it imports or reads. Function bodies are included.
func TestAgreesWithCPython(t *testing.T) {
	cmd := exec.Command(testenv.Tool(t, *python), "-W", "ignore", "-c", outlineScript, *tree, "testdata")
	cmd.Stderr = os.Stderr
	output, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		t.Fatal("cannot start Python")
	}
	files := 0
	for answers := json.NewDecoder(bufio.NewReader(output)); answers.More(); files++ {
		var want struct {
			File    string
			Outline []string
		}
		if err := answers.Decode(&want); err != nil {
			t.Fatal(err)
		}
		text, err := os.ReadFile(want.File)
		if err != nil {
			t.Fatal(err)
		}
		got, err := outline(string(text))
		if err != nil {
			t.Errorf("%s: %v", want.File, err)
		} else if !slices.Equal(got, want.Outline) {
			t.Errorf("%s (-CPython +ours):\n%.600s", want.File, cmp.Diff(want.Outline, got))
		}
	}
	if err := cmd.Wait(); err != nil || files == 0 {
		t.Fatalf("compared %d files: %v", files, err)
	}
	t.Logf("compared %d files", files)
}

func FuzzScan(f *testing.F) {
	forms, err := os.ReadFile("testdata/forms.py")
	if err != nil {
		f.Fatal(err)
	}
	for part := range strings.SplitSeq(string(forms), "\n\n") {
		f.Add(part)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := outline(text); err != nil && !strings.HasPrefix(err.Error(), "line ") {
			t.Errorf("an error without a place: %v", err)
		}
	})
}

func TestRefusesWhatItCannotRead(t *testing.T) {
	for text, want := range map[string]string{
		"x = 1\nprint 'old'\n":               "line 2: expected the end of the line",
		"def f():\n    return '''cut short":  "line 1: a string is never closed",
		"x = " + strings.Repeat("(", 100000): "line 1: nested too deeply",
		"import a\n    import b\n":           "line 2: unexpected indent",
	} {
		if _, err := syntax.Scan(text); err == nil || err.Error() != want {
			t.Errorf("%.30q: got %v, want %s", text, err, want)
		}
	}
}

func TestReadsSyntaxOfLaterReleases(t *testing.T) {
	got, err := outline("\ufefflazy import a.b\r\ntype T[X] = c.d\r\ne = t'{f.g}' f\"{h[\"'\"]:#x}\"\r\ntry: i\r\nexcept J, K: pass\r\n")
	want := []string{"0 1 Import a.b:", "0 2 Assign T", "0 3 Assign e", "0 4 Try J K", "1 4 Evaluate i"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

type outliner struct {
	text  string
	lines []string
	err   error
}

func outline(text string) ([]string, error) {
	text = syntax.Normalize(machine.WithoutBOM(text))
	file, err := syntax.Scan(text)
	if err != nil {
		return nil, err
	}
	o := &outliner{text: text}
	o.block(file.Body, 0)
	return o.lines, o.err
}

func (o *outliner) block(body []syntax.Stmt, depth int) {
	for _, s := range body {
		var p parts
		p.gather(reflect.ValueOf(s).Elem())
		switch s := s.(type) {
		case *syntax.Def:
			function, err := s.Read(o.text)
			if err != nil {
				o.err = err
				return
			}
			p.blocks = append(p.blocks, function.Body)
			p.names = slices.Concat(s.Uses, s.Annotations, []string{s.Name})
		case *syntax.Class:
			p.names = append(p.names, s.Uses...)
		case *syntax.From:
			p.names = append(p.names, strings.Repeat(".", s.Level)+s.Module)
		case *syntax.Evaluate:
			if p.names == nil {
				continue
			}
		}
		slices.Sort(p.names)
		head := fmt.Sprint(depth, " ", s.Start().Line(o.text), " ", reflect.TypeOf(s).Elem().Name())
		o.lines = append(o.lines, strings.Join(append([]string{head}, slices.Compact(p.names)...), " "))
		for _, inner := range p.blocks {
			o.block(inner, depth+1)
		}
	}
}

// parts are the dotted names in one statement, and its blocks.
type parts struct {
	names  []string
	blocks [][]syntax.Stmt
}

func (p *parts) gather(v reflect.Value) {
	if !v.IsValid() || !v.CanInterface() {
		return
	}
	switch node := v.Interface().(type) {
	case []syntax.Stmt:
		p.blocks = append(p.blocks, node)
	case syntax.Alias:
		p.names = append(p.names, node.Name+":"+node.As)
	case syntax.Try:
		p.gather(reflect.ValueOf(node.Body))
		p.gather(reflect.ValueOf(node.Handlers))
		p.blocks = append(p.blocks, node.Else, node.Finally)
	case *syntax.Format:
	case *syntax.Name, *syntax.Attribute:
		if name := dotted(node.(syntax.Expr)); name == "" {
			p.gather(reflect.ValueOf(node.(*syntax.Attribute).Of))
		} else if name != "None" && name != "True" && name != "False" {
			p.names = append(p.names, name)
		}
	default:
		p.gatherInside(v)
	}
}

func (p *parts) gatherInside(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		p.gather(v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			p.gather(v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			p.gather(v.Field(i))
		}
	}
}

func dotted(e syntax.Expr) string {
	switch e := e.(type) {
	case *syntax.Name:
		return e.ID
	case *syntax.Attribute:
		if of := dotted(e.Of); of != "" {
			return of + "." + e.Name
		}
	}
	return ""
}
