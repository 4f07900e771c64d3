package view

import (
	"image"
	"image/color"
	"math"
	"slices"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/vec"
)

func TestShapesCoverTheirAreaInTheirPlace(t *testing.T) {
	particles := kiln.Wrap1([]vec.Vec2[float32]{{X: -0.5, Y: 5}, {X: 0.5, Y: 5}}, 2, kiln.Offset(-7))
	for _, c := range []struct {
		name       string
		draw       func(*Canvas)
		area, x, y float64 // of the ink, in pixels
	}{
		{"dot", func(c *Canvas) { c.Dot(0.5, 8, 6, white) }, 36 * math.Pi, 75, 10},
		{"dots", func(c *Canvas) { Dots(c, particles, 4, white) }, 32 * math.Pi, 50, 25},
		{"dot in a corner", func(c *Canvas) { c.Dot(-1, 0, 10, white) }, 25 * math.Pi, 4.24, 45.76},
		{"translucent dot", func(c *Canvas) { c.Dot(0, 5, 8, color.NRGBA{255, 255, 255, 64}) }, 16 * math.Pi, 50, 25},
		{"slanted line", func(c *Canvas) { c.Line(-0.8, 2, 0, 8, 4, white) }, 200 + 4*math.Pi, 30, 25},
		{"thin line", func(c *Canvas) { c.Line(-2, 5, 2, 5, 0.5, white) }, 50, 50, 25},
		{"line from afar", func(c *Canvas) { c.Line(0, 1e200, 0, 5, 2, white) }, 50 + math.Pi/2, 50, 12.9},
	} {
		canvas := NewCanvas(100, 50, Area{Left: -1, Right: 1, Top: 10}, black)
		c.draw(canvas)
		var area, x, y float64
		for i, p := range pixels(canvas) {
			ink := float64(p.R) / 255
			area, x, y = area+ink, x+ink*(float64(i%100)+0.5), y+ink*(float64(i/100)+0.5)
		}
		if x, y = x/area, y/area; !(math.Abs(area/c.area-1) < 0.02 && math.Hypot(x-c.x, y-c.y) < 0.1) {
			t.Errorf("%s: %.1f pixels around (%.2f, %.2f), want %.1f around (%.2f, %.2f)", c.name, area, x, y, c.area, c.x, c.y)
		}
	}
}

func TestWhatIsNowhereIsLeftOut(t *testing.T) {
	c := NewCanvas(8, 8, Area{Right: 1, Top: 1}, black)
	for _, far := range []float64{math.NaN(), math.Inf(1), math.Inf(-1), 1e300, -1e300, 2, -1} {
		c.Dot(far, 0.5, 2, white)
		c.Dot(0.5, far, 2, white)
		c.Line(far, 0, far, 1, 2, white)
	}
	c.Dot(0.5, 0.5, 0, white)
	c.Dot(0.5, 0.5, math.NaN(), white)
	c.Stretch(&image.RGBA{})
	if got := slices.Compact(pixels(c)); !slices.Equal(got, []color.RGBA{black}) {
		t.Errorf("drew %v", got)
	}
}

func TestStretchKeepsCellsSharpAndShowsThrough(t *testing.T) {
	img := image.NewRGBA(image.Rect(5, 7, 7, 8))
	img.SetRGBA(5, 7, red)
	c := NewCanvas(4, 2, Area{Right: 1, Top: 1}, blue)
	c.Stretch(img)
	if got, want := pixels(c), []color.RGBA{red, red, blue, blue, red, red, blue, blue}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
