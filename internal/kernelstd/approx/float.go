// Package approx holds the floating-point algorithms behind package num and the stand-in for math.
//
// Kernels inline and vectorise this code, so it keeps to the kernel language and has no package-level
// variables. Main paths avoid tables, loops and conversions between floats and int64. Every error bound
// holds whether or not products are fused with sums: where that would matter, a conversion forbids it.
package approx

import "github.com/kiln/kiln/internal/kernelstd/machine"

// Float is kiln.Float, which this package cannot import.
type Float interface{ ~float32 | ~float64 }

const (
	pi    = 3.14159265358979323846264338327950288419716939937510
	ln2   = 0.69314718055994530941723212145817656807550013436026
	log2e = 1 / ln2
)

// Is32 reports whether T is single precision. It folds to a constant.
func Is32[T Float]() bool {
	one := T(1)
	return one+T(0x1p-30) == one
}

// pick chooses a constant by precision.
func pick[T Float](single float32, double float64) T {
	if Is32[T]() {
		return T(single)
	}
	return T(double)
}

// Inf returns positive infinity.
func Inf[T Float]() T { return T(machine.Float32frombits(0x7f800000)) }

// NaN returns a quiet NaN.
func NaN[T Float]() T { return T(machine.Float32frombits(0x7fc00000)) }

// IsNaN reports whether x is a NaN.
func IsNaN[T Float](x T) bool { return x != x }

func abs[T Float](x T) T   { return T(machine.Abs(float64(x))) }
func sqrt[T Float](x T) T  { return T(machine.Sqrt(float64(x))) }
func trunc[T Float](x T) T { return T(machine.Trunc(float64(x))) }

// clamp passes NaN through. Unlike the built-in min and max, each step is one instruction on x86.
func clamp[T Float](x, lo, hi T) T {
	if x < lo {
		x = lo
	}
	if x > hi {
		x = hi
	}
	return x
}

// Signbit reports whether x is negative or negative zero.
func Signbit[T Float](x T) bool {
	if Is32[T]() {
		return int32(machine.Float32bits(float32(x))) < 0
	}
	return int64(machine.Float64bits(float64(x))) < 0
}

// timesSign negates x if s has its sign bit set.
func timesSign[T Float](x, s T) T {
	if Is32[T]() {
		return T(machine.Float32frombits(machine.Float32bits(float32(x)) ^ machine.Float32bits(float32(s))&(1<<31)))
	}
	return T(machine.Float64frombits(machine.Float64bits(float64(x)) ^ machine.Float64bits(float64(s))&(1<<63)))
}

// Copysign returns the magnitude of x with the sign of s.
func Copysign[T Float](x, s T) T { return timesSign(abs(x), s) }

// Round returns the nearest integer, with halves going away from zero.
func Round[T Float](x T) T {
	// Adding exactly one half would round the float just below it up to 1.
	return trunc(x + timesSign(pick[T](0.5-0x1p-25, 0.5-0x1p-54), x))
}

// rounder is a number whose unit in the last place is 1. Adding it to x rounds x to an integer, which
// can be read from the sum's low bits, or as a float by subtracting it again.
func rounder[T Float]() T { return pick[T](0x1.8p23, 0x1.8p52) }

// lowBits returns the low 32 bits of x's representation.
func lowBits[T Float](x T) uint32 {
	if Is32[T]() {
		return machine.Float32bits(float32(x))
	}
	return uint32(machine.Float64bits(float64(x)))
}

// split writes a positive finite x as m·2^e with √½ ≤ m < √2.
func split[T Float](x T) (m, e T) {
	// Counting the representation from that of √½ puts e in the exponent field. A subnormal is first
	// given the representation it would have if that field went below zero.
	if Is32[T]() {
		const rootHalf = 0x3f3504f3
		b := machine.Float32bits(float32(x)) - rootHalf
		if x < 0x1p-126 {
			b = machine.Float32bits(float32(x)*0x1p23) - (rootHalf + 23<<23)
		}
		return T(machine.Float32frombits(b&(1<<23-1) + rootHalf)), T(int32(b) >> 23)
	}
	const rootHalf = 0x3fe6a09e667f3bcd
	b := machine.Float64bits(float64(x)) - rootHalf
	if float64(x) < 0x1p-1022 {
		b = machine.Float64bits(float64(x)*0x1p52) - (rootHalf + 52<<52)
	}
	return T(machine.Float64frombits(b&(1<<52-1) + rootHalf)), T(int32(b>>32) >> 20)
}
