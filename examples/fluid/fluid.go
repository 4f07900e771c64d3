package main

import (
	"github.com/kiln/kiln"
	"github.com/kiln/kiln/num"
	"github.com/kiln/kiln/vec"
)

//go:generate go tool kiln gen

type (
	vector = vec.Vec2[float32] // in cells, or cells a step; Y points down
	colour = vec.Vec3[float32]
)

// A tank holds a fluid. A cell's velocity has the flow through its left side as X, and through its top as Y.
type tank struct {
	velocity, nextVelocity *kiln.Field2[vector]
	dye, nextDye           *kiln.Field2[colour]
	pressure, nextPressure *kiln.Field2[float32]
	outflow                *kiln.Field2[float32]
}

func newTank(rows, columns int) *tank {
	return &tank{
		kiln.NewField2[vector](rows, columns), kiln.NewField2[vector](rows, columns),
		kiln.NewField2[colour](rows, columns), kiln.NewField2[colour](rows, columns),
		kiln.NewField2[float32](rows, columns), kiln.NewField2[float32](rows, columns),
		kiln.NewField2[float32](rows, columns),
	}
}

// A jet drags the fluid around it towards its own velocity and colour.
type jet struct {
	place, velocity vector
	dye             colour
	radius          float32
}

// step moves the fluid on by one unit of time, by Jos Stam's "Stable Fluids".
//
//kiln:kernel fastmath
func (t *tank) step(jets []jet, fade float32) {
	// Each place takes over what lay one step upstream of it.
	t.dye.For(func(i, j int) {
		centre := vector{X: float32(j), Y: float32(i)}
		dye := sample(t.dye, t.upstream(centre)).Scale(1 - fade)
		velocity := vector{
			X: t.flow(t.upstream(centre.Sub(vector{X: 0.5}))).X,
			Y: t.flow(t.upstream(centre.Sub(vector{Y: 0.5}))).Y,
		}
		for _, jet := range jets {
			grip := num.Smoothstep(jet.radius, 0, centre.Sub(jet.place).Len())
			dye, velocity = dye.Lerp(jet.dye, grip), velocity.Lerp(jet.velocity, grip)
		}
		t.nextDye.Set(i, j, dye)
		t.nextVelocity.Set(i, j, velocity)
	})

	// Find the pressure that stops cells from filling or emptying. The last step's is a good first guess.
	t.outflow.For(func(i, j int) { t.outflow.Set(i, j, outflow(t.nextVelocity, i, j)) })
	for range 40 {
		relax(t.nextPressure, t.pressure, t.outflow)
		relax(t.pressure, t.nextPressure, t.outflow)
	}
	t.velocity.For(func(i, j int) {
		here := t.pressure.At(i, j)
		slope := vector{X: here - nearest(t.pressure, i, j-1), Y: here - nearest(t.pressure, i-1, j)}
		t.velocity.Set(i, j, walled(t.nextVelocity, i, j).Sub(slope))
		t.dye.Set(i, j, t.nextDye.At(i, j))
	})
}

// relax is one of Jacobi's iterations.
func relax(next, p, outflow *kiln.Field2[float32]) {
	next.For(func(i, j int) {
		around := nearest(p, i-1, j) + nearest(p, i+1, j) + nearest(p, i, j-1) + nearest(p, i, j+1)
		next.Set(i, j, (around-outflow.At(i, j))/4)
	})
}

func outflow(velocity *kiln.Field2[vector], i, j int) float32 {
	in := walled(velocity, i, j)
	return walled(velocity, i, j+1).X - in.X + walled(velocity, i+1, j).Y - in.Y
}

// walled returns a cell's velocity, with no flow through the walls.
func walled(velocity *kiln.Field2[vector], i, j int) vector {
	rows, columns := velocity.Shape()
	v := nearest(velocity, i, j)
	if j == 0 || j == columns {
		v.X = 0
	}
	if i == 0 || i == rows {
		v.Y = 0
	}
	return v
}

func (t *tank) upstream(p vector) vector { return p.Sub(t.flow(p)) }

func (t *tank) flow(p vector) vector {
	return vector{X: sample(t.velocity, p.Add(vector{X: 0.5})).X, Y: sample(t.velocity, p.Add(vector{Y: 0.5})).Y}
}

// sample blends the four cells around p.
func sample[T interface{ Lerp(T, float32) T }](f *kiln.Field2[T], p vector) T {
	i, j := int(num.Floor(p.Y)), int(num.Floor(p.X))
	above := nearest(f, i, j).Lerp(nearest(f, i, j+1), num.Fract(p.X))
	below := nearest(f, i+1, j).Lerp(nearest(f, i+1, j+1), num.Fract(p.X))
	return above.Lerp(below, num.Fract(p.Y))
}

func nearest[T any](f *kiln.Field2[T], i, j int) T {
	rows, columns := f.Shape()
	return f.At(num.Clamp(i, 0, rows-1), num.Clamp(j, 0, columns-1))
}
