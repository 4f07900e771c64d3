package main

import (
	"image"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/num"
	"github.com/kiln/kiln/vec"
)

//go:generate go tool kiln gen

type colour = vec.Vec3[float32] // from 0 to 255

// tolerance is how far apart two colours can be, and still be blended.
const tolerance = 60

// cartoon flattens the shades of src with a bilateral filter, and draws its edges in ink, from 0 for
// none to 1 for black. It writes to dst, which has the same size. Transparency stays as it is.
//
//kiln:kernel fastmath const=radius
func cartoon(dst, src *image.NRGBA, radius int, ink float32) {
	width, height := src.Rect.Max.X-src.Rect.Min.X, src.Rect.Max.Y-src.Rect.Min.Y
	pixel := func(y, x int) (c colour, alpha float32) {
		p := src.Pix[num.Clamp(y, 0, height-1)*src.Stride+4*num.Clamp(x, 0, width-1):]
		return colour{X: float32(p[0]), Y: float32(p[1]), Z: float32(p[2])}, float32(p[3])
	}
	kiln.For2(height, width, func(y, x int) {
		centre, alpha := pixel(y, x)
		var all, alike mean
		for dy := -radius; dy <= radius; dy++ {
			for dx := -radius; dx <= radius; dx++ {
				c, opacity := pixel(y+dy, x+dx)
				away, unlike := float32(dx*dx+dy*dy)/float32(radius*radius), c.Sub(centre).Scale(1.0/tolerance)
				all.add(c, opacity*num.Exp(-away))
				alike.add(c, opacity*num.Exp(-4*away-unlike.Dot(unlike)))
			}
		}
		// Ink goes on the darker side of an edge.
		darker := all.value().Sub(alike.value()).Dot(colour{X: 0.3, Y: 0.6, Z: 0.1})
		c := alike.value().Scale(1 - ink*num.Smoothstep(1, 6, darker))
		p := dst.Pix[y*dst.Stride+4*x:]
		p[0], p[1], p[2], p[3] = uint8(c.X+0.5), uint8(c.Y+0.5), uint8(c.Z+0.5), uint8(alpha)
	})
}

// A mean is a weighted mean of colours, or black if nothing has weight.
type mean struct {
	sum    colour
	weight float32
}

func (m *mean) add(c colour, weight float32) {
	m.sum, m.weight = m.sum.Add(c.Scale(weight)), m.weight+weight
}

func (m *mean) value() colour { return m.sum.Scale(1 / max(m.weight, 1e-6)) }
