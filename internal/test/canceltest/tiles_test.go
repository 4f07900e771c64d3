package canceltest

import (
	"testing"

	"github.com/kiln/kiln"
)

//kiln:kernel
func longProduct(x, out []float32, side, n int) {
	kiln.For2(side, side, func(i, j int) {
		var s float32
		for k := range n {
			for l := range n {
				s += x[i+k] * x[j+l]
			}
		}
		out[i*side+j] = s
	})
}

// On a GPU the threads of a tile wait for each other, so they must stop together.
func TestTilesStop(t *testing.T) {
	onEachTarget(t, func(t *testing.T, tg target) {
		if tg.Arch == kiln.Go {
			t.Skip("Go cannot stop a serial loop")
		}
		const side, most = 512, 1 << 15 // with more, the nest would run as it is written
		x, out := make([]float32, side+most), make([]float32, side*side)
		mustStop(t, tg.program, func(on kiln.Target, n int) error { return longProductOn(on, x, out, side, min(n, most)) })
	})
}
