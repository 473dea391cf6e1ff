package knowledge

import (
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/version"
)

// These questions are about a file or a symbol whose vendor is not known yet. Each goes to every vendor, of which there is one.

// Library is one of a vendor's libraries.
type Library = nvidia.Library

// LibraryOf returns the library that a file name belongs to, or nil.
func LibraryOf(file string) *Library { return nvidia.LibraryOf(file) }

// LibraryExporting returns the library whose symbols are named like this one, or nil.
func LibraryExporting(symbol string) *Library { return nvidia.LibraryExporting(symbol) }

// IsDriverLibrary reports whether a file name is one that a driver installs.
func IsDriverLibrary(file string) bool { return nvidia.IsDriverLibrary(file) }

// ComesWithDriver reports whether a name is that of one of a driver's files, or of a symbol in one.
func ComesWithDriver(name string) bool { return nvidia.ComesWithDriver(name) }

// SplitName takes a library's file name apart into its stem and its version.
func SplitName(file string) (stem string, suffix version.Version) { return nvidia.SplitName(file) }

// AnyMajor returns a pattern for a versioned library's name in every major, or "" for any other name.
func AnyMajor(name string) string { return nvidia.AnyMajor(name) }

// IsDLL reports whether a file name ends in ".dll", in any case.
func IsDLL(file string) bool { return nvidia.IsDLL(file) }
