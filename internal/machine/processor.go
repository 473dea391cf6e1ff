package machine

import (
	"slices"
	"strings"
)

// Processor is what the loader's choice of optimised libraries depends on.
type Processor struct {
	Intel bool
	flags []string
}

// Processor describes the first processor. A root folder without its own
// /proc would run on this one.
func (m *Machine) Processor() Processor {
	text, err := m.Keeping(processorExcerpt{}).ReadHead("/proc/cpuinfo", firstProcessorSize)
	if err != nil && m.Root != "" {
		return Live().Processor()
	}
	processor := Processor{Intel: strings.Contains(text, "GenuineIntel")}
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(line, ":")
		if key = strings.TrimSpace(key); key == "flags" || key == "Features" {
			processor.flags = strings.Fields(value)
			break
		}
	}
	return processor
}

// Has reports whether the processor has all the features, in the kernel's names.
func (p Processor) Has(features ...string) bool {
	return !slices.ContainsFunc(features, func(feature string) bool { return !slices.Contains(p.flags, feature) })
}

const firstProcessorSize = 8 << 10

type processorExcerpt struct{}

func (processorExcerpt) Of(file Original) (string, bool) {
	return file.Found(file.Head(firstProcessorSize), `(?m)GenuineIntel|^(?:flags|Features)\s*:.*`), true
}
