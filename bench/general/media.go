package main

import (
	"math"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/num"
)

// balance scales each channel of an RGB image.
//
//kiln:kernel fastmath
func balance(src, dst, gain []float32, w, h int) {
	kiln.For3(h, w, 3, func(y, x, c int) {
		i := (y*w+x)*3 + c
		dst[i] = min(src[i]*gain[c], 1)
	})
}

// brighten multiplies the colours of RGBA pixels by gain/256.
//
//kiln:kernel
func brighten(src, dst []uint8, gain int) {
	kiln.For(len(src)/4, func(i int) {
		for c := range 3 {
			dst[4*i+c] = uint8(min(int(src[4*i+c])*gain>>8, 255))
		}
		dst[4*i+3] = src[4*i+3]
	})
}

//kiln:kernel
func grey(rgba, dst []uint8) {
	kiln.For(len(dst), func(i int) {
		r, g, b := int(rgba[4*i]), int(rgba[4*i+1]), int(rgba[4*i+2])
		dst[i] = uint8((77*r + 150*g + 29*b) >> 8)
	})
}

//kiln:kernel
func mix(a, b, out []int16) {
	kiln.For(len(out), func(i int) {
		out[i] = int16(num.Clamp(int(a[i])+int(b[i]), math.MinInt16, math.MaxInt16))
	})
}

//kiln:kernel
func lookup(src, dst []uint8, table *[256]uint8) {
	kiln.For(len(src), func(i int) {
		dst[i] = table[src[i]]
	})
}

// dctBasis[k][j] is the weight of sample j in coefficient k.
var dctBasis = func() (basis [8][8]float32) {
	for k := range 8 {
		for j := range 8 {
			basis[k][j] = float32(0.5 * math.Cos(math.Pi*float64((2*j+1)*k)/16))
		}
	}
	return basis
}()

//kiln:kernel fastmath
func dct(src, dst []float32) {
	kiln.For(len(src)/8, func(block int) {
		var samples [8]float32
		for j := range 8 {
			samples[j] = src[8*block+j]
		}
		for k := range 8 {
			var sum float32
			for j := range 8 {
				sum += dctBasis[k][j] * samples[j]
			}
			dst[8*block+k] = sum
		}
	})
}

// vignette finds its row and column from a flat index.
//
//kiln:kernel fastmath
func vignette(src, dst []float32, w, h int) {
	kiln.For(w*h, func(i int) {
		u, v := float32(i%w)/float32(w)-0.5, float32(i/w)/float32(h)-0.5
		dst[i] = src[i] * (1 - u*u - v*v)
	})
}

// rotate turns an image about its centre, with bilinear sampling.
//
//kiln:kernel fastmath
func rotate(src, dst []float32, w, h int, sin, cos float32) {
	kiln.For2(h, w, func(y, x int) {
		dx, dy := float32(x-w/2), float32(y-h/2)
		u := num.Clamp(float32(w/2)+cos*dx-sin*dy, 0, float32(w-2))
		v := num.Clamp(float32(h/2)+sin*dx+cos*dy, 0, float32(h-2))
		x0, y0 := int(u), int(v)
		fx, fy := u-float32(x0), v-float32(y0)
		i := y0*w + x0
		top := src[i] + fx*(src[i+1]-src[i])
		bottom := src[i+w] + fx*(src[i+w+1]-src[i+w])
		dst[y*w+x] = top + fy*(bottom-top)
	})
}
