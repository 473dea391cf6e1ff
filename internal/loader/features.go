package loader

import (
	"bytes"

	"github.com/culprit/culprit/internal/version"
)

// Features are the behaviours in which copies of glibc's loader differ.
// Distributions backport them: RHEL 8's 2.28 has those of 2.33. So each is told
// by a text that only the code for it brings into the file.
type Features struct {
	// Levels means that glibc-hwcaps/x86-64-v2 and its like are searched.
	Levels bool
	// LegacyFolders means that subfolders such as tls and x86_64 are searched.
	LegacyFolders bool
	// LegacyCacheEntries means that ld.so.cache may lead into such folders.
	LegacyCacheEntries bool
	// ProcessorNames means that those folders and $PLATFORM go by the processor, as with haswell.
	ProcessorNames bool
	// TLSTunables means that GLIBC_TUNABLES can enlarge the static thread-local space.
	TLSTunables bool
	// RefusesExecStack means that dlopen does not make the stack executable unless a tunable allows it.
	RefusesExecStack bool
	// AssertsVersions means that the loader aborts on binding a versioned symbol to a library without versions.
	AssertsVersions bool
}

// The texts that show the features. A snapshot keeps those that a loader has.
const (
	// Every release since 2.16 has this option in its help.
	helpText          = "--inhibit-cache"
	hwcapsOptionText  = "--glibc-hwcaps-mask"
	levelsText        = "x86-64-v3:x86-64-v2"
	legacyFoldersText = "Legacy HWCAP subdirectories"
	legacyMaskText    = "LD_HWCAP_MASK"
	processorText     = "haswell"
	tlsTunableText    = "glibc.rtld.optional_static_tls"
	stackTunableText  = "glibc.rtld.execstack"
	assertionText     = "_dl_name_match_p (version->filename"
)

func featureTexts() []string {
	return []string{
		hwcapsOptionText, levelsText, legacyFoldersText, legacyMaskText,
		processorText, tlsTunableText, stackTunableText, assertionText,
	}
}

// readFeatures asks the loader's bytes. Early snapshots kept none of the texts,
// so for them the release has to do.
func readFeatures(image []byte, release version.Version) Features {
	has := func(text string) bool { return bytes.Contains(image, []byte(text)) }
	if !has(helpText) {
		return featuresOfRelease(release)
	}
	return Features{
		Levels: has(levelsText),
		// The help has listed these folders only since glibc-hwcaps came.
		LegacyFolders:      has(legacyFoldersText) || !has(hwcapsOptionText),
		LegacyCacheEntries: has(legacyMaskText),
		ProcessorNames:     has(processorText),
		TLSTunables:        has(tlsTunableText),
		RefusesExecStack:   has(stackTunableText),
		AssertsVersions:    has(assertionText),
	}
}

// featuresOfRelease gives those of glibc as its authors released it.
func featuresOfRelease(release version.Version) Features {
	return Features{
		Levels:             !release.Before("2.33"),
		LegacyFolders:      release.Before("2.37"),
		LegacyCacheEntries: release.Before("2.40"),
		ProcessorNames:     !release.Before("2.26"),
		TLSTunables:        !release.Before("2.32"),
		RefusesExecStack:   !release.Before("2.41"),
		AssertsVersions:    release.Before("2.41"),
	}
}
