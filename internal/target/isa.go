package target

import (
	"slices"
	"strings"
)

// Level names a processor's set of instructions, or a GPU.
type Level string

// The levels of x86-64, as its ABI spells them, and one more. Each includes those before it.
const (
	V1 Level = "x86-64"    // SSE2
	V2 Level = "x86-64-v2" // SSE4.2
	V3 Level = "x86-64-v3" // AVX2 and FMA
	V4 Level = "x86-64-v4" // AVX-512
	// V4ICL adds what Ice Lake, Zen 4 and their successors have: VNNI, VBMI, VBMI2, VPOPCNTDQ and BITALG.
	V4ICL Level = "x86-64-v4-icl"
)

// ARM64 is ARMv8.0 with NEON, which every arm64 processor has.
const ARM64 Level = "arm64"

// CPULevels returns the levels of all processors, whether or not this machine has them.
func CPULevels() []Level { return []Level{V1, V2, V3, V4, V4ICL, ARM64} }

// GOARCH returns the architecture of a processor's level as Go names it, or "" for any other level.
func (l Level) GOARCH() string {
	switch l {
	case V1, V2, V3, V4, V4ICL:
		return "amd64"
	case ARM64:
		return "arm64"
	}
	return ""
}

// CPU is the name of the back end for processors.
const CPU = "cpu"

// Backend names the back end whose level l is.
func (l Level) Backend() string {
	if !l.IsGPU() {
		return CPU
	}
	api, _, _ := strings.Cut(string(l), "+")
	return api
}

// IsGPU reports whether l is no processor's.
func (l Level) IsGPU() bool { return l.GOARCH() == "" }

func (l Level) merit(code Level) int {
	levels := CPULevels()
	if rank := slices.Index(levels, code); l.GOARCH() == code.GOARCH() && rank <= slices.Index(levels, l) {
		return 1 + rank
	}
	return 0
}

// Base returns the standard level that l extends, or else l.
func (l Level) Base() Level {
	if l == V4ICL {
		return V4
	}
	return l
}

// Extensions returns what l adds to its Base, as a list of LLVM's features.
func (l Level) Extensions() string {
	if l == V4ICL {
		return "+avx512vnni,+avx512vbmi,+avx512vbmi2,+avx512vpopcntdq,+avx512bitalg"
	}
	return ""
}

// VectorBytes returns the size of a vector register.
func (l Level) VectorBytes() int {
	switch l.Base() {
	case V4:
		return 64
	case V3:
		return 32
	default:
		return 16
	}
}

// VectorRegisters returns how many there are.
func (l Level) VectorRegisters() int {
	if l.Base() == V4 || l == ARM64 {
		return 32
	}
	return 16
}

// SecondCacheBytes returns the size of a core's second-level cache, on most processors of the level.
func (l Level) SecondCacheBytes() int {
	if l.Base() == V4 {
		return 1 << 20
	}
	return 512 << 10
}

// HasMasks reports whether the level has mask registers, and with them scatters and masked bytes.
func (l Level) HasMasks() bool { return l.Base() == V4 }

// HasDotPairs reports whether the level multiplies pairs of 16-bit numbers, and adds each pair, in one instruction.
func (l Level) HasDotPairs() bool { return l.GOARCH() == "amd64" }

// HasDotQuads reports whether one instruction multiplies four unsigned bytes by four signed ones, and adds them to a 32-bit sum.
func (l Level) HasDotQuads() bool { return l == V4ICL }

// HasBytePermutes reports whether one instruction picks any bytes out of one or two whole registers.
func (l Level) HasBytePermutes() bool { return l == V4ICL || l == ARM64 }

// HasPopCount reports whether one instruction counts the bits of each lane of a vector, whatever their size.
func (l Level) HasPopCount() bool { return l == V4ICL }

// HasByteShuffles reports whether the level picks any of 16 bytes for each byte, in one instruction.
func (l Level) HasByteShuffles() bool { return l != V1 }

// HasFMA reports whether the level fuses a multiplication and an addition.
func (l Level) HasFMA() bool { return l == V3 || l.Base() == V4 || l == ARM64 }
