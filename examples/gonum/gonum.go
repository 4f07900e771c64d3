package main

import (
	"github.com/kiln/kiln"
	"github.com/kiln/kiln/num"
	"github.com/kiln/kiln/vec"
)

//go:generate go tool kiln gen

type point = vec.Vec2[float64]

// bump is how much a measurement at a tells about the place b.
func bump(a, b point) float64 {
	d := a.Sub(b)
	return num.Exp(-d.Dot(d) / (0.15 * 0.15))
}

// overlaps sets cell (i, j) to the bump of site j at site i.
//
//kiln:kernel
func overlaps(m *kiln.Field2[float64], sites []point) {
	m.For(func(i, j int) { m.Set(i, j, bump(sites[j], sites[i])) })
}

// evaluate sums a level and the sites' weighted bumps over a grid, whose height counts as one.
//
//kiln:kernel fastmath
func evaluate(grid *kiln.Field2[float64], sites []point, weights []float64, level float64) {
	rows, _ := grid.Shape()
	grid.For(func(i, j int) {
		here, sum := point{X: float64(j), Y: float64(i)}.Scale(1/float64(rows)), level
		for s, site := range sites {
			sum += weights[s] * bump(site, here)
		}
		grid.Set(i, j, sum)
	})
}
