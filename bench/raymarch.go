package main

import (
	"github.com/kiln/kiln"
	"github.com/kiln/kiln/num"
	"github.com/kiln/kiln/vec"
)

func blend(a, b float32) float32 {
	h := max(0.4-num.Abs(a-b), 0)
	return min(a, b) - 0.625*h*h
}

func scene(p vec3) float32 {
	sphere := p.Sub(vec3{X: -0.9, Y: 0.8}).Len() - 0.8
	box := p.Sub(vec3{X: 0.8, Y: 0.5, Z: 0.2}).Abs().Sub(vec3{X: 0.4, Y: 0.4, Z: 0.4}).Max(vec3{}).Len() - 0.1
	q := p.Sub(vec3{Y: 0.25, Z: -1.2})
	torus := vec.V2(vec.V2(q.X, q.Z).Len()-0.7, q.Y).Len() - 0.2
	return min(p.Y, blend(blend(sphere, box), torus))
}

// march returns the distance to the first surface along a ray, or -1.
func march(from, direction vec3) float32 {
	var t float32
	for range 64 {
		s := scene(from.Add(direction.Scale(t)))
		if s < 0.001 {
			return t
		}
		if t += s; t > 20 {
			break
		}
	}
	return -1
}

func slope(p, step vec3) float32 { return scene(p.Add(step)) - scene(p.Sub(step)) }

func shade(direction vec3) float32 {
	eye, light := vec3{Y: 1.6, Z: -4.5}, vec3{X: 0.48, Y: 0.64, Z: -0.6}
	t := march(eye, direction)
	if t < 0 {
		return 0.3
	}
	p := eye.Add(direction.Scale(t))
	normal := vec.V3(slope(p, vec3{X: 0.01}), slope(p, vec3{Y: 0.01}), slope(p, vec3{Z: 0.01})).Normalize()
	if march(p.Add(normal.Scale(0.02)), light) >= 0 {
		return 0.1
	}
	return 0.1 + 0.9*max(normal.Dot(light), 0)
}

//kiln:kernel fastmath const=width,height
func raymarch(out []float32, width, height int) {
	w, h := float32(width), float32(height)
	kiln.For2(height, width, func(y, x int) {
		direction := vec.V3((float32(x)+0.5-w/2)/h, 0.25-(float32(y)+0.5)/h, 1)
		out[y*width+x] = shade(direction.Normalize())
	})
}
