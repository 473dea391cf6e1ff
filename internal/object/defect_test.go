package object_test

import (
	"testing"

	"github.com/culprit/culprit/internal/object"
)

// These are the texts that snapshots of format 1 hold, for the kinds that decide something.
func TestStoredDefectsKeepTheirKind(t *testing.T) {
	for stored, want := range map[string]object.DefectKind{
		"empty": object.Empty,
		"a Git LFS pointer, not the file that it stands for":   object.LFSPointer,
		"built for a big-endian processor":                     object.WrongByteOrder,
		"built for another operating system":                   object.WrongSystem,
		"truncated: 64 bytes, where its headers describe 4096": object.Truncated,
		"truncated: 64 bytes, where its headers describe 4 KB": object.Unrecognised,
		"damaged in a way that a later release knows":          object.Unrecognised,
	} {
		if got := object.ParseDefect(stored); !got.HasKind(want) || got.String() != stored {
			t.Errorf("%q was read as kind %d, %q; want kind %d", stored, got.Kind, got, want)
		}
	}
	if got := object.ParseDefect(""); got != nil {
		t.Errorf("a sound file was read as %q", got)
	}
}

func TestEveryKindOfDefectSurvivesBeingStored(t *testing.T) {
	for kind := object.Folder; kind <= object.ImportTableTooLarge; kind++ {
		stored := (&object.Defect{Kind: kind}).String()
		// Only a loader finds the processor wrong, so no file is stored with that.
		if kind != object.WrongProcessor && !object.ParseDefect(stored).HasKind(kind) {
			t.Errorf("kind %d is stored as %q, which is read as another", kind, stored)
		}
	}
}

func FuzzStoredDefect(f *testing.F) {
	f.Add("a script")
	f.Add("truncated: 1 bytes, where its headers describe 64")
	f.Fuzz(func(t *testing.T, stored string) {
		if got := object.ParseDefect(stored).String(); got != stored {
			t.Errorf("%q became %q", stored, got)
		}
	})
}
