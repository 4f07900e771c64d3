package math

import (
	"math"
	"testing"

	"github.com/kiln/kiln/internal/kernelstd/ulptest"
)

func TestBounds(t *testing.T) {
	functions := map[string]func(x, y float64) float64{
		"Pow": Pow, "Atan2": Atan2, "Hypot": Hypot,
		"Jn":     func(x, y float64) float64 { return Jn(ulptest.Order(y), x) },
		"Yn":     func(x, y float64) float64 { return Yn(ulptest.Order(y), x) },
		"Lgamma": func(x, _ float64) float64 { y, _ := Lgamma(x); return y },
	}
	for name, f := range map[string]func(float64) float64{
		"Cbrt": Cbrt, "Exp": Exp, "Exp2": Exp2, "Expm1": Expm1, "Log": Log, "Log2": Log2,
		"Log10": Log10, "Log1p": Log1p, "Sin": Sin, "Cos": Cos, "Tan": Tan, "Asin": Asin,
		"Acos": Acos, "Atan": Atan, "Sinh": Sinh, "Cosh": Cosh, "Tanh": Tanh, "Asinh": Asinh,
		"Acosh": Acosh, "Atanh": Atanh, "Erf": Erf, "Erfc": Erfc, "Erfinv": Erfinv, "Erfcinv": Erfcinv,
		"Gamma": Gamma, "J0": J0, "J1": J1, "Y0": Y0, "Y1": Y1, "Sqrt": Sqrt,
	} {
		functions[name] = func(x, _ float64) float64 { return f(x) }
	}
	bounds := ulptest.Documented(t, "../../..")
	for name, f := range functions {
		t.Run(name, func(t *testing.T) { ulptest.Check64(t, name, bounds[name].Float64, f) })
	}
}

func TestRepresentableResultsAreExact(t *testing.T) {
	check := func(name string, x, got, want float64) {
		t.Helper()
		if got != want {
			t.Errorf("%s(%v) = %v, want %v", name, x, got, want)
		}
	}
	for n := -1074.0; n < 1024; n++ {
		p := math.Ldexp(1, int(n))
		check("Exp2", n, Exp2(n), p)
		check("Log2", p, Log2(p), n)
		check("Pow of 2", n, Pow(2, n), p)
		check("Pow of 1/2", -n, Pow(0.5, -n), p)
	}
	for n := 0; n <= 22; n++ {
		check("Log10", math.Pow10(n), Log10(math.Pow10(n)), float64(n))
		check("Pow of 10", float64(n), Pow(10, float64(n)), math.Pow10(n))
	}
	for x := -2000.0; x <= 2000; x++ {
		for n, p := 1.0, x; math.Abs(p) < 1<<53 && n < 60; n, p = n+1, p*x {
			check("Pow of an integer", n, Pow(x, n), p)
			check("Pow of a fraction", n, Pow(x/1024, n), math.Ldexp(p, -10*int(n)))
		}
		check("Cbrt", x*x*x, Cbrt(x*x*x), x)
		check("Pow to 1.5", x*x, Pow(x*x, 1.5), math.Abs(x*x*x))
		check("Hypot", x, Hypot(3*x, 4*x), math.Abs(5*x))
	}
	for n, factorial := 1.0, 1.0; n <= 23; n, factorial = n+1, factorial*n {
		check("Gamma", n, Gamma(n), factorial)
	}
	for _, x := range samples(20000) {
		if got := Pow(x, 1); !ulptest.Same(got, x) {
			t.Errorf("Pow(%v, 1) = %v", x, got)
		}
	}
}

func TestLgammaSign(t *testing.T) {
	for _, x := range samples(5000) {
		_, got := Lgamma(x)
		if _, want := math.Lgamma(x); got != want {
			t.Errorf("Lgamma(%v) has sign %d, want %d", x, got, want)
		}
	}
}

func TestBesselOfHighOrder(t *testing.T) {
	for _, n := range []int{100, 1000, 20000} {
		for _, ratio := range []float64{0.001, 0.9, 0.999, 1, 1.001, 3} {
			x := float64(n) * ratio
			for _, pair := range [][2]float64{{Jn(n, x), math.Jn(n, x)}, {Yn(n, x), math.Yn(n, x)}} {
				if got, want := pair[0], pair[1]; got != want && !(math.Abs(got-want) <= 1e-10*math.Abs(want)) {
					t.Errorf("order %d at %v: got %v, want %v", n, x, got, want)
				}
			}
		}
	}
}
