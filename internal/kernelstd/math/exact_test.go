package math

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/kiln/kiln/internal/kernelstd/ulptest"
)

// samples returns the edge values and n random ones: any bits, subnormal, moderate, and halves.
func samples(n int) []float64 {
	random := rand.New(rand.NewPCG(3, 4))
	values := ulptest.Edges()
	for range n / 4 {
		values = append(values,
			math.Float64frombits(random.Uint64()),
			math.Float64frombits(random.Uint64()>>(10+random.IntN(50))),
			math.Ldexp(random.NormFloat64(), random.IntN(60)-10),
			float64(random.IntN(200)-100)/2)
	}
	return values
}

func number(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

func TestUnaryFunctionsEqualGos(t *testing.T) {
	for _, x := range samples(100_000) {
		check := func(name string, got, want float64) {
			if !ulptest.Same(got, want) {
				t.Fatalf("%s(%x) = %x, want %x", name, x, got, want)
			}
		}
		check("Abs", Abs(x), math.Abs(x))
		check("Floor", Floor(x), math.Floor(x))
		check("Ceil", Ceil(x), math.Ceil(x))
		check("Trunc", Trunc(x), math.Trunc(x))
		check("Round", Round(x), math.Round(x))
		check("RoundToEven", RoundToEven(x), math.RoundToEven(x))
		check("Logb", Logb(x), math.Logb(x))
		check("Ilogb", float64(Ilogb(x)), float64(math.Ilogb(x)))
		check("Signbit", number(Signbit(x)), number(math.Signbit(x)))
		check("IsNaN", number(IsNaN(x)), number(math.IsNaN(x)))
		for sign := -2; sign <= 2; sign++ {
			check("IsInf", number(IsInf(x, sign)), number(math.IsInf(x, sign)))
			check("Inf", Inf(sign), math.Inf(sign))
		}
		whole, part := Modf(x)
		wantWhole, wantPart := math.Modf(x)
		check("Modf's integer", whole, wantWhole)
		check("Modf's fraction", part, wantPart)
		frac, exp := Frexp(x)
		wantFrac, wantExp := math.Frexp(x)
		check("Frexp's fraction", frac, wantFrac)
		check("Frexp's exponent", float64(exp), float64(wantExp))
	}
	if Float64bits(NaN()) != math.Float64bits(math.NaN()) {
		t.Errorf("NaN has bits %#x", Float64bits(NaN()))
	}
}

func TestBinaryFunctionsEqualGos(t *testing.T) {
	values := samples(300)
	for _, x := range values {
		for _, y := range values {
			check := func(name string, got, want float64) {
				if !ulptest.Same(got, want) {
					t.Fatalf("%s(%x, %x) = %x, want %x", name, x, y, got, want)
				}
			}
			check("Max", Max(x, y), math.Max(x, y))
			check("Min", Min(x, y), math.Min(x, y))
			check("Dim", Dim(x, y), math.Dim(x, y))
			check("Copysign", Copysign(x, y), math.Copysign(x, y))
			check("FMA", FMA(x, y, -x*y), math.FMA(x, y, -x*y))
			check("Mod", Mod(x, y), math.Mod(x, y))
			check("Remainder", Remainder(x, y), math.Remainder(x, y))
			check("Nextafter", Nextafter(x, y), math.Nextafter(x, y))
			a, b := float32(x), float32(y)
			check("Nextafter32", float64(Nextafter32(a, b)), float64(math.Nextafter32(a, b)))
		}
	}
}

func TestScalingEqualsGos(t *testing.T) {
	exponents := []int{MinInt32, MaxInt32}
	for n := -2200; n <= 2200; n++ {
		exponents = append(exponents, n)
	}
	values := samples(300)
	for _, n := range exponents {
		if got, want := Pow10(n), math.Pow10(n); got != want {
			t.Errorf("Pow10(%d) = %v, want %v", n, got, want)
		}
		for _, x := range values {
			if got, want := Ldexp(x, n), math.Ldexp(x, n); !ulptest.Same(got, want) {
				t.Fatalf("Ldexp(%x, %d) = %x, want %x", x, n, got, want)
			}
		}
	}
}
