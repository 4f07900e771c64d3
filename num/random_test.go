package num

import (
	"math"
	"testing"
)

// The known answers that Threefry's authors publish with their Random123 library.
func TestThreefryKnownAnswers(t *testing.T) {
	for _, c := range []struct {
		key, counter uint64
		a, b         uint32
	}{
		{0, 0, 0x9d1c5ec6, 0x8bd50731},
		{math.MaxUint64, math.MaxUint64, 0xfd36d048, 0x2d17272c},
		{0x03707344_13198a2e, 0x85a308d3_243f6a88, 0xba3e4725, 0xf27d669e},
	} {
		if a, b := threefry(c.key, c.counter); a != c.a || b != c.b {
			t.Errorf("threefry(%#x, %#x) = %#x, %#x, want %#x, %#x", c.key, c.counter, a, b, c.a, c.b)
		}
	}
}

// Users' results depend on these streams, so they must never change.
func TestStreamsArePinned(t *testing.T) {
	if got := RandomBits(math.MaxUint64, -1); got != 0xfd36d048 {
		t.Errorf("RandomBits = %#x", got)
	}
	if got := Random[float32](0, 0); got != 0x0.9d1c5ep0 {
		t.Errorf("Random[float32] = %x", got)
	}
	if got := Random[float64](0, 0); got != 0x0.9d1c5ec68bd50p0 {
		t.Errorf("Random[float64] = %x", got)
	}
	want := math.Sqrt(-2*math.Log((0x9d1c5ec6>>1+0.5)*0x1p-31)) * math.Sin(math.Pi*(0x8bd50731-1<<32+0.5)*0x1p-32)
	if got := RandomNormal[float64](0, 0); math.Abs(got-want) > 1e-15 {
		t.Errorf("RandomNormal[float64] = %v, want %v", got, want)
	}
	if got := RandomNormal[float32](0, 0); math.Abs(float64(got)-want) > 1e-6 {
		t.Errorf("RandomNormal[float32] = %v, want %v", got, want)
	}
}

// Each generator is mapped to [0, 1), and pairs of neighbouring draws must fill the square evenly.
func TestNeighbouringDrawsAreUniformAndIndependent(t *testing.T) {
	cumulative := func(x float64) float64 { return math.Erfc(-x/math.Sqrt2) / 2 }
	generators := map[string]func(uint64, int) float64{
		"low bits":       func(s uint64, i int) float64 { return float64(RandomBits(s, i)&15) / 16 },
		"float32":        func(s uint64, i int) float64 { return float64(Random[float32](s, i)) },
		"float64":        Random[float64],
		"float64's tail": func(s uint64, i int) float64 { return Fract(Random[float64](s, i) * 0x1p48) },
		"normal float32": func(s uint64, i int) float64 { return cumulative(float64(RandomNormal[float32](s, i))) },
		"normal float64": func(s uint64, i int) float64 { return cumulative(RandomNormal[float64](s, i)) },
	}
	const side, draws = 16, 1 << 17
	for name, draw := range generators {
		for _, step := range []struct {
			seed  uint64
			index int
		}{{0, 1}, {0, 1 << 20}, {0, math.MinInt}, {1, 0}, {1 << 32, 0}} {
			var counts [side][side]float64
			for i := 0; i < 2*draws; i += 2 {
				counts[int(side*draw(7, i))][int(side*draw(7+step.seed, i+step.index))]++
			}
			const expected, freedom = draws / (side * side), side*side - 1
			chiSquared := 0.0
			for _, row := range counts {
				for _, count := range row {
					chiSquared += (count - expected) * (count - expected) / expected
				}
			}
			if math.Abs(chiSquared-freedom) > 4*math.Sqrt(2*freedom) {
				t.Errorf("%s, step %v: χ² is %.0f with %d degrees of freedom", name, step, chiSquared, freedom)
			}
		}
	}
}

func TestNormalHasItsTails(t *testing.T) {
	const draws = 1 << 21
	beyond := 0.0
	for i := range draws {
		if !(Abs(RandomNormal[float32](3, i)) < 3.5) {
			beyond++
		}
	}
	if want := draws * math.Erfc(3.5/math.Sqrt2); math.Abs(beyond-want) > 4*math.Sqrt(want) {
		t.Errorf("%v draws lie beyond 3.5σ, want about %.0f", beyond, want)
	}
}
