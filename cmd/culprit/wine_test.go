package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/culprit/culprit/internal/testing/elftest"
	"github.com/culprit/culprit/internal/testing/petest"
	"github.com/culprit/culprit/internal/testing/testenv"
	"github.com/culprit/culprit/internal/testing/winetest"
)

// desktop is a Wine with culprit.exe, and a venv whose ONNX Runtime finds an old CUDA runtime first.
type desktop struct {
	*winetest.Wine
	t *testing.T
}

const (
	venv        = `D:\my env`
	windowsPATH = `C:\app;C:\windows\system32;C:\Old CUDA\bin\;C:\New CUDA\bin`
)

func venvScripts() map[string]string {
	return map[string]string{
		"activate.bat":   "@set \"VIRTUAL_ENV=" + venv + "\"\r\n",
		"deactivate.bat": "@set VIRTUAL_ENV=\r\n",
		"Activate.ps1":   "function global:deactivate ([switch]$NonDestructive) {\r\n}\r\n# SIG # Begin signature block\r\n",
	}
}

func startWindows(t *testing.T) *desktop {
	w := &desktop{winetest.Start(t), t}
	w.Env = []string{"WINEPATH=" + windowsPATH}
	w.Build("cmd/culprit", w.C+"/app/culprit.exe")
	w.Build(winetest.Puppet, w.C+"/app/puppet.exe")
	env := w.D + "/my env"
	site := env + "/Lib/site-packages"
	w.write(env+"/pyvenv.cfg", "home = C:\\Python\r\nversion = 3.11.9\r\n")
	w.write(site+"/onnxruntime/capi/__init__.py", "")
	w.write(site+"/onnxruntime_gpu-1.20.2.dist-info/METADATA", "Name: onnxruntime-gpu\nVersion: 1.20.2\n")

	for name, text := range venvScripts() {
		w.write(env+"/Scripts/"+name, text)
	}
	if err := errors.Join(
		os.Link(w.C+"/app/puppet.exe", env+"/Scripts/python.exe"),
		petest.File{Program: true}.Write(w.C+"/Python/python.exe"),
		petest.File{}.Write(site+"/onnxruntime/capi/onnxruntime_pybind11_state.pyd"),
		petest.File{}.Write(site+"/onnxruntime/capi/onnxruntime_providers_shared.dll"),
		petest.File{Imports: []petest.Import{{DLL: "cudart64_12.dll", Procedures: []string{"cudaNew"}}}}.
			Write(site+"/onnxruntime/capi/onnxruntime_providers_cuda.dll"),
		petest.File{Exports: []string{"cudaOld"}}.Write(w.C+"/Old CUDA/bin/cudart64_12.dll"),
		petest.File{Exports: []string{"cudaNew"}}.Write(w.C+"/New CUDA/bin/cudart64_12.dll"),
	); err != nil {
		t.Fatal(err)
	}
	return w
}

func (w *desktop) write(name, text string) {
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(text), 0o644)); err != nil {
		w.t.Fatal(err)
	}
}

// expect runs culprit.exe, and looks for texts in all that it prints.
func (w *desktop) expect(args []string, status int, texts ...string) winetest.Result {
	w.t.Helper()
	result := w.Run(append([]string{`C:\app\culprit.exe`}, args...)...)
	if result.Status != status ||
		slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(result.Out+result.Err, text) }) {
		w.t.Errorf("culprit %q: want status %d and %q, got %d:\n%s%s", args, status, texts, result.Status, result.Out, result.Err)
	}
	return result
}

func onGPU(args ...string) []string { return append(args, "--gpu", "A100", "--driver", "560.94") }

func TestUnderWine(t *testing.T) {
	started := startWindows(t)
	for name, test := range map[string]func(*desktop){"look": (*desktop).look, "fix": (*desktop).fix, "run": (*desktop).run} {
		t.Run(name, func(t *testing.T) { test(&desktop{started.Wine, t}) })
	}
}

func (w *desktop) look() {
	w.expect(onGPU("check", `d:/MY ENV/../my env`), 1, "error[library-shadowed]",
		`C:\Old CUDA\bin\cudart64_12.dll`, "PowerShell  $env:PATH = '", `cmd         set "PATH=`)
	w.expect(onGPU("check", "--json", venv), 1, `"culprit": "C:\\Old CUDA\\bin\\cudart64_12.dll"`, `"cmd_commands": [`)
	w.expect([]string{"tree", `C:\Old CUDA\bin\cudart64_12.dll`}, 0, `C:\Old CUDA\bin\cudart64_12.dll`)
	w.snapshot()
	w.expect([]string{"check", `E:\none`}, 2, "no such file or directory")
	w.expect(onGPU("solve", "torch<2.9"), 0, "pip install --index-url")

	w.write(w.D+"/log.txt",
		"(base) C:\\> conda activate asr\r\nCould not locate cudnn_ops64_9.dll. Please make sure it is in your library path!\r\n")
	w.expect([]string{"explain", `D:\log.txt`}, 1, "cudnn_ops64_9.dll")

	// A Linux tree stays one: its paths, its colons and its errors.
	testenv.Glibc(w.t)
	loader, err := os.ReadFile(testenv.Loader)
	w.write(w.D+"/linux"+testenv.Loader, string(loader))
	if err := errors.Join(err,
		elftest.File{Needed: []string{"libb.so"}, RunPath: "/none:/opt/lib"}.Write(w.D+"/linux/opt/liba.so"),
		elftest.File{Soname: "libc.so.6"}.Write(w.D+"/linux/lib/libc.so.6"),
		elftest.File{Needed: []string{"libz.so"}}.Write(w.D+"/linux/opt/lib/libb.so"),
	); err != nil {
		w.t.Fatal(err)
	}
	w.expect([]string{"tree", "--root", `D:\linux`, "/opt/liba.so"}, 1, "needed by /opt/lib/libb.so")
}

// snapshot has culprit.exe record the venv under another spelling than the disk's, and reads the file on Linux.
func (w *desktop) snapshot() {
	const target, provider = `d:\MY ENV`, venv + `\Lib\site-packages\onnxruntime\capi\onnxruntime_providers_cuda.dll`
	w.expect([]string{"snapshot", target, "-o", `D:\s.gz`}, 0, "Wrote")
	linux := build(w.t)
	file := w.D + "/s.gz"
	for _, question := range [][]string{onGPU("check", target, "--all"), {"why", "cudart", target}, {"list", target}, {"tree", provider}} {
		live := w.Run(slices.Concat([]string{`C:\app\culprit.exe`, "--json"}, question)...).Out
		question = slices.DeleteFunc(question, func(word string) bool { return word == target })
		replayed, _ := exec.Command(linux, append(question, "--json", "--root", file)...).Output() // The document has the verdict.
		if diff := cmp.Diff(live, string(replayed)); diff != "" || !strings.Contains(live, "cudart64_12.dll") {
			w.t.Errorf("%s: the snapshot answers otherwise than\n%s(-live +snapshot):\n%s", question[0], live, diff)
		}
	}
}

func (w *desktop) fix() {
	w.expect(onGPU("fix", venv, "--yes"), 1, "Ready for the next activation")
	w.expect(onGPU("fix", venv, "--yes"), 1, "Nothing was changed.", "activate this environment again")
	session := w.Prompt(`"`+venv+`\Scripts\activate.bat"`, strings.Join(onGPU("culprit", "check", `"`+venv+`"`), " "),
		`"`+venv+`\Scripts\deactivate.bat"`, "puppet env PATH")
	if !strings.Contains(session.Out, "No error found") || !slices.Equal(winetest.Shown(session.Out), []string{windowsPATH}) {
		w.t.Errorf("activating should mend the fault, and deactivating put PATH back:\n%s%s", session.Out, session.Err)
	}
	signed, _ := os.ReadFile(w.D + "/my env/Scripts/Activate.ps1")
	if !strings.HasSuffix(string(signed), "culprit <<<\n# SIG # Begin signature block\r\n") {
		w.t.Errorf("the fix should come just before the signature:\n%s", signed)
	}

	w.expect([]string{"fix", "--undo", "--yes", venv}, 0, `restore   D:\my env\Scripts\activate.bat`, "Undone.")
	for name, want := range venvScripts() {
		if got, _ := os.ReadFile(w.D + "/my env/Scripts/" + name); string(got) != want {
			w.t.Errorf("undoing left %s as %q", name, got)
		}
	}
	if _, err := os.Stat(w.D + "/my env/.culprit"); err == nil {
		w.t.Error("the empty journal stays")
	}

	// The redirection holds the file open, as another fix would.
	w.write(w.D+"/my env/.culprit/lock", "")
	held := w.Prompt(`culprit fix --yes "` + venv + `" < "` + venv + `\.culprit\lock"`)
	if !strings.Contains(held.Out+held.Err, "another `culprit fix` is at work") {
		w.t.Errorf("the lock keeps nobody out:\n%s%s", held.Out, held.Err)
	}
}

func (w *desktop) run() {
	const complaint = `OSError: [WinError 126] Error loading "C:\x\torch\lib\fbgemm.dll" or one of its dependencies.`
	result := w.expect([]string{"run", "--", "puppet", "fail", "7", complaint}, 7, "from its error output alone", "error[library-missing]")
	if result.Out != "output\n" || !strings.HasPrefix(result.Err, complaint+"\n") {
		w.t.Errorf("the command's streams were changed: %+v", result)
	}
	w.expect([]string{"run", "--", "puppet", "fail", "0xC0000135", ""}, 0x35, "status 0xC0000135 (a DLL was not found)")
	w.expect([]string{"run", "--", "none"}, 127, "cannot run none")
	if result := w.expect([]string{"run", "--", "puppet", "fail", "0xC000013A", complaint}, 0x3A); result.Err != complaint+"\n" {
		w.t.Errorf("a command that Ctrl-C ended is diagnosed: %s", result.Err)
	}

	w.write(w.C+"/app/wrapper.bat", "@puppet args %*\r\n")
	words := []string{"numpy<2", "a b&echo"}
	if got := winetest.Shown(w.expect(append([]string{"run", "--", "wrapper"}, words...), 0).Out); !slices.Equal(got, words) {
		w.t.Errorf("a batch file got %q", got)
	}
	if left, _ := filepath.Glob(w.C + "/*/*/culprit-*"); left != nil {
		w.t.Errorf("scratch folders stay: %q", left)
	}
}
