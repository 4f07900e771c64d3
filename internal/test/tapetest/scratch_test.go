package tapetest

import (
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/num"
)

type network struct{ hidden int }

//kiln:kernel
func madeLayers(y, x *line, net *network, depth int) {
	shared := make([]float64, x.Shape())
	for k := range shared {
		shared[k] = x.At(k) * x.At(0)
	}
	y.For(func(i int) {
		state, fixed := make([]float64, net.hidden), make([]float64, 2)
		for layer := range depth {
			next := make([]float64, net.hidden+1)
			for k, v := range state {
				next[k+1] = num.Sin(v+next[k]) * shared[(i+k+layer)%len(shared)]
				next[k+1] += x.At(i)
			}
			copy(state, next[1:])
			fixed[layer%2] += next[net.hidden]
		}
		either := state
		if i%2 == 0 {
			either = fixed
		}
		y.Set(i, either[1]*state[0])
	})
}

// listedNeighbours grows a list that holds no derivatives.
//
//kiln:kernel
func listedNeighbours(y, x *line) {
	y.For(func(i int) {
		var near []int
		for k := range x.Shape() {
			if (k+i)%3 != 0 {
				near = append(near, k)
			}
		}
		product := x.At(i)
		for _, k := range near {
			product *= 1 + x.At(k)
		}
		y.Set(i, product)
	})
}

//kiln:kernel
func grownValues(y, x *line) {
	var values []float64
	for k := range x.Shape() {
		values = append(values, x.At(k))
	}
	y.Set(0, values[len(values)/2])
}

func TestScratchMemory(t *testing.T) {
	x, y := zeros(7), zeros(5)
	trial{numbers: numbers1(x, y), run: func(t kiln.Target) error { return madeLayersOn(t, y, x, &network{3}, 4) }}.check(t, usual)
	trial{numbers: numbers1(x, y), run: func(t kiln.Target) error { return listedNeighboursOn(t, y, x) }}.check(t, usual)
	for _, target := range []kiln.Target{kiln.NewTape(program), kiln.ForwardMode(program)} {
		wantError(t, grownValuesOn(target, y, x), "scratch_test.go:", "memory that grows")
	}
}
