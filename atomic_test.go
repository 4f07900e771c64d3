package kiln_test

import (
	"math"
	"slices"
	"testing"

	"github.com/kiln/kiln"
)

func checkAtomic[T kiln.Word](t *testing.T, name string, atomic func(*T, T) T, plain func(a, b T) T, values []T) {
	t.Helper()
	same := func(a, b T) bool {
		return a == b && math.Signbit(float64(a)) == math.Signbit(float64(b)) || math.IsNaN(float64(a)) && math.IsNaN(float64(b))
	}
	for _, a := range values {
		for _, b := range values {
			cells := [3]T{1, a, 1}
			if old := atomic(&cells[1], b); !same(old, a) || !same(cells[1], plain(a, b)) || cells[0] != 1 || cells[2] != 1 {
				t.Errorf("%s[%T](%v, %v) returned %v and left %v", name, a, a, b, old, cells)
			}
		}
	}
}

func checkNumberAtomics[T kiln.Word](t *testing.T, values ...T) {
	checkAtomic(t, "Add", kiln.AtomicAdd[T], func(a, b T) T { return a + b }, values)
	checkAtomic(t, "Min", kiln.AtomicMin[T], func(a, b T) T { return min(a, b) }, values)
	checkAtomic(t, "Max", kiln.AtomicMax[T], func(a, b T) T { return max(a, b) }, values)
}

func checkIntegerAtomics[T interface {
	kiln.Word
	kiln.Integer
}](t *testing.T, values ...T) {
	values = append(values, 0, 1, 6, ^T(0))
	checkNumberAtomics(t, values...)
	checkAtomic(t, "And", kiln.AtomicAnd[T], func(a, b T) T { return a & b }, values)
	checkAtomic(t, "Or", kiln.AtomicOr[T], func(a, b T) T { return a | b }, values)
	checkAtomic(t, "Xor", kiln.AtomicXor[T], func(a, b T) T { return a ^ b }, values)
	if x := T(1); kiln.AtomicCAS(&x, 2, 3) || x != 1 || !kiln.AtomicCAS(&x, 1, 3) || x != 3 {
		t.Errorf("AtomicCAS[%T] left %v", x, x)
	}
}

func TestAtomicsEqualTheOperators(t *testing.T) {
	type celsius float32
	negativeZero, nan, inf := math.Copysign(0, -1), math.NaN(), math.Inf(1)
	checkNumberAtomics(t, 0, negativeZero, nan, inf, -inf, 1.5, -2.25)
	checkNumberAtomics(t, 0, celsius(negativeZero), celsius(nan), celsius(inf), 1.5, -2.25)
	checkIntegerAtomics[int](t, math.MinInt, math.MaxInt)
	checkIntegerAtomics[int32](t, math.MinInt32, math.MaxInt32)
	checkIntegerAtomics[int64](t, math.MinInt64, math.MaxInt64)
	checkIntegerAtomics[uint32](t, 1<<31)
	checkIntegerAtomics[uint64](t, 1<<63)
	checkIntegerAtomics[uintptr](t)
}

func TestAtomicsLoseNoUpdates(t *testing.T) {
	const n = 100_000
	var (
		tickets int
		sum     float32
		parity  uint32
	)
	taken := make([]bool, n)
	kiln.For(n, func(int) {
		taken[kiln.AtomicAdd(&tickets, 1)] = true
		kiln.AtomicAdd(&sum, 1)
		kiln.AtomicXor(&parity, 1)
	})
	if slices.Contains(taken, false) || sum != n || parity != 0 {
		t.Errorf("tickets %d, sum %v, parity %d", tickets, sum, parity)
	}
}
