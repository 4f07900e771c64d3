package conformance

import (
	"math"
	"testing"

	"github.com/kiln/kiln"
)

//kiln:kernel
func firstDifferences(a, b []uint8, levels []float32, at []int, n int) (first int) {
	kiln.For(len(at), func(row int) {
		for i, level := range levels[row*n : (row+1)*n] {
			if !(level < 9) {
				at[row] = i + 1
				return
			}
		}
	})
	for first = 1; first <= n; first++ {
		if a[first-1] != b[n-first] { // fault: seek
			break
		}
	}
	return first
}

func TestSearchesThatLeaveEarly(t *testing.T) {
	t.Parallel()
	differAt := func(place func(n int) int, lacks int) func(d *data) args {
		return func(d *data) args {
			a := indexed(d, max(0, d.n-lacks), func(i int) uint8 { return map[bool]uint8{true: 1}[i == place(d.n)] })
			levels := indexed(d, 3*d.n, func(i int) float32 { return map[bool]float32{true: float32(math.NaN())}[i%(d.n+d.n/3) == d.n-1] })
			return args{a, zeros[uint8](d, d.n), levels, zeros[int](d, 3), d.n}
		}
	}
	compare(t, "at the end", firstDifferences, firstDifferencesOn, differAt(func(n int) int { return n - 1 }, 0), short)
	compare(t, "before the slice ends too soon", firstDifferences, firstDifferencesOn, differAt(func(n int) int { return n / 2 }, 3), at(9, 129, 1003))
	compare(t, "none, and it ends too soon", firstDifferences, firstDifferencesOn, differAt(func(int) int { return -1 }, 1), at(64, 1003), faultsAt("seek"))
}
