package main

import (
	"github.com/kiln/kiln"
	"github.com/kiln/kiln/vec"
)

// workload has its inputs made, and is ready to be timed.
type workload struct {
	iterate  func() error
	checksum func() float64
}

// launchCalls is the number of launches in one iteration of the workload "launch".
const launchCalls = 1000

var workloads = map[string]func(p *kiln.Program) workload{
	"saxpy":        func(p *kiln.Program) workload { return newSaxpy(p, 1<<24, 1) },
	"dot":          newDot,
	"jacobi":       newJacobi,
	"mandelbrot":   newMandelbrot,
	"nbody":        newNbody,
	"blackscholes": newBlackScholes,
	"histogram":    newHistogram,
	"raymarch":     func(p *kiln.Program) workload { return newRaymarch(p, 640, 480) },
	"mpm":          newMPM,
	"blur":         newBlur,
	"launch":       func(p *kiln.Program) workload { return newSaxpy(p, 16, launchCalls) },
	"cold":         func(p *kiln.Program) workload { return newRaymarch(p, 16, 12) },
	"warm":         func(p *kiln.Program) workload { return newRaymarch(p, 16, 12) },
}

func writing[T uint8 | int32 | float32](out []T, iterate func() error) workload {
	return workload{iterate, func() float64 { return checksum(out) }}
}

func newSaxpy(p *kiln.Program, n, calls int) workload {
	x, y, out := floats(1, n, -1, 2), floats(2, n, -1, 2), make([]float32, n)
	return writing(out, func() error {
		for range calls {
			if err := saxpyOn(p, 2.5, x, y, out); err != nil {
				return err
			}
		}
		return nil
	})
}

func newDot(p *kiln.Program) workload {
	x, y, out := floats(1, 1<<24, -1, 2), floats(2, 1<<24, -1, 2), make([]float32, 1)
	return writing(out, func() (err error) {
		out[0], err = dotOn(p, x, y)
		return err
	})
}

func newJacobi(p *kiln.Program) workload {
	const n = jacobiWidth * jacobiHeight
	start, buffers := floats(1, n, -1, 2), [2][]float32{make([]float32, n), make([]float32, n)}
	return writing(buffers[1], func() error {
		src := start
		for sweep := range 32 {
			dst := buffers[sweep%2]
			if err := jacobiOn(p, src, dst); err != nil {
				return err
			}
			src = dst
		}
		return nil
	})
}

func newMandelbrot(p *kiln.Program) workload {
	out := make([]int32, mandelbrotWidth*mandelbrotHeight)
	return writing(out, func() error { return mandelbrotOn(p, out) })
}

func newNbody(p *kiln.Program) workload {
	const n = 4096
	f := floats(1, 3*n, -1, 2)
	positions := tabulate(n, func(i int) vec3 { return vec.V3(f[3*i], f[3*i+1], f[3*i+2]) })
	out := make([]vec3, n)
	return workload{func() error { return nbodyOn(p, positions, out) }, func() float64 {
		var flat []float32
		for _, a := range out {
			flat = append(flat, a.X, a.Y, a.Z)
		}
		return checksum(flat)
	}}
}

func newBlackScholes(p *kiln.Program) workload {
	const n = 1 << 22
	spot, strike, years, out := floats(1, n, 64, 64), floats(2, n, 64, 64), floats(3, n, 0.25, 2), make([]float32, n)
	return writing(out, func() error { return blackScholesOn(p, spot, strike, years, out) })
}

func newHistogram(p *kiln.Program) workload {
	data, bins := octets(1, 1<<24), make([]int32, 256)
	return writing(bins, func() error { return histogramOn(p, data, bins) })
}

func newRaymarch(p *kiln.Program, width, height int) workload {
	out := make([]float32, width*height)
	return writing(out, func() error { return raymarchOn(p, out, width, height) })
}

func particles(n int) []particle {
	return tabulate(n, func(i int) particle {
		member := func(k int, lo, width float32) float32 { return uniform(1, 9*i+k, lo, width) }
		return particle{
			position: vec.V2(member(0, 0.01, 0.98), member(1, 0.01, 0.98)),
			velocity: vec.V2(member(2, -1, 3), member(3, -1, 3)),
			affine:   mat2{{member(4, -8, 24), member(5, -8, 24)}, {member(6, -8, 24), member(7, -8, 24)}},
			volume:   member(8, 0.99, 0.02),
		}
	})
}

func newMPM(p *kiln.Program) workload {
	in := particles(1 << 18)
	grid, out := make([]node, gridSize*gridSize), make([]particle, len(in))
	return workload{func() error { return mpmOn(p, in, grid, out) }, func() float64 {
		var flat []float32
		for _, q := range out {
			flat = append(flat, q.position.X, q.position.Y, q.velocity.X, q.velocity.Y,
				q.affine[0][0], q.affine[0][1], q.affine[1][0], q.affine[1][1], q.volume)
		}
		return checksum(flat)
	}}
}

func newBlur(p *kiln.Program) workload {
	src, dst := octets(1, blurWidth*blurHeight), make([]uint8, blurWidth*blurHeight)
	return writing(dst, func() error { return blurOn(p, src, dst) })
}
