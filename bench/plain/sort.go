//go:build excerpts

package main

import (
	"math/rand/v2"
	"slices"

	"github.com/kiln/kiln"
)

//kiln:kernel
func sortRows(sorted, table []int32, width int) {
	kiln.For(len(table)/width, func(y int) {
		row := sorted[y*width : (y+1)*width]
		copy(row, table[y*width:])
		slices.Sort(row)
	})
}

func prepareSort(shrink int) job {
	const width = 500
	random, table := rand.New(rand.NewPCG(3, 4)), make([]int32, 1000/shrink*width)
	for i := range table {
		table[i] = random.Int32()
	}
	sorted := make([]int32, len(table))
	return job{
		asGo:     func() { sortRows(sorted, table, width) },
		on:       func(t kiln.Target) error { return sortRowsOn(t, sorted, table, width) },
		checksum: func() float64 { return checksum(sorted) },
	}
}
