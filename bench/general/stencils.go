package main

import (
	"github.com/kiln/kiln"
	"github.com/kiln/kiln/num"
)

//kiln:kernel
func life(cells, next []uint8, w, h int) {
	kiln.For2(h, w, func(y, x int) {
		up, down := (y+h-1)%h, (y+1)%h
		left, right := (x+w-1)%w, (x+1)%w
		n := cells[up*w+left] + cells[up*w+x] + cells[up*w+right] +
			cells[y*w+left] + cells[y*w+right] +
			cells[down*w+left] + cells[down*w+x] + cells[down*w+right]
		if n == 3 || n == 2 && cells[y*w+x] == 1 {
			next[y*w+x] = 1
		} else {
			next[y*w+x] = 0
		}
	})
}

//kiln:kernel
func sobel(src, dst []uint8, w, h int) {
	at := func(y, x int) int { return int(src[num.Clamp(y, 0, h-1)*w+num.Clamp(x, 0, w-1)]) }
	kiln.For2(h, w, func(y, x int) {
		gx := at(y-1, x+1) + 2*at(y, x+1) + at(y+1, x+1) - at(y-1, x-1) - 2*at(y, x-1) - at(y+1, x-1)
		gy := at(y+1, x-1) + 2*at(y+1, x) + at(y+1, x+1) - at(y-1, x-1) - 2*at(y-1, x) - at(y-1, x+1)
		dst[y*w+x] = uint8(min(num.Abs(gx)+num.Abs(gy), 255))
	})
}

//kiln:kernel fastmath
func box(src, dst []float32, w, h, radius int) {
	kiln.For2(h, w, func(y, x int) {
		var sum float32
		for dy := -radius; dy <= radius; dy++ {
			for dx := -radius; dx <= radius; dx++ {
				sum += src[num.Clamp(y+dy, 0, h-1)*w+num.Clamp(x+dx, 0, w-1)]
			}
		}
		dst[y*w+x] = sum / float32((2*radius+1)*(2*radius+1))
	})
}

//kiln:kernel fastmath
func heat3d(src, dst *kiln.Field3[float32], rate float32) {
	n0, n1, n2 := src.Shape()
	dst.For(func(i, j, k int) {
		c := src.At(i, j, k)
		if i == 0 || j == 0 || k == 0 || i == n0-1 || j == n1-1 || k == n2-1 {
			dst.Set(i, j, k, c)
			return
		}
		around := src.At(i-1, j, k) + src.At(i+1, j, k) + src.At(i, j-1, k) + src.At(i, j+1, k) +
			src.At(i, j, k-1) + src.At(i, j, k+1)
		dst.Set(i, j, k, c+rate*(around-6*c))
	})
}

// diffuse is one short step of a time loop. The two ends stay as they are.
//
//kiln:kernel fastmath
func diffuse(src, dst []float32, rate float32) {
	n := len(src)
	kiln.For(n, func(i int) {
		if i == 0 || i == n-1 {
			dst[i] = src[i]
		} else {
			dst[i] = src[i] + rate*(src[i-1]-2*src[i]+src[i+1])
		}
	})
}
