package cli_test

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/culprit/culprit/internal/testing/petest"
)

func TestWindowsScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/windows", UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			env.Values[manifestKey{}] = map[string]string{}
			env.Setenv("SITE", "/env/Lib/site-packages")
			env.Setenv("TOOLKIT", "/Program Files/NVIDIA GPU Computing Toolkit/CUDA/v12.4")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "inside": inside, "causes": causes, "put": put, "elf": writeELF, "dll": writeDLL,
			"windows": makeWindows, "installed": recordWheel, "package": makeJuliaPackage, "project": makeProject, "register": register,
		},
	})
}

// windows RELEASE makes a drive C with the Visual C++ runtime, a Python such as 3.11, and a venv of it in /env.
func makeWindows(ts *testscript.TestScript, _ bool, args []string) {
	digits := strings.ReplaceAll(args[0], ".", "")
	writeDLL(ts, false, []string{"/Windows/System32/msvcp140.dll", "version=14.44.35211.0", "exports=_Mtx_lock"})
	writeDLL(ts, false, []string{"/Python/python" + digits + ".dll", "exports=Py_Main"})
	writeDLL(ts, false, []string{"/Python/python.exe", "needs=python" + digits + ".dll:Py_Main", "needs=KERNEL32.dll:Sleep"})
	writeDLL(ts, false, []string{"/env/Scripts/python.exe"})
	write(ts, "/env/pyvenv.cfg", "home = C:\\Python\r\nversion = "+args[0]+".0\r\n")
	ts.Check(os.MkdirAll(onDisk(ts, ts.Getenv("SITE")), 0o755))
}

// installed NAME VERSION FOLDER records a wheel whose files are those now in a folder of $SITE.
func recordWheel(ts *testscript.TestScript, _ bool, args []string) {
	site := ts.Getenv("SITE")
	record := ""
	ts.Check(fs.WalkDir(os.DirFS(onDisk(ts, site)), args[2], func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			record += name + ",,\r\n"
		}
		return err
	}))
	write(ts, site+"/"+strings.ReplaceAll(args[0], "-", "_")+"-"+args[1]+".dist-info/RECORD", record)
}

// dll PATH [SETTING...] writes a DLL, or a program if PATH ends in .exe. An
// import is DLL:PROCEDURE,...
func writeDLL(ts *testscript.TestScript, _ bool, args []string) {
	f := petest.File{Program: strings.HasSuffix(args[0], ".exe")}
	for _, setting := range args[1:] {
		key, value, _ := strings.Cut(setting, "=")
		name, procedure, _ := strings.Cut(value, ":")
		imported := petest.Import{DLL: name, Procedures: strings.Split(procedure, ",")}
		switch key {
		case "needs":
			f.Imports = append(f.Imports, imported)
		case "delays":
			f.Delayed = append(f.Delayed, imported)
		case "exports":
			f.Exports = append(f.Exports, value)
		case "x86":
			f.X86 = true
		case "versioned":
			f.Version = [4]uint16{9, 1, 0, 70}
		case "version":
			_, err := fmt.Sscanf(value, "%d.%d.%d.%d", &f.Version[0], &f.Version[1], &f.Version[2], &f.Version[3])
			ts.Check(err)
		case "linker":
			_, err := fmt.Sscanf(value, "%d.%d", &f.Linker[0], &f.Linker[1])
			ts.Check(err)
		case "string":
			f.Sections = map[string][]byte{".rdata": []byte(value + "\x00")}
		case "contract":
			f = petest.APISets(name, procedure)
		default:
			ts.Fatalf("unknown setting %s", key)
		}
	}
	ts.Check(f.Write(onDisk(ts, args[0])))
}
