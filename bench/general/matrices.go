package main

import (
	"math"

	"github.com/kiln/kiln"
)

//kiln:kernel fastmath
func matvec(a, x, y []float32) {
	n := len(x)
	kiln.For(len(y), func(i int) {
		var sum float32
		for j := range n {
			sum += a[i*n+j] * x[j]
		}
		y[i] = sum
	})
}

const dimensions = 128

// nearest finds the row that is closest to each query.
//
//kiln:kernel fastmath
func nearest(rows, queries []float32, found []int) {
	kiln.For(len(found), func(q int) {
		best, least := 0, float32(math.MaxFloat32)
		for r := range len(rows) / dimensions {
			var distance float32
			for j := range dimensions {
				d := rows[r*dimensions+j] - queries[q*dimensions+j]
				distance += d * d
			}
			if distance < least {
				best, least = r, distance
			}
		}
		found[q] = best
	})
}

// spmv multiplies x by a matrix in compressed sparse rows.
//
//kiln:kernel fastmath
func spmv(starts, columns []int, values, x, y []float64) {
	kiln.For(len(y), func(i int) {
		var sum float64
		for k := starts[i]; k < starts[i+1]; k++ {
			sum += values[k] * x[columns[k]]
		}
		y[i] = sum
	})
}

//kiln:kernel fastmath
func matmul(a, b, c []float32, n int) {
	kiln.For2(n, n, func(i, j int) {
		var sum float32
		for k := range n {
			sum += a[i*n+k] * b[k*n+j]
		}
		c[i*n+j] = sum
	})
}

//kiln:kernel fastmath
func columnSums(a, sums []float32, w, h int) {
	kiln.For(w, func(x int) {
		var sum float32
		for y := range h {
			sum += a[y*w+x]
		}
		sums[x] = sum
	})
}

//kiln:kernel
func transpose(src, dst []float32, w, h int) {
	kiln.For2(h, w, func(y, x int) {
		dst[x*h+y] = src[y*w+x]
	})
}
