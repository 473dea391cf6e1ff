package device

import (
	"cmp"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/object"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/rules/rule"
	"github.com/culprit/culprit/internal/version"
)

// obstacle is what keeps some GPU code from running, and the CUDA release whose driver would remove it.
type obstacle struct {
	kind obstacleKind
	cuda version.Version
	// ptx is the version of the code, for newPTX.
	ptx version.Version
}

type obstacleKind int

const (
	// noCode is for code that no driver would run on this GPU.
	noCode obstacleKind = iota
	newPTX
	zstdCode
	concatenatedCode
	// desktopCode is machine code for a desktop GPU, on an Orin.
	desktopCode
)

// driver returns the first driver that removes the obstacle, or "" if that is newer than the tables.
func (o obstacle) driver() version.Version {
	toolkit, _ := nvidia.ToolkitFor(o.cuda)
	return toolkit.Driver
}

// lesser returns the obstacle that the smaller update removes.
func lesser(a, b obstacle) obstacle {
	if a.kind == noCode || b.cuda.Before(a.cuda) {
		return b
	}
	return a
}

// demandOf returns the most that an image asks of the driver. Its cuda is "" if the image asks nothing.
func demandOf(image object.GPUImage, capability nvidia.Capability) (most obstacle, fits bool) {
	fits, since := capability.Runs(nvidia.Capability(image.Capability), image.Suffix, image.PTX != "")
	raise := func(applies bool, demand obstacle) {
		if applies && !demand.cuda.Before(most.cuda) {
			most = demand
		}
	}
	raise(image.Zstd, obstacle{kind: zstdCode, cuda: nvidia.DriverSince().Zstd})
	raise(image.Concatenated, obstacle{kind: concatenatedCode, cuda: nvidia.DriverSince().Concatenated})
	raise(since != "", obstacle{kind: desktopCode, cuda: since})
	if image.PTX != "" {
		const afterEveryKnown = "999"
		toolkit, _ := nvidia.ToolkitForPTX(image.PTX)
		raise(true, obstacle{kind: newPTX, cuda: cmp.Or(toolkit.CUDA, afterEveryKnown), ptx: image.PTX})
	}
	return most, fits
}

// coverage counts how the bundles of GPU code in one file suit one GPU.
type coverage struct {
	bundles, usable int
	// obstacle is the least of those in the way of the other bundles.
	obstacle obstacle
	targets  []object.GPUImage
}

// lacking allows for libraries that keep some kernels for one generation only.
func (c coverage) lacking() bool { return c.usable*10 < c.bundles }

// cover stops as soon as most of a fair sample is usable, so that a healthy
// library of a gigabyte costs a few dozen small reads.
func cover(file *object.File, capability nvidia.Capability, driver version.Version) (c coverage) {
	const sample = 8
	const enough = object.BundlesThatDecide
	level, beyond := nvidia.DriverLevel(driver)
	for images := range file.GPUCode() {
		c.bundles++
		var least obstacle
		usable := false
		for _, image := range images {
			target := object.GPUImage{Capability: image.Capability, Suffix: image.Suffix, PTX: image.PTX.Cut(1)}
			if !slices.Contains(c.targets, target) {
				c.targets = append(c.targets, target)
			}
			switch demand, fits := demandOf(image, capability); {
			case !fits:
			case !beyond && level.CUDA.Before(demand.cuda):
				least = lesser(least, demand)
			default:
				usable = true
			}
		}
		if usable {
			c.usable++
		} else {
			c.obstacle = lesser(c.obstacle, least)
		}
		if (c.bundles >= sample && 2*c.usable >= c.bundles) || c.bundles >= enough {
			break
		}
	}
	return c
}

// uncovered is a file that has no usable code for a GPU.
type uncovered struct {
	coverage
	subject *plan.Framework
	file    string
	device  nvidia.Device
	// avoidable says that the program has other code for the GPU, and may choose between them.
	avoidable bool
}

// limit softens the fault of code that need never be launched.
func (u uncovered) limit(severity finding.Severity) finding.Severity {
	if u.avoidable {
		return severity.AtMost(finding.Warning)
	}
	return severity
}

// codeSurvey is what the subjects' GPU code lacks, and what that depends on and is not known.
type codeSurvey struct {
	gaps      []uncovered
	questions []finding.Question
}

var gpuCode = rule.Derived[*codeSurvey]{Compute: surveyCode}

// uncoveredCode looks at each subject's GPU code once, for all the rules that need it.
func uncoveredCode(f *rule.Facts) []uncovered { return gpuCode.Of(f).gaps }

func surveyCode(f *rule.Facts) *codeSurvey {
	survey := new(codeSurvey)
	for _, subject := range f.CUDASubjects() {
		// Extensions are replaced together with what they extend.
		if slices.ContainsFunc(survey.gaps, func(gap uncovered) bool { return gap.subject == subject.Base }) {
			continue
		}
		for _, device := range distinctGPUs(f.VisibleGPUs()) {
			gaps, questions := gapsOf(f, subject, device)
			survey.gaps = append(survey.gaps, gaps...)
			survey.questions = append(survey.questions, questions...)
		}
	}
	return survey
}

// gapsOf judges the code of a subject, and of the libraries that it links, for one GPU.
func gapsOf(f *rule.Facts, subject *plan.Framework, device nvidia.Device) (gaps []uncovered, questions []finding.Question) {
	driver := f.DriverVersion()
	anyUsable := false
	for _, part := range append([]*plan.Framework{subject}, subject.Linked...) {
		for _, name := range codeFiles(f, part) {
			if device.Capability == 0 {
				if f.LocalGPU() {
					questions = append(questions,
						finding.Ask("whether "+subject.Title+" has code for this GPU, whose generation is not known",
							"give --gpu what `nvidia-smi --query-gpu=compute_cap --format=csv` shows").About(finding.CodeFit, subject.Name))
				}
				return nil, questions
			}
			c := cover(f.Open(name), device.Capability, driver)
			anyUsable = anyUsable || c.usable > 0
			if c.lacking() {
				gaps = append(gaps, uncovered{coverage: c, subject: part, file: name, device: device})
			} else if driver == "" {
				questions = append(questions, askIfDriverDecides(f, subject, name, device)...)
			}
		}
	}
	for i := range gaps {
		gaps[i].avoidable = anyUsable && gaps[i].subject != subject
	}
	return gaps, questions
}

// codeFiles leaves out NVIDIA's own libraries, some of which keep code where it cannot be seen.
func codeFiles(f *rule.Facts, subject *plan.Framework) (names []string) {
	for _, pattern := range subject.Code {
		names = append(names, subject.Files(f.Inventory, pattern)...)
	}
	return slices.DeleteFunc(names, func(name string) bool {
		return f.Open(name) == nil || f.Open(name).Contents == nil || knowledge.LibraryOf(name) != nil
	})
}

func distinctGPUs(devices []nvidia.Device) (distinct []nvidia.Device) {
	for _, device := range devices {
		if !slices.ContainsFunc(distinct, func(d nvidia.Device) bool { return d.Capability == device.Capability }) {
			distinct = append(distinct, device)
		}
	}
	return distinct
}

// describeCode lists the targets of a file's code, and names the file.
func describeCode(f *rule.Facts, gap uncovered) string {
	targets := slices.Clone(gap.targets)
	slices.SortFunc(targets, func(a, b object.GPUImage) int { return cmp.Or(len(a.PTX)-len(b.PTX), a.Capability-b.Capability) })
	var names []string
	for _, image := range targets {
		names = append(names, image.String())
	}
	return strings.Join(slices.Compact(names), " ") + ", in " + f.Describe(gap.file)
}

// askIfDriverDecides keeps an Orin of unknown release from passing on desktop code.
func askIfDriverDecides(f *rule.Facts, subject *plan.Framework, file string, device nvidia.Device) (questions []finding.Question) {
	if !device.Capability.IsJetson() {
		return questions
	}
	first, _ := device.Capability.FirstToolkit()
	if c := cover(f.Open(file), device.Capability, first.Driver); c.lacking() {
		questions = append(questions,
			finding.Ask("whether that release of JetPack runs the GPU code of "+subject.Title+", which takes CUDA "+string(c.obstacle.cuda),
				"run culprit on the Jetson itself, or give --driver").About(finding.CodeFit, subject.Name))
	}
	return questions
}
