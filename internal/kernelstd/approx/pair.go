package approx

import "github.com/kiln/kiln/internal/kernelstd/machine"

// Arithmetic in twice the precision, on unevaluated sums hi+lo.

// twoSum returns a+b and its rounding error.
func twoSum[T Float](a, b T) (hi, lo T) {
	hi = a + b
	fromB := hi - a
	return hi, (a - (hi - fromB)) + (b - fromB)
}

// orderedSum is twoSum for |a| ≥ |b|.
func orderedSum[T Float](a, b T) (hi, lo T) {
	hi = a + b
	return hi, b - (hi - a)
}

// Halves cuts x's significand in two, so that a product with hi or lo has bits to spare.
func Halves[T Float](x T) (hi, lo T) {
	if Is32[T]() {
		hi = T(machine.Float32frombits(machine.Float32bits(float32(x)) &^ (1<<12 - 1)))
	} else {
		hi = T(machine.Float64frombits(machine.Float64bits(float64(x)) &^ (1<<27 - 1)))
	}
	return hi, x - hi
}

// twoProduct returns a·b and its rounding error, without needing a fused multiply-add.
func twoProduct[T Float](a, b T) (hi, lo T) {
	hi = T(a * b)
	a1, a2 := Halves(a)
	b1, b2 := Halves(b)
	return hi, a1*b1 - hi + a1*b2 + a2*b1 + a2*b2
}

// pairProduct multiplies a+aLo by b+bLo.
func pairProduct(a, aLo, b, bLo float64) (hi, lo float64) {
	hi, lo = twoProduct(a, b)
	return hi, lo + (a*bLo + aLo*b)
}

// pairSum adds a+aLo to b+bLo.
func pairSum(a, aLo, b, bLo float64) (hi, lo float64) {
	hi, lo = twoSum(a, b)
	return orderedSum(hi, lo+(aLo+bLo))
}
