package conformance

import (
	"math"
	"testing"
	"unsafe"

	"github.com/kiln/kiln"
)

// ripple has three grids take turns, with a source and a border between its Fors. Its result is the grid that came last.
//
//kiln:kernel
func ripple(before, now, next, source []float32, w, h, steps int) (last float32) {
	for t := range steps {
		kiln.For2(h, w, func(y, x int) {
			i := y*w + x
			if x == 0 || y == 0 || x == w-1 {
				next[i] = now[i] // fault: short grid
				return
			}
			next[i] = 0.25*(now[i-1]+now[i+1]+now[i-w]+now[min(y+2, h-1)*w+x]) - before[i]
		})
		next[h/2*w] += source[t] // fault: short source
		kiln.For(w, func(x int) { next[(h-1)*w+x] *= 0.5 })
		before, now, next = now, next, before
	}
	return now[0]
}

// diffuse swaps fields, and skips the cells that a mask has.
//
//kiln:kernel
func diffuse(a, b *kiln.Field2[int32], solid []uint8, steps int) {
	h, w := a.Shape()
	for range steps {
		b.For(func(y, x int) {
			if solid[y*w+x]&3 != 0 {
				b.Set(y, x, a.At(max(y-1, 0), x)+3*a.At(min(y+1, h-1), (x+1)%w))
			}
		})
		a, b = b, a
	}
}

// drift reads b at any distance, and a width that its stores may change.
//
//kiln:kernel
func drift(a, b []int, size *struct{ n int }, ahead int) {
	for range 7 {
		kiln.For(size.n, func(i int) { a[i] += b[i+ahead] })
		kiln.For(size.n, func(i int) { b[i] ^= a[i] & 15 })
	}
}

func TestSkewedRounds(t *testing.T) {
	t.Parallel()
	grids := func(d *data, w, lacks, steps int) args {
		grid := func(n int) []float32 { return indexed(d, n, func(i int) float32 { return float32(i*i%23) / 7 }) }
		now := grid(w * d.n)
		now[len(now)-1] = float32(math.NaN())
		return args{grid(w*d.n - lacks), now, grid(w * d.n), grid(8), w, d.n, steps}
	}
	for name, steps := range map[string]int{"no rounds": 0, "one round": 1, "several passes": 8} {
		compareBlocked(t, name, ripple, rippleOn, func(d *data) args { return grids(d, 37, 0, steps) }, at(1, 2, 5, 74, 111, 300))
	}
	compareBlocked(t, "a fault in a later round", ripple, rippleOn, func(d *data) args { return grids(d, 37, 1, 8) }, at(111), faultsAt("short grid"))
	compareBlocked(t, "a fault in the last round", ripple, rippleOn, func(d *data) args { return grids(d, 37, 0, 9) }, at(111), faultsAt("short source"))
	compareBlocked(t, "fields", diffuse, diffuseOn, func(d *data) args {
		return args{kiln.Wrap2(noise[int32](d, 35*d.n), d.n, 35), kiln.Wrap2(noise[int32](d, 35*d.n), d.n, 35), noise[uint8](d, 35*d.n), 5}
	}, at(0, 1, 13, 40, 301))
	for name, ahead := range map[string]int{"near": 1, "far": 40} {
		compareBlocked(t, name, drift, driftOn, func(d *data) args {
			return args{noise[int](d, d.n), noise[int](d, d.n+ahead), &struct{ n int }{d.n}, ahead}
		}, at(0, 3, 100, 5001))
	}
	compareBlocked(t, "in place", drift, driftOn, func(d *data) args {
		a := noise[int](d, d.n)
		return args{a, a, &struct{ n int }{d.n}, 0}
	}, at(100, 5001))
	compareBlocked(t, "its size overwritten", drift, driftOn, func(d *data) args {
		b := integers[int](d, 2*d.n, 0, 99)
		b[0] = d.n
		return args{noise[int](d, 2*d.n), b, (*struct{ n int })(unsafe.Pointer(&b[0])), 0}
	}, at(100))
}

// gaussJordan has a factor that changes in the middle of its row.
//
//kiln:kernel
func gaussJordan(a, b []float64, n, pitch int) {
	for k := range n {
		pivot := a[k*pitch+k] // fault: short matrix
		kiln.For(n-k, func(j int) { a[k*pitch+k+j] /= 2 * pivot })
		b[k] /= pivot
		kiln.For(n, func(i int) {
			if i == k {
				return
			}
			b[i] -= a[i*pitch+k] * b[k]
			for j := range n - 1 {
				a[i*pitch+j] -= a[i*pitch+k] * a[k*pitch+j]
			}
		})
	}
}

// routes also notes each path's first step.
//
//kiln:kernel
func routes(d *kiln.Field2[int16], first []int32) {
	n, _ := d.Shape()
	for k := range n {
		d.For(func(i, j int) {
			if via := d.At(i, k) + d.At(k, j); via < d.At(i, j) {
				step := first[i*n+k]
				d.Set(i, j, via)
				first[i*n+j] = step
			}
		})
	}
}

func TestBandsOfPivots(t *testing.T) {
	t.Parallel()
	matrix := func(d *data, pitch, spare int) []float64 {
		return indexed(d, d.n*pitch+spare, func(i int) float64 {
			if i%(pitch+1) == 0 {
				return 100
			}
			return float64(i*i%19-9) / 16
		})
	}
	compareBlocked(t, "apart", gaussJordan, gaussJordanOn, func(d *data) args {
		return args{matrix(d, d.n+2, 0), integers[float64](d, d.n, -9, 9), d.n, d.n + 2}
	}, at(0, 1, 2, 3, 4, 7, 17, 35, 67))
	compareBlocked(t, "a NaN", gaussJordan, gaussJordanOn, func(d *data) args {
		a := matrix(d, d.n, 0)
		a[d.n*d.n-d.n-3] = math.NaN()
		return args{a, integers[float64](d, d.n, -9, 9), d.n, d.n}
	}, at(53))
	compareBlocked(t, "a short matrix", gaussJordan, gaussJordanOn, func(d *data) args {
		return args{matrix(d, d.n, -1), integers[float64](d, d.n, -9, 9), d.n, d.n}
	}, at(53), faultsAt("short matrix"))
	compareBlocked(t, "two matrices", routes, routesOn, func(d *data) args {
		return args{kiln.Wrap2(integers[int16](d, d.n*d.n, 1, 1000), d.n, d.n), noise[int32](d, d.n*d.n)}
	}, at(0, 1, 5, 34, 101))
}

// normal multiplies by a matrix, and then by its transpose.
//
//kiln:kernel
func normal(a, x, t, u, y []int32, m, n int) {
	kiln.For(m, func(i int) {
		for j := range n {
			t[i] += a[i*n+j] * x[j]
		}
	})
	kiln.For(n, func(j int) {
		for i := range m {
			y[j] -= a[i*n+j] * (t[i] + u[i]) // fault: short vector
		}
	})
}

func TestProductsInOnePass(t *testing.T) {
	t.Parallel()
	const n = 261
	for name, overlap := range map[string]func(a args, m int){
		"apart":             func(args, int) {},
		"back to its input": func(a args, _ int) { a[4] = a[1] },
		"a later row's sum": func(a args, m int) { a[3] = a[2].([]int32)[9:][:m] },
	} {
		compareBlocked(t, name, normal, normalOn, func(d *data) args {
			a := args{noise[int32](d, d.n*n), noise[int32](d, n), noise[int32](d, d.n+9), noise[int32](d, d.n), noise[int32](d, n), d.n, n}
			overlap(a, d.n)
			return a
		}, at(0, 1, 4, 13, 30, 259))
	}
	compareBlocked(t, "a fault in the second", normal, normalOn, func(d *data) args {
		return args{noise[int32](d, d.n*n), noise[int32](d, n), noise[int32](d, d.n), noise[int32](d, d.n-1), noise[int32](d, n), d.n, n}
	}, at(259), faultsAt("short vector"))
}
