package main

import (
	"cmp"
	"context"
	_ "embed"
	"maps"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/culprit/culprit/internal/testing/petest"
)

//go:embed functions.sh
var functions string

// Debian keeps these off PATH.
const wineLoader, wineServer = "/usr/lib/wine/wine64", "/usr/lib/wine/wineserver64"

// drive is one case's Wine prefix.
type drive struct {
	lab, prefix, c, site string
	// python is the interpreter, and env the variables, as Windows writes them.
	python string
	env    map[string]string
}

func newDrive(lab string, c testCase, program string) *drive {
	d := &drive{
		lab: lab, prefix: lab + "/" + c.Name, python: `C:\env\Scripts\python.exe`, env: map[string]string{"PATH": `C:\windows\system32`},
	}
	d.c = d.prefix + "/drive_c"
	d.site = d.prefix + "/drive_c/env/Lib/site-packages"
	if c.Base != "" {
		d.python = `C:\env\python.exe`
	}
	maps.Copy(d.env, c.Env)
	must(os.RemoveAll(d.prefix))
	script := "make_drive; make_" + cmp.Or(c.Base, "venv") + "\n"
	if c.Wheels != "" {
		script += "wheels " + c.Wheels + "\n"
	}
	d.shell(script + c.Setup)
	// Go's runtime takes random bytes from a DLL that Wine 8.0 lacks.
	must(petest.File{Exports: []string{"ProcessPrng=advapi32.SystemFunction036"}}.Write(d.c + "/windows/system32/bcryptprimitives.dll"))
	must(os.WriteFile(d.c+"/program.py", []byte(program), 0o644))
	return d
}

func (d *drive) shell(script string) {
	run([]string{"LAB=" + d.lab, "C=" + d.c, "SITE=" + d.site}, "bash", "-ec", functions+"\n"+script)
}

func (d *drive) variables() (entries []string) {
	for name, value := range d.env {
		entries = append(entries, name+"="+value)
	}
	return entries
}

// wine returns all that a program prints. Python needs pipes there, which Wine's background processes would hold open.
func (d *drive) wine(program string, args ...string) string {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, wineLoader, append([]string{program}, args...)...)
	cmd.Dir = d.c
	cmd.Stdin = strings.NewReader("")
	cmd.WaitDelay = 200 * time.Millisecond
	cmd.Env = append(d.variables(), "WINEPATH="+d.env["PATH"], "WINEPREFIX="+d.prefix, "HOME="+d.prefix,
		"WINESERVER="+wineServer, "WINEDEBUG=-all",
		"WINEDLLOVERRIDES=mscoree,mshtml,services.exe,explorer.exe,winemenubuilder.exe,winedbg.exe=;"+
			"ucrtbase,msvcp140,msvcp140_1,msvcp140_2,msvcp140_atomic_wait,vcruntime140,vcruntime140_1=n",
		// Intel's OpenMP asks about processors in a way that Wine 8.0 lacks.
		"KMP_AFFINITY=disabled")
	output, _ := cmd.CombinedOutput() // A failure is what many cases are for.
	// ONNX Runtime logs in UTF-16.
	return strings.ReplaceAll(string(output), "\x00", "")
}

func (d *drive) stop() {
	cmd := exec.Command(wineServer, "-k")
	cmd.Env = []string{"WINEPREFIX=" + d.prefix}
	_ = cmd.Run() // The server may have gone already.
}
