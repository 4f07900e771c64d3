// Search finds the nearest neighbours of noisy queries among many vectors of 256 numbers.
// Its picture has a row for each query: the query, and then its matches.
package main

import (
	"errors"
	"flag"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"log"
	"time"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/view"
)

const queryCount, matchCount = 5, 8

func main() {
	log.SetFlags(0)
	path := flag.String("o", "search.png", "the PNG `file` to save")
	count := flag.Int("items", 200_000, "how many vectors to search")
	flag.Parse()
	if *count < matchCount || *count > 4_000_000 {
		log.Fatalf("-items is %d; it must be from %d to 4000000", *count, matchCount)
	}
	p, err := kiln.Open(kiln.Config{})
	if err != nil {
		log.Fatal(err)
	}
	if err := run(p, *count, *path); err != nil {
		log.Fatal(err)
	}
}

func run(p kiln.Target, count int, path string) error {
	// The queries are the first few items again, under noise.
	items, queries := make([]embedding, count), make([]embedding, queryCount)
	if err := errors.Join(inventOn(p, items, 0), inventOn(p, queries, 0.7)); err != nil {
		return err
	}
	matches := make([][]match, len(queries))
	for q := range matches {
		matches[q] = make([]match, matchCount)
	}
	distances, start := kiln.NewField2[float32](len(queries), len(items)), time.Now()
	if err := searchOn(p, matches, queries, items, distances); err != nil {
		return err
	}
	fmt.Printf("searched %d vectors in %v, with any compiling\n", count, time.Since(start).Round(time.Millisecond))

	const tile, pitch = 3 * side, 3*side + 4
	sheet := image.NewRGBA(image.Rect(0, 0, (1+matchCount)*pitch+12, queryCount*pitch-4))
	paste := func(e *embedding, x, y int) {
		c := view.NewCanvas(tile, tile, view.Area{Right: 1, Top: 1}, color.Black)
		c.Stretch(view.Field(kiln.Wrap2(e[:], side, side), -2, 2, view.Viridis))
		draw.Draw(sheet, c.Rect.Add(image.Pt(x, y)), c, image.Point{}, draw.Src)
	}
	for q, best := range matches {
		fmt.Printf("query %d is nearest to item %d\n", q, best[0].index)
		paste(&queries[q], 0, q*pitch)
		for k, m := range best {
			paste(&items[m.index], (1+k)*pitch+16, q*pitch)
		}
	}
	if err := view.SavePNG(path, sheet); err != nil {
		return err
	}
	fmt.Println("saved", path)
	return nil
}
