package object

import (
	"bytes"

	"github.com/culprit/culprit/internal/machine"
)

func (f *elfFile) Spells(word string) machine.Answer {
	f.sections.allConstants.once.Do(func() {
		f.with(func(file machine.File) {
			if r := f.section(file, ".rodata"); r.length > 0 {
				f.sections.allConstants.data, _ = file.Range(int64(r.offset), int64(r.length))
			}
		})
	})
	switch data := f.sections.allConstants.data; {
	case data == nil:
		return machine.Undetermined
	case bytes.Contains(data, append([]byte(word), 0)):
		return machine.Present
	}
	return machine.Absent
}
