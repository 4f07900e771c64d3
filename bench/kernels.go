package main

import (
	"github.com/kiln/kiln"
	"github.com/kiln/kiln/num"
	"github.com/kiln/kiln/vec"
)

type (
	vec2 = vec.Vec2[float32]
	vec3 = vec.Vec3[float32]
	mat2 = vec.Mat2[float32]
)

//kiln:kernel fastmath
func saxpy(a float32, x, y, out []float32) {
	kiln.For(len(out), func(i int) {
		out[i] = a*x[i] + y[i]
	})
}

//kiln:kernel fastmath
func dot(x, y []float32) (sum float32) {
	kiln.For(len(x), func(i int) {
		kiln.AtomicAdd(&sum, x[i]*y[i])
	})
	return sum
}

const jacobiWidth, jacobiHeight = 1200, 900

//kiln:kernel fastmath
func jacobi(src, dst []float32) {
	kiln.For2(jacobiHeight, jacobiWidth, func(y, x int) {
		i := y*jacobiWidth + x
		if x == 0 || y == 0 || x == jacobiWidth-1 || y == jacobiHeight-1 {
			dst[i] = src[i]
		} else {
			dst[i] = 0.25 * (src[i-1] + src[i+1] + src[i-jacobiWidth] + src[i+jacobiWidth])
		}
	})
}

const mandelbrotWidth, mandelbrotHeight = 1200, 900

//kiln:kernel fastmath
func mandelbrot(out []int32) {
	kiln.For2(mandelbrotHeight, mandelbrotWidth, func(y, x int) {
		cr, ci := float32(x-800)*(3.0/1024), float32(y-450)*(3.0/1024)
		var zr, zi float32
		count := 0
		for ; count < 256 && zr*zr+zi*zi <= 4; count++ {
			zr, zi = zr*zr-zi*zi+cr, 2*zr*zi+ci
		}
		out[y*mandelbrotWidth+x] = int32(count)
	})
}

//kiln:kernel fastmath
func nbody(positions, out []vec3) {
	kiln.For(len(positions), func(i int) {
		p := positions[i]
		var sum vec3
		for _, q := range positions {
			d := q.Sub(p)
			inverse := num.Rsqrt(d.Dot(d) + 0.01)
			sum = sum.Add(d.Scale(inverse * inverse * inverse))
		}
		out[i] = sum
	})
}

func normalDistribution(d float32) float32 {
	q := 1 / (1 + 0.2316419*num.Abs(d))
	poly := q * (0.31938153 + q*(-0.35656378+q*(1.7814779+q*(-1.8212560+q*1.3302744))))
	tail := 0.39894228 * num.Exp(-0.5*d*d) * poly
	if d > 0 {
		return 1 - tail
	}
	return tail
}

//kiln:kernel fastmath
func blackScholes(spot, strike, years, out []float32) {
	kiln.For(len(out), func(i int) {
		s, k, t := spot[i], strike[i], years[i]
		v := 0.3 * num.Sqrt(t)
		d := (num.Log(s/k) + 0.065*t) / v
		out[i] = s*normalDistribution(d) - k*num.Exp(-0.02*t)*normalDistribution(d-v)
	})
}

//kiln:kernel
func histogram(data []uint8, bins []int32) {
	clear(bins)
	kiln.For(len(data), func(i int) {
		kiln.AtomicAdd(&bins[data[i]], 1)
	})
}

const blurWidth, blurHeight = 1920, 1080

//kiln:kernel
func blur(src, dst []uint8) {
	kiln.For2(blurHeight, blurWidth, func(y, x int) {
		taps := [5]int{1, 4, 6, 4, 1}
		sum := 128
		for j := range taps {
			row := num.Clamp(y+j-2, 0, blurHeight-1)
			for i := range taps {
				column := num.Clamp(x+i-2, 0, blurWidth-1)
				sum += taps[j] * taps[i] * int(src[row*blurWidth+column])
			}
		}
		dst[y*blurWidth+x] = uint8(sum >> 8)
	})
}
