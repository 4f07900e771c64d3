package conformance

import (
	"math"
	"testing"

	"github.com/kiln/kiln"
)

//kiln:kernel
func byteProduct[A, B int8 | uint8, S int32 | int](a []A, b []B, c []S, m, n, p int) {
	kiln.For2(m, n, func(i, j int) {
		s := S(j)
		for k := range p {
			s += S(a[i*p+k]) * S(b[j*p+k])
		}
		c[i*n+j] = s
	})
}

//kiln:kernel
func layerWithBorders(in, weights, bias, out []float32, depth, h, w, r int) {
	kiln.For3(len(bias), h, w, func(o, y, x int) {
		s := bias[o]
		for c := range depth {
			for dy := range r {
				row := y + dy - r/2
				if row < 0 || row >= h {
					continue
				}
				for dx := range r {
					if column := x + dx - r/2; column >= 0 && column < w {
						s += float32(weights[((o*depth+c)*r+dy)*r+dx] * in[(c*h+row)*w+column]) // fault: guarded load
					}
				}
			}
		}
		out[(o*h+y)*w+x] = s
	})
}

//kiln:kernel
func causalFilter(in, taps, out []int32) {
	kiln.For(len(out), func(i int) {
		var s int32
		for k, tap := range taps {
			if i >= k {
				s += tap * in[i-k]
			}
		}
		out[i] = s
	})
}

//kiln:kernel
func nearestOther(points, centres, distances []float32, labels []int32, count, p int) {
	kiln.For(len(labels), func(i int) {
		best, at := float32(math.Inf(1)), -1
		for j := range count {
			if j == i {
				continue
			}
			var s float32
			for k := range p {
				d := points[i*p+k] - centres[j*p+k] // fault: candidate
				s += float32(d * d)
			}
			if s < best {
				best, at = s, j
			}
		}
		distances[i], labels[i] = best, int32(at)
	})
}

//kiln:kernel
func forwardSolve(lower, b, x []float64, n, m int) {
	kiln.For(m, func(j int) {
		for i := range n {
			s := b[i*m+j]
			for k := range i {
				s -= float64(lower[i*n+k] * x[k*m+j])
			}
			x[i*m+j] = s / lower[i*n+i] // fault: solution
		}
	})
}

//kiln:kernel fastmath
func fastSolve(lower, x []float32, n, m int) {
	kiln.For(m, func(j int) {
		for i := range n {
			s := x[i*m+j]
			for k := range i {
				s -= lower[i*n+k] * x[k*m+j]
			}
			x[i*m+j] = s / lower[i*n+i]
		}
	})
}

// triangularInPlace multiplies by an upper triangle, and solves for that again.
//
//kiln:kernel
func triangularInPlace(upper, x []int32, n, m int) {
	kiln.For(m, func(j int) {
		for i := range n {
			for k := i + 1; k < n; k++ {
				x[i*m+j] += upper[i*n+k] * x[k*m+j]
			}
		}
	})
	kiln.For(m, func(j int) {
		for i := n - 1; i >= 0; i-- {
			s := x[i*m+j] ^ 1
			for k := i + 1; k < n; k++ {
				s -= upper[i*n+k] * x[k*m+j]
			}
			x[i*m+j] = s
		}
	})
}

//kiln:kernel
func productOfRows(a, b, c [][]float32) {
	kiln.For(len(c), func(i int) {
		for j := range c[i] {
			var s float32
			for k, x := range a[i] {
				s += float32(x * b[k][j]) // fault: short row
			}
			c[i][j] = s
		}
	})
}

//kiln:kernel
func matrixTimesVector(a, x, y []int32) {
	kiln.For(len(y), func(i int) {
		for k := range x {
			y[i] += a[i*len(x)+k] * x[k] // fault: matrix
		}
	})
}

// compareBlocked is compare, on a target for each width of tiles.
func compareBlocked(t *testing.T, name string, plain, launcher any, build func(*data) args, options ...option) {
	t.Helper()
	compare(t, name, plain, launcher, build, append(options, sparing("x86-64", "x86-64-v2", "x86-64-v2-simd", "x86-64-v3", "x86-64-v4-simd"))...)
}

func compareByteProducts[A, B int8 | uint8, S int32 | int](t *testing.T, name string) {
	t.Helper()
	compare(t, name, byteProduct[A, B, S], byteProductOn[A, B, S], func(d *data) args {
		m, n, p := d.productShape()
		p *= 1 + d.n%2*3 + d.n/8*4
		return args{noise[A](d, m*p), noise[B](d, n*p), zeros[S](d, m*n), m, n, p}
	}, at(2, 4, 5, 6, 7, 8), sparing("x86-64", "x86-64-simd", "x86-64-v2", "x86-64-v2-simd", "x86-64-v3"))
}

func TestProductsOfBytes(t *testing.T) {
	t.Parallel()
	compareByteProducts[int8, int8, int32](t, "signed")
	compareByteProducts[uint8, uint8, int](t, "unsigned, into int")
}

func TestGuardedRounds(t *testing.T) {
	t.Parallel()
	layer := func(name string, change func(in *[]float32, weights, bias []float32), options ...option) {
		compareBlocked(t, name, layerWithBorders, layerWithBordersOn, func(d *data) args {
			planes, depth, h, w, r := 1+d.n, 1+d.n%4, 1+d.n%5, 1+3*d.n, d.n%6
			in, weights, bias := reals[float32](d, depth*h*w, 0, 1), reals[float32](d, planes*depth*r*r, -1, 1), reals[float32](d, planes, -1, 1)
			change(&in, weights, bias)
			return args{in, weights, bias, zeros[float32](d, planes*h*w), depth, h, w, r}
		}, append([]option{at(9, 23)}, options...)...)
	}
	layer("a layer", func(*[]float32, []float32, []float32) {}, at(0, 1, 2, 5, 6, 9, 14, 23))
	layer("an infinite weight", func(_ *[]float32, weights, _ []float32) { weights[len(weights)-1] = float32(math.Inf(1)) })
	layer("minus zero", func(in *[]float32, weights, bias []float32) {
		minusZero := float32(math.Copysign(0, -1))
		for i := range *in {
			(*in)[i] = minusZero
		}
		clear(weights)
		bias[1] = minusZero
	})
	layer("a fault", func(in *[]float32, _, _ []float32) { *in = (*in)[:len(*in)-1] }, faultsAt("guarded load"))
	compareBlocked(t, "a filter", causalFilter, causalFilterOn, func(d *data) args {
		return args{noise[int32](d, d.n), noise[int32](d, d.n%71), zeros[int32](d, d.n)}
	}, at(0, 1, 70, 500, 571, 585, 600, 630, 638, 1003))
}

func TestFoldedRows(t *testing.T) {
	t.Parallel()
	nearest := func(short int) func(d *data) args {
		return func(d *data) args {
			count, n, p := d.productShape()
			points, centres := integers[float32](d, n*p, 0, 3), integers[float32](d, count*p-short, 0, 3) // with ties
			if count*n*p > 1 {
				points[0], centres[len(centres)/2] = float32(math.NaN()), float32(math.NaN())
			}
			return args{points, centres, zeros[float32](d, n), zeros[int32](d, n), count, p}
		}
	}
	compareBlocked(t, "nearest", nearestOther, nearestOtherOn, nearest(0), everyProductShape)
	compareBlocked(t, "a fault", nearestOther, nearestOtherOn, nearest(1), at(7), faultsAt("candidate"))
}

func TestTriangles(t *testing.T) {
	t.Parallel()
	solve := func(name string, solution func(d *data, b []float64) []float64, options ...option) {
		compareBlocked(t, name, forwardSolve, forwardSolveOn, func(d *data) args {
			n, m := d.n, 1+d.n*7%45
			b := reals[float64](d, n*m, -1, 1)
			return args{reals[float64](d, n*n, 1, 2), b, solution(d, b), n, m}
		}, options...)
	}
	solve("a solve", func(d *data, b []float64) []float64 { return zeros[float64](d, len(b)) }, at(0, 1, 2, 7, 8, 17, 41))
	solve("over its input", func(_ *data, b []float64) []float64 { return b }, at(41))
	solve("a fault", func(d *data, b []float64) []float64 { return zeros[float64](d, len(b)-1) }, at(41), faultsAt("solution"))
	compareBlocked(t, "a diagonal whose reciprocal overflows", fastSolve, fastSolveOn, func(d *data) args {
		n, m := d.n, 40
		lower, x := reals[float32](d, n*n, 0, 0.01), reals[float32](d, n*m, 1, 2)
		for i := range n {
			lower[i*n+i] = 1
		}
		clear(lower[3*n:][:3])
		lower[3*n+3] = 0x1p-130
		for j := range m {
			x[3*m+j] *= 0x1p-130
		}
		return args{lower, x, n, m}
	}, at(41), within(1e-5), subnormalEdges)
	compareBlocked(t, "in place", triangularInPlace, triangularInPlaceOn, func(d *data) args {
		n, m := d.n, 1+d.n*7%75
		return args{noise[int32](d, n*n), noise[int32](d, n*m), n, m}
	}, at(0, 1, 2, 7, 8, 17, 41))
}

func TestSlicesOfRows(t *testing.T) {
	t.Parallel()
	product := func(name string, change func(a, b, c [][]float32), options ...option) {
		compareBlocked(t, name, productOfRows, productOfRowsOn, func(d *data) args {
			m, n, p := d.productShape()
			matrix := func(count, length int) [][]float32 {
				cells, rows := reals[float32](d, count*length, -1, 1), make([][]float32, count)
				for i, at := range d.random.Perm(count) {
					rows[i] = cells[at*length:][:length]
				}
				return rows
			}
			a, b, c := matrix(m, p), matrix(p, n), matrix(m, n)
			change(a, b, c)
			return args{a, b, c}
		}, append([]option{at(7)}, options...)...)
	}
	product("a product", func(_, _, _ [][]float32) {}, at(upTo(9)...))
	product("ragged", func(a, _, c [][]float32) { a[3], c[20] = a[3][:5], c[20][:7] })
	product("a row in place", func(a, _, c [][]float32) { a[9] = c[9][4:][:len(a[9])] })
	product("a fault", func(_, b, _ [][]float32) { b[10] = b[10][:48] }, faultsAt("short row"))
}

func TestJammedRows(t *testing.T) {
	t.Parallel()
	product := func(name string, change func(a *[]int32, y []int32) []int32, options ...option) {
		compareBlocked(t, name, matrixTimesVector, matrixTimesVectorOn, func(d *data) args {
			a := noise[int32](d, d.n*(d.n*5%71))
			y := change(&a, noise[int32](d, d.n))
			return args{a, noise[int32](d, d.n*5%71), y}
		}, options...)
	}
	product("a product", func(_ *[]int32, y []int32) []int32 { return y }, at(0, 1, 2, 7, 9, 14, 27, 71, 1003))
	product("into the last row", func(a *[]int32, y []int32) []int32 { return (*a)[len(*a)-len(y):] }, at(1))
	product("a fault", func(a *[]int32, y []int32) []int32 { *a = (*a)[:len(*a)-1]; return y }, at(27), faultsAt("matrix"))
}
