package approx

import "github.com/kiln/kiln/internal/kernelstd/machine"

// ComplexDiv divides a+bi by c+di with the same bits as Go's complex128 division: Smith's algorithm,
// with the infinities and zeros of C99's Annex G recovered where that gives NaN.
func ComplexDiv(a, b, c, d float64) (re, im float64) {
	// The two cases differ only in their operands, so one set of divisions serves both.
	wide := abs(c) >= abs(d)
	major, minor, p, q := d, c, b, a
	if wide {
		major, minor, p, q = c, d, a, b
	}
	ratio := minor / major
	size := major + ratio*minor
	im = p*ratio - q
	if wide {
		im = q - p*ratio
	}
	re, im = (p+q*ratio)/size, im/size
	if IsNaN(re) && IsNaN(im) {
		re, im = complexDivSpecial(a, b, c, d)
		re, im = machine.Detach(re), machine.Detach(im)
	}
	return re, im
}

func complexDivSpecial(a, b, c, d float64) (re, im float64) {
	inf := Inf[float64]()
	if c == 0 && d == 0 {
		return timesSign(inf, c) * a, timesSign(inf, c) * b
	}
	size := NaN[float64]()
	if (abs(a) == inf || abs(b) == inf) && abs(c) < inf && abs(d) < inf {
		size, a, b = inf, direction(a), direction(b)
	} else if (abs(c) == inf || abs(d) == inf) && abs(a) < inf && abs(b) < inf {
		size, c, d = 0, direction(c), direction(d)
	}
	return size * (a*c + b*d), size * (b*c - a*d)
}

// direction maps infinities to ±1 and all else to ±0.
func direction(x float64) float64 {
	unit := 0.0
	if abs(x) == Inf[float64]() {
		unit = 1
	}
	return timesSign(unit, x)
}
