package experiment

import (
	"bytes"
	"runtime"
	"strings"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/trial"
)

// feature is one of a processor's, by its usual name and by the kernel's.
type feature struct{ name, flag string }

// lackingFeature names what the processor would need for an illegal instruction, or returns "".
func lackingFeature(crash *trial.Crash, processor machine.Processor) string {
	if crash == nil || runtime.GOARCH != "amd64" {
		return ""
	}
	features := featuresFor(crash.Code)
	// Every such processor has SSE2. Where its features are not known, as on Windows, only the instruction can tell.
	if !processor.Has("sse2") {
		var names []string
		for _, needed := range features {
			names = append(names, needed.name)
		}
		return strings.Join(names, " or ")
	}
	for _, needed := range features {
		if !processor.Has(needed.flag) {
			return needed.name
		}
	}
	return ""
}

// featuresFor lists what an x86-64 instruction may need, the oldest feature first.
// Source: the encodings in volume 2 of Intel's manual, and in volume 3 of AMD's.
func featuresFor(code []byte) []feature {
	const evex, vex2, vex3, xop = 0x62, 0xc5, 0xc4, 0x8f
	avx := feature{"AVX", "avx"}
	avx2 := feature{"AVX2", "avx2"}
	// Prefixes for a segment, the size of operands or addresses, and repetition say nothing here.
	for len(code) > 0 && (bytes.IndexByte([]byte{0x64, 0x65, 0x66, 0x67, 0xf2, 0xf3}, code[0]) >= 0 || code[0]&0xf0 == 0x40) {
		code = code[1:]
	}
	if len(code) < 5 {
		return nil
	}
	switch {
	case code[0] == evex:
		return append([]feature{{"AVX-512", "avx512f"}}, evexFeatures(code[1]&7, code[4])...)
	case code[0] == vex2:
		return []feature{avx, avx2}
	case code[0] == vex3:
		return append([]feature{avx}, vexFeatures(code[1]&0x1f, code[3], avx2)...)
	case code[0] == xop && code[1]&0x1f >= 8:
		return []feature{{"XOP", "xop"}}
	case code[0] == 0x0f && (code[1] == 0x38 || code[1] == 0x3a):
		return []feature{{"SSSE3", "ssse3"}, {"SSE4.1", "sse4_1"}, {"SSE4.2", "sse4_2"}}
	case code[0] == 0x0f && code[1] == 0xb8:
		return []feature{{"POPCNT", "popcnt"}}
	}
	return nil
}

func evexFeatures(table, opcode byte) []feature {
	switch {
	case table == 5 || table == 6:
		return []feature{{"AVX-512 FP16", "avx512_fp16"}}
	case table == 2 && opcode >= 0x50 && opcode <= 0x53:
		return []feature{{"AVX-512 VNNI", "avx512_vnni"}, {"AVX-512 BF16", "avx512_bf16"}}
	case table == 2 && opcode == 0x72:
		return []feature{{"AVX-512 BF16", "avx512_bf16"}}
	}
	return nil
}

func vexFeatures(table, opcode byte, otherwise feature) []feature {
	switch {
	case table == 2 && (opcode == 0x49 || opcode == 0x4b || opcode == 0x5c || opcode == 0x5e):
		return []feature{{"AMX", "amx_tile"}}
	case table == 2 && opcode >= 0x50 && opcode <= 0x53:
		return []feature{{"AVX-VNNI", "avx_vnni"}}
	case table == 2 && opcode >= 0x96 && opcode <= 0xbf:
		return []feature{{"FMA", "fma"}}
	case table >= 2 && opcode >= 0xf0:
		return []feature{{"BMI", "bmi2"}}
	case table == 2 && opcode == 0x13, table == 3 && opcode == 0x1d:
		return []feature{{"F16C", "f16c"}}
	case table == 3 && opcode >= 0x68 && opcode <= 0x7f:
		return []feature{{"FMA4", "fma4"}}
	}
	return []feature{otherwise}
}
