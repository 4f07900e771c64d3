package approx

import "github.com/kiln/kiln/internal/kernelstd/machine"

// ln 2 in two parts. The first is short enough to be multiplied by any exponent exactly.
const (
	ln2Hi32 = 0x1.62e4p-1
	ln2Hi64 = 0x1.62e42fefa38p-1
)

func ln2Hi[T Float]() T { return pick[T](ln2Hi32, ln2Hi64) }
func ln2Lo[T Float]() T { return pick[T](ln2-ln2Hi32, ln2-ln2Hi64) }

// roundExponent rounds x to an integer k, and returns 2^k as two factors, each a normal number.
// Multiplying by one and then the other overflows and underflows correctly. |k| must be below 252 in
// single precision and 2044 in double.
func roundExponent[T Float](x T) (k, a, b T) {
	// The sum's low bits are k plus twice the exponent bias.
	offset := rounder[T]() + pick[T](2*127, 2*1023)
	sum := x + offset
	if Is32[T]() {
		n := machine.Float32bits(float32(sum))
		half := n >> 1 << 23
		return sum - offset, T(machine.Float32frombits(half)), T(machine.Float32frombits(n<<23 - half))
	}
	n := machine.Float64bits(float64(sum))
	half := n >> 1 << 52
	return sum - offset, T(machine.Float64frombits(half)), T(machine.Float64frombits(n<<52 - half))
}

// reduceExp writes e^x as e^r·a·b with |r| ≤ ln(2)/2.
func reduceExp[T Float](x T) (r, a, b T) {
	// The limits lie far beyond underflow, so that clamped lanes give zero without a slow subnormal.
	limit := pick[T](170, 1400)
	x = clamp(x, -limit, limit)
	k, a, b := roundExponent(x * log2e)
	return x - k*ln2Hi[T]() - k*ln2Lo[T](), a, b
}

// expm1Reduced returns e^r - 1 for |r| ≤ ln(2)/2.
func expm1Reduced[T Float](r T) T { return r + r*r*expPoly(r) }

// Exp returns e^x.
func Exp[T Float](x T) T {
	r, a, b := reduceExp(x)
	if Is32[T]() {
		return (1 + r*(1+r*T(expShortPoly(float32(r))))) * a * b
	}
	return (1 + expm1Reduced(r)) * a * b
}

// Exp2 returns 2^x.
func Exp2[T Float](x T) T {
	limit := pick[T](250, 2040)
	x = clamp(x, -limit, limit)
	k, a, b := roundExponent(x)
	r := x - k
	return (1 + r*exp2Poly(r)) * a * b
}

// Expm1 returns e^x - 1.
func Expm1[T Float](x T) T {
	r, a, b := reduceExp(clamp(x, -40, pick[T](89, 710)))
	// Half the power of two is finite whenever the result is.
	half := a * 0.5 * b
	y := 2 * (half*expm1Reduced(r) + (half - 0.5))
	if abs(x) < 0x1p-60 {
		y = x
	}
	return y
}

// expPair returns e^(x+lo), for |lo| far below 1, to little more than half a unit in the last place.
func expPair(x, lo float64) float64 {
	if !(abs(x) < 1400) {
		lo = 0
	}
	x = clamp(x, -1400, 1400)
	k, a, b := roundExponent(x * log2e)
	r, rLo := twoSum(x-k*ln2Hi64, lo-k*(ln2-ln2Hi64))
	y, yLo := orderedSum(1, r)
	return (y + (yLo + (rLo*y + r*r*expPoly(r)))) * a * b
}

// halfExp returns e^x/2, which is finite a little further than e^x.
func halfExp[T Float](x T) T {
	r, a, b := reduceExp(x)
	return (0.5 + 0.5*expm1Reduced(r)) * a * b
}

// Sinh returns the hyperbolic sine.
func Sinh[T Float](x T) T {
	a := abs(x)
	h := halfExp(a)
	y := h - 0.25/h
	if a < 1 {
		z := a * a
		y = a + a*z*sinhPoly(z)
	}
	return timesSign(y, x)
}

// Cosh returns the hyperbolic cosine.
func Cosh[T Float](x T) T {
	h := halfExp(abs(x))
	return h + 0.25/h
}

// Tanh returns the hyperbolic tangent.
func Tanh[T Float](x T) T {
	a := abs(x)
	if a > 20 {
		a = 20
	}
	r, s, t := reduceExp(2 * a)
	e := s*t*expm1Reduced(r) + (s*t - 1)
	return timesSign(e/(e+2), x)
}
