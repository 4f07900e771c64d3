package main

//go:generate go tool kiln gen

import (
	"github.com/kiln/kiln"
	"github.com/kiln/kiln/num"
)

// board is a torus of cells. Its kernels do not know that each takes one bit.
type board struct {
	tree      *kiln.Tree
	now, next *kiln.Field2[bool]
}

func newBoard(rows, columns int) *board {
	tree := kiln.NewTree()
	cells := tree.Root().Dense(rows, columns)
	return &board{tree, kiln.Place2[bool](cells, kiln.Bits(1)), kiln.Place2[bool](cells, kiln.Bits(1))}
}

// sow fills a disc with random cells.
//
//kiln:kernel
func (b *board) sow(seed uint64) {
	rows, columns := b.now.Shape()
	b.now.For(func(i, j int) {
		y, x := i-rows/2, j-columns/2
		b.now.Set(i, j, 9*(x*x+y*y) < rows*rows && num.Random[float32](seed, i*columns+j) < 0.35)
	})
}

//kiln:kernel
func generation(next, now *kiln.Field2[bool]) (population int) {
	rows, columns := now.Shape()
	now.For(func(i, j int) {
		around := 0 // with the cell itself
		for di := -1; di <= 1; di++ {
			for dj := -1; dj <= 1; dj++ {
				if now.At((i+di+rows)%rows, (j+dj+columns)%columns) {
					around++
				}
			}
		}
		alive := around == 3 || around == 4 && now.At(i, j)
		if next.Set(i, j, alive); alive {
			kiln.AtomicAdd(&population, 1)
		}
	})
	return population
}

// live runs some generations, and returns the last one's population.
func (b *board) live(p kiln.Target, generations int) (population int, err error) {
	for ; generations > 0 && err == nil; generations-- {
		population, err = generationOn(p, b.next, b.now)
		b.now, b.next = b.next, b.now
	}
	return population, err
}
