package cause

// The causes by which a file is there, and the process cannot start it or map it.
const (
	InterpreterMissing ID = "interpreter-missing"
	CorruptFile        ID = "corrupt-file"
	WrongArchitecture  ID = "wrong-architecture"
	FilePermission     ID = "file-permission"
	NoExecMount        ID = "noexec-mount"
	AddressSpaceLimit  ID = "address-space-limit"
	ExecStack          ID = "exec-stack"
	StaticTLS          ID = "static-tls"
	EagerBinding       ID = "eager-binding"
)

var process = []Entry{
	{
		ID:    InterpreterMissing,
		Title: "the program that runs this one is not there",
		Help: `A program names the loader that starts it, and a virtual environment links to the Python that it was made from. If that file is absent, the shell says "No such file or directory" about a program that plainly exists.

It happens to programs from another distribution or from Nix, and to a venv whose Python was upgraded, removed, or never existed on this node.

Python also needs its standard library. With PYTHONHOME set to a folder that holds none for that release, it dies with "No module named 'encodings'". Set to another installation, it hides a conda environment's packages.`,
		Traits: OfLaunch,
		Advice: Advice{Fix: "create the environment again, with a Python that exists"},
	},
	{
		ID:    CorruptFile,
		Title: "a library is truncated, empty or not a library at all",
		Help: `The file that the loader finds is not what it should be: cut short by a full disk or an interrupted download, empty, a link that leads nowhere, a Git LFS pointer, or a link that an archive turned into text. The loader says "file too short" or "invalid ELF header", or the process dies with a bus error.

The fix reinstalls the owning package without the cache, since the cached copy may be the damaged one.`,
		Avoid:  "a plain reinstall, which can link the same damaged file from the cache again",
		Advice: Advice{Fix: "reinstall the package that owns the file, without the cache"},
		InJulia: Advice{
			Fix:      "delete the file's folder under .julia/artifacts, and let Julia download it again",
			Commands: [][]string{{"julia", "--project", "-e", "using Pkg; Pkg.instantiate()"}},
		},
	},
	{
		ID:    WrongArchitecture,
		Title: "a file is built for another processor or operating system",
		Help: `The file's header names another word size, processor or system than the process that needs it. The loader passes over such a file without a word, and then says that the library was not found although it is plainly there.

It happens when an environment is copied between machines, or a 32-bit driver library is the only one installed. The fix is the build for this machine.`,
		Advice:  Advice{Fix: "install the build for this machine and this program's word size"},
		Factors: []Factor{{"jetson", 3}},
	},
	{
		ID:    FilePermission,
		Title: "a library or its folder is closed to this user",
		Help: `The file is there, but this user may not read it, or may not enter a folder above it. The loader then goes on as if it were absent. Installing with sudo under a strict umask does this, and so does sharing an environment from a private home folder.

The fix grants access on that one path, and has to come from its owner.`,
		Avoid:     "running as root, which leaves more files that only root can read",
		Advice:    Advice{Fix: "give this user read and execute permission on the file and the folders above it"},
		OnWindows: Advice{Fix: "give this user read and execute permission on the file, and see that no virus scanner holds it"},
	},
	{
		ID:    NoExecMount,
		Title: "a library is on a file system that forbids running code",
		Help: `Nothing on a file system that is mounted with "noexec" can be mapped as code, whatever its permissions. The message, "failed to map segment from shared object", is the same as for a memory limit. Hardened systems mount /tmp and sometimes home folders this way, which also hits Triton, since it loads what it compiles from a cache folder.

The fix is to move the files.`,
		Avoid:   "`chmod +x`: the mount decides, not the file's mode",
		Advice:  Advice{Fix: "move it, or the cache that it is written to, to a file system that allows execution"},
		Factors: []Factor{{"container", 2}, {"noexec-mount", 50}},
	},
	{
		ID:    AddressSpaceLimit,
		Title: "a memory limit is below what must be mapped",
		Help: `GPU libraries take gigabytes of address space even where they use little memory, and the driver reserves about 12 GiB more when it starts. ` + "`ulimit -v` and `ulimit -d`" + ` count all of it. Login nodes and some schedulers set these limits.

The loader says "failed to map segment from shared object" about whichever library comes last, and the driver says "out of memory" (error 2) on an idle GPU.

On Windows the limit is on committed memory, and the message is error 1455, "the paging file is too small". DLLs built before CUDA 11.7 commit all of their GPU code in every process, and so in every worker of a data loader.

The fix is to raise the limit, or to use a compute node. --address-limit asks about another machine's limit.`,
		Avoid:     "reinstalling the library that the message names: it is merely the last to be loaded",
		Traits:    OfLaunch | Cumulative,
		Advice:    Advice{Fix: "raise the limit, or run on a compute node", Commands: [][]string{{"ulimit", "-v", "unlimited"}}},
		OnWindows: Advice{Fix: "start fewer worker processes, or enlarge the paging file"},
		Factors:   []Factor{{"cluster", 2}},
	},
	{
		ID:    ExecStack,
		Title: "a library asks for an executable stack, which glibc now refuses",
		Help: `Some libraries are marked as needing an executable stack, nearly always by accident. Since glibc 2.41, dlopen refuses them with "cannot enable executable stack as shared object requires". Older wheels of CTranslate2, PyTorch and ONNX Runtime are affected.

The fix is a newer build. A glibc tunable lifts the refusal for the processes that it is set in.`,
		Avoid:  "clearing the flag in place: the file may be hard-linked into other environments",
		Advice: Advice{Fix: "update the package to a build that does not ask for it"},
	},
	{
		ID:    StaticTLS,
		Title: "libraries that are opened late have used up static thread-local space",
		Help: `Some libraries, such as OpenMP runtimes and allocators, reach their thread-local variables at a fixed offset. glibc sets aside about 1.6 KiB for those that are opened after a program has started. When it is gone the message is "cannot allocate memory in static TLS block", and which library gets it depends on the order of imports.

The fix preloads the library, so that room is made for it at start-up, or asks glibc for more room.`,
		Avoid:  "adding memory: this space has a fixed size",
		Traits: Cumulative,
		Advice: Advice{Fix: "preload the library with LD_PRELOAD, or import its package first"},
	},
	{
		ID:    EagerBinding,
		Title: "a program binds optional driver functions at start-up",
		Help: `Bindings such as go-nvml name every function of the newest driver, open the driver themselves, and call only what it has. That relies on lazy binding. Linked with "-z now", as hardened toolchains do by default, or run with LD_BIND_NOW, the program dies at start-up on the first function that is not there.

The fix is to link lazily, or to look the functions up at run time.`,
		Avoid:  "updating the driver: the next release of the binding will name newer functions again",
		Advice: Advice{Fix: "link the program with -Wl,-z,lazy"},
	},
}
