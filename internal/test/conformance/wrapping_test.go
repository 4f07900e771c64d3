package conformance

import (
	"testing"

	"github.com/kiln/kiln"
)

// inOrder ranges over itself, so each level's yield wraps that of the one above.
func inOrder(from, to int32) sequence[int32] {
	return func(yield func(int32) bool) {
		if from >= to {
			return
		}
		middle := (from + to) / 2
		for v := range inOrder(from, middle) {
			if !yield(v) {
				return
			}
		}
		if !yield(middle) {
			return
		}
		for v := range inOrder(middle+1, to) {
			if !yield(v) {
				return
			}
		}
	}
}

func foldedUpTo(n, goal int32) (sum int32) {
	for v := range inOrder(0, n) {
		if v == goal {
			return -sum
		} else if v%5 == 0 {
			continue
		}
		sum = 3*sum + v
	}
	return sum
}

func continued(n int32, then func(int32) int32) int32 {
	if n == 0 {
		return then(1)
	}
	return continued(n-1, func(v int32) int32 { return then(2*v + n) })
}

//kiln:kernel
func wrappedFunctions(x []int32, out [][2]int32) {
	var serial int32
	for v := range inOrder(0, 3) {
		serial += v
	}
	kiln.For(len(x), func(i int) {
		out[i][0] = foldedUpTo(x[i], int32(i%32))
		out[i][1] = continued(x[i], func(v int32) int32 { return v - serial })
	})
}

//kiln:kernel
func reenteredYield(out []int32) {
	var again func(int32) bool
	for v := range func(yield func(int32) bool) { again = []func(int32) bool{yield}[0]; yield(1) } { // fault: reentered
		if out[0] >= v {
			again(2)
		}
	}
}

func TestWrappedFunctions(t *testing.T) {
	t.Parallel()
	compare(t, "recursive", wrappedFunctions, wrappedFunctionsOn, func(d *data) args {
		return args{integers[int32](d, d.n, 0, 24), zeros[[2]int32](d, d.n)}
	}, at(1, 65))
	compare(t, "reentered", reenteredYield, reenteredYieldOn, func(d *data) args {
		return args{integers[int32](d, d.n, 1, 9)}
	}, faultsAt("reentered"), at(1))
}
