package approx

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/kiln/kiln/internal/kernelstd/ulptest"
)

func TestComplexDivEqualsGos(t *testing.T) {
	check := func(a, b, c, d float64) {
		re, im := ComplexDiv(a, b, c, d)
		if want := complex(a, b) / complex(c, d); !ulptest.Same(re, real(want)) || !ulptest.Same(im, imag(want)) {
			t.Fatalf("%v / %v = %v, want %v", complex(a, b), complex(c, d), complex(re, im), want)
		}
	}
	edges := []float64{0, 1, 3, 0.1, 5e-324, 1e-200, 1e200, math.MaxFloat64, math.Inf(1), math.NaN()}
	for _, x := range edges {
		edges = append(edges, -x)
	}
	for _, a := range edges {
		for _, b := range edges {
			for _, c := range edges {
				for _, d := range edges {
					check(a, b, c, d)
				}
			}
		}
	}
	random := rand.New(rand.NewPCG(5, 6))
	for range 100_000 {
		check(random.NormFloat64(), random.NormFloat64(), random.NormFloat64(), random.NormFloat64())
	}
}
