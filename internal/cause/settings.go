package cause

// The causes by which sound packages fail through how they are run, and the failures that only running them shows.
const (
	HarmfulSetting ID = "harmful-setting"
	ImportFailed   ID = "import-failed"
	NativeCrash    ID = "native-crash"
)

var settings = []Entry{
	{
		ID:    HarmfulSetting,
		Title: "a variable, a folder on a path, a stray file or a limit breaks packages that are sound",
		Help: `Frameworks and NVIDIA's libraries read hundreds of variables, and settings outlive the release or the machine that they were meant for. A flag that has been removed ends the process, and a wrong device or platform sends the work to the CPU without a word.

Looking knows a few such settings. ` + "`culprit --try`" + ` finds any of them: it repeats the failing trial without them, halving until the least change that makes it work is left.

The fix is that change.`,
		Avoid:  "reinstalling: the same packages work without this setting",
		Traits: OfLaunch,
		Advice: Advice{Fix: "find the setting by experiment", Commands: [][]string{{"culprit", "--try"}}},
	},
	{
		ID:    ImportFailed,
		Title: "an import really fails or hangs, and nothing shows a second package or a setting to be at fault",
		Help: `A trial imported the package, and it raised an exception, ended the process or stopped making progress. It did the same without the variables, the user's own packages and the working folder.

The finding names the package in which it happened, and quotes the message.`,
		Advice: Advice{Fix: "do as the message says, or install another release of the package"},
	},
	{
		ID:    NativeCrash,
		Title: "native code crashes",
		Help: `A trial died of a signal. The finding names the native file in which that happened, and its package.

An illegal instruction means that the file was built for a processor with a feature that this one lacks, as on old machines, under emulation, and in virtual machines that hide features. Any other crash usually comes from a file that was built against another release of its neighbours.`,
		Advice: Advice{Fix: "install another build of the package that owns the file"},
	},
}
