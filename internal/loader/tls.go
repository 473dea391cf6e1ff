package loader

import (
	"slices"

	"github.com/culprit/culprit/internal/object"
)

// staticTLS is the thread-local area whose size is fixed when a program starts.
// Libraries that are opened later and address it directly share what is spare.
// The arithmetic is that of glibc's elf/dl-tls.c and elf/dl-reloc.c on x86-64;
// arm64 lays blocks out upwards, which changes only the padding.
type staticTLS struct {
	used, size, align int64
	// optional is how much of the spare room may go to mere optimisation.
	optional int64
	holders  []*Module
}

func roundUp(n, multiple int64) int64 { return (n + multiple - 1) / multiple * multiple }

func (t *staticTLS) start(p *Process, modules []*Module) {
	const controlBlockAlign, perNamespace, defaultNamespaces, defaultOptional = 64, 288, 4, 512
	t.align = controlBlockAlign
	var gapTop, gapBottom int64
	for _, module := range modules {
		block := module.File.TLS
		if block.Size == 0 {
			continue
		}
		t.holders = append(t.holders, module)
		t.align = max(t.align, block.Align)
		firstByte := -block.Offset & (block.Align - 1)
		place := func(after int64) int64 { return roundUp(after+block.Size-firstByte, block.Align) + firstByte }
		if gapBottom-gapTop >= block.Size && place(gapTop) <= gapBottom {
			gapTop = place(gapTop)
			continue
		}
		end := place(t.used)
		if end > t.used+block.Size+gapBottom-gapTop {
			gapTop = t.used
			gapBottom = end - block.Size
		}
		t.used = end
	}
	spare := int64(defaultNamespaces*perNamespace + defaultOptional)
	t.optional = spare
	if p.Runtime.Features.TLSTunables {
		t.optional = p.tunable("glibc.rtld.optional_static_tls", defaultOptional)
		spare = p.tunable("glibc.rtld.nns", defaultNamespaces)*perNamespace + t.optional
	}
	t.size = roundUp(t.used+spare, t.align)
}

// reserve makes room for every block that a newly opened module addresses directly.
func (t *staticTLS) reserve(load *Load, module *Module) {
	var refused []*Module
	for _, use := range module.File.StaticTLS() {
		owner := module
		if use.Symbol.Name != "" {
			owner, _ = firstDefinition(load.scope, &use.Symbol)
		}
		if owner == nil || owner.File.TLS.Size == 0 || slices.Contains(t.holders, owner) || slices.Contains(refused, owner) {
			continue
		}
		if t.allocate(owner.File.TLS, use.Optional) {
			t.holders = append(t.holders, owner)
		} else if !use.Optional {
			refused = append(refused, owner)
			load.Problems = append(load.Problems, Problem{
				Kind: StaticTLS, When: AtLoad, Name: owner.Name, Module: module,
				Provider: owner, Path: owner.Path, Source: owner.Source,
			})
		}
	}
}

func (t *staticTLS) allocate(block object.TLSBlock, optional bool) bool {
	free := t.size - t.used
	size := block.Size + block.Offset
	if block.Align > t.align || free < size {
		return false
	}
	taken := free - (free-size)/block.Align*block.Align - block.Offset
	if optional {
		if taken > t.optional {
			return false
		}
		t.optional -= taken
	}
	t.used += taken
	return true
}

// SpareTLS returns how many bytes of static thread-local space are left.
func (p *Process) SpareTLS() int64 { return p.tls.size - p.tls.used }
