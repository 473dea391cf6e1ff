// Package ruletest writes a small Linux system into a folder and diagnoses it, for the tests of the rules.
package ruletest

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/testing/elftest"
	"github.com/culprit/culprit/internal/testing/testenv"
)

// The system's virtual environment.
const (
	Venv = "/env"
	Site = Venv + "/lib/python3.11/site-packages"
	// Extension ends the name of an extension module for its Python.
	Extension = ".cpython-311-x86_64-linux-gnu.so"
)

// System is a machine with glibc 2.36, Python 3.11 and Venv. Its methods take paths as that machine sees them.
type System struct {
	Env  map[string]string
	t    *testing.T
	root string
}

// New writes a System.
func New(t *testing.T) *System {
	s := &System{Env: map[string]string{"PATH": "/usr/bin", "HOME": "/home/user"}, t: t, root: t.TempDir()}
	s.Library(testenv.Loader, elftest.File{
		Versions: []string{"GLIBC_2.2.5"},
		Strings:  []string{"ld.so stable release version 2.36.", "/lib64/", "/usr/lib64/"},
	})
	s.Library("/lib64/libc.so.6", elftest.File{Versions: []string{"GLIBC_2.2.5", "GLIBC_2.36"}})
	s.Program("/usr/bin/python3.11", elftest.File{Needed: []string{"libc.so.6"}})
	s.Text("/usr/lib/python3.11/os.py", "")
	s.Text(Venv+"/pyvenv.cfg", "home = /usr/bin\nversion = 3.11.9\n")
	s.Text(Venv+"/bin/activate", "")
	s.must(os.Symlink("/usr/bin/python3.11", s.root+Venv+"/bin/python"))
	return s
}

func (s *System) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// Text writes a file.
func (s *System) Text(name, text string) {
	s.must(os.MkdirAll(filepath.Dir(s.root+name), 0o755))
	s.must(os.WriteFile(s.root+name, []byte(text), 0o755))
}

// Library writes a library whose soname is its file's name, unless it has another.
func (s *System) Library(name string, file elftest.File) {
	if file.Soname == "" {
		file.Soname = path.Base(name)
	}
	s.Text(name, string(file.Bytes()))
}

// Program writes a program for the system's loader.
func (s *System) Program(name string, file elftest.File) {
	file.Interpreter = testenv.Loader
	s.Text(name, string(file.Bytes()))
}

// Wheel puts a wheel of one package of the same name on record in Site, and gives that package some code.
func (s *System) Wheel(name, release, code string, requirements ...string) {
	s.Text(Site+"/"+name+"/__init__.py", code)
	dir := fmt.Sprintf("%s/%s-%s.dist-info/", Site, name, release)
	s.Text(dir+"RECORD", fmt.Sprintf("%s/__init__.py,sha256=x,%d\n", name, len(code)))
	s.Text(dir+"INSTALLER", "pip\n")
	var metadata strings.Builder
	for _, requirement := range requirements {
		fmt.Fprintln(&metadata, "Requires-Dist:", requirement)
	}
	s.Text(dir+"METADATA", metadata.String())
}

// GPU adds an A100 with a working driver.
func (s *System) GPU(driver string) {
	const address = "0000:01:00.0"
	for name, value := range map[string]string{"vendor": "0x10de", "class": "0x030200", "device": "0x20b0"} {
		s.Text("/sys/bus/pci/devices/"+address+"/"+name, value+"\n")
	}
	s.Text("/proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  "+driver+"  Release Build\n")
	s.Text("/proc/driver/nvidia/gpus/"+address+"/information", "Model: NVIDIA A100\nDevice Minor: 0\n")
	for _, node := range []string{"/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/nvidia0"} {
		s.Text(node, "")
	}
	s.Library("/usr/lib64/libcuda.so."+driver, elftest.File{Soname: "libcuda.so.1"})
	s.must(os.Symlink("libcuda.so."+driver, s.root+"/usr/lib64/libcuda.so.1"))
}

// Diagnose checks a target.
func (s *System) Diagnose(name string, options diagnose.Options) *diagnose.Diagnosis {
	s.t.Helper()
	m, err := machine.Rooted(s.root)
	s.must(err)
	// The test's own variables must not carry over.
	edits := map[string]*string{}
	for _, variable := range m.Variables() {
		edits[variable] = nil
	}
	for variable, value := range s.Env {
		edits[variable] = &value
	}
	m = m.WithEnv(edits)
	m.Limits = machine.Limits{}
	cache := new(loader.Cache)
	target, err := diagnose.Resolve(m, cache, name, "")
	s.must(err)
	d, err := diagnose.Run(m, cache, target, options)
	s.must(err)
	return d
}

// Errors requires the errors of a diagnosis to have exactly these causes, in order, and returns them.
func Errors(t *testing.T, d *diagnose.Diagnosis, want ...cause.ID) (found []finding.Finding) {
	t.Helper()
	var got []cause.ID
	for _, f := range d.Findings {
		if f.Severity == finding.Error {
			found = append(found, f)
			got = append(got, f.Cause)
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the errors are %v, want %v\nfindings: %+v\nquestions: %+v", got, want, d.Findings, d.Questions)
	}
	return found
}
