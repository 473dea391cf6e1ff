package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/report"
)

// scenario is one state of a depot. Its fields change the healthy state.
type scenario struct {
	name string
	// shell runs before both programs, in their shell.
	shell    string
	unlisted bool
	// without is a file to leave out of the cuDNN artifact.
	without string
	// keepCache runs on the precompile cache that the scenario before left.
	keepCache bool
	driver    bool
	// borderline scenarios depend on the size of Julia's heap, so a warning is the right prediction.
	borderline bool
	// cause must be among culprit's findings.
	cause cause.ID
}

// observe loads the packages, and prints the verdict and the files that are mapped.
const observe = `ok = try
    @eval using CUDNN_jll
    true
catch problem
    println(stderr, first(sprint(showerror, problem), 300))
    println(stderr, "a second using: ", try @eval(using CUDNN_jll); "no error" catch; "fails again" end)
    false
end
println(ok)
foreach(line -> println(last(split(line))), eachline("/proc/self/maps"))`

// compareLoads builds depots of the real JLLs around real libraries, and compares
// the verdict and the NVIDIA files that real Julia maps with the prediction.
func compareLoads(args []string) error {
	flags := flag.NewFlagSet("load", flag.ExitOnError)
	var d depot
	flags.StringVar(&d.julia, "julia", "", "the path of the Julia to compare with")
	flags.StringVar(&d.sources, "sources", "",
		"a folder with checkouts named Preferences, JLLWrappers, CUDA_Driver_jll, CUDA_Runtime_jll and CUDNN_jll")
	flags.StringVar(&d.cuda, "cuda", "", "a folder below which CUDA 11's libraries lie, as */lib/*")
	flags.StringVar(&d.cudnn, "cudnn", "", "a folder of cuDNN 8's libraries")
	other := flags.String("other-cudnn", "", "a folder of another cuDNN 8's libraries")
	_ = flags.Parse(args) // It exits on an error.

	var err error
	if d.dir, err = os.MkdirTemp("", "culprit-julia"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(d.dir) }()
	for _, s := range []scenario{
		{name: "healthy"},
		{name: "another cuDNN on LD_LIBRARY_PATH", shell: "export LD_LIBRARY_PATH=" + *other, keepCache: true},
		{name: "address limit", shell: "ulimit -v 2000000", keepCache: true, cause: "address-space-limit"},
		{name: "address limit, inside cuDNN", shell: "ulimit -v 2950000", keepCache: true, cause: "address-space-limit"},
		{name: "address limit, borderline", shell: "ulimit -v 3500000", keepCache: true, cause: "address-space-limit", borderline: true},
		{name: "ample address limit", shell: "ulimit -v 8000000", keepCache: true},
		{name: "partial artifact", without: "libcudnn_cnn_train.so", keepCache: true, cause: "corrupt-file"},
		{name: "preference ignored, no driver", unlisted: true, cause: "preference-ignored"},
		{name: "a driver appears, cache kept", unlisted: true, keepCache: true, driver: true, cause: "stale-build"},
		{name: "a driver, cache deleted", unlisted: true, driver: true},
	} {
		err = errors.Join(err, compareLoad(&d, s))
	}
	return err
}

func compareLoad(d *depot, s scenario) error {
	if err := d.build(s); err != nil {
		return err
	}
	command := func(args ...string) *exec.Cmd {
		cmd := exec.Command("sh", append([]string{"-c", s.shell + "\nexec \"$@\"", "sh"}, args...)...)
		cmd.Env = append(os.Environ(), "JULIA_DEPOT_PATH="+d.dir+":", "HOME="+d.dir, "JULIA_CUDA_USE_COMPAT=false")
		if s.driver {
			cmd.Env = append(cmd.Env, "LD_LIBRARY_PATH="+d.dir+"/driver")
		}
		return cmd
	}
	check, err := culprit[report.Check](command("culprit", "check", "--json", "--host", d.julia, d.dir+"/project"))
	if err != nil {
		return err
	}
	var predicted, mapped, causes []string
	for _, library := range check.Checked[0].Libraries {
		predicted = append(predicted, library.RealPath)
	}
	loads := check.Checked[0].Frameworks[0].Loads
	for _, found := range check.Findings {
		causes = append(causes, fmt.Sprintf("%s[%s]", found.Severity, found.Cause))
	}
	actual := command(d.julia, "--startup-file=no", "--project="+d.dir+"/project", "-e", observe)
	stderr := new(strings.Builder)
	actual.Stderr = stderr
	output, _ := actual.Output() // A crash is a verdict too.
	mapped = strings.Fields(string(output))
	loaded := len(mapped) > 0 && mapped[0] == "true"
	predicted = nvidiaFiles(predicted)
	mapped = nvidiaFiles(mapped)
	fmt.Printf("%-34s Julia loads: %-5v files: %2d  %s\n", s.name, loaded, len(mapped), strings.Join(causes, " "))
	if !loaded {
		fmt.Println("   ", strings.ReplaceAll(strings.TrimSpace(stderr.String()), "\n", "\n    "))
	}
	switch {
	case loads != loaded && !s.borderline:
		return fmt.Errorf("%s: culprit predicts %v", s.name, loads)
	case loaded && !slices.Equal(predicted, mapped):
		return fmt.Errorf("%s: culprit predicts %v, and Julia maps %v", s.name, predicted, mapped)
	case s.cause != "" && !strings.Contains(strings.Join(causes, ""), string(s.cause)):
		return fmt.Errorf("%s: culprit does not report %s", s.name, s.cause)
	}
	return nil
}

// nvidiaFiles leaves out the driver, which `using` may open and close again.
func nvidiaFiles(files []string) []string {
	files = slices.DeleteFunc(files, func(file string) bool {
		return !filepath.IsAbs(file) || knowledge.LibraryOf(file) == nil || knowledge.IsDriverLibrary(file)
	})
	slices.Sort(files)
	return slices.Compact(files)
}
