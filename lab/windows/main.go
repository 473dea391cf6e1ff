// Command windows checks culprit against real Windows packages, with Wine as the judge.
//
//	go run ./lab/windows [-dir DIR] [-exe FILE] [CASE...]
//
// Each case gets a drive C of its own. Its program runs under Wine, culprit
// reads the drive from Linux, the first fix is applied as it is printed, and
// both run again. With -exe, culprit.exe must give the same findings under Wine.
//
// It needs Debian's wine64, mingw-w64, micromamba and uv, and about 12 GB under -dir.
package main

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
)

//go:embed cases.toml
var casesText string

// testCase is one environment. The data file explains the fields.
type testCase struct {
	Name, Base, Wheels, Setup string
	Env                       map[string]string
	Args                      []string
	Program, Fails, Works     string
	Cause, Culprit, Fix, Mend string
	Warning                   bool
}

func main() {
	log.SetFlags(0)
	cache, _ := os.UserCacheDir()
	dir := flag.String("dir", cache+"/culprit-lab/windows", "where the drives are kept")
	exe := flag.String("exe", "", "a culprit.exe to run under Wine as well")
	flag.Parse()
	var all struct {
		Programs map[string]string
		Case     []testCase
	}
	must(toml.NewDecoder(strings.NewReader(casesText)).DisallowUnknownFields().Decode(&all))
	must(os.MkdirAll(*dir, 0o755))
	run(nil, "env", "CGO_ENABLED=0", "go", "build", "-o", *dir+"/culprit", "./cmd/culprit")
	passed := 0
	total := 0
	for _, c := range all.Case {
		if flag.NArg() > 0 && !slices.Contains(flag.Args(), c.Name) {
			continue
		}
		d := newDrive(*dir, c, all.Programs[c.Program])
		err := d.score(c, *exe)
		d.stop()
		if err == nil {
			passed++
		}
		total++
		fmt.Printf("%-30s %-24s %s\n", c.Name, cmp.Or(c.Cause, "healthy"), cmp.Or(err, errors.New("ok")))
	}
	fmt.Printf("%d of %d\n", passed, total)
	if passed < total || total == 0 {
		os.Exit(1)
	}
}

func (d *drive) score(c testCase, exe string) error {
	if err := d.expect(cmp.Or(c.Fails, c.Works)); err != nil {
		return err
	}
	findings, err := d.check(c, "")
	if err != nil {
		return err
	}
	if exe != "" {
		native, err := d.check(c, exe)
		alike := func(a, b finding.Finding) bool { return a.Cause == b.Cause && a.Severity == b.Severity }
		if err != nil || !slices.EqualFunc(findings, native, alike) {
			return fmt.Errorf("culprit.exe finds %v (%w), and from Linux it is %v", native, err, findings)
		}
	}
	if c.Cause == "" {
		return noError(findings)
	}
	severity := finding.Error
	if c.Warning {
		severity = finding.Warning
	}
	if len(findings) == 0 || len(findings[0].Fixes) == 0 || noError(findings[1:]) != nil {
		return fmt.Errorf("want one finding with a fix, and got %v", findings)
	}
	first := findings[0]
	fix := findings[0].Fixes[0]
	if text := fix.Summary + " " + strings.Join(fix.Commands, " "); string(first.Cause) != c.Cause || first.Severity != severity ||
		!strings.Contains(first.Culprit, c.Culprit) || !strings.Contains(text, c.Fix) {
		return fmt.Errorf("got %s[%s] for %s: %s; fix: %s", first.Severity, first.Cause, first.Culprit, first.Summary, text)
	}
	if c.Works == "" {
		return nil
	}
	if c.Mend != "" {
		d.shell(c.Mend)
	} else {
		d.apply(fix)
	}
	findings, err = d.check(c, "")
	if err == nil && slices.ContainsFunc(findings, func(f finding.Finding) bool { return f.Cause == first.Cause }) {
		err = fmt.Errorf("the fix leaves %v", findings)
	}
	return cmp.Or(err, noError(findings), d.expect(c.Works))
}

func noError(findings []finding.Finding) error {
	for _, f := range findings {
		if f.Severity == finding.Error {
			return fmt.Errorf("error[%s]: %s", f.Cause, f.Summary)
		}
	}
	return nil
}

// expect runs the case's program under Wine, and looks for a pattern in what it prints.
func (d *drive) expect(pattern string) error {
	if output := d.wine(d.python, `C:\program.py`); !regexp.MustCompile(pattern).MatchString(output) {
		return fmt.Errorf("under Wine, the program does not print %q:\n%s", pattern, output)
	}
	return nil
}

// check diagnoses the drive from Linux, or with exe from inside.
func (d *drive) check(c testCase, exe string) ([]finding.Finding, error) {
	args := slices.Concat([]string{"check", "--json", d.python}, c.Args)
	output := ""
	if exe != "" {
		run(nil, "cp", exe, d.c+"/culprit.exe")
		output = d.wine(`C:\culprit.exe`, args...)
	} else {
		cmd := exec.Command(d.lab+"/culprit", append(args, "--root", d.c)...)
		cmd.Env = d.variables()
		text, _ := cmd.CombinedOutput() // The status follows from the findings.
		output = string(text)
	}
	var result struct {
		Findings     []finding.Finding
		Undetermined []finding.Question
	}
	if err := json.NewDecoder(strings.NewReader(output)).Decode(&result); err != nil || len(result.Undetermined) > 0 {
		return nil, fmt.Errorf("no verdict: %s", output)
	}
	return slices.DeleteFunc(result.Findings, func(f finding.Finding) bool {
		return f.Cause.Is(cause.NoFault) || f.Severity == finding.Note
	}), nil
}

// apply does what a fix prints: it sets variables, keeps lines of Python in a .pth file, and installs what is pinned.
func (d *drive) apply(fix finding.Fix) {
	for name, value := range fix.Env {
		d.env[name] = *cmp.Or(value, new(""))
	}
	var lines string
	for _, command := range fix.Commands {
		if strings.HasPrefix(command, "import os;") {
			lines += command + "\n"
		} else if _, rest, ok := strings.Cut(command, " uninstall "); ok {
			d.shell("unwheels " + strings.Join(regexp.MustCompile(`onnxruntime[\w-]*`).FindAllString(rest, -1), " "))
		} else if _, rest, ok := strings.Cut(command, " install "); ok {
			d.shell("wheels '" + strings.Join(regexp.MustCompile(`[\w\[\]-]+[=<>]=[\w.*,<>=]+`).FindAllString(rest, -1), "' '") + "'")
		}
	}
	if lines != "" {
		must(os.WriteFile(d.site+"/dlls.pth", []byte(lines), 0o644))
	}
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func run(env []string, command ...string) {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env = append(os.Environ(), env...)
	if output, err := cmd.CombinedOutput(); err != nil {
		log.Fatalf("%s: %v\n%s", command[0], err, output)
	}
}
