package main

import (
	"math"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/num"
	"github.com/kiln/kiln/vec"
)

//go:generate go tool kiln gen

type (
	vector = vec.Vec3[float32] // Y points up
	colour = vec.Vec3[float32]
)

type material int32

const (
	matte material = iota
	mirror
	glass
	lamp // shines with its tint
)

type sphere struct {
	centre   vector
	radius   float32
	material material
	tint     colour
}

// A scene is lit by its lamps and its sky, which blends from one colour at the horizon to another overhead.
type scene struct {
	spheres         []sphere
	horizon, zenith colour
	eye, target     vector
}

const maxBounces = 12

// render fills img with the mean of many paths through each pixel, with a gamma of 2.
//
//kiln:kernel fastmath
func render(img *kiln.Field2[colour], s scene, samples int) {
	rows, columns := img.Shape()
	ahead := s.target.Sub(s.eye).Normalize()
	right := ahead.Cross(vector{Y: 1}).Normalize()
	down, pixel := ahead.Cross(right), 0.45/float32(rows)
	img.For(func(i, j int) {
		var sum colour
		for sample := range samples {
			d := dice{seed: uint64(sample), index: (i*columns + j) * 64}
			x, y := float32(j-columns/2)+d.roll(), float32(i-rows/2)+d.roll()
			direction := ahead.Add(right.Scale(x * pixel)).Add(down.Scale(y * pixel)).Normalize()
			sum = sum.Add(s.trace(s.eye, direction, &d))
		}
		mean := sum.Scale(1 / float32(samples))
		img.Set(i, j, colour{X: num.Sqrt(mean.X), Y: num.Sqrt(mean.Y), Z: num.Sqrt(mean.Z)})
	})
}

// trace follows one path, and returns the light that comes back along it.
func (s *scene) trace(from, direction vector, d *dice) colour {
	kept := colour{X: 1, Y: 1, Z: 1}
	for range maxBounces {
		hit, distance := s.intersect(from, direction)
		if distance == far {
			return kept.Mul(s.horizon.Lerp(s.zenith, num.Sqrt(max(direction.Y, 0))))
		}
		if kept = kept.Mul(hit.tint); hit.material == lamp {
			return kept
		}
		from = from.Add(direction.Scale(distance))
		direction = scatter(hit.material, direction, from.Sub(hit.centre).Normalize(), d).Normalize()
	}
	return colour{}
}

// A hit that is nearer than near is the surface that the ray has just left.
const near, far = 1e-3, 1e30

func (s *scene) intersect(from, direction vector) (hit sphere, distance float32) {
	distance = far
	for _, ball := range s.spheres {
		toCentre := ball.centre.Sub(from)
		along := toCentre.Dot(direction)
		aside := toCentre.Sub(direction.Scale(along))
		if square := ball.radius*ball.radius - aside.Dot(aside); square > 0 {
			t := along - num.Sqrt(square)
			if t < near && ball.material == glass {
				t = along + num.Sqrt(square) // from within
			}
			if near < t && t < distance {
				hit, distance = ball, t
			}
		}
	}
	return hit, distance
}

// scatter returns the direction in which a ray leaves a surface.
func scatter(m material, in, normal vector, d *dice) vector {
	luck := d.roll()
	if m == matte {
		// A random point on the ball that rests on the surface follows Lambert's cosine law.
		z := 2*luck - 1
		sin, cos := num.Sincos(2 * math.Pi * d.roll())
		ring := num.Sqrt(1 - z*z)
		return normal.Add(vector{X: ring * cos, Y: ring * sin, Z: z}.Scale(0.999))
	}
	cos, ratio := -in.Dot(normal), float32(1/1.5)
	if cos < 0 {
		cos, ratio, normal = -cos, 1.5, normal.Neg()
	}
	// Glass refracts by Snell's law, unless Schlick's approximation or the angle says that it reflects.
	square, graze := 1-ratio*ratio*(1-cos*cos), 1-cos
	if m == glass && square > 0 && luck > 0.04+0.96*graze*graze*graze*graze*graze {
		return in.Scale(ratio).Add(normal.Scale(ratio*cos - num.Sqrt(square)))
	}
	return in.Add(normal.Scale(2 * cos))
}

// dice give each path its own random numbers, so the picture does not depend on the number of threads.
type dice struct {
	seed  uint64
	index int
}

func (d *dice) roll() float32 {
	d.index++
	return num.Random[float32](d.seed, d.index)
}
