package main

import (
	"math"
	"testing"

	"github.com/kiln/kiln"
)

func TestJellyFallsFreelyAndIsStoppedByTheFloor(t *testing.T) {
	p, err := kiln.Open(kiln.Config{Arch: kiln.CPU, Cache: kiln.CacheConfig{Mode: kiln.CacheOff}})
	if err != nil {
		t.Fatal(err)
	}
	w := newWorld(box(-3, 20, 6, 6, vector{X: 0.01}, true))
	centre := func() (sum vector) {
		for _, p := range w.particles.Slice() {
			sum = sum.Add(p.position)
		}
		return sum.Scale(1 / float32(w.particles.Shape()))
	}
	const steps = 1000
	start := centre()
	if err := w.advanceOn(p, steps); err != nil {
		t.Fatal(err)
	}
	if moved, want := centre().Sub(start), (vector{X: 0.01 * steps, Y: -gravity * steps * (steps + 1) / 2}); moved.Sub(want).Len() > 0.02 {
		t.Errorf("the jelly moved by %v, and should by %v", moved, want)
	}

	if err := w.advanceOn(p, steps); err != nil {
		t.Fatal(err)
	}
	var mass float32
	w.grid.For(func(i, j int) { kiln.AtomicAdd(&mass, w.grid.At(i, j).mass) })
	if height, blocks := centre().Y, w.blocks.Allocated(); height < 1 || blocks > 9 || math.Abs(float64(mass)-4*6*6) > 0.01 {
		t.Errorf("the jelly is at height %v, and the grid has a mass of %v in %d blocks", height, mass, blocks)
	}
}
