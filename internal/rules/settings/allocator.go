package settings

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/typo"
)

// allocatorVariable is read by every release, and hides the newer name wherever it is set.
const allocatorVariable = "PYTORCH_CUDA_ALLOC_CONF"

// judgeAllocator follows c10/core/AllocatorConfig.cpp and c10/cuda/CUDAAllocatorConfig.cpp, as far as 2.5 to 2.14 agree.
func judgeAllocator(r reading) *fault {
	if !r.subject.UsesGPU() {
		return nil
	}
	const cudaFile = "torch/lib/libc10_cuda.so"
	if r.variable != allocatorVariable {
		_, hidden := r.Machine.LookupEnv(allocatorVariable)
		if hidden || !vocabularyOf(r, []string{cudaFile}, allocatorVariable).has(r.variable) {
			return nil
		}
	}
	names := vocabularyOf(r, []string{cudaFile, "torch/lib/libc10.so"}, "garbage_collection_threshold")
	options := splitOptions(r.value)
	for _, o := range options {
		if reason := whyRefused(o, options, names); reason != "" {
			return &fault{
				severity: finding.Error, effect: "GPU work in PyTorch will fail", reason: reason,
				alias: allocatorVariable, better: []string{correctOptions(r.value, names)},
			}
		}
	}
	return nil
}

type option struct{ name, value string }

func (o option) String() string { return o.name + ":" + o.value }

// splitOptions reads as the most lenient releases do, which ignore blanks and take any token for a colon or a comma.
func splitOptions(value string) (options []option) {
	const token = `\[[^\]]*\]|[,:\[\]]|[^,:\[\]]+`
	// An option takes four tokens: its name, a colon, its value and a comma.
	const name, given, length = 0, 2, 4
	tokens := regexp.MustCompile(token).FindAllString(strings.Join(strings.Fields(value), ""), -1)
	for parts := range slices.Chunk(tokens, length) {
		o := option{name: parts[name]}
		if len(parts) > given {
			o.value = parts[given]
		}
		options = append(options, o)
	}
	return options
}

// whyRefused returns "" for an option that PyTorch may accept among all of these.
func whyRefused(o option, all []option, names vocabulary) string {
	switch {
	case strings.ContainsAny(o.name, ",:[]"):
		return fmt.Sprintf("has %q where an option should begin", o.name)
	case strings.Contains(o.name, "="):
		return fmt.Sprintf("has %s, where PyTorch wants a colon for the equals sign", o.name)
	case strings.ContainsAny(o.name, `"'`):
		return "has quotes in the value itself"
	case o != all[0] && regexp.MustCompile(`^(?:True|False|[\d.]+)$`).MatchString(o.name):
		return "lacks a comma between two options"
	case names.lacks(o.name), optionMeant(o.name) != o.name:
		return fmt.Sprintf("has %s, an option that this PyTorch does not know", o.name)
	case o.value == "":
		return fmt.Sprintf("gives %s no value", o.name)
	}
	if wanted := unmetDemand(o, all); wanted != "" {
		return fmt.Sprintf("has %s, where PyTorch wants %s", o, wanted)
	}
	return ""
}

// unmetDemand says what an option takes, if that is not what it was given. Like C++, it reads a number up to the first other character.
func unmetDemand(o option, all []option) string {
	const usualSegment = 20
	switch {
	case isSwitch(o.name) && o.value != "True" && o.value != "False":
		return "True or False"
	case o.name == "backend" && o.value != "native" && !strings.HasSuffix(o.value, "MallocAsync"):
		return "native or cudaMallocAsync"
	case o.name == "garbage_collection_threshold":
		share, err := strconv.ParseFloat(regexp.MustCompile(`^\+?\d*\.?\d*(?:[eE][+-]?\d+)?`).FindString(o.value), 64)
		if err != nil || share <= 0 || share >= 1 {
			return "a number between 0 and 1"
		}
	case o.name == "max_split_size_mb":
		size, err := strconv.ParseFloat(regexp.MustCompile(`^[+-]?\d+`).FindString(o.value), 64)
		resized := slices.ContainsFunc(all, func(other option) bool { return other.name == "large_segment_size_mb" })
		if err != nil || (0 <= size && size < usualSegment && !resized) {
			return "a number of at least 20"
		}
	}
	return ""
}

// optionMeant sees through a slip in one of the common options. The files may spell that too, as the end of a longer text.
func optionMeant(name string) string {
	for _, common := range []string{"expandable_segments", "max_split_size_mb", "garbage_collection_threshold"} {
		if typo.IsSlip(name, common) {
			return common
		}
	}
	return name
}

func isSwitch(name string) bool {
	return name == "expandable_segments" || strings.HasPrefix(name, "pinned_use_") || strings.HasPrefix(name, "release_lock_on_")
}

// correctOptions mends the usual slips, and leaves out the options that are still refused.
func correctOptions(value string, names vocabulary) string {
	value = strings.NewReplacer("=", ":", ";", ",", `"`, "", "'", "").Replace(value)
	value = regexp.MustCompile(`(\w)\s+([a-z])`).ReplaceAllString(value, "$1,$2")
	var kept []string
	for _, match := range regexp.MustCompile(`([a-z]\w*)\s*:\s*(\[[\d:,> ]*\]|[\w.+-]+)`).FindAllStringSubmatch(value, -1) {
		o := option{name: optionMeant(match[1]), value: match[2]}
		if on, err := strconv.ParseBool(o.value); err == nil && isSwitch(o.name) {
			o.value = "False"
			if on {
				o.value = "True"
			}
		}
		if whyRefused(o, []option{o}, names) == "" {
			kept = append(kept, o.String())
		}
	}
	return strings.Join(kept, ",")
}
