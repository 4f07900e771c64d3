package main

import (
	"github.com/kiln/kiln"
	"github.com/kiln/kiln/vec"
)

const (
	gridSize = 256
	timeStep = 1e-4
)

type particle struct {
	position, velocity vec2
	affine             mat2
	volume             float32
}

type node struct {
	velocity vec2
	mass     float32
}

// stencil returns, along one axis, the first of a particle's three nodes, its offset from that node, and their weights.
func stencil(position float32) (base int, offset float32, weights [3]float32) {
	base = int(position*gridSize - 0.5)
	f := position*gridSize - float32(base)
	return base, f, [3]float32{0.5 * (1.5 - f) * (1.5 - f), 0.75 - (f-1)*(f-1), 0.5 * (f - 0.5) * (f - 0.5)}
}

// eachNode visits the nine nodes around a position, with their weights and their distances in cells.
func eachNode(grid []node, position vec2, visit func(n *node, weight float32, distance vec2)) {
	baseX, fx, wx := stencil(position.X)
	baseY, fy, wy := stencil(position.Y)
	for a := range 3 {
		for b := range 3 {
			visit(&grid[(baseX+a)*gridSize+baseY+b], wx[a]*wy[b], vec.V2(float32(a)-fx, float32(b)-fy))
		}
	}
}

func wall(i int, v float32) float32 {
	if i < 3 && v < 0 || i >= gridSize-3 && v > 0 {
		return 0
	}
	return v
}

//kiln:kernel fastmath
func mpm(in []particle, grid []node, out []particle) {
	kiln.For(len(grid), func(i int) { grid[i] = node{} })

	kiln.For(len(in), func(i int) {
		p := in[i]
		stress := 10000 * (1 - p.volume)
		affine := p.affine.Add(vec.Diag2(vec.V2(stress, stress))).Scale(1.0 / gridSize)
		eachNode(grid, p.position, func(n *node, weight float32, distance vec2) {
			momentum := p.velocity.Add(affine.MulVec(distance)).Scale(weight)
			kiln.AtomicAdd(&n.velocity.X, momentum.X)
			kiln.AtomicAdd(&n.velocity.Y, momentum.Y)
			kiln.AtomicAdd(&n.mass, weight)
		})
	})

	kiln.For2(gridSize, gridSize, func(i, j int) {
		if n := &grid[i*gridSize+j]; n.mass > 0 {
			n.velocity = vec.V2(wall(i, n.velocity.X/n.mass), wall(j, n.velocity.Y/n.mass-9.8*timeStep))
		}
	})

	kiln.For(len(in), func(i int) {
		p := in[i]
		var velocity vec2
		var affine mat2
		eachNode(grid, p.position, func(n *node, weight float32, distance vec2) {
			share := n.velocity.Scale(weight)
			velocity = velocity.Add(share)
			affine = affine.Add(share.Outer(distance.Scale(4 * gridSize)))
		})
		out[i] = particle{p.position.Add(velocity.Scale(timeStep)), velocity, affine, p.volume * (1 + timeStep*affine.Trace())}
	})
}
