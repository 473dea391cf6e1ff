package snapshot

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/object"
)

// validate sees to what the readers of real files guarantee.
func (b *body) validate() error {
	for name, n := range b.Files {
		if n == nil || n.Native < 0 || n.Native > len(b.Natives) || n.DLL < 0 || n.DLL > len(b.DLLs) || n.Size < 0 || !n.Listing.valid() {
			return fmt.Errorf("the entry for %q makes no sense", name)
		}
	}
	for i, f := range b.Natives {
		if f == nil || !f.valid(len(b.Symbols)) {
			return fmt.Errorf("native file %d makes no sense", i+1)
		}
	}
	for i, f := range b.DLLs {
		if f == nil || !f.valid() {
			return fmt.Errorf("DLL %d makes no sense", i+1)
		}
	}
	return nil
}

func (l *listing) valid() bool {
	if l != nil {
		for name := range l.Entries {
			if name == "" || name == "." || name == ".." || strings.Contains(name, "/") {
				return false
			}
		}
	}
	return true
}

func (f *native) valid(symbols int) bool {
	size := f.TLS[0]
	align := f.TLS[1]
	if size < 0 || (size > 0 && bits.OnesCount64(uint64(align)) != 1) {
		return false
	}
	t := f.Tables
	if t == nil {
		return f.Defect != "" || (f.Arch != string(object.AMD64) && f.Arch != string(object.ARM64))
	}
	outOfRange := func(r reference) bool { return r.Symbol < 0 || r.Symbol > symbols }
	return !slices.ContainsFunc(slices.Concat(t.Imports, t.StaticTLS), outOfRange) && t.GPUCode.valid()
}

func (f *dll) valid() bool {
	for _, to := range f.Forwarders {
		if to.DLL == "" {
			return false
		}
	}
	return f.GPUCode.valid() && !slices.ContainsFunc(f.Imports, func(i dllImport) bool { return i.DLL == "" || len(i.Procedures) == 0 })
}

func (c *gpuCode) valid() bool {
	return c == nil || !slices.ContainsFunc(c.Bundles, func(i int) bool { return i < 0 || i >= len(c.Distinct) })
}
