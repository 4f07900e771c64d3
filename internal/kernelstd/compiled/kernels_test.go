package compiled

import (
	"math"
	"math/bits"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/num"
	"github.com/kiln/kiln/vec"
)

func number(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

// signed replaces NaN, whose sign and payload are unspecified.
func signed(x float64) float64 {
	if math.IsNaN(x) {
		return -1
	}
	return x
}

//kiln:kernel
func mathCommon(xs, ys []float64, out [][58]float64) {
	kiln.For(len(xs), func(i int) {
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
	})
}

//kiln:kernel
func mathSpecial(xs, _ []float64, out [][13]float64) {
	kiln.For(len(xs), func(i int) {
		x, n := xs[i], i%100-50
		lgammaA, lgammaB := math.Lgamma(x)
		out[i] = [...]float64{
			math.Erf(x), math.Erfc(x), math.Erfcinv(x), math.Erfinv(x), math.Gamma(x), math.J0(x), math.J1(x),
			math.Jn(n, x), lgammaA, float64(lgammaB), math.Y0(x), math.Y1(x), math.Yn(n, x),
		}
	})
}

//kiln:kernel
func bitFunctions(xs, ys []uint64, out [][61]uint64) {
	kiln.For(len(xs), func(i int) {
		x, y := xs[i], ys[i]
		addA, addB := bits.Add(uint(x), uint(y), uint(x>>7&1))
		add32A, add32B := bits.Add32(uint32(x), uint32(y), uint32(x>>7&1))
		add64A, add64B := bits.Add64(x, y, x>>7&1)
		divA, divB := bits.Div(uint(y)>>1, uint(x), uint(y)|1)
		div32A, div32B := bits.Div32(uint32(y)>>1, uint32(x), uint32(y)|1)
		div64A, div64B := bits.Div64(y>>1, x, y|1)
		mulA, mulB := bits.Mul(uint(x), uint(y))
		mul32A, mul32B := bits.Mul32(uint32(x), uint32(y))
		mul64A, mul64B := bits.Mul64(x, y)
		subA, subB := bits.Sub(uint(x), uint(y), uint(x>>7&1))
		sub32A, sub32B := bits.Sub32(uint32(x), uint32(y), uint32(x>>7&1))
		sub64A, sub64B := bits.Sub64(x, y, x>>7&1)
		out[i] = [...]uint64{
			uint64(addA), uint64(addB), uint64(add32A), uint64(add32B), add64A, add64B, uint64(divA), uint64(divB),
			uint64(div32A), uint64(div32B), div64A, div64B, uint64(bits.LeadingZeros(uint(x))),
			uint64(bits.LeadingZeros16(uint16(x))), uint64(bits.LeadingZeros32(uint32(x))),
			uint64(bits.LeadingZeros64(x)), uint64(bits.LeadingZeros8(uint8(x))), uint64(bits.Len(uint(x))),
			uint64(bits.Len16(uint16(x))), uint64(bits.Len32(uint32(x))), uint64(bits.Len64(x)),
			uint64(bits.Len8(uint8(x))), uint64(mulA), uint64(mulB), uint64(mul32A), uint64(mul32B), mul64A, mul64B,
			uint64(bits.OnesCount(uint(x))), uint64(bits.OnesCount16(uint16(x))), uint64(bits.OnesCount32(uint32(x))),
			uint64(bits.OnesCount64(x)), uint64(bits.OnesCount8(uint8(x))),
			uint64(bits.Rem(uint(x), uint(^y), uint(y|1))), uint64(bits.Rem32(uint32(x), uint32(^y), uint32(y|1))),
			bits.Rem64(x, ^y, y|1), uint64(bits.Reverse(uint(x))), uint64(bits.Reverse16(uint16(x))),
			uint64(bits.Reverse32(uint32(x))), bits.Reverse64(x), uint64(bits.Reverse8(uint8(x))),
			uint64(bits.ReverseBytes(uint(x))), uint64(bits.ReverseBytes16(uint16(x))),
			uint64(bits.ReverseBytes32(uint32(x))), bits.ReverseBytes64(x), uint64(bits.RotateLeft(uint(x), int(y))),
			uint64(bits.RotateLeft16(uint16(x), int(y))), uint64(bits.RotateLeft32(uint32(x), int(y))),
			bits.RotateLeft64(x, int(y)), uint64(bits.RotateLeft8(uint8(x), int(y))), uint64(subA), uint64(subB),
			uint64(sub32A), uint64(sub32B), sub64A, sub64B, uint64(bits.TrailingZeros(uint(x))),
			uint64(bits.TrailingZeros16(uint16(x))), uint64(bits.TrailingZeros32(uint32(x))),
			uint64(bits.TrailingZeros64(x)), uint64(bits.TrailingZeros8(uint8(x))),
		}
	})
}

//kiln:kernel
func divideWide(hi, y uint64) (quo, rem uint64) { return bits.Div64(hi, 0, y) }

//kiln:kernel
func numFunctions[T kiln.Float](xs, ys []T, out [][39]T) {
	kiln.For(len(xs), func(i int) {
		x, y := xs[i], ys[i]
		sincosA, sincosB := num.Sincos(x)
		out[i] = [...]T{
			num.Abs(x), num.Acos(x), num.Asin(x), num.Atan(x), num.Atan2(x, y), num.Cbrt(x), num.Ceil(x),
			num.Clamp(x, y, 0.75), num.Cos(x), num.Cosh(x), num.Erf(x), num.Exp(x), num.Exp2(x), num.Expm1(x),
			num.Floor(x), num.Fract(x), num.Hypot(x, y), num.Lerp(x, y, 0.75), num.Log(x), num.Log10(x), num.Log1p(x),
			num.Log2(x), num.Pow(x, y), num.Round(x), num.Rsqrt(x), num.Sign(x), num.Sin(x), sincosA, sincosB,
			num.Sinh(x), num.Smoothstep(x, y, 0.75), num.Sqrt(x), num.Tan(x), num.Tanh(x), num.Trunc(x),
			T(num.RandomBits(5, i) >> 8), num.Random[T](6, -i), num.RandomNormal[T](uint64(i), 7),
			T(num.Abs(9-i) + num.Sign(i-5) + num.Clamp(i, 3, 7)),
		}
	})
}

// fastFunctions would lose most of its digits if fastmath reassociated anything inside num.
//
//kiln:kernel fastmath
func fastFunctions[T kiln.Float](xs, ys []T, out [][8]T) {
	kiln.For(len(xs), func(i int) {
		x, y := xs[i], ys[i]
		out[i] = [...]T{num.Exp(x), num.Log(y), num.Pow(y, x), num.Sin(x), num.Cbrt(x), num.Log1p(y), num.Erf(x), num.Round(x)}
	})
}

//kiln:kernel
func vec2Functions[T kiln.Float](ms []vec.Mat2[T], vs [][14]vec.Vec2[T], out [][9]vec.Mat2[T]) {
	kiln.For(len(ms), func(i int) {
		m := ms[i]
		v, w := m.Row(i%2), m.Col((i+1)%2)
		left, singular, right := m.SVD()
		rotation, stretch := m.Polar()
		values, vectors := m.SymEigen()
		vs[i] = [...]vec.Vec2[T]{
			v.Add(w), v.Sub(w), v.Mul(w), v.Div(w), v.Neg().Abs(), v.Min(w), v.Max(w), v.Lerp(w, 0.3), v.Normalize(),
			m.MulVec(w), singular, values, vec.V2(v.Dot(w), v.Len()), v.Scale(v.Cross(w) + m.Det()*m.Trace()),
		}
		out[i] = [...]vec.Mat2[T]{
			v.Outer(w).Add(vec.Identity2[T]()), m.Sub(vec.Diag2(v)).Scale(3), m.Mul(vec.Cols2(v, w)).Transpose(),
			m.Inverse(), left, right, rotation, stretch, vectors,
		}
	})
}

//kiln:kernel
func vec3Functions[T kiln.Float](ms []vec.Mat3[T], vs [][14]vec.Vec3[T], out [][9]vec.Mat3[T]) {
	kiln.For(len(ms), func(i int) {
		m := ms[i]
		v, w := m.Row(i%3), m.Col((i+1)%3)
		left, singular, right := m.SVD()
		rotation, stretch := m.Polar()
		values, vectors := m.SymEigen()
		vs[i] = [...]vec.Vec3[T]{
			v.Add(w), v.Sub(w), v.Mul(w), v.Div(w), v.Neg().Abs(), v.Min(w), v.Max(w), v.Lerp(w, 0.3), v.Normalize(),
			m.MulVec(w), singular, values, vec.V3(v.Dot(w), v.Len(), m.Trace()), v.Scale(v.Cross(w).Y + m.Det()*m.Trace()),
		}
		out[i] = [...]vec.Mat3[T]{
			v.Outer(w).Add(vec.Identity3[T]()), m.Sub(vec.Diag3(v)).Scale(3), m.Mul(vec.Cols3(v, w, w)).Transpose(),
			m.Inverse(), left, right, rotation, stretch, vectors,
		}
	})
}

//kiln:kernel
func vec4Functions[T kiln.Float](ms []vec.Mat4[T], vs [][14]vec.Vec4[T], out [][9]vec.Mat4[T]) {
	kiln.For(len(ms), func(i int) {
		m := ms[i]
		v, w := m.Row(i%4), m.Col((i+1)%4)
		left, singular, right := m.SVD()
		rotation, stretch := m.Polar()
		values, vectors := m.SymEigen()
		vs[i] = [...]vec.Vec4[T]{
			v.Add(w), v.Sub(w), v.Mul(w), v.Div(w), v.Neg().Abs(), v.Min(w), v.Max(w), v.Lerp(w, 0.3), v.Normalize(),
			m.MulVec(w), singular, values, vec.V4(v.Dot(w), v.Len(), m.Trace(), m.Det()), v.Scale(v.W + m.Det()*m.Trace()),
		}
		out[i] = [...]vec.Mat4[T]{
			v.Outer(w).Add(vec.Identity4[T]()), m.Sub(vec.Diag4(v)).Scale(3), m.Mul(vec.Cols4(v, w, w, v)).Transpose(),
			m.Inverse(), left, right, rotation, stretch, vectors,
		}
	})
}
