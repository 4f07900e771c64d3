// Pathtracer renders balls of paint, metal and glass under an evening sky.
package main

import (
	"flag"
	"fmt"
	"log"
	"time"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/vec"
	"github.com/kiln/kiln/view"
)

var v = vec.V3[float32]

var stillLife = scene{
	spheres: []sphere{
		{v(0, -200, 0), 200, matte, v(0.62, 0.6, 0.58)},
		{v(-2.1, 0.99, -0.4), 1, matte, v(0.85, 0.12, 0.08)},
		{v(0, 1, 0.3), 1, glass, v(0.97, 1, 0.99)},
		{v(2.1, 0.99, -0.4), 1, mirror, v(0.95, 0.72, 0.35)},
		{v(-1.2, 0.39, 1.8), 0.4, mirror, v(0.85, 0.88, 0.92)},
		{v(1.2, 0.39, 1.9), 0.4, matte, v(0.05, 0.3, 0.8)},
		{v(2.3, 0.23, 1.7), 0.25, matte, v(0.2, 0.65, 0.2)},
		{v(-10, 12, 3), 7.5, lamp, v(4.2, 3.6, 2.8)},
	},
	horizon: v(0.2, 0.26, 0.42), zenith: v(0.01, 0.04, 0.2),
	eye: v(0, 2.2, 9), target: v(0, 0.75, 0),
}

func main() {
	log.SetFlags(0)
	path := flag.String("o", "pathtracer.png", "the PNG `file` to save")
	width := flag.Int("width", 960, "in pixels")
	samples := flag.Int("samples", 512, "paths through each pixel")
	flag.Parse()
	if *width < 16 || *width > 8192 || *samples < 1 {
		log.Fatalf("-width is %d and -samples %d; they must be from 16 to 8192, and at least 1", *width, *samples)
	}
	p, err := kiln.Open(kiln.Config{})
	if err != nil {
		log.Fatal(err)
	}
	img, start := kiln.NewField2[colour](*width*9/16, *width), time.Now()
	if err := renderOn(p, img, stillLife, *samples); err != nil {
		log.Fatal(err)
	}
	elapsed := time.Since(start)
	if err := view.SavePNG(*path, view.RGB(img)); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("saved %s, rendered in %v\n", *path, elapsed.Round(time.Millisecond))
}
