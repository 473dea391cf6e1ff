package knowledge

import (
	_ "embed"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/datafile"
	"github.com/culprit/culprit/internal/version"
)

//go:embed data/missing.toml
var missingText string

var missing = datafile.Table[struct {
	Removed []Removal
	DLL     []StrayDLL
}]{Text: &missingText}

// Removal is a symbol that a library dropped in a release.
type Removal struct {
	Symbol, Library, Successor string
	Release                    version.Version
	// Package at version Last still has the symbol, under the same file names.
	Package string
	Last    version.Version
}

// RemovalOf returns what is known about a symbol's removal, or nil.
func RemovalOf(symbol string) *Removal {
	removed := missing.Get().Removed
	if i := slices.IndexFunc(removed, func(r Removal) bool { return r.Symbol == symbol }); i >= 0 {
		return &removed[i]
	}
	return nil
}

// StrayDLL is a DLL that packages need and do not bring. The data file explains the fields.
type StrayDLL struct {
	Names                 []string
	What, Advice, Package string
	Mended                version.Version
}

// StrayDLLNamed returns what is known about such a DLL, or nil.
func StrayDLLNamed(name string) *StrayDLL {
	known := missing.Get().DLL
	if i := slices.IndexFunc(known, func(d StrayDLL) bool { return slices.Contains(d.Names, strings.ToLower(name)) }); i >= 0 {
		return &known[i]
	}
	return nil
}
