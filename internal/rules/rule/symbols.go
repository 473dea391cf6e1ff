package rule

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/version"
)

// ShortName is "libnvJitLink" for any file of that library.
func ShortName(file string) string {
	stem, _ := knowledge.SplitName(file)
	if strings.HasPrefix(path.Base(file), "lib") && !knowledge.IsDLL(file) {
		return "lib" + stem
	}
	return path.Base(file)
}

// ReadableSymbol demangles a C++ name, and shortens a long one.
func ReadableSymbol(name string) string {
	const maxLength = 160
	// The limit is a power of two that keeps a crafted name from expanding without end.
	text := demangle.Filter(readableMSVC(name), demangle.MaxLength(12))
	text = strings.NewReplacer(
		"std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >", "std::__cxx11::string",
		"std::basic_string<char, std::char_traits<char>, std::allocator<char> >", "std::string").Replace(text)
	if len(text) > maxLength {
		return text[:maxLength] + "…"
	}
	return text
}

// readableMSVC turns the plain forms of Microsoft's mangling, such as "?warn@c10@@YAXXZ", into "c10::warn".
func readableMSVC(symbol string) string {
	qualified, _, mangled := strings.Cut(strings.TrimPrefix(symbol, "?"), "@@")
	if !mangled || !strings.HasPrefix(symbol, "?") || strings.ContainsAny(qualified, "?$") {
		return symbol
	}
	names := strings.Split(qualified, "@")
	slices.Reverse(names)
	return strings.Join(names, "::")
}

// ShortSymbol drops a C++ function's parameters.
func ShortSymbol(name string) string {
	return demangle.Filter(readableMSVC(name), demangle.NoParams, demangle.NoTemplateParams, demangle.MaxLength(8))
}

// IsStandardCxx reports whether a symbol belongs to the C++ standard library.
func IsStandardCxx(symbol string) bool {
	return strings.HasPrefix(symbol, "_Z") && strings.HasPrefix(strings.TrimLeft(symbol[2:], "NKTVIS"), "t")
}

// IsTorchSymbol reports whether a symbol belongs to PyTorch.
func IsTorchSymbol(symbol string) bool {
	if strings.HasPrefix(symbol, "?") {
		return slices.ContainsFunc([]string{"@c10@", "@at@", "@torch@", "@caffe2@"}, func(namespace string) bool {
			return strings.Contains(symbol, namespace)
		})
	}
	name := strings.TrimLeft(strings.TrimPrefix(symbol, "_Z"), "NKTVIS")
	for _, namespace := range []string{"3c10", "2at", "5torch", "6caffe2", "4c10d", "aoti_torch_", "torch_"} {
		if strings.HasPrefix(name, namespace) {
			return true
		}
	}
	return false
}

// IsTorchLibrary reports whether a file name is one of PyTorch's own.
func IsTorchLibrary(name string) bool {
	if knowledge.IsDLL(name) {
		return name == "torch.dll" || strings.HasPrefix(name, "torch_") || strings.HasPrefix(name, "c10")
	}
	return strings.HasPrefix(name, "libtorch") || strings.HasPrefix(name, "libc10")
}

// IsLibrary reports whether a file name is that of a library, in any version. A name with a hash is not.
func IsLibrary(name, stem string) bool {
	return strings.HasPrefix(name, "lib"+stem+".so") || nvidia.IsDLLOf(stem, name)
}

// GCCOf returns the GCC release that introduced a symbol version, from the ABI
// page of the libstdc++ manual, or "".
func GCCOf(symbolVersion string) version.Version {
	return map[string]version.Version{
		"GLIBCXX_3.4.26": "9.1", "GLIBCXX_3.4.27": "9.2", "GLIBCXX_3.4.28": "9.3", "GLIBCXX_3.4.29": "11.1", "GLIBCXX_3.4.30": "12.1",
		"GLIBCXX_3.4.31": "13.1", "GLIBCXX_3.4.32": "13.2", "GLIBCXX_3.4.33": "14.1", "GLIBCXX_3.4.34": "15.1",
		"CXXABI_1.3.12": "9.1", "CXXABI_1.3.13": "11.1", "CXXABI_1.3.14": "13.1", "CXXABI_1.3.15": "14.1",
	}[symbolVersion]
}

// NewestVersion picks the most demanding of several missing versions.
func NewestVersion(problems []loader.Problem) string {
	return slices.MaxFunc(problems, func(a, b loader.Problem) int {
		return cmp.Or(version.Compare(GCCOf(a.Name), GCCOf(b.Name)), version.Compare(version.Find(a.Name), version.Find(b.Name)))
	}).Name
}
