package main

import "github.com/kiln/kiln"

// workload is a kernel with its inputs. The C twin has a function of the same name and sizes.
type workload struct {
	name string
	// tolerance is the relative difference that rounding may make to an output.
	tolerance float64
	prepare   func(size) job
}

const (
	exact  = 0
	single = 1e-5
	double = 1e-11
)

// job has its inputs made. Each of asGo and on is one iteration.
type job struct {
	asGo   func()
	on     func(kiln.Target) error
	output func() []float64
}

// size chooses between the inputs for timing and those for tests.
type size bool

const full, small size = true, false

func (s size) of(ifFull, ifSmall int) int {
	if s == full {
		return ifFull
	}
	return ifSmall
}

func outputOf[T kiln.Number](out []T) func() []float64 {
	return func() []float64 { return tabulate(len(out), func(i int) float64 { return float64(out[i]) }) }
}

var workloads = []workload{
	{"life", exact, func(s size) job {
		w, h := s.of(1200, 67), s.of(900, 13)
		cells, next := whole[uint8](1, w*h, 2), make([]uint8, w*h)
		return job{
			func() { life(cells, next, w, h) },
			func(t kiln.Target) error { return lifeOn(t, cells, next, w, h) },
			outputOf(next),
		}
	}},
	{"sobel", exact, func(s size) job {
		w, h := s.of(1920, 131), s.of(1080, 11)
		src, dst := whole[uint8](1, w*h, 64), make([]uint8, w*h)
		return job{
			func() { sobel(src, dst, w, h) },
			func(t kiln.Target) error { return sobelOn(t, src, dst, w, h) },
			outputOf(dst),
		}
	}},
	{"box", single, func(s size) job {
		w, h := s.of(800, 75), s.of(600, 12)
		src, dst := units[float32](1, w*h), make([]float32, w*h)
		return job{
			func() { box(src, dst, w, h, 3) },
			func(t kiln.Target) error { return boxOn(t, src, dst, w, h, 3) },
			outputOf(dst),
		}
	}},
	{"heat3d", single, func(s size) job {
		n0, n1, n2 := s.of(150, 5), s.of(160, 7), s.of(170, 70)
		src, dst := kiln.Wrap3(units[float32](1, n0*n1*n2), n0, n1, n2), kiln.NewField3[float32](n0, n1, n2)
		return job{
			func() { heat3d(src, dst, 0.125) },
			func(t kiln.Target) error { return heat3dOn(t, src, dst, 0.125) },
			outputOf(dst.Slice()),
		}
	}},
	{"balance", single, func(s size) job {
		w, h := s.of(1920, 45), s.of(1080, 9)
		src, dst, gain := units[float32](1, 3*w*h), make([]float32, 3*w*h), []float32{1.25, 1, 0.75}
		return job{
			func() { balance(src, dst, gain, w, h) },
			func(t kiln.Target) error { return balanceOn(t, src, dst, gain, w, h) },
			outputOf(dst),
		}
	}},
	{"particles", single, newParticles},
	{"brighten", exact, func(s size) job {
		n := s.of(3840*2160, 1003)
		src, dst := whole[uint8](1, 4*n, 256), make([]uint8, 4*n)
		return job{
			func() { brighten(src, dst, 300) },
			func(t kiln.Target) error { return brightenOn(t, src, dst, 300) },
			outputOf(dst),
		}
	}},
	{"grey", exact, func(s size) job {
		n := s.of(3840*2160, 1003)
		src, dst := whole[uint8](1, 4*n, 256), make([]uint8, n)
		return job{
			func() { grey(src, dst) },
			func(t kiln.Target) error { return greyOn(t, src, dst) },
			outputOf(dst),
		}
	}},
	{"mix", exact, func(s size) job {
		n := s.of(8_000_000, 1003)
		a, b, out := whole[int16](1, n, 1<<16), whole[int16](2, n, 1<<16), make([]int16, n)
		return job{
			func() { mix(a, b, out) },
			func(t kiln.Target) error { return mixOn(t, a, b, out) },
			outputOf(out),
		}
	}},
	{"dct", single, func(s size) job {
		n := 8 * s.of(500_000, 203)
		src, dst := units[float32](1, n), make([]float32, n)
		return job{
			func() { dct(src, dst) },
			func(t kiln.Target) error { return dctOn(t, src, dst) },
			outputOf(dst),
		}
	}},
	{"xtea", exact, func(s size) job {
		n := 2 * s.of(300_000, 203)
		src, dst, key := whole[uint32](1, n, 1<<32), make([]uint32, n), [4]uint32(whole[uint32](2, 4, 1<<32))
		return job{
			func() { xtea(src, dst, key) },
			func(t kiln.Target) error { return xteaOn(t, src, dst, key) },
			outputOf(dst),
		}
	}},
	{"lookup", exact, func(s size) job {
		n := s.of(12_000_000, 1003)
		src, dst, table := whole[uint8](1, n, 256), make([]uint8, n), (*[256]uint8)(whole[uint8](2, 256, 256))
		return job{
			func() { lookup(src, dst, table) },
			func(t kiln.Target) error { return lookupOn(t, src, dst, table) },
			outputOf(dst),
		}
	}},
	{"matvec", single, func(s size) job {
		w, h := s.of(3000, 141), s.of(3000, 77)
		a, x, y := units[float32](1, w*h), units[float32](2, w), make([]float32, h)
		return job{
			func() { matvec(a, x, y) },
			func(t kiln.Target) error { return matvecOn(t, a, x, y) },
			outputOf(y),
		}
	}},
	{"nearest", exact, func(s size) job {
		// Small whole coordinates make distances exact, so that no rounding changes the winner.
		m, n := s.of(4000, 53), s.of(100, 37)
		rows, queries := whole[float32](1, m*dimensions, 256), whole[float32](2, n*dimensions, 256)
		found := make([]int, n)
		return job{
			func() { nearest(rows, queries, found) },
			func(t kiln.Target) error { return nearestOn(t, rows, queries, found) },
			outputOf(found),
		}
	}},
	{"spmv", double, func(s size) job {
		n := s.of(100_000, 301)
		starts := make([]int, n+1)
		for i := range n {
			starts[i+1] = starts[i] + 400/(1+int(hash(1, i)%100)) // 4 to 400 entries, mostly few
		}
		columns, values := whole[int](2, starts[n], int64(n)), units[float64](3, starts[n])
		x, y := units[float64](4, n), make([]float64, n)
		return job{
			func() { spmv(starts, columns, values, x, y) },
			func(t kiln.Target) error { return spmvOn(t, starts, columns, values, x, y) },
			outputOf(y),
		}
	}},
	{"matmul", single, func(s size) job {
		n := s.of(300, 71)
		a, b, c := units[float32](1, n*n), units[float32](2, n*n), make([]float32, n*n)
		return job{
			func() { matmul(a, b, c, n) },
			func(t kiln.Target) error { return matmulOn(t, a, b, c, n) },
			outputOf(c),
		}
	}},
	{"colsums", single, func(s size) job {
		w, h := s.of(3000, 141), s.of(2000, 77)
		a, sums := units[float32](1, w*h), make([]float32, w)
		return job{
			func() { columnSums(a, sums, w, h) },
			func(t kiln.Target) error { return columnSumsOn(t, a, sums, w, h) },
			outputOf(sums),
		}
	}},
	{"transpose", single, func(s size) job {
		w, h := s.of(2000, 141), s.of(1500, 77)
		src, dst := units[float32](1, w*h), make([]float32, w*h)
		return job{
			func() { transpose(src, dst, w, h) },
			func(t kiln.Target) error { return transposeOn(t, src, dst, w, h) },
			outputOf(dst),
		}
	}},
	{"kepler", double, func(s size) job {
		n := s.of(100_000, 1003)
		mean, eccentricity, anomaly := units[float64](1, n), units[float64](2, n), make([]float64, n)
		for i := range n {
			mean[i] *= 6.25
			eccentricity[i] *= 0.9375
		}
		return job{
			func() { kepler(mean, eccentricity, anomaly) },
			func(t kiln.Target) error { return keplerOn(t, mean, eccentricity, anomaly) },
			outputOf(anomaly),
		}
	}},
	{"collatz", exact, func(s size) job {
		lengths := make([]int, s.of(100_000, 1003))
		return job{
			func() { collatz(lengths) },
			func(t kiln.Target) error { return collatzOn(t, lengths) },
			outputOf(lengths),
		}
	}},
	{"kmeans", exact, func(s size) job {
		n := s.of(400_000, 1003)
		points, centres := vectors(whole[float32](1, 3*n, 1024)), vectors(whole[float32](2, 3*20, 1024))
		labels := make([]int, n)
		return job{
			func() { assign(points, centres, labels) },
			func(t kiln.Target) error { return assignOn(t, points, centres, labels) },
			outputOf(labels),
		}
	}},
	{"rotate", single, func(s size) job {
		w, h := s.of(1920, 75), s.of(1080, 41)
		src, dst := units[float32](1, w*h), make([]float32, w*h)
		return job{
			func() { rotate(src, dst, w, h, 0.6, 0.8) },
			func(t kiln.Target) error { return rotateOn(t, src, dst, w, h, 0.6, 0.8) },
			outputOf(dst),
		}
	}},
	{"gather", single, func(s size) job {
		m, n := s.of(200_000, 97), s.of(3_000_000, 1003)
		table, indices, out := units[float32](1, m), whole[int](2, n, int64(m)), make([]float32, n)
		return job{
			func() { gather(table, indices, out) },
			func(t kiln.Target) error { return gatherOn(t, table, indices, out) },
			outputOf(out),
		}
	}},
	{"scatter", single, func(s size) job {
		m, n := s.of(10_000, 97), s.of(3_000_000, 5003)
		indices, weights, bins := whole[int](1, n, int64(m)), units[float32](2, n), make([]float32, m)
		return job{
			func() { scatter(indices, weights, bins) },
			func(t kiln.Target) error { return scatterOn(t, indices, weights, bins) },
			outputOf(bins),
		}
	}},
	{"moments", double, newMoments},
	{"vignette", single, func(s size) job {
		w, h := s.of(1920, 75), s.of(1080, 41)
		src, dst := units[float32](1, w*h), make([]float32, w*h)
		return job{
			func() { vignette(src, dst, w, h) },
			func(t kiln.Target) error { return vignetteOn(t, src, dst, w, h) },
			outputOf(dst),
		}
	}},
	{"timeloop", single, newTimeLoop},
}

func newParticles(s size) job {
	const dt = 1.0 / 64 // Products with it are exact, so fusing changes no bounce.
	n, gravity := s.of(1_000_000, 1003), vec3{Y: -10}
	positions, velocities := vectors(units[float32](1, 3*n)), vectors(units[float32](2, 3*n))
	particles := tabulate(n, func(i int) particle {
		v := velocities[i]
		v.Y *= -8
		return particle{position: positions[i], velocity: v}
	})
	return job{
		func() { advance(particles, gravity, dt) },
		func(t kiln.Target) error { return advanceOn(t, particles, gravity, dt) },
		func() []float64 {
			var flat []float32
			for _, p := range particles {
				flat = append(flat, p.position.X, p.position.Y, p.position.Z, p.velocity.X, p.velocity.Y, p.velocity.Z, p.age)
			}
			return outputOf(flat)()
		},
	}
}

func newMoments(s size) job {
	x, out := units[float64](1, s.of(4_000_000, 1003)), make([]float64, 3)
	return job{
		func() { out[0], out[1], out[2] = moments(x) },
		func(t kiln.Target) (err error) {
			out[0], out[1], out[2], err = momentsOn(t, x)
			return err
		},
		outputOf(out),
	}
}

func newTimeLoop(s size) job {
	n, steps := s.of(4000, 203), s.of(2000, 10)
	u := [2][]float32{units[float32](1, n), make([]float32, n)}
	return job{
		func() {
			for step := range steps {
				diffuse(u[step%2], u[1-step%2], 0.25)
			}
		},
		func(t kiln.Target) error {
			for step := range steps {
				if err := diffuseOn(t, u[step%2], u[1-step%2], 0.25); err != nil {
					return err
				}
			}
			return nil
		},
		outputOf(u[steps%2]),
	}
}
