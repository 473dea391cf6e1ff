package windows

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"syscall"

	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/object"
)

// Flags are those of LoadLibraryEx that choose where to search.
type Flags uint32

// The values are Windows' own.
const (
	AlteredSearchPath    Flags = 0x8
	SearchDLLLoadDir     Flags = 0x100
	SearchApplicationDir Flags = 0x200
	SearchUserDirs       Flags = 0x400
	SearchSystem32       Flags = 0x800
	SearchDefaultDirs    Flags = 0x1000

	searchFlags = SearchDLLLoadDir | SearchApplicationDir | SearchUserDirs | SearchSystem32 | SearchDefaultDirs
)

// The rules by which Windows finds a file, besides loader.ViaProgram and loader.ViaPath.
const (
	ViaAPISet       loader.Via = "api-set"
	ViaKnownDLLs    loader.Via = "known-dlls"
	ViaSideBySide   loader.Via = "side-by-side"
	ViaDLLFolder    loader.Via = "dll-folder"
	ViaApplication  loader.Via = "application-folder"
	ViaAddDirectory loader.Via = "add-dll-directory"
	ViaSetDirectory loader.Via = "set-dll-directory"
	ViaSystem       loader.Via = "system-folder"
	ViaWindows      loader.Via = "windows-folder"
	ViaCurrent      loader.Via = "current-folder"
	ViaPATH         loader.Via = "path-variable"
)

// Rule puts a Via into words.
func Rule(via loader.Via) string {
	return cmp.Or(map[loader.Via]string{
		loader.ViaPath: "full path", ViaAPISet: "API set", ViaKnownDLLs: "KnownDLLs", ViaDLLFolder: "beside the file",
		ViaApplication: "program's folder", ViaAddDirectory: "AddDllDirectory", ViaSetDirectory: "SetDllDirectory",
		ViaSystem: "system folder", ViaWindows: "Windows folder", ViaCurrent: "current folder", ViaPATH: "PATH",
	}[via], string(via))
}

// Outcome says why a candidate won or lost.
type Outcome string

// The outcomes.
const (
	Wins       Outcome = "loaded"
	Absent     Outcome = "not there"
	Foreign    Outcome = "passed over"
	Invalid    Outcome = "ends the search"
	Unreadable Outcome = "unreadable"
	Later      Outcome = "has a copy, but comes later"
	// Unordered marks a copy that may win instead: Microsoft leaves the order
	// among added folders unspecified.
	Unordered   Outcome = "has a copy, which Windows may take instead"
	NotSearched Outcome = "has a copy, but this search mode leaves the folder out"
)

// Candidate is one place where a DLL could be.
type Candidate struct {
	Path    string
	Via     loader.Via
	Outcome Outcome
	// Defect is set for a Foreign or Invalid one.
	Defect *object.Defect

	file *object.PEFile
	// err is set for an Unreadable one.
	err error
}

// folder is one step of a search. A system folder that is assumed has no dir.
type folder struct {
	dir string
	via loader.Via
}

// folders returns the search order for one call, which all its dependencies
// share. It reports false for flags that Windows rejects.
func (p *Process) folders(name string, flags Flags) (order []folder, valid bool) {
	altered := flags&AlteredSearchPath != 0
	if (altered && flags&searchFlags != 0) || (flags&SearchDLLLoadDir != 0 && !isAbsolute(name)) {
		return nil, false
	}
	if flags&searchFlags == 0 && p.DefaultFlags != 0 {
		flags |= p.DefaultFlags
		if altered {
			flags |= SearchDLLLoadDir
		}
	}
	if flags&SearchDefaultDirs != 0 {
		flags |= SearchApplicationDir | SearchUserDirs | SearchSystem32
	}
	add := func(wanted bool, via loader.Via, dirs ...string) {
		for _, dir := range dirs {
			if wanted && (dir != "" || via == ViaSystem) {
				order = append(order, folder{dir, via})
			}
		}
	}
	var beside string
	if isAbsolute(name) {
		located, _ := Locate(p.Machine, name)
		beside = path.Dir(located)
	}
	if flags&searchFlags != 0 {
		add(flags&SearchDLLLoadDir != 0, ViaDLLFolder, beside)
		add(flags&SearchApplicationDir != 0, ViaApplication, p.applicationDir)
		add(flags&SearchUserDirs != 0, ViaAddDirectory, p.added...)
		add(flags&SearchUserDirs != 0, ViaSetDirectory, p.DLLDirectory)
		add(flags&SearchSystem32 != 0, ViaSystem, p.systemDir)
		return order, true
	}
	add(altered, ViaDLLFolder, beside)
	add(!altered || beside == "", ViaApplication, p.applicationDir)
	add(true, ViaSetDirectory, p.DLLDirectory)
	add(p.DLLDirectory == "" && p.UnsafeSearch, ViaCurrent, p.Current)
	add(true, ViaSystem, p.systemDir)
	add(p.Dir != "", ViaSystem, p.Dir+"/System")
	add(true, ViaWindows, p.Dir)
	add(p.DLLDirectory == "" && !p.UnsafeSearch, ViaCurrent, p.Current)
	add(true, ViaPATH, p.prepended...)
	add(true, ViaPATH, p.Path...)
	add(true, ViaPATH, p.appended...)
	return order, true
}

// search judges each place in order, and then the copies that the order leaves
// out. The winner is the candidate that ended the search, if one did.
func (p *Process) search(name string, order []folder) (candidates []Candidate, winner *Candidate) {
	seen := map[string]bool{}
	look := func(f folder, searched bool) {
		if f.dir == "" || (p.Brief && f.via == ViaSystem && Provider(name) == FromWindows && !p.lacks(p.systemDir, name)) {
			// A brief check asks for the driver by itself, to know that it was assumed.
			if from := Provider(name); winner == nil && from != "" && (from != FromDriver || p.Assume == nil || !p.Assume(name)) {
				winner = &Candidate{Via: ViaSystem, Outcome: Wins}
			}
			return
		}
		c := p.judgeIn(f, name)
		if p.Brief && f.via == ViaSystem && c.Outcome == Absent && p.Machine.Readlink(c.Path) != "" {
			// Some Wine prefixes link to Wine's own DLLs, which lie outside a root.
			winner = &Candidate{Via: ViaSystem, Outcome: Wins}
			return
		}
		if seen[c.Path] || ((winner != nil || !searched) && c.file == nil) {
			return
		}
		seen[c.Path] = true
		switch {
		case !searched:
			c.Outcome = NotSearched
		case winner != nil && winner.Via == ViaAddDirectory && (f.via == ViaAddDirectory || f.via == ViaSetDirectory):
			c.Outcome = Unordered
		case winner != nil:
			c.Outcome = Later
		case c.Outcome != Absent && c.Outcome != Foreign:
			winner = &c
		}
		candidates = append(candidates, c)
	}
	for _, f := range order {
		look(f, true)
		if winner != nil && p.Brief {
			return candidates, winner
		}
	}
	for _, dir := range p.added {
		look(folder{dir, ViaAddDirectory}, false)
	}
	for _, dir := range p.Path {
		look(folder{dir, ViaPATH}, false)
	}
	return slices.Clip(candidates), winner
}

// judgeIn is judge for one place of a search. Every process of a check asks about the same few.
func (p *Process) judgeIn(f folder, name string) Candidate {
	return p.verdicts.Get(searchKey{f, name, p.arch}, func() Candidate { return p.judge(machine.Join(f.dir, name), f.via) })
}

type searchKey struct {
	folder
	name string
	arch object.Arch
}

// judge says what the loader would make of one file.
func (p *Process) judge(name string, via loader.Via) Candidate {
	located, err := Locate(p.Machine, name)
	c := Candidate{Path: located, Via: via, Outcome: Absent}
	// Windows passes over a folder that the user may not enter, as PATH often has.
	closed := p.Machine.IsWindows() && errors.Is(err, syscall.EACCES) && !errors.Is(err, machine.ErrUndetermined)
	if machine.IsAbsent(err) || closed || p.Machine.IsDir(located) {
		return c
	}
	file, err := p.Store.OpenPE(p.Machine, located)
	switch {
	case err != nil:
		// What Linux may not read says nothing about what Windows may.
		c.Outcome = Unreadable
		c.err = err
	case file.Defect != nil:
		c.file = file
		c.Outcome = Invalid
		c.Defect = file.Defect
	case file.Arch != p.arch:
		c.file = file
		c.Outcome = Foreign
		c.Defect = &object.Defect{Kind: object.WrongProcessor, Arch: file.Arch, Bits: file.Bits, Process: p.arch}
	default:
		c.file = file
		c.Outcome = Wins
	}
	return c
}
