// Package winetest gives a test a scratch Windows under Wine.
package winetest

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/culprit/culprit/internal/testing/petest"
	"github.com/culprit/culprit/internal/testing/testenv"
)

// Debian keeps these off PATH.
const (
	loader   = "/usr/lib/wine/wine64"
	server   = "/usr/lib/wine/wineserver64"
	builtins = "/usr/lib/x86_64-linux-gnu/wine/x86_64-windows"
)

const module = "github.com/culprit/culprit/"

// Puppet is the package of a program that does as its arguments say.
const Puppet = "internal/testing/winetest/testdata/puppet"

// Wine is a running Windows with the drives C and D.
type Wine struct {
	// C and D are the drives' folders.
	C, D string
	// Env holds further variables for the programs that are started.
	Env []string

	t      testing.TB
	prefix string
}

// Start skips the test where there is no Wine.
func Start(t testing.TB) *Wine {
	t.Helper()
	if _, err := os.Stat(loader); err != nil || runtime.GOARCH != "amd64" {
		testenv.Lack(t, "this test needs Debian's wine64 on x86-64")
	}
	prefix := t.TempDir()
	w := &Wine{C: prefix + "/drive_c", D: prefix + "/drive_d", t: t, prefix: prefix}
	system32 := w.C + "/windows/system32/"
	for _, dir := range []string{prefix + "/dosdevices", w.D, system32, w.C + "/windows/system", w.C + "/windows/temp"} {
		w.check(os.MkdirAll(dir, 0o755))
	}
	w.check(errors.Join(os.Symlink(w.C, prefix+"/dosdevices/c:"), os.Symlink(w.D, prefix+"/dosdevices/d:")))
	// Wine's own set-up would copy 700 MB and start services. Links to its files are all that it takes.
	w.check(os.WriteFile(prefix+"/.update-timestamp", []byte("disable\n"), 0o644))
	files, err := filepath.Glob(builtins + "/*.dll")
	w.check(err)
	for _, file := range append(files, builtins+"/cmd.exe", builtins+"/conhost.exe", builtins+"/chcp.com") {
		w.check(os.Symlink(file, system32+filepath.Base(file)))
	}
	// Go's runtime takes random bytes from a DLL that Wine 8.0 lacks.
	if _, err := os.Stat(system32 + "bcryptprimitives.dll"); err != nil {
		w.check(petest.File{Exports: []string{"ProcessPrng=advapi32.SystemFunction036"}}.Write(system32 + "bcryptprimitives.dll"))
	}
	// The server outlives each run, and ends by itself if the test is killed.
	if result := w.execute("", server, "-p20"); result.Status != 0 {
		t.Fatalf("wineserver: %+v", result)
	}
	t.Cleanup(func() {
		w.execute("", server, "-k")
		w.execute("", server, "-w")
	})
	return w
}

func (w *Wine) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// Build compiles a package of this module for Windows.
func (w *Wine) Build(pkg, file string) {
	w.t.Helper()
	build := exec.Command("go", "build", "-o", file, module+pkg)
	build.Env = append(os.Environ(), "GOOS=windows", "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		w.t.Fatalf("%v\n%s", err, out)
	}
}

// Result is what a program wrote, with line ends as on Linux, and the low byte of its exit status.
type Result struct {
	Out, Err string
	Status   int
}

// Run starts a Windows program in C:\.
func (w *Wine) Run(words ...string) Result { return w.execute("", loader, words...) }

// Prompt types lines at cmd's prompt, whose rules differ from a batch file's.
func (w *Wine) Prompt(lines ...string) Result {
	return w.execute(strings.Join(lines, "\r\n")+"\r\n", loader, "cmd")
}

// execute has a time limit, and uses files: Wine's background processes would hold a pipe open.
func (w *Wine) execute(input, program string, args ...string) Result {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	var files [3]*os.File
	for i := range files {
		file, err := os.CreateTemp(w.prefix, "stream")
		w.check(err)
		defer file.Close()
		files[i] = file
	}
	w.check(os.WriteFile(files[0].Name(), []byte(input), 0o600))
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = w.C
	cmd.Stdin = files[0]
	cmd.Stdout = files[1]
	cmd.Stderr = files[2]
	cmd.Env = append([]string{
		"WINEPREFIX=" + w.prefix, "HOME=" + w.prefix, "WINESERVER=" + server, "WINEDEBUG=-all", "LANG=C.UTF-8", `WINETEMP=C:\windows\temp`,
		"WINEDLLOVERRIDES=mscoree,mshtml,services.exe,explorer.exe,winemenubuilder.exe=",
	}, w.Env...)
	err := cmd.Run()
	if cmd.ProcessState == nil {
		w.t.Fatal(err)
	}
	read := func(file *os.File) string {
		text, err := os.ReadFile(file.Name())
		w.check(err)
		return strings.ReplaceAll(string(text), "\r\n", "\n")
	}
	return Result{read(files[1]), read(files[2]), cmd.ProcessState.ExitCode()}
}

// Shown returns the values that the puppet has printed, among whatever else.
func Shown(out string) (values []string) {
	for _, piece := range strings.Split(out, "\x02")[1:] {
		value, _, _ := strings.Cut(piece, "\x03")
		values = append(values, value)
	}
	return values
}
