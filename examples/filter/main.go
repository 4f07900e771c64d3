// Filter turns a PNG or JPEG into a cartoon: go run ./examples/filter photo.jpg
//
// It saves a PNG with 8 bits a channel, turned upright. Colour profiles are ignored.
package main

import (
	"flag"
	"fmt"
	"image"
	"log"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/view"
)

func main() {
	log.SetFlags(0)
	path := flag.String("o", "filter.png", "the PNG `file` to save")
	radius := flag.Int("radius", 5, "how far to smooth, in pixels")
	ink := flag.Float64("ink", 0.9, "the darkness of the outlines, from 0 to 1")
	flag.Parse()
	switch {
	case flag.NArg() != 1:
		log.Fatal("name one PNG or JPEG, after any flags: filter [-o file] [-radius pixels] [-ink darkness] photo.jpg")
	case *radius < 1 || *radius > 32:
		log.Fatalf("-radius is %d; it must be from 1 to 32", *radius)
	case !(*ink >= 0 && *ink <= 1):
		log.Fatalf("-ink is %v; it must be from 0 to 1", *ink)
	}
	src, err := load(flag.Arg(0))
	if err != nil {
		log.Fatal(err)
	}
	p, err := kiln.Open(kiln.Config{})
	if err != nil {
		log.Fatal(err)
	}
	dst := image.NewNRGBA(src.Rect)
	if err := cartoonOn(p, dst, src, *radius, float32(*ink)); err != nil {
		log.Fatal(err)
	}
	if err := view.SavePNG(*path, dst); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("saved %s, %d x %d\n", *path, dst.Rect.Dx(), dst.Rect.Dy())
}
