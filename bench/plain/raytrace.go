//go:build excerpts

package main

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/kiln/kiln"
)

type vector struct{ x, y, z float64 }

func (a vector) add(b vector) vector    { return vector{a.x + b.x, a.y + b.y, a.z + b.z} }
func (a vector) sub(b vector) vector    { return vector{a.x - b.x, a.y - b.y, a.z - b.z} }
func (a vector) scale(k float64) vector { return vector{a.x * k, a.y * k, a.z * k} }
func (a vector) dot(b vector) float64   { return a.x*b.x + a.y*b.y + a.z*b.z }
func (a vector) unit() vector           { return a.scale(1 / math.Sqrt(a.dot(a))) }

func (a vector) cross(b vector) vector {
	return vector{a.y*b.z - a.z*b.y, a.z*b.x - a.x*b.z, a.x*b.y - a.y*b.x}
}

type ray struct{ origin, direction, inverse vector }

func newRay(origin, d vector) ray { return ray{origin, d, vector{1 / d.x, 1 / d.y, 1 / d.z}} }

func (r ray) at(t float64) vector { return r.origin.add(r.direction.scale(t)) }

type box struct{ lo, hi vector }

func (b box) union(c box) box {
	return box{
		vector{min(b.lo.x, c.lo.x), min(b.lo.y, c.lo.y), min(b.lo.z, c.lo.z)},
		vector{max(b.hi.x, c.hi.x), max(b.hi.y, c.hi.y), max(b.hi.z, c.hi.z)},
	}
}

// clip narrows an interval of a ray to where it is between two planes.
func clip(near, far, t0, t1 float64) (float64, float64) {
	if t0 > t1 {
		t0, t1 = t1, t0
	}
	if t0 > near {
		near = t0
	}
	if t1 < far {
		far = t1
	}
	return near, far
}

func (b *box) meets(r ray, far float64) bool {
	near, far := clip(0, far, (b.lo.x-r.origin.x)*r.inverse.x, (b.hi.x-r.origin.x)*r.inverse.x)
	near, far = clip(near, far, (b.lo.y-r.origin.y)*r.inverse.y, (b.hi.y-r.origin.y)*r.inverse.y)
	near, far = clip(near, far, (b.lo.z-r.origin.z)*r.inverse.z, (b.hi.z-r.origin.z)*r.inverse.z)
	return near <= far
}

type material struct {
	colour vector
	mirror float64
}

type hit struct {
	t        float64
	normal   vector
	material *material
}

type shape interface {
	bounds() box
	intersect(r ray, far float64) (hit, bool)
}

// epsilon keeps a ray from meeting the surface that it leaves.
const epsilon = 1e-6

type sphere struct {
	centre   vector
	radius   float64
	material *material
}

func (s *sphere) bounds() box {
	reach := vector{s.radius, s.radius, s.radius}
	return box{s.centre.sub(reach), s.centre.add(reach)}
}

func (s *sphere) intersect(r ray, far float64) (hit, bool) {
	to := s.centre.sub(r.origin)
	along := to.dot(r.direction)
	square := along*along - to.dot(to) + s.radius*s.radius
	if square < 0 {
		return hit{}, false
	}
	t := along - math.Sqrt(square)
	if t < epsilon || t > far {
		return hit{}, false
	}
	return hit{t, r.at(t).sub(s.centre).scale(1 / s.radius), s.material}, true
}

type triangle struct {
	a, b, c  vector
	material *material
}

func (s *triangle) bounds() box { return box{s.a, s.a}.union(box{s.b, s.b}).union(box{s.c, s.c}) }

// intersect is Möller and Trumbore's.
func (s *triangle) intersect(r ray, far float64) (hit, bool) {
	e1, e2 := s.b.sub(s.a), s.c.sub(s.a)
	p, from := r.direction.cross(e2), r.origin.sub(s.a)
	inverse := 1 / e1.dot(p)
	u := from.dot(p) * inverse
	if !(u >= 0 && u <= 1) {
		return hit{}, false
	}
	q := from.cross(e1)
	v, t := r.direction.dot(q)*inverse, e2.dot(q)*inverse
	if v < 0 || u+v > 1 || t < epsilon || t > far {
		return hit{}, false
	}
	return hit{t, e1.cross(e2).unit(), s.material}, true
}

// node is one of a bounding volume hierarchy. A leaf has a shape, and any other two children.
type node struct {
	box         box
	left, right *node
	shape       shape
}

func (n *node) intersect(r ray, far float64) (hit, bool) {
	if !n.box.meets(r, far) {
		return hit{}, false
	}
	if n.shape != nil {
		return n.shape.intersect(r, far)
	}
	first, found := n.left.intersect(r, far)
	if found {
		far = first.t
	}
	if second, ok := n.right.intersect(r, far); ok {
		return second, true
	}
	return first, found
}

// trace is Whitted's: a shadow ray, and a reflected one.
func trace(root *node, r ray, depth int) vector {
	h, ok := root.intersect(r, math.MaxFloat64)
	if !ok {
		return vector{0.6, 0.7, 0.9}.scale(1 - 0.5*r.direction.y)
	}
	point, sun, light := r.at(h.t), vector{0.48, 0.8, -0.36}, 0.2
	if facing := h.normal.dot(sun); facing > 0 {
		if _, shaded := root.intersect(newRay(point, sun), math.MaxFloat64); !shaded {
			light += 0.8 * facing
		}
	}
	colour := h.material.colour.scale(light)
	if mirror := h.material.mirror; mirror > 0 && depth > 0 {
		away := r.direction.sub(h.normal.scale(2 * r.direction.dot(h.normal)))
		colour = colour.scale(1 - mirror).add(trace(root, newRay(point, away), depth-1).scale(mirror))
	}
	return colour
}

//kiln:kernel
func render(pixels []uint8, width, height int, root *node) {
	kiln.For2(height, width, func(y, x int) {
		u, v := (float64(x)-float64(width)/2)/float64(height), 0.5-float64(y)/float64(height)
		c := trace(root, newRay(vector{0.1, 9, -26}, vector{u, v - 0.4, 1}.unit()), 4)
		for k, channel := range [3]float64{c.x, c.y, c.z} {
			pixels[3*(y*width+x)+k] = uint8(255 * min(channel, 1))
		}
	})
}

// build splits the shapes at their median along the longest axis.
func build(shapes []shape) *node {
	n := &node{box: shapes[0].bounds()}
	if len(shapes) == 1 {
		n.shape = shapes[0]
		return n
	}
	for _, s := range shapes {
		n.box = n.box.union(s.bounds())
	}
	size, axis := n.box.hi.sub(n.box.lo), vector{x: 1}
	if size.y > max(size.x, size.z) {
		axis = vector{y: 1}
	} else if size.z > size.x {
		axis = vector{z: 1}
	}
	slices.SortFunc(shapes, func(a, b shape) int { return cmp.Compare(a.bounds().lo.dot(axis), b.bounds().lo.dot(axis)) })
	n.left, n.right = build(shapes[:len(shapes)/2]), build(shapes[len(shapes)/2:])
	return n
}

// prepareRays sets 500 spheres, a third of them mirrors, on hills of 3,200 triangles.
func prepareRays(shrink int) job {
	random, ground := rand.New(rand.NewPCG(1, 2)), &material{colour: vector{0.5, 0.6, 0.4}}
	hill := func(x, z float64) vector { return vector{x, math.Sin(x/3) * math.Cos(z/4), z} }
	var shapes []shape
	for x := -20.0; x < 20; x++ {
		for z := -20.0; z < 20; z++ {
			shapes = append(shapes, &triangle{hill(x, z), hill(x, z+1), hill(x+1, z), ground}, &triangle{hill(x+1, z+1), hill(x+1, z), hill(x, z+1), ground})
		}
	}
	for i := range 500 {
		m := &material{colour: vector{random.Float64(), random.Float64(), random.Float64()}}
		if i%3 == 0 {
			m.mirror = 0.7
		}
		radius := 0.2 + 0.4*random.Float64()
		shapes = append(shapes, &sphere{hill(40*random.Float64()-20, 40*random.Float64()-20).add(vector{y: radius}), radius, m})
	}
	root, width, height := build(shapes), 800/shrink, 600/shrink
	pixels := make([]uint8, 3*width*height)
	return job{
		asGo:     func() { render(pixels, width, height, root) },
		on:       func(t kiln.Target) error { return renderOn(t, pixels, width, height, root) },
		checksum: func() float64 { return checksum(pixels) },
	}
}
