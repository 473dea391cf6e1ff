package logs

import (
	"cmp"
	"strings"
)

// windowsLoad goes by the error's number where there is one, since its words are translated.
func windowsLoad(q *inquiry) {
	name := cmp.Or(base(q.path), q.name, "a DLL")
	library, suffix := splitLibrary(name)
	q.library = library
	q.what = name + " does not load"
	switch words := q.want; {
	case q.have == "1455" || containsAny(words, "paging file", "页面文件", "auslagerungsdatei", "подкачки"):
		q.favour(addressLimit, 1, "Windows has reached its commit limit").Advise("start fewer worker processes, or enlarge the paging file")
	case q.have == "193" || containsAny(words, "win32"):
		q.suppose(odds{wrongArch, 60}, odds{corrupt, 30})
	case q.have == "5" || containsAny(words, "denied", "拒绝", "verweigert", "refusé"):
		q.suppose(odds{filePermission, 1})
	case q.have == "1114" || containsAny(words, "initiali", "初始化"):
		q.favour(loadOrder, 30, "a package that was imported earlier may have loaded an older Visual C++ runtime").Advise("import the framework before any other package")
		q.favour(cxxOld, 35, "the Visual C++ runtime may be too old").Advise(installRedistributable)
		q.suppose(odds{abiMismatch, 8}, odds{wrongArch, 6})
	case q.have == "127" || q.have == "182" || q.find(dllReason) != nil:
		q.what = name + " needs a function that the DLLs it loads do not have"
		if library != nil {
			q.suppose(odds{mixedVersions, 60}, odds{shadowed, 40}, odds{loadOrder, 20})
		} else {
			q.suppose(odds{abiMismatch, 50}, odds{shadowed, 25}, odds{incompatible, 20}, odds{loadOrder, 10})
		}
	case library != nil && library.Name == "cudnn" && suffix == "8" && strings.Contains(name, "cnn_infer"):
		q.favour(missing, 60, "this part of cuDNN 8 needs zlibwapi.dll, which is not shipped with it").Advise("put the 64-bit zlibwapi.dll in the folder of cuDNN's DLLs")
		q.suppose(odds{notOnPath, 25})
	case name == "fbgemm.dll":
		q.favour(missing, 1, "in PyTorch 2.4.0 it needs libomp140.x86_64.dll, which the wheel leaves out").Advise("update PyTorch to 2.4.1 or later")
	case strings.Contains(name, "providers_cuda"):
		q.suppose(odds{otherMajor, 45}, odds{notOnPath, 35}, odds{missing, 30})
	case strings.ContainsAny(q.path, `\/`):
		// The file was named by its path, so it is something beneath it that is absent.
		q.favour(missing, 60, "a DLL that it depends on is absent, most often the Visual C++ runtime").Advise(installRedistributable)
		q.suppose(odds{notOnPath, 25}, odds{otherMajor, 15})
	case library != nil:
		absent(q)
	case containsAny(name, "flash_attn", "_cuda", "_ext") || name == "_C" && q.framework() == "torch":
		q.favour(abiMismatch, 45, "it was built for another PyTorch, whose DLLs have other names")
		q.suppose(odds{incompatible, 30}, odds{missing, 28}, odds{otherMajor, 25})
	default:
		q.strength = status
		q.suppose(odds{missing, 40}, odds{notOnPath, 35}, odds{otherMajor, 25})
	}
}

const installRedistributable = "install Microsoft's current Visual C++ redistributable for x64"
