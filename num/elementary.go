package num

import (
	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/kernelstd/machine"
	"github.com/kiln/kiln/internal/kernelstd/slope"
)

// Sqrt returns the square root of x, correctly rounded (0.5 ULP).
func Sqrt[T kiln.Float](x T) T { return T(machine.Sqrt(float64(x))) }

// Rsqrt returns 1/Sqrt(x), within 1.5 ULP.
func Rsqrt[T kiln.Float](x T) T { return 1 / Sqrt(x) }

// Cbrt returns the cube root of x, within 1 ULP. A perfect cube gives its root exactly.
func Cbrt[T kiln.Float](x T) T { return slope.Cbrt(x) }

// Hypot returns Sqrt(x*x + y*y), without needless overflow or underflow, within 1 ULP for float32 and
// 1.5 for float64.
func Hypot[T kiln.Float](x, y T) T { return slope.Hypot(x, y) }

// Pow returns x to the power y, within 1 ULP for float32 and 1.5 for float64. A result that T can hold
// exactly, such as Pow(10, 3), is exact.
func Pow[T kiln.Float](x, y T) T { return slope.Pow(x, y) }

// Exp returns e to the power x, within 3 ULP for float32 and 1.5 for float64.
func Exp[T kiln.Float](x T) T { return slope.Exp(x) }

// Exp2 returns 2 to the power x, within 1.5 ULP. An integer x gives an exact result.
func Exp2[T kiln.Float](x T) T { return slope.Exp2(x) }

// Expm1 returns Exp(x) - 1, accurately even near zero, within 2.5 ULP.
func Expm1[T kiln.Float](x T) T { return slope.Expm1(x) }

// Log returns the natural logarithm of x, within 2 ULP for float32 and 1 for float64.
func Log[T kiln.Float](x T) T { return slope.Log(x) }

// Log2 returns the binary logarithm of x, within 2 ULP. A power of two gives an exact result.
func Log2[T kiln.Float](x T) T { return slope.Log2(x) }

// Log10 returns the decimal logarithm of x, within 1 ULP. A power of ten gives an exact result.
func Log10[T kiln.Float](x T) T { return slope.Log10(x) }

// Log1p returns Log(1 + x), accurately even near zero, within 2 ULP for float32 and 1.5 for float64.
func Log1p[T kiln.Float](x T) T { return slope.Log1p(x) }

// Sin returns the sine of x radians, within 2.5 ULP for float32 and 2 for float64. The bound holds for
// arguments of any size.
func Sin[T kiln.Float](x T) T {
	sin, _ := slope.Sincos(x)
	return sin
}

// Cos returns the cosine of x radians, within 2.5 ULP for float32 and 2 for float64. The bound holds
// for arguments of any size.
func Cos[T kiln.Float](x T) T {
	_, cos := slope.Sincos(x)
	return cos
}

// Sincos returns Sin(x) and Cos(x), for the price of one.
func Sincos[T kiln.Float](x T) (sin, cos T) { return slope.Sincos(x) }

// Tan returns the tangent of x radians, within 4.5 ULP for float32 and 4 for float64. The bound holds
// for arguments of any size.
func Tan[T kiln.Float](x T) T { return slope.Tan(x) }

// Asin returns the arcsine of x, within 2.5 ULP.
func Asin[T kiln.Float](x T) T { return slope.Asin(x) }

// Acos returns the arccosine of x, within 1.5 ULP.
func Acos[T kiln.Float](x T) T { return slope.Acos(x) }

// Atan returns the arctangent of x, within 2 ULP.
func Atan[T kiln.Float](x T) T { return slope.Atan(x) }

// Atan2 returns the angle of the point (x, y), from -π to π, within 2.5 ULP.
func Atan2[T kiln.Float](y, x T) T { return slope.Atan2(y, x) }

// Sinh returns the hyperbolic sine of x, within 2 ULP.
func Sinh[T kiln.Float](x T) T { return slope.Sinh(x) }

// Cosh returns the hyperbolic cosine of x, within 2 ULP.
func Cosh[T kiln.Float](x T) T { return slope.Cosh(x) }

// Tanh returns the hyperbolic tangent of x, within 3 ULP.
func Tanh[T kiln.Float](x T) T { return slope.Tanh(x) }

// Erf returns the error function of x, within 1.5 ULP for float32 and 2 for float64.
func Erf[T kiln.Float](x T) T { return slope.Erf(x) }
