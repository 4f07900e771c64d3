package math

import (
	"github.com/kiln/kiln/internal/kernelstd/approx"
	"github.com/kiln/kiln/internal/kernelstd/machine"
	"github.com/kiln/kiln/internal/kernelstd/slope"
)

// Abs returns |x|.
func Abs(x float64) float64 { return machine.Abs(x) }

// Sqrt returns the square root.
func Sqrt(x float64) float64 { return machine.Sqrt(x) }

// Floor rounds down to an integer.
func Floor(x float64) float64 { return machine.Floor(x) }

// Ceil rounds up to an integer.
func Ceil(x float64) float64 { return machine.Ceil(x) }

// Trunc rounds towards zero to an integer.
func Trunc(x float64) float64 { return machine.Trunc(x) }

// RoundToEven returns the nearest integer, with halves going to the even one.
func RoundToEven(x float64) float64 { return machine.RoundToEven(x) }

// Round returns the nearest integer, with halves going away from zero.
func Round(x float64) float64 { return approx.Round(x) }

// FMA returns x*y+z, rounded once.
func FMA(x, y, z float64) float64 { return machine.FMA(x, y, z) }

// Float32bits returns the representation of f.
func Float32bits(f float32) uint32 { return machine.Float32bits(f) }

// Float32frombits returns the float that b represents.
func Float32frombits(b uint32) float32 { return machine.Float32frombits(b) }

// Float64bits returns the representation of f.
func Float64bits(f float64) uint64 { return machine.Float64bits(f) }

// Float64frombits returns the float that b represents.
func Float64frombits(b uint64) float64 { return machine.Float64frombits(b) }

// Signbit reports whether x is negative or negative zero.
func Signbit(x float64) bool { return approx.Signbit(x) }

// Copysign returns the magnitude of f with the sign of sign.
func Copysign(f, sign float64) float64 { return slope.Copysign(f, sign) }

// NaN returns a NaN with the same payload as Go's.
func NaN() float64 { return Float64frombits(0x7ff8000000000001) }

// IsNaN reports whether f is a NaN.
func IsNaN(f float64) (is bool) { return approx.IsNaN(f) }

// Inf returns -Inf for a negative sign and +Inf otherwise.
func Inf(sign int) float64 {
	inf := approx.Inf[float64]()
	if sign < 0 {
		inf = -inf
	}
	return inf
}

// IsInf reports whether f is the infinity with the given sign, or either one if sign is zero.
func IsInf(f float64, sign int) bool {
	if sign == 0 {
		f = Abs(f)
	}
	return f == Inf(sign)
}

// ordinary reports whether x is finite and not zero.
func ordinary(x float64) bool { return x != 0 && Abs(x) <= MaxFloat64 }

// Max is the built-in max, except that +Inf wins over NaN.
func Max(x, y float64) float64 {
	m := max(x, y)
	if x > MaxFloat64 || y > MaxFloat64 {
		m = Inf(1)
	}
	return m
}

// Min is the built-in min, except that -Inf wins over NaN.
func Min(x, y float64) float64 {
	m := min(x, y)
	if x < -MaxFloat64 || y < -MaxFloat64 {
		m = Inf(-1)
	}
	return m
}

// Dim returns x-y, or zero if that is negative.
func Dim(x, y float64) float64 { return max(x-y, 0) }

// Modf returns the integer and fractional parts of f, each with its sign.
func Modf(f float64) (integer float64, fractional float64) {
	return Trunc(f), slope.Of(Copysign(f-Trunc(f), f), f, slope.One)
}

// Frexp writes f as frac·2^exp with ½ ≤ |frac| < 1. Zeros, infinities and NaN give f and 0.
func Frexp(f float64) (frac float64, exp int) {
	frac, exp = frexp(f)
	return slope.Of(frac, f, func() float64 { return ldexp(1, -exp) }), exp
}

func frexp(f float64) (frac float64, exp int) {
	if !ordinary(f) {
		return f, 0
	}
	if Abs(f) < 0x1p-1022 {
		f, exp = f*0x1p52, -52
	}
	b := Float64bits(f)
	return Float64frombits(b&^(0x7ff<<52) | 1022<<52), exp + int(b>>52&0x7ff) - 1022
}

// Ldexp returns frac·2^exp.
func Ldexp(frac float64, exp int) float64 {
	return slope.Of(ldexp(frac, exp), frac, func() float64 { return ldexp(1, exp) })
}

func ldexp(frac float64, exp int) float64 {
	frac, own := frexp(frac)
	n := min(max(min(max(exp, -5000), 5000)+own, -1100), 1100)
	// The first product is exact, so a subnormal result is rounded only once.
	return frac * pow2(n>>1) * pow2(n-n>>1)
}

func pow2(n int) float64 { return Float64frombits(uint64(n+1023) << 52) }

// Ilogb returns the binary exponent of x: MinInt32 for zero, MaxInt32 for infinities and NaN.
func Ilogb(x float64) int {
	switch {
	case x == 0:
		return MinInt32
	case !ordinary(x):
		return MaxInt32
	}
	_, exp := Frexp(x)
	return exp - 1
}

// Logb returns the binary exponent of x as a float.
func Logb(x float64) float64 {
	switch {
	case x == 0:
		return Inf(-1)
	case !ordinary(x):
		return Abs(x)
	}
	return float64(int32(Ilogb(x)))
}

// Nextafter returns the float64 next to x in the direction of y.
func Nextafter(x, y float64) (r float64) { return slope.Of(nextafter(x, y), x, slope.One) }

func nextafter(x, y float64) float64 {
	switch {
	case IsNaN(x) || IsNaN(y):
		return NaN()
	case x == y:
		return x
	case x == 0:
		return Copysign(SmallestNonzeroFloat64, y)
	case (x < y) == (x < 0):
		return Float64frombits(Float64bits(x) - 1)
	}
	return Float64frombits(Float64bits(x) + 1)
}

// Nextafter32 returns the float32 next to x in the direction of y.
func Nextafter32(x, y float32) (r float32) { return slope.Of(nextafter32(x, y), x, slope.One) }

func nextafter32(x, y float32) float32 {
	switch {
	case approx.IsNaN(x) || approx.IsNaN(y):
		return approx.NaN[float32]()
	case x == y:
		return x
	case x == 0:
		return approx.Copysign(SmallestNonzeroFloat32, y)
	case (x < y) == (x < 0):
		return Float32frombits(Float32bits(x) - 1)
	}
	return Float32frombits(Float32bits(x) + 1)
}

// Mod returns the remainder of x/y truncated, which has the sign of x.
func Mod(x, y float64) float64 { return slope.Rest(mod(x, y), x, y) }

func mod(x, y float64) float64 {
	r, y := Abs(x), Abs(y)
	if !(r <= MaxFloat64 && y > 0) {
		return NaN()
	}
	// Long division, 24 bits at a time: digits that short keep every step exact.
	for r >= y {
		step := y
		if r >= y*0x1p24 {
			step = Ldexp(y, Ilogb(r)-Ilogb(y)-23)
		}
		digit := Trunc(r / step)
		hi, lo := approx.Halves(step)
		r = r - digit*hi - digit*lo
		if r < 0 {
			r += step
		}
	}
	return Copysign(r, x)
}

// Remainder returns the remainder of x/y rounded to the nearest even integer, as IEEE 754 defines it.
func Remainder(x, y float64) float64 { return slope.Rest(remainder(x, y), x, y) }

func remainder(x, y float64) float64 {
	y = Abs(y)
	// Reducing by 2y keeps the quotient's parity. If that overflows, x is below it already.
	r := mod(Abs(x), 2*y)
	if r > y-r {
		r -= y
		if r >= y-r {
			r -= y
		}
	}
	if Signbit(x) {
		r = -r
	}
	return r
}

// Pow10 returns 10^n. Like Go's, it rounds the powers for n's low five bits and for the rest, then
// rounds their product or quotient.
func Pow10(n int) float64 {
	switch {
	case n > 308:
		return Inf(1)
	case n < -323:
		return 0
	}
	m := max(n, -n)
	low, square := 1.0, 10.0
	for bit := range uint(5) {
		if m>>bit&1 != 0 {
			low *= square
		}
		square *= square
	}
	if n < 0 {
		return pow1e32(n/32) / low
	}
	return pow1e32(n/32) * low
}

// pow1e32 returns 10^(32n) for n from -10 to 9.
func pow1e32(n int) float64 {
	p := 1.0
	switch n {
	case -10:
		p = 1e-320
	case -9:
		p = 1e-288
	case -8:
		p = 1e-256
	case -7:
		p = 1e-224
	case -6:
		p = 1e-192
	case -5:
		p = 1e-160
	case -4:
		p = 1e-128
	case -3:
		p = 1e-96
	case -2:
		p = 1e-64
	case -1:
		p = 1e-32
	case 1:
		p = 1e32
	case 2:
		p = 1e64
	case 3:
		p = 1e96
	case 4:
		p = 1e128
	case 5:
		p = 1e160
	case 6:
		p = 1e192
	case 7:
		p = 1e224
	case 8:
		p = 1e256
	case 9:
		p = 1e288
	}
	return p
}
