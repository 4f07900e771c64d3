// Life plays Conway's game on cells of one bit, and saves a picture.
package main

import (
	"flag"
	"fmt"
	"image/color"
	"log"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/view"
)

func main() {
	log.SetFlags(0)
	path := flag.String("o", "life.png", "the PNG `file` to save")
	generations := flag.Uint("generations", 600, "how long to play")
	seed := flag.Uint64("seed", 1, "chooses the first cells")
	flag.Parse()
	if err := run(*path, int(*generations), *seed); err != nil {
		log.Fatal(err)
	}
}

func run(path string, generations int, seed uint64) error {
	p, err := kiln.Open(kiln.Config{})
	if err != nil {
		return err
	}
	b := newBoard(225, 400)
	if err := b.sowOn(p, seed); err != nil {
		return err
	}
	population, err := b.live(p, generations)
	if err != nil {
		return err
	}
	fmt.Printf("%d alive; two boards take %d bytes; saving %s\n", population, b.tree.Memory()[1].Held, path)
	return view.SavePNG(path, view.Cells(b.now, func(alive bool) color.RGBA {
		if alive {
			return color.RGBA{R: 250, G: 220, B: 90, A: 255}
		}
		return color.RGBA{R: 16, G: 20, B: 36, A: 255}
	}))
}
