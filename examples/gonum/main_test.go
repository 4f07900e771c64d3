package main

import (
	"math"
	"testing"

	"github.com/kiln/kiln"
	"gonum.org/v1/gonum/mat"
)

func TestSurfacePassesThroughTheHeightsInPlace(t *testing.T) {
	p, err := kiln.Open(kiln.Config{Arch: kiln.CPU, Cache: kiln.CacheConfig{Mode: kiln.CacheOff}})
	if err != nil {
		t.Fatal(err)
	}
	const rows, columns = 20, 30
	sites := []point{{X: 0.1, Y: 0.2}, {X: 0.2, Y: 0.25}, {X: 0.15, Y: 0.4}, {X: 1.25, Y: 0.9}}
	heights := []float64{3, -1, 2, 7}
	framed := mat.NewDense(rows+2, columns+2, nil)
	grid := framed.Slice(1, rows+1, 1, columns+1).(*mat.Dense)
	if err := fit(p, grid, sites, heights); err != nil {
		t.Fatal(err)
	}
	for s, site := range sites {
		if got := framed.At(1+int(math.Round(site.Y*rows)), 1+int(math.Round(site.X*rows))); !(math.Abs(got-heights[s]) < 1e-9) {
			t.Errorf("the height at %v is %v, want %v", site, got, heights[s])
		}
	}
	grid.Zero()
	if mat.Norm(framed, 1) != 0 {
		t.Error("the kernel wrote outside its part of the matrix")
	}
}
