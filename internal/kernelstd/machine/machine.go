// Package machine declares the operations that kiln's compiler implements itself. It recognises them
// by name and reads neither their bodies nor this package's imports, which serve ordinary Go only.
package machine

import (
	"math"
	"math/bits"
)

// Sqrt is [math.Sqrt].
func Sqrt(x float64) float64 { return math.Sqrt(x) }

// Abs is [math.Abs].
func Abs(x float64) float64 { return math.Abs(x) }

// Floor is [math.Floor].
func Floor(x float64) float64 { return math.Floor(x) }

// Ceil is [math.Ceil].
func Ceil(x float64) float64 { return math.Ceil(x) }

// Trunc is [math.Trunc].
func Trunc(x float64) float64 { return math.Trunc(x) }

// RoundToEven is [math.RoundToEven].
func RoundToEven(x float64) float64 { return math.RoundToEven(x) }

// FMA is [math.FMA].
func FMA(x, y, z float64) float64 { return math.FMA(x, y, z) }

// Float32bits is [math.Float32bits].
func Float32bits(f float32) uint32 { return math.Float32bits(f) }

// Float32frombits is [math.Float32frombits].
func Float32frombits(b uint32) float32 { return math.Float32frombits(b) }

// Float64bits is [math.Float64bits].
func Float64bits(f float64) uint64 { return math.Float64bits(f) }

// Float64frombits is [math.Float64frombits].
func Float64frombits(b uint64) float64 { return math.Float64frombits(b) }

// OnesCount is [bits.OnesCount].
func OnesCount(x uint) int { return bits.OnesCount(x) }

// OnesCount8 is [bits.OnesCount8].
func OnesCount8(x uint8) int { return bits.OnesCount8(x) }

// OnesCount16 is [bits.OnesCount16].
func OnesCount16(x uint16) int { return bits.OnesCount16(x) }

// OnesCount32 is [bits.OnesCount32].
func OnesCount32(x uint32) int { return bits.OnesCount32(x) }

// OnesCount64 is [bits.OnesCount64].
func OnesCount64(x uint64) int { return bits.OnesCount64(x) }

// LeadingZeros is [bits.LeadingZeros].
func LeadingZeros(x uint) int { return bits.LeadingZeros(x) }

// LeadingZeros8 is [bits.LeadingZeros8].
func LeadingZeros8(x uint8) int { return bits.LeadingZeros8(x) }

// LeadingZeros16 is [bits.LeadingZeros16].
func LeadingZeros16(x uint16) int { return bits.LeadingZeros16(x) }

// LeadingZeros32 is [bits.LeadingZeros32].
func LeadingZeros32(x uint32) int { return bits.LeadingZeros32(x) }

// LeadingZeros64 is [bits.LeadingZeros64].
func LeadingZeros64(x uint64) int { return bits.LeadingZeros64(x) }

// TrailingZeros is [bits.TrailingZeros].
func TrailingZeros(x uint) int { return bits.TrailingZeros(x) }

// TrailingZeros8 is [bits.TrailingZeros8].
func TrailingZeros8(x uint8) int { return bits.TrailingZeros8(x) }

// TrailingZeros16 is [bits.TrailingZeros16].
func TrailingZeros16(x uint16) int { return bits.TrailingZeros16(x) }

// TrailingZeros32 is [bits.TrailingZeros32].
func TrailingZeros32(x uint32) int { return bits.TrailingZeros32(x) }

// TrailingZeros64 is [bits.TrailingZeros64].
func TrailingZeros64(x uint64) int { return bits.TrailingZeros64(x) }

// Rare starts an arm of an if that seldom runs, so that the choice of vector width leaves it out.
func Rare() {}

// Sought returns s[i], where the caller's loop keeps i in range. The rounds in which such bytes lead to nothing may be skipped.
func Sought[T ~string | ~[]byte](s T, i int) byte { return s[i] }

// Deriving reports whether the kernel is being differentiated. It is a constant to the compiler.
func Deriving() bool { return false }

// Detach returns x without its derivative.
func Detach[T any](x T) T { return x }

// Chain returns y, whose derivative gains slope times that of x.
func Chain[T ~float32 | ~float64](y, x, slope T) T { return y }

// RequireApart returns x, a result of a matrix decomposition. If apart is false, it is a fault to use its derivative.
func RequireApart[T ~float32 | ~float64](x T, apart bool) T { return x }
