package rules

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/inventory/origin"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/loader"
)

// The labels that most findings share.
const (
	labelNeeds = "needs"
	labelLoads = "loads"
	labelHides = "hides"
	labelFound = "found"
)

// describe gives a file's path with its version and package.
func (f *Facts) describe(name string) string {
	if details := f.Details(name); details != "" {
		return f.Machine.Tidy(name) + " (" + details + ")"
	}
	return f.Machine.Tidy(name)
}

// consumer names the module that needs something, with its package.
func (f *Facts) consumer(module *loader.Module) string {
	if module.Path == loader.BareProgram {
		return "the program"
	}
	name := path.Base(module.Path)
	if owner := f.Owner(module.Path); owner != nil && owner.Manager != inventory.Debian {
		name += " (" + owner.String() + ")"
	}
	return name
}

// needs states what the failing module asks for.
func (f *Facts) needs(x *failure) string {
	what := x.Name
	switch {
	case x.Kind == loader.UndefinedSymbol:
		what = readableSymbol(x.Name)
	case x.Kind == loader.MissingVersion:
		what = newestVersion(x.related)
	case strings.Contains(what, "/"):
		what = f.Machine.Tidy(what)
	}
	if x.Kind == loader.UndefinedSymbol && len(x.related) > 1 {
		what += " and " + finding.Count(len(x.related)-1, "more symbol")
	}
	// What Python or ctypes opens is really asked for by the framework.
	if x.Failed != nil && x.Failed.Root == nil && (x.Module == x.Process.Program || strings.Contains(x.Module.Path, "/_ctypes.") || calledByJulia(x)) {
		if x.Framework.Package == nil {
			return what
		}
		return what + ", for " + x.Framework.Package.String()
	}
	return what + ", for " + f.consumer(x.Module)
}

// loads states which file is loaded, and why that one.
func (f *Facts) loads(name string, source loader.Source) string {
	return strings.TrimSuffix(f.describe(name)+", "+f.Via(name, source), ", ")
}

// Via says which rule led to a file, and where that was set.
func (f *Facts) Via(name string, source loader.Source) string {
	text := source.String()
	switch {
	case source.Via == loader.ViaPath, source.Via == loader.ViaProgram, source.Via == "":
		return ""
	case source.Via == loader.ViaCache:
		if setting := origin.LoaderConfig(f.Machine, path.Dir(name)); setting != nil {
			text += ", listed at " + setting.String()
		}
	case source.Setting != "" && source.Setting[0] != '/':
		if source.Entry == "" {
			text += ", whose empty entry means the working folder"
		}
		text += f.setAt(source.Setting, source.Entry)
	}
	return "via " + text
}

// setAt gives the place that put an entry into a variable, as a clause, or "".
func (f *Facts) setAt(variable, entry string) string {
	if value := f.SetByScript[variable]; value != nil && *value == entry {
		return ", set by the program itself" + origin.InScript(f.Machine, f.Script, variable)
	}
	if f.OnWindows() {
		return ""
	}
	switch setting := f.origins.Of(variable, entry); {
	case setting == nil:
		return ""
	case setting.Module != "":
		return fmt.Sprintf(", set by module %s at %s", setting.Module, setting)
	default:
		return ", set at " + setting.String()
	}
}

// shortName is "libnvJitLink" for any file of that library.
func shortName(file string) string {
	stem, _ := knowledge.SplitName(file)
	if strings.HasPrefix(path.Base(file), "lib") && !knowledge.IsDLL(file) {
		return "lib" + stem
	}
	return path.Base(file)
}

func readableSymbol(name string) string {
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
		return slices.ContainsFunc([]string{"@c10@", "@at@", "@torch@", "@caffe2@"}, func(namespace string) bool { return strings.Contains(symbol, namespace) })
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

// list joins words as prose does.
func list(words []string) string {
	const most = 6
	if len(words) > most {
		words = append(words[:most-1:most-1], fmt.Sprintf("%d more", len(words)-most+1))
	}
	if n := len(words); n > 1 {
		return strings.Join(words[:n-1], ", ") + " and " + words[n-1]
	}
	return strings.Join(words, "")
}
