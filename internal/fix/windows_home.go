package fix

import (
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/journal"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/remedy"
	"github.com/culprit/culprit/internal/shell"
)

// windowsHome is a conda or virtual environment of the running Windows.
type windowsHome struct{ environmentHome }

// windowsHomeOf finds no home for kernels, Julia projects and pixi, whose fixes have not been tried on Windows.
func windowsHomeOf(d *diagnose.Diagnosis) Home {
	if runtime.GOOS != "windows" || d.Options.Kernel != nil || d.Julia != nil || !d.Isolated() ||
		!inventory.IsEnvironment(d.Machine, d.Prefix) ||
		(d.Conda != nil && d.Conda.Manager() == "pixi") {
		return nil
	}
	return windowsHome{environmentHome{d.Inventory}}
}

// appliesOnWindows reports whether `culprit fix` can make a change there.
func appliesOnWindows(d *diagnose.Diagnosis, proposal finding.Remedy) bool {
	home, ok := windowsHomeOf(d).(windowsHome)
	unwritable := func(edit finding.VariableEdit) bool { return !home.scripts().canWrite(edit) }
	if !ok || proposal.ChangesFiles() || slices.ContainsFunc(proposal.Variables, unwritable) {
		return false
	}
	if proposal.Packages == nil {
		return true
	}
	return !slices.ContainsFunc(remedy.PackageCommands(d.Inventory, proposal.Packages), func(command []string) bool {
		_, command = shell.CutVariable(command)
		// The two mambas do not start under Wine.
		return strings.Contains(path.Base(command[0]), "mamba") || shell.IsBatch(d.Machine.LookPath(command[0]))
	})
}

func (h windowsHome) Scope() string {
	return "Variables change when this environment is activated in PowerShell or cmd, and change back when it is " +
		"deactivated; activate it again now. " +
		"A program that is started without activation, as by an editor, a notebook or `uv run`, is not covered: use `culprit run --fix`."
}

func (h windowsHome) isConda() bool { return h.Conda != nil && h.Conda.Dir == h.Prefix }

func (h windowsHome) scripts() windowsScripts {
	if h.isConda() {
		return windowsScripts{h.Machine.Native(h.Prefix), "CONDA_PREFIX"}
	}
	return windowsScripts{h.Machine.Native(h.Prefix), "VIRTUAL_ENV"}
}

// windowsDialect is one of the two shells.
type windowsDialect struct {
	extension string
	// start and end enclose a block, and lead goes before each of its lines.
	start, end, lead string
	// succeed ends a script of conda's, which gives up if cmd has an old error to report.
	succeed string
	write   func(windowsScripts, finding.VariableEdit) (activate, deactivate []string)
}

var (
	batch = windowsDialect{
		".bat", "@rem written by culprit fix; culprit fix --undo removes it\r\n", `@rem "` + shell.BlockEnding + "\"\r\n",
		"@", "@exit /b 0\r\n", windowsScripts.batch,
	}
	powerShell = windowsDialect{".ps1", shell.BlockStart, shell.BlockEnd, "", "", windowsScripts.powerShell}
)

func (d windowsDialect) blocks(scripts windowsScripts, edits []finding.VariableEdit) (activate, deactivate string) {
	text := func(lines []string) (text string) {
		for _, line := range lines {
			if !strings.HasPrefix(line, ":") {
				line = d.lead + line
			}
			text += line + "\r\n"
		}
		return text
	}
	for _, edit := range edits {
		in, out := d.write(scripts, edit)
		activate += text(in)
		deactivate += text(out)
	}
	return d.start + activate + d.end, d.start + deactivate + d.end
}

func (h windowsHome) Files(edits []finding.VariableEdit) (files []journal.File, err error) {
	if h.isConda() {
		for _, d := range []windowsDialect{batch, powerShell} {
			activate, deactivate := d.blocks(h.scripts(), edits)
			files = append(files, condaScripts(h.Prefix, d.extension, activate+d.succeed, deactivate+d.succeed)...)
		}
		return files, nil
	}
	for _, name := range []string{"deactivate.bat", "activate.bat", "Activate.ps1"} {
		d := batch
		if path.Ext(name) == powerShell.extension {
			d = powerShell
		}
		// Tools disagree on the case, and replacing a file would change it.
		found := h.Machine.Glob(h.Prefix+"/Scripts", "*"+name)
		i := slices.IndexFunc(found, func(file string) bool { return strings.EqualFold(path.Base(file), name) })
		if i < 0 {
			return nil, fmt.Errorf("%s/Scripts has no %s, so a change could not be kept to this environment", h.Prefix, name)
		}
		script, err := h.Machine.Keeping(machine.Script{}).ReadText(found[i])
		if err != nil {
			return nil, err
		}
		activate, deactivate := d.blocks(h.scripts(), edits)
		switch script = shell.WithoutBlocks(script, d.start, d.end); name {
		case "deactivate.bat":
			script = deactivate + script
		case "activate.bat":
			script = endLine(script) + activate
		default:
			if script, err = splicePowerShell(script, activate, deactivate); err != nil {
				return nil, fmt.Errorf("%s %w", found[i], err)
			}
		}
		files = append(files, textFile(found[i], script))
	}
	return files, nil
}

func endLine(script string) string {
	if strings.HasSuffix(script, "\n") {
		return script
	}
	return script + "\r\n"
}

// splicePowerShell keeps python.org's signature last, since PowerShell refuses a script with code after one.
func splicePowerShell(script, activate, deactivate string) (string, error) {
	code := script
	signature := ""
	if at := strings.Index(script, "# SIG # Begin signature block"); at >= 0 {
		code = script[:at]
		signature = script[at:]
	}
	text, ok := dialect{opensDeactivate: "function global:deactivate"}.splice(code, activate, deactivate)
	if !ok {
		return "", errNoDeactivate
	}
	return text + signature, nil
}
