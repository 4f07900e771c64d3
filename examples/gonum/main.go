// Gonum fits a smooth surface through scattered heights. Kernels and Gonum take turns on the same
// matrices, with no copy. It is a module of its own: go run -C examples/gonum .
package main

import (
	"flag"
	"fmt"
	"image/color"
	"log"
	"math"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/num"
	"github.com/kiln/kiln/view"
	"gonum.org/v1/gonum/mat"
)

// field shares m's memory. The stride lets m be a part of a larger matrix.
func field(m *mat.Dense) *kiln.Field2[float64] {
	raw := m.RawMatrix()
	return kiln.Wrap2(raw.Data, raw.Rows, raw.Cols, kiln.Stride(raw.Stride))
}

// fit fills grid with a surface that has the given heights at the sites.
func fit(p kiln.Target, grid *mat.Dense, sites []point, heights []float64) error {
	// A kernel fills the system's top left block. Its last row and column are for the surface's level.
	n := len(sites)
	system, wanted := mat.NewDense(n+1, n+1, nil), mat.NewVecDense(n+1, nil)
	for i, height := range heights {
		system.Set(i, n, 1)
		system.Set(n, i, 1)
		wanted.SetVec(i, height)
	}
	if err := overlapsOn(p, field(system.Slice(0, n, 0, n).(*mat.Dense)), sites); err != nil {
		return err
	}
	var weights mat.VecDense
	if err := weights.SolveVec(system, wanted); err != nil {
		return err
	}
	return evaluateOn(p, field(grid), sites, weights.RawVector().Data, weights.AtVec(n))
}

func main() {
	log.SetFlags(0)
	path := flag.String("o", "gonum.png", "the PNG `file` to save")
	flag.Parse()
	p, err := kiln.Open(kiln.Config{})
	if err != nil {
		log.Fatal(err)
	}

	const rows, columns, aspect = 225, 400, 400.0 / 225
	sites, heights := make([]point, 60), make([]float64, 60)
	for i := range sites {
		// Steps of the golden ratio spread the sites evenly.
		sites[i] = point{X: aspect * (float64(i) + 0.5) / 60, Y: num.Fract((float64(i) + 0.5) * math.Phi)}
		heights[i] = math.Sin(4*sites[i].X)*math.Cos(5*sites[i].Y) + 0.6*num.Random[float64](1, i)
	}
	grid := mat.NewDense(rows, columns, nil)
	if err := fit(p, grid, sites, heights); err != nil {
		log.Fatal(err)
	}

	// Rounding the heights shows their contours.
	grid.Apply(func(_, _ int, height float64) float64 { return math.Round(height * 8) }, grid)
	c := view.NewCanvas(columns, rows, view.Area{Right: aspect, Bottom: 1}, color.Black)
	c.Stretch(view.Field(field(grid), mat.Min(grid), mat.Max(grid), view.Inferno))
	view.Dots(c, kiln.Wrap1(sites, len(sites)), 2, color.White)
	if err := view.SavePNG(*path, c); err != nil {
		log.Fatal(err)
	}
	fmt.Println("saved", *path)
}
