// Package isa names the instruction sets that kiln compiles for.
package isa

// Level is a set of instructions, spelled as LLVM spells the processor.
type Level string

// The levels of x86-64, each of which includes those before it.
const (
	V1 Level = "x86-64"    // SSE2
	V2 Level = "x86-64-v2" // SSE4.2
	V3 Level = "x86-64-v3" // AVX2 and FMA
	V4 Level = "x86-64-v4" // AVX-512
)

// VectorBytes returns the size of a vector register.
func (l Level) VectorBytes() int {
	switch l {
	case V4:
		return 64
	case V3:
		return 32
	default:
		return 16
	}
}

// HasMasks reports whether the level has mask registers, and with them scatters and masked bytes.
func (l Level) HasMasks() bool { return l == V4 }

// HasFMA reports whether the level fuses a multiplication and an addition.
func (l Level) HasFMA() bool { return l == V3 || l == V4 }
