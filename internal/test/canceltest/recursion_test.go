package canceltest

import (
	"math/bits"
	"testing"

	"github.com/kiln/kiln"
)

// fanOut makes some 2^levels calls, and has no loop. Its reduction keeps a CPU from calling it natively.
func fanOut(sum *float32, levels int) {
	if kiln.AtomicAdd(sum, 1); levels > 0 {
		fanOut(sum, levels-1)
		fanOut(sum, levels-1)
	}
}

//kiln:kernel
func fansOut(x []float32, n int, parallel bool) {
	if levels := bits.Len(uint(n)); parallel {
		kiln.For(16, func(i int) { fanOut(&x[i], levels) })
	} else {
		fanOut(&x[0], levels)
	}
}

func TestRecursionWithAStackStops(t *testing.T) {
	onEachTarget(t, func(t *testing.T, tg target) {
		if tg.Arch == kiln.Go {
			return
		}
		for _, parallel := range []bool{false, true} {
			mustStop(t, tg.program, func(on kiln.Target, n int) error { return fansOutOn(on, make([]float32, 16), n, parallel) })
		}
	})
}
