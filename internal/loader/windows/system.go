package windows

import (
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/object"
	"github.com/culprit/culprit/internal/parallel"
)

// System is the Windows that a process runs on. Its paths are the machine's.
type System struct {
	Machine *machine.Machine
	Store   *object.Store
	// Dir is the Windows folder. If it is "", the system's DLLs are assumed.
	Dir string
	// Current is the working folder, and Path the folders of PATH.
	Current string
	Path    []string
	// UnsafeSearch stands for the registry's SafeDllSearchMode being 0.
	UnsafeSearch bool
	// Brief reads none of Windows' own DLLs even if Dir is set, and ends each
	// search at its winner.
	Brief bool

	pairs    parallel.Memo[pair, []object.Procedure]
	verdicts parallel.Memo[searchKey, Candidate]
	lacking  parallel.Memo[string, bool]
}

// Locate returns a path as the disk spells it, whatever the case and slashes
// of name. Drive C: is the machine's root. The error says why nothing is there.
func Locate(m *machine.Machine, name string) (string, error) {
	// Windows resolves ".." in the text, before it looks at the disk.
	return spellAsOnDisk(m, path.Clean(m.Abs(machine.FromWindows(name))))
}

func spellAsOnDisk(m *machine.Machine, name string) (string, error) {
	_, err := m.Stat(name)
	if !machine.IsAbsent(err) || name == "/" || m.IsWindows() {
		return name, err
	}
	dir, err := spellAsOnDisk(m, path.Dir(name))
	base := path.Base(name)
	var entries []machine.Entry
	if err == nil {
		entries, err = m.ReadDir(dir)
	}
	if i := slices.IndexFunc(entries, func(e machine.Entry) bool { return strings.EqualFold(e.Name, base) }); i >= 0 {
		base = entries[i].Name
	}
	name = machine.Join(dir, base)
	if err == nil {
		_, err = m.Stat(name)
	}
	return name, err
}

// system32 returns the folder that a process sees under that name, or "".
func (s *System) system32(bits int) string {
	if s.Dir == "" {
		return ""
	}
	if dir, err := Locate(s.Machine, s.Dir+"/SysWOW64"); err == nil && bits == 32 {
		return dir
	}
	dir, _ := Locate(s.Machine, s.Dir+"/System32")
	return dir
}

// everyEdition names DLLs that even Server Core has. A folder that lacks one is
// a partial copy, which says nothing of what its Windows has.
const everyEdition = "advapi32 bcrypt crypt32 dnsapi iphlpapi kernel32 netapi32 ntdll rpcrt4 setupapi user32 wevtapi wintrust ws2_32"

// lacks reports whether a system folder is whole and yet has no such DLL. It goes
// by the listing, which every snapshot has, and which holds only names in .dll there.
func (s *System) lacks(dir, name string) bool {
	return s.lacking.Get(dir+"/"+key(name), func() bool {
		entries, err := s.Machine.ReadDir(dir)
		absent := func(name string) bool {
			return !slices.ContainsFunc(entries, func(e machine.Entry) bool { return strings.EqualFold(e.Name, name) })
		}
		return err == nil && strings.EqualFold(path.Ext(name), ".dll") && absent(name) &&
			!slices.ContainsFunc(strings.Fields(everyEdition), func(stem string) bool { return absent(stem + ".dll") })
	})
}

// apiSets returns the system's schema, or nil if it cannot be had.
func (s *System) apiSets() object.APISets {
	if s.Dir == "" || s.Brief {
		return nil
	}
	name, _ := Locate(s.Machine, s.Dir+"/System32/apisetschema.dll")
	file, err := s.Store.OpenPE(s.Machine, name)
	if err != nil {
		return nil
	}
	return file.APISets()
}

// knownDLLs stands in for the registry's list, which a running Windows keeps
// locked. The last four are known because others on the list need them.
const knownDLLs = ` advapi32 clbcatq combase comdlg32 coml2 difxapi gdi32 imagehlp imm32 kernel32 msctf msvcrt normaliz nsi ole32
 oleaut32 psapi rpcrt4 sechost setupapi shcore shell32 shlwapi user32 wldap32 ws2_32 kernelbase ntdll ucrtbase win32u `

// shippedDLLs are the other parts of Windows that programs commonly import.
const shippedDLLs = ` aclui activeds adsldpc advpack apphelp atl authz avicap32 avifil32 avrt bcrypt
 bcryptprimitives bluetoothapis bthprops.cpl cabinet
 cfgmgr32 cldapi clusapi computecore coremessaging credui crypt32 cryptbase cryptdll cryptnet cryptsp cryptui cryptxml d2d1 d3d10
 d3d10_1 d3d11 d3d12 d3d8 d3d9 d3dcompiler_47 davclnt dbgcore dbgeng dbghelp dciman32 dcomp ddraw devobj dhcpcsvc dinput dinput8
 directml dnsapi dpapi dsound dwmapi dwmcore dwrite dxcore dxgi dxva2 elscore esent evr faultrep fltlib fontsub fwpuclnt glu32 hid
 httpapi icm32 icu icuin icuuc ieframe imapi2 iphlpapi ksuser ktmw32 loadperf logoncli lz32 magnification mapi32 mf mfcore mfplat mfplay
 mfreadwrite mfsensorgroup mmdevapi mpr mprapi msacm32 mscms mscoree msdelta msdmo mshtml msi msimg32 msvcp_win msvfw32 mswsock msxml3
 msxml6 ncrypt netapi32 netutils newdev ninput ntdsapi odbc32 odbccp32 oleacc oledlg opengl32 p2p pdh powrprof prntvpt profapi propsys
 quartz query qwave rasapi32 rasdlg resutils rpcns4 rstrtmgr rtutils rtworkq samcli schannel secur32 sensapi sfc shdocvw shfolder
 snmpapi srvcli sspicli t2embed tapi32 tbs tdh traffic uiautomationcore uiribbon urlmon userenv usp10 uxtheme version virtdisk vssapi
 webauthn webservices websocket wer wevtapi winbio windowscodecs winhttp wininet winmm winscard winspool.drv winsta wintrust winusb
 wkscli wlanapi wldp wmi wmvcore wscapi wsdapi wsnmp32 wsock32 wtsapi32 xaudio2_8 xaudio2_9 xinput1_4 xinput9_1_0 xmllite xolehlp
 xpsprint `

// runtimeDLLs and driverDLLs are put in System32 by their installers.
const (
	runtimeDLLs = ` concrt140 mfc140 mfc140u msvcp140 msvcp140_1 msvcp140_2 msvcp140_atomic_wait msvcp140_codecvt_ids vcamp140 vccorlib140
 vcomp140 vcruntime140 vcruntime140_1 vcruntime140_threads `
	driverDLLs = ` nvapi64 nvcuda nvcuvid nvencodeapi64 nvml nvofapi64 opencl vulkan-1 `
)

// sideBySideDLLs are chosen from WinSxS by a manifest, which is not modelled.
const sideBySideDLLs = ` comctl32 gdiplus mfc80 mfc80u mfc90 mfc90u msvcp80 msvcp90 msvcr80 msvcr90 vcomp90 `

func listed(list, name string) bool {
	stem := strings.TrimSuffix(strings.ToLower(name), ".dll")
	return !strings.ContainsAny(stem, " \n") && (strings.Contains(list, " "+stem+" ") || strings.Contains(list, " "+stem+"\n"))
}

// The providers of DLLs that are taken on trust.
const (
	FromWindows = "Windows"
	FromRuntime = "the Visual C++ redistributable"
	FromDriver  = "the GPU driver"
)

// Provider says who installs a DLL of this name in the system, or returns "".
func Provider(name string) string {
	switch {
	case listed(knownDLLs, name), listed(shippedDLLs, name):
		return FromWindows
	case listed(runtimeDLLs, name):
		return FromRuntime
	case listed(driverDLLs, name):
		return FromDriver
	}
	return ""
}

// IsSystemName reports whether Windows answers to a DLL's name itself, whatever copies packages bring.
func IsSystemName(name string) bool { return isContract(name) || listed(knownDLLs, name) }

func isContract(name string) bool {
	return len(name) > 4 && (strings.EqualFold(name[:4], "api-") || strings.EqualFold(name[:4], "ext-"))
}

// withExtension completes a name as LoadLibrary does. A final dot means "none".
func withExtension(name string) string {
	if !strings.Contains(baseName(name), ".") {
		return name + ".dll"
	}
	return strings.TrimSuffix(name, ".")
}

func baseName(name string) string { return name[strings.LastIndexAny(name, `/\`)+1:] }

func isAbsolute(name string) bool {
	return strings.IndexAny(name, `/\`) == 0 || strings.IndexByte(name, ':') == 1
}
