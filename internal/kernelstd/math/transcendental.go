package math

import "github.com/kiln/kiln/internal/kernelstd/slope"

// Cbrt returns the cube root.
func Cbrt(x float64) float64 { return slope.Cbrt(x) }

// Exp returns e^x.
func Exp(x float64) float64 { return slope.Exp(x) }

// Exp2 returns 2^x.
func Exp2(x float64) float64 { return slope.Exp2(x) }

// Expm1 returns e^x - 1.
func Expm1(x float64) float64 { return slope.Expm1(x) }

// Log returns the natural logarithm.
func Log(x float64) float64 { return slope.Log(x) }

// Log2 returns the binary logarithm.
func Log2(x float64) float64 { return slope.Log2(x) }

// Log10 returns the decimal logarithm.
func Log10(x float64) float64 { return slope.Log10(x) }

// Log1p returns ln(1+x).
func Log1p(x float64) float64 { return slope.Log1p(x) }

// Tan returns the tangent.
func Tan(x float64) float64 { return slope.Tan(x) }

// Asin returns the arcsine.
func Asin(x float64) float64 { return slope.Asin(x) }

// Acos returns the arccosine.
func Acos(x float64) float64 { return slope.Acos(x) }

// Atan returns the arctangent.
func Atan(x float64) float64 { return slope.Atan(x) }

// Sinh returns the hyperbolic sine.
func Sinh(x float64) float64 { return slope.Sinh(x) }

// Cosh returns the hyperbolic cosine.
func Cosh(x float64) float64 { return slope.Cosh(x) }

// Tanh returns the hyperbolic tangent.
func Tanh(x float64) float64 { return slope.Tanh(x) }

// Asinh returns the inverse hyperbolic sine.
func Asinh(x float64) float64 { return slope.Asinh(x) }

// Acosh returns the inverse hyperbolic cosine.
func Acosh(x float64) float64 { return slope.Acosh(x) }

// Atanh returns the inverse hyperbolic tangent.
func Atanh(x float64) float64 { return slope.Atanh(x) }

// Erf returns the error function.
func Erf(x float64) float64 { return slope.Erf(x) }

// Erfc returns 1 - Erf(x).
func Erfc(x float64) float64 { return slope.Erfc(x) }

// Erfinv returns the inverse of Erf.
func Erfinv(x float64) float64 { return slope.Erfinv(x) }

// Erfcinv returns the inverse of Erfc.
func Erfcinv(x float64) float64 { return slope.Erfcinv(x) }

// Gamma returns Γ(x).
func Gamma(x float64) float64 { return slope.Gamma(x) }

// Lgamma returns ln|Γ(x)| and the sign of Γ(x).
func Lgamma(x float64) (lgamma float64, sign int) { return slope.Lgamma(x) }

// Pow returns x^y.
func Pow(x, y float64) float64 { return slope.Pow(x, y) }

// Hypot returns √(p²+q²) without needless overflow or underflow.
func Hypot(p, q float64) float64 { return slope.Hypot(p, q) }

// Atan2 returns the angle of the point (x, y).
func Atan2(y, x float64) float64 { return slope.Atan2(y, x) }

// Sincos returns the sine and cosine.
func Sincos(x float64) (sin, cos float64) { return slope.Sincos(x) }

// Sin returns the sine.
func Sin(x float64) float64 {
	sin, _ := slope.Sincos(x)
	return sin
}

// Cos returns the cosine.
func Cos(x float64) float64 {
	_, cos := slope.Sincos(x)
	return cos
}

// J0 returns the Bessel function of the first kind of order 0.
func J0(x float64) float64 {
	j, _, _, _ := slope.Bessel01(x)
	return j
}

// J1 returns the Bessel function of the first kind of order 1.
func J1(x float64) float64 {
	_, j, _, _ := slope.Bessel01(x)
	return j
}

// Jn returns the Bessel function of the first kind of order n.
func Jn(n int, x float64) float64 { return slope.Jn(n, x) }

// Y0 returns the Bessel function of the second kind of order 0.
func Y0(x float64) float64 {
	_, _, y, _ := slope.Bessel01(x)
	return y
}

// Y1 returns the Bessel function of the second kind of order 1.
func Y1(x float64) float64 {
	_, _, _, y := slope.Bessel01(x)
	return y
}

// Yn returns the Bessel function of the second kind of order n.
func Yn(n int, x float64) float64 { return slope.Yn(n, x) }
