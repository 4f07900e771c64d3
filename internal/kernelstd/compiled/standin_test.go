package compiled

import "github.com/kiln/kiln/internal/kernelstd/math"

// These are the kernels of the same name, with the stand-in for math in place of Go's.

func mathCommonStandIn(xs, ys []float64, out [][58]float64) {
	for i := range xs {
		x, y, n := xs[i], ys[i], i%2400-1200
		sign := signed(y)
		frexpA, frexpB := math.Frexp(x)
		modfA, modfB := math.Modf(x)
		sincosA, sincosB := math.Sincos(x)
		out[i] = [...]float64{
			math.Abs(x), math.Acos(x), math.Acosh(x), math.Asin(x), math.Asinh(x), math.Atan(x), math.Atan2(x, y),
			math.Atanh(x), math.Cbrt(x), math.Ceil(x), math.Copysign(x, sign), math.Cos(x), math.Cosh(x), math.Dim(x, y),
			math.Exp(x), math.Exp2(x), math.Expm1(x), math.FMA(x, y, -x), float64(math.Float32bits(float32(sign))),
			float64(math.Float32frombits(uint32(n) << 20)), float64(math.Float64bits(sign)),
			math.Float64frombits(uint64(n) << 51), math.Floor(x), frexpA, float64(frexpB), math.Hypot(x, y),
			float64(math.Ilogb(x)), math.Inf(n), number(math.IsInf(x, n)), number(math.IsNaN(x)), math.Ldexp(x, n),
			math.Log(x), math.Log10(x), math.Log1p(x), math.Log2(x), math.Logb(x), math.Max(x, y), math.Min(x, y),
			math.Mod(x, y), modfA, modfB, math.NaN(), math.Nextafter(x, y),
			float64(math.Nextafter32(float32(x), float32(y))), math.Pow(x, y), math.Pow10(n), math.Remainder(x, y),
			math.Round(x), math.RoundToEven(x), number(math.Signbit(sign)), math.Sin(x), sincosA, sincosB, math.Sinh(x),
			math.Sqrt(x), math.Tan(x), math.Tanh(x), math.Trunc(x),
		}
	}
}

func mathSpecialStandIn(xs, _ []float64, out [][13]float64) {
	for i := range xs {
		x, n := xs[i], i%100-50
		lgammaA, lgammaB := math.Lgamma(x)
		out[i] = [...]float64{
			math.Erf(x), math.Erfc(x), math.Erfcinv(x), math.Erfinv(x), math.Gamma(x), math.J0(x), math.J1(x),
			math.Jn(n, x), lgammaA, float64(lgammaB), math.Y0(x), math.Y1(x), math.Yn(n, x),
		}
	}
}
