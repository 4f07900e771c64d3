package main

import (
	"math"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/vec"
)

type vec3 = vec.Vec3[float32]

type particle struct {
	position, velocity vec3
	age                float32
}

// advance moves particles under gravity, and bounces them off the floor.
//
//kiln:kernel fastmath
func advance(particles []particle, gravity vec3, dt float32) {
	kiln.For(len(particles), func(i int) {
		p := &particles[i]
		p.velocity = p.velocity.Add(gravity.Scale(dt))
		p.position = p.position.Add(p.velocity.Scale(dt))
		if p.position.Y < 0 {
			p.position.Y, p.velocity.Y = -p.position.Y, -p.velocity.Y
		}
		p.age += dt
	})
}

// xtea enciphers pairs of words.
//
//kiln:kernel
func xtea(src, dst []uint32, key [4]uint32) {
	kiln.For(len(src)/2, func(i int) {
		a, b := src[2*i], src[2*i+1]
		var sum uint32
		for range 32 {
			a += ((b<<4 ^ b>>5) + b) ^ (sum + key[sum&3])
			sum += 0x9E3779B9
			b += ((a<<4 ^ a>>5) + a) ^ (sum + key[sum>>11&3])
		}
		dst[2*i], dst[2*i+1] = a, b
	})
}

// kepler solves Kepler's equation by Newton's method.
//
//kiln:kernel fastmath
func kepler(mean, eccentricity, anomaly []float64) {
	kiln.For(len(anomaly), func(i int) {
		m, e := mean[i], eccentricity[i]
		x := math.Pi
		for range 50 {
			step := (x - e*math.Sin(x) - m) / (1 - e*math.Cos(x))
			x -= step
			if math.Abs(step) < 1e-12 {
				break
			}
		}
		anomaly[i] = x
	})
}

//kiln:kernel
func collatz(lengths []int) {
	kiln.For(len(lengths), func(i int) {
		steps := 0
		for n := i + 1; n != 1; steps++ {
			if n%2 == 0 {
				n /= 2
			} else {
				n = 3*n + 1
			}
		}
		lengths[i] = steps
	})
}

// assign is the step of k-means that labels each point with its closest centre.
//
//kiln:kernel fastmath
func assign(points, centres []vec3, labels []int) {
	kiln.For(len(points), func(i int) {
		best, least := 0, float32(math.MaxFloat32)
		for k, centre := range centres {
			d := points[i].Sub(centre)
			if distance := d.Dot(d); distance < least {
				best, least = k, distance
			}
		}
		labels[i] = best
	})
}

//kiln:kernel
func gather(table []float32, indices []int, out []float32) {
	kiln.For(len(out), func(i int) {
		out[i] = table[indices[i]]
	})
}

//kiln:kernel fastmath
func scatter(indices []int, weights, bins []float32) {
	clear(bins)
	kiln.For(len(indices), func(i int) {
		kiln.AtomicAdd(&bins[indices[i]], weights[i])
	})
}

//kiln:kernel fastmath
func moments(x []float64) (sum, squares, peak float64) {
	kiln.For(len(x), func(i int) {
		kiln.AtomicAdd(&sum, x[i])
		kiln.AtomicAdd(&squares, x[i]*x[i])
		kiln.AtomicMax(&peak, math.Abs(x[i]))
	})
	return sum, squares, peak
}
