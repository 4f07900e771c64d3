package main

import (
	"image"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/num"
	"github.com/kiln/kiln/vec"
)

//go:generate go tool kiln gen

type colour = vec.Vec3[float32]

const (
	maxSteps = 400
	samples  = 2 // per pixel, along each axis
)

// julia colours a point by how long z = z² + c takes to escape from it.
func julia(x, y, cx, cy float32) colour {
	steps := 0
	for ; x*x+y*y < 256; steps++ {
		if steps == maxSteps {
			return colour{}
		}
		x, y = x*x-y*y+cx, 2*x*y+cy
	}
	// How far the last step overshot tells the fraction of a step, which hides the bands.
	smooth := float32(steps) + 3 - num.Log2(num.Log2(x*x+y*y))
	return palette(num.Sqrt(max(smooth, 0) / maxSteps))
}

// palette runs from night blue through white to gold and dark red, as t goes from zero to one.
func palette(t float32) colour {
	c := colour{X: 0.01, Y: 0.01, Z: 0.06}
	c = c.Lerp(colour{X: 0.05, Y: 0.35, Z: 0.75}, num.Smoothstep(0.05, 0.3, t))
	c = c.Lerp(colour{X: 0.95, Y: 0.98, Z: 1}, num.Smoothstep(0.25, 0.45, t))
	c = c.Lerp(colour{X: 1, Y: 0.65, Z: 0.05}, num.Smoothstep(0.45, 0.65, t))
	return c.Lerp(colour{X: 0.3, Y: 0.02, Z: 0.05}, num.Smoothstep(0.65, 1, t))
}

// render fills img with the Julia set of cx + cy·i.
//
//kiln:kernel
func render(img *image.RGBA, cx, cy float32) {
	width, height := img.Rect.Max.X-img.Rect.Min.X, img.Rect.Max.Y-img.Rect.Min.Y
	step := 3.3 / float32(width*samples)
	kiln.For2(height, width, func(row, column int) {
		var sum colour
		for sample := range samples * samples {
			x := float32(column*samples + sample%samples - width*samples/2)
			y := float32(row*samples + sample/samples - height*samples/2)
			sum = sum.Add(julia(x*step, y*step, cx, cy))
		}
		mean := sum.Scale(255.0 / (samples * samples))
		pixel := img.Pix[row*img.Stride+4*column:]
		pixel[0], pixel[1], pixel[2], pixel[3] = uint8(mean.X), uint8(mean.Y), uint8(mean.Z), 255
	})
}
