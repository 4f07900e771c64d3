package slope

import (
	"github.com/kiln/kiln/internal/kernelstd/approx"
	"github.com/kiln/kiln/internal/kernelstd/machine"
)

// Asinh is [approx.Asinh].
func Asinh(x float64) float64 {
	return Of(approx.Asinh(x), x, func() float64 { return 1 / approx.Hypot(x, 1) })
}

// Acosh is [approx.Acosh].
func Acosh(x float64) float64 {
	return Of(approx.Acosh(x), x, func() float64 { return 1 / (sqrt(x-1) * sqrt(x+1)) })
}

// Atanh is [approx.Atanh].
func Atanh(x float64) float64 {
	return Of(approx.Atanh(x), x, func() float64 { return 1 / ((1 - x) * (1 + x)) })
}

// Erfc is [approx.Erfc].
func Erfc(x float64) float64 {
	return Of(approx.Erfc(x), x, func() float64 { return -twoOverRootPi * approx.Exp(-x*x) })
}

// Erfinv is [approx.Erfinv].
func Erfinv(x float64) float64 {
	y := approx.Erfinv(x)
	return Of(y, x, func() float64 { return approx.Exp(y*y) / twoOverRootPi })
}

// Erfcinv is [approx.Erfcinv].
func Erfcinv(x float64) float64 {
	y := approx.Erfcinv(x)
	return Of(y, x, func() float64 { return -approx.Exp(y*y) / twoOverRootPi })
}

// Gamma is [approx.Gamma].
func Gamma(x float64) float64 {
	y := approx.Gamma(x)
	return Of(y, x, func() float64 { return y * digamma(x) })
}

// Lgamma is [approx.Lgamma].
func Lgamma(x float64) (y float64, sign int) {
	y, sign = approx.Lgamma(x)
	return Of(y, x, func() float64 { return digamma(x) }), sign
}

// digamma returns the derivative of ln|Γ(x)|.
func digamma(x float64) float64 {
	sum := 0.0
	if x < 0 {
		sum, x = -pi/approx.Tan(pi*(x-machine.RoundToEven(x))), 1-x
	}
	// Move up to where the asymptotic series is good to the last digits.
	for ; x < 16; x++ {
		sum -= 1 / x
	}
	z := 1 / (x * x)
	return sum + approx.Log(x) - 0.5/x - z*(1.0/12-z*(1.0/120-z*(1.0/252-z*(1.0/240-z/132))))
}

// Bessel01 is [approx.Bessel01]. For a negative x it gives j0 and j1 alone.
func Bessel01(x float64) (j0, j1, y0, y1 float64) {
	a0, a1, b0, b1 := approx.Bessel01(abs(x))
	if x < 0 {
		b0, b1 = approx.NaN[float64](), approx.NaN[float64]()
		if x > -approx.Inf[float64]() {
			a1 = -a1
		}
	}
	j1 = Of(a1, x, func() float64 {
		if x == 0 {
			return 0.5
		}
		return a0 - a1/x
	})
	return Of(a0, x, func() float64 { return -a1 }), j1,
		Of(b0, x, func() float64 { return -b1 }), Of(b1, x, func() float64 { return b0 - b1/x })
}

// Jn is [approx.Jn].
func Jn(n int, x float64) float64 {
	return Of(approx.Jn(n, x), x, func() float64 { return (approx.Jn(n-1, x) - approx.Jn(n+1, x)) / 2 })
}

// Yn is [approx.Yn].
func Yn(n int, x float64) float64 {
	return Of(approx.Yn(n, x), x, func() float64 { return (approx.Yn(n-1, x) - approx.Yn(n+1, x)) / 2 })
}

// Rest returns r, which is x less a whole multiple of y.
func Rest(r, x, y float64) float64 {
	return And(Of(r, x, One), y, func() float64 { return -machine.RoundToEven((x - r) / y) })
}
