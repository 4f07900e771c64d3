package main

import (
	"testing"

	"github.com/kiln/kiln"
)

// A glider moves one cell down and right in four generations.
func TestAGliderCrossesTheEdges(t *testing.T) {
	p, err := kiln.Open(kiln.Config{Arch: kiln.CPU, Cache: kiln.CacheConfig{Mode: kiln.CacheOff}})
	if err != nil {
		t.Fatal(err)
	}
	const rows, columns, moves = 32, 50, 70
	b, glider := newBoard(rows, columns), [][2]int{{0, 1}, {1, 2}, {2, 0}, {2, 1}, {2, 2}}
	for _, cell := range glider {
		b.now.Set(cell[0], cell[1], true)
	}
	if population, err := b.live(p, 4*moves); err != nil || population != len(glider) {
		t.Fatalf("%d cells are alive, and the error is %v", population, err)
	}
	for _, cell := range glider {
		if i, j := (cell[0]+moves)%rows, (cell[1]+moves)%columns; !b.now.At(i, j) {
			t.Errorf("cell %d, %d is dead", i, j)
		}
	}
	if held := b.tree.Memory()[1].Held; held != 2*rows*columns/8 {
		t.Errorf("two boards take %d bytes", held)
	}
}
