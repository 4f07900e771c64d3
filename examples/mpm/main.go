// Mpm drops jelly into a wave with the material point method, and saves a picture that shows the sparse grid's blocks.
package main

import (
	"flag"
	"fmt"
	"image/color"
	"log"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/num"
	"github.com/kiln/kiln/vec"
	"github.com/kiln/kiln/view"
)

func main() {
	log.SetFlags(0)
	path := flag.String("o", "mpm.png", "the PNG `file` to save")
	steps := flag.Uint("steps", 3200, "how long to simulate")
	flag.Parse()
	p, err := kiln.Open(kiln.Config{})
	if err != nil {
		log.Fatal(err)
	}
	w := newWorld(append(box(left, 0, 44, 70, vector{}, false), box(70, 60, 20, 20, vector{X: -0.02}, true)...))
	if err := w.advanceOn(p, int(*steps)); err != nil {
		log.Fatal(err)
	}
	if err := view.SavePNG(*path, w.picture()); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d of the grid's %d blocks exist; saved %s\n", w.blocks.Allocated(), 512*512, *path)
}

// box returns four particles for each cell of a rectangle.
func box(x, y float32, width, height int, velocity vector, jelly bool) []particle {
	particles := make([]particle, 4*width*height)
	for n := range particles {
		jitter := vec.V2(num.Random[float32](1, n), num.Random[float32](2, n))
		at := vec.V2(float32(n%(2*width)), float32(n/(2*width))).Add(jitter).Scale(0.5).Add(vec.V2(x, y))
		particles[n] = particle{position: at, velocity: velocity, strain: vec.Identity2[float32](), jelly: jelly}
	}
	return particles
}

func (w *world) picture() *view.Canvas {
	const half = blockSide / 2
	c := view.NewCanvas(400, 225, view.Area{Left: left - 8, Right: 8 - left, Bottom: -8, Top: top + 6}, color.RGBA{16, 20, 36, 255})
	for i := left - blockSide; i <= -left; i += blockSide {
		for j := -blockSide; j <= top; j += blockSide {
			if x, y := float64(i+half), float64(j+half); w.blocks.IsActive(i, j) {
				for _, side := range [][4]float64{{-1, -1, 1, -1}, {1, -1, 1, 1}, {1, 1, -1, 1}, {-1, 1, -1, -1}} {
					c.Line(x+half*side[0], y+half*side[1], x+half*side[2], y+half*side[3], 1, color.RGBA{70, 78, 110, 255})
				}
			}
		}
	}
	for _, p := range w.particles.Slice() {
		paint := color.RGBA{70, 170, 250, 255}
		if p.jelly {
			paint = color.RGBA{250, 110, 90, 255}
		}
		c.Dot(float64(p.position.X), float64(p.position.Y), 0.9, paint)
	}
	return c
}
