package main

//go:generate go tool kiln gen

import (
	"github.com/kiln/kiln"
	"github.com/kiln/kiln/num"
	"github.com/kiln/kiln/vec"
)

type (
	vector = vec.Vec2[float32]
	matrix = vec.Mat2[float32]
)

// Lengths are in cells and times in steps. Every particle has a mass of one.
const (
	blockSide  = 8
	left, top  = -104, 112 // the tank is from left to -left, and from 0 to top
	gravity    = 2e-5
	waterBulk  = 0.04
	jellyShear = 0.008
)

type particle struct {
	position, velocity vector
	affine, strain     matrix // how the velocity changes around it, and how it is deformed
	jelly              bool
}

type gridCell struct {
	momentum vector // or, once the particles have all added theirs, the velocity
	mass     float32
}

// world has a grid of 4096 by 4096 cells, of which only the blocks near particles exist.
type world struct {
	particles *kiln.Field1[particle]
	blocks    *kiln.Node
	grid      *kiln.Field2[gridCell]
}

func newWorld(particles []particle) *world {
	blocks := kiln.NewTree().Root().Pointer(512, 512)
	grid := kiln.Place2[gridCell](blocks.Dense(blockSide, blockSide), kiln.Offset(-2048, -2048))
	return &world{kiln.Wrap1(particles, len(particles)), blocks, grid}
}

// around visits the nine cells nearest to a place, with their quadratic weights and their distances from it.
func around(at vector, visit func(i, j int, weight float32, away vector)) {
	corner := vec.V2(num.Floor(at.X-0.5), num.Floor(at.Y-0.5))
	weights := func(x float32) [3]float32 {
		return [3]float32{0.5 * (1.5 - x) * (1.5 - x), 0.75 - (x-1)*(x-1), 0.5 * (x - 0.5) * (x - 0.5)}
	}
	within := at.Sub(corner)
	wx, wy := weights(within.X), weights(within.Y)
	for i := range 3 {
		for j := range 3 {
			visit(int(corner.X)+i, int(corner.Y)+j, wx[i]*wy[j], vec.V2(float32(i), float32(j)).Sub(within))
		}
	}
}

// stress resists a change of volume and, in jelly, of shape.
func (p *particle) stress() matrix {
	volume := p.strain.Det()
	pressure := vec.Identity2[float32]().Scale(waterBulk * volume * (volume - 1))
	if !p.jelly {
		p.strain = vec.Identity2[float32]().Scale(num.Sqrt(min(volume, 1)))
		return pressure
	}
	rotation, _ := p.strain.Polar()
	return pressure.Add(p.strain.Sub(rotation).Mul(p.strain.Transpose()).Scale(2 * jellyShear))
}

// advance takes steps of the moving least squares material point method.
//
//kiln:kernel
func (w *world) advance(steps int) {
	for range steps {
		w.blocks.DeactivateAll()
		w.particles.For(func(n int) {
			p := w.particles.At(n)
			p.strain = vec.Identity2[float32]().Add(p.affine).Mul(p.strain)
			affine := p.affine.Sub(p.stress().Scale(4))
			around(p.position, func(i, j int, weight float32, away vector) {
				w.grid.AtomicAdd(i, j, gridCell{p.velocity.Add(affine.MulVec(away)).Scale(weight), weight})
			})
			w.particles.Set(n, p)
		})
		w.grid.For(func(i, j int) {
			cell := w.grid.At(i, j)
			v := cell.momentum.Scale(1 / max(cell.mass, 1e-9)).Sub(vector{Y: gravity})
			if i < left && v.X < 0 || i > -left && v.X > 0 {
				v.X = 0
			}
			if j < 0 && v.Y < 0 {
				v.Y = 0
			}
			w.grid.Set(i, j, gridCell{v, cell.mass})
		})
		w.particles.For(func(n int) {
			p := w.particles.At(n)
			p.velocity, p.affine = vector{}, matrix{}
			around(p.position, func(i, j int, weight float32, away vector) {
				v := w.grid.At(i, j).momentum.Scale(weight)
				p.velocity, p.affine = p.velocity.Add(v), p.affine.Add(v.Outer(away).Scale(4))
			})
			p.position = p.position.Add(p.velocity)
			w.particles.Set(n, p)
		})
	}
}
