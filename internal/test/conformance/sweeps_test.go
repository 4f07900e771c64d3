package conformance

import (
	"math"
	"testing"

	"github.com/kiln/kiln"
)

// leapfrog updates in place, so an iteration that ran twice would show. It loads after a store, which any of its slices may alias.
//
//kiln:kernel
func leapfrog(a, b, c []int32, w, h int) {
	kiln.For2(h, w, func(y, x int) {
		i := y*w + x
		if y > 0 && y != h-1 {
			a[i] += 3*c[i] + 1
		}
		if x > 0 {
			b[i] += a[i] ^ c[i] // fault: short grid
		}
	})
}

//kiln:kernel
func chessboard(u []float32, w, h, shift int) {
	for colour := range 2 {
		kiln.For2(h-2, w-2, func(y, x int) {
			if i := (y+1)*w + x + 1; (x+y+shift)%2 == colour {
				u[i] += u[i-1] - u[i+1] + u[i-w]*u[i+w]
			}
		})
	}
}

// echo depends on itself at any distance.
//
//kiln:kernel
func echo(x []uint8, delay int) {
	for i := delay; i < len(x); i++ {
		x[i] += x[i-delay]
	}
}

// shortestPaths has many short Fors, whose stores are ever fewer.
//
//kiln:kernel
func shortestPaths(d []int32, n int) {
	for k := range min(n, 40) {
		kiln.For2(n, n, func(i, j int) {
			if via := d[i*n+k] + d[k*n+j]; via < d[i*n+j] {
				d[i*n+j] = via
			}
		})
	}
}

// everyOther steps over cells, up and down. Near the ends of int its counters wrap, and go on.
//
//kiln:kernel
func everyOther(x []int32, lo, hi int) (last int, sum int32) {
	for last = lo; last < hi; last += 2 {
		x[last-lo+1] += x[last-lo] ^ x[last-lo+2] // fault: wrapped counter
	}
	for i := int32(len(x)) - 1; i >= 2; i -= 3 {
		sum += x[i] * x[i-2]
	}
	return last, sum
}

func TestLoopsWithLongSteps(t *testing.T) {
	t.Parallel()
	for name, lo := range map[string]int{"from zero": 0, "up to the last int": math.MaxInt - 1004} {
		compare(t, name, everyOther, everyOtherOn, func(d *data) args { return args{noise[int32](d, d.n+2), lo, lo + d.n} }, short)
	}
	compare(t, "past it", everyOther, everyOtherOn, func(d *data) args {
		return args{noise[int32](d, d.n+20), math.MaxInt - d.n, math.MaxInt}
	}, at(1, 33, 301), faultsAt("wrapped counter"))
}

// paste reads a slice that need only reach as far as the mask is set.
//
//kiln:kernel
func paste(to, from, mask []uint8) {
	kiln.For(len(to), func(i int) {
		if mask[i]&1 != 0 {
			to[i] += from[i]
		}
	})
}

func TestLoadsUnderAConditionStayInTheirSlice(t *testing.T) {
	t.Parallel()
	for name, missing := range map[string]int{"as long": 0, "shorter": 1, "much shorter": 70} {
		compare(t, name, paste, pasteOn, func(d *data) args {
			mask, n := noise[uint8](d, d.n), max(d.n-missing, 0)
			clear(mask[n:])
			return args{noise[uint8](d, d.n), noise[uint8](d, n), mask}
		}, short)
	}
}

func TestUpdatesInPlace(t *testing.T) {
	t.Parallel()
	widths := at(0, 1, 2, 7, 16, 17, 18, 19, 33, 34, 35, 129, 130, 131, 147, 150, 277)
	for name, slices := range map[string][3]int{"apart": {0, 1, 2}, "both stored": {0, 0, 1}, "stored and loaded": {0, 1, 0}} {
		compare(t, name, leapfrog, leapfrogOn, func(d *data) args {
			grids := [][]int32{noise[int32](d, 5*d.n), noise[int32](d, 5*d.n), noise[int32](d, 5*d.n)}
			return args{grids[slices[0]], grids[slices[1]], grids[slices[2]], d.n, 5}
		}, widths)
	}
	compare(t, "a short grid", leapfrog, leapfrogOn, func(d *data) args {
		return args{noise[int32](d, 5*d.n), noise[int32](d, 5*d.n-1), noise[int32](d, 5*d.n), d.n, 5}
	}, at(20, 150), faultsAt("short grid"))
	for name, shift := range map[string]int{"chessboard": 0, "negative squares": -21} {
		compare(t, name, chessboard, chessboardOn, func(d *data) args {
			return args{indexed(d, 6*d.n, func(i int) float32 { return float32(i*i%17) / 7 }), d.n, 6, shift}
		}, widths)
	}
	compare(t, "shortest paths", shortestPaths, shortestPathsOn, func(d *data) args {
		return args{integers[int32](d, d.n*d.n, 1, 1000), d.n}
	}, at(0, 1, 7, 16, 17, 35, 259))
	for name, length := range map[string]int{"short echo": 70, "long echo": 701} {
		compare(t, name, echo, echoOn, func(d *data) args { return args{noise[uint8](d, d.n+length), d.n} }, at(upTo(135)...))
	}
}
