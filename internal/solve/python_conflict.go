package solve

import (
	"fmt"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/version"
)

// unsupportedGPU reports a driver from before a GPU's time, with which no build can work.
func unsupportedGPU(needs Needs) *finding.Finding {
	for _, gpu := range needs.GPUs {
		if first, known := gpu.FirstToolkit(); known && needs.Driver.Major() < first.Driver.Major() {
			update := fmt.Sprintf("as root, update the driver to %d or later", first.Driver.Major())
			if gpu.IsJetson() {
				update = nvidia.MoveToJetPack(first.Driver)
			}
			driver := nvidia.NameDriver(needs.Driver, gpu.IsJetson())
			return &finding.Finding{
				Cause: cause.DriverOld, Severity: finding.Error, Culprit: "nvidia driver", Evidence: []finding.Evidence{},
				Summary: fmt.Sprintf("no build can work: %s came with CUDA %s, after %s", gpu, first.CUDA, driver),
				Fixes:   []finding.Fix{advice(update)},
			}
		}
	}
	return nil
}

// nearestFirst lists the numbers from oldest to newest by their distance from one, upward first.
func nearestFirst(own, oldest, newest int) (numbers []int) {
	for n := newest; n >= oldest; n-- {
		numbers = append(numbers, n)
	}
	distance := func(n int) int { return max(n-own, own-n) }
	slices.SortStableFunc(numbers, func(a, b int) int { return distance(a) - distance(b) })
	return numbers
}

// noBuild finds each of the wants and needs without which there would be a build.
func noBuild(framework string, wants []PythonWant, needs Needs) *finding.Finding {
	found := &finding.Finding{Cause: cause.PackageIncompatible, Severity: finding.Error, Culprit: framework}
	runs, _ := knownRuns(framework)
	found.Add("known", framework+" "+strings.Join(runs, ", "))
	offer := func(format string, args ...any) {
		found.Fixes = append(found.Fixes, advice(fmt.Sprintf(format, args...)))
	}
	for i, want := range wants {
		relaxed := slices.Clone(wants)
		relaxed[i] = PythonWant{Name: want.Name}
		if builds := candidates(framework, relaxed, needs); builds != nil && want.Name == framework {
			offer("relax %s: there is %s", want.Text, builds[0])
		} else if builds != nil {
			offer("relax %s: there is %s %s, with %s", want.Text, want.Name, builds[0].With[want.Name], builds[0])
		}
	}
	scope := ""
	if builds := candidates(framework, nil, needs); builds != nil {
		scope = " within the bounds"
		if found.Fixes == nil {
			offer("relax the bounds: there is %s", builds[0])
		}
	}
	found.Summary = fmt.Sprintf("no known build of %s suits %s%s", framework, strings.Join(needs.parts(), ", "), scope)
	anyDriver := needs
	anyPython := needs
	anyDriver.Driver = ""
	anyPython.Python = ""
	if builds := candidates(framework, wants, anyPython); builds != nil {
		// The nearest Python may have only old builds, so the nearest that has the newest is named too.
		var offered bool
		const oldestMinor, newestMinor = 6, 20
		for _, minor := range nearestFirst(needs.Python.Field(1), oldestMinor, newestMinor) {
			other := needs
			other.Python = version.Of(3, minor)
			fitting := candidates(framework, wants, other)
			newest := fitting != nil && fitting[0].Version == builds[0].Version
			if newest || (fitting != nil && !offered) {
				offer("use Python %s: there is %s", other.Python, fitting[0])
				offered = true
			}
			if newest {
				break
			}
		}
	}
	if nvidia.AnyJetson(needs.GPUs) {
		found.Fixes = append(found.Fixes, jetsonFixes(framework, wants, needs)...)
	} else if builds := candidates(framework, wants, anyDriver); builds != nil {
		if found.Fixes == nil {
			found.Cause = cause.DriverOld
			found.Culprit = "nvidia driver"
		}
		oldest := slices.MinFunc(builds, func(a, b Build) int { return version.Compare(a.CUDA, b.CUDA) })
		offer("as root, update the driver to %s or later, for %s", nvidia.DriverFloor(oldest.CUDA, needs.Windows), oldest)
	}
	switch {
	case found.Fixes != nil:
	case candidates(framework, nil, Needs{GPUs: needs.GPUs}) != nil:
		offer("no single change is enough; start without bounds and without --python")
	default:
		found.Cause = cause.ArchUnsupported
		offer("build %s from source, or use another GPU", framework)
	}
	return found
}

// jetsonFixes takes the place of a driver update. The tables know only the builds for desktops and servers.
func jetsonFixes(framework string, wants []PythonWant, needs Needs) []finding.Fix {
	fixes := []finding.Fix{advice(nvidia.UseJetPackBuild(framework))}
	for _, driver := range nvidia.DriversAfter(needs.Driver) {
		needs.Driver = driver
		if builds := candidates(framework, wants, needs); builds != nil {
			return append(fixes, advice(fmt.Sprintf("%s, for %s", nvidia.MoveToJetPack(driver), builds[0])))
		}
	}
	return fixes
}
