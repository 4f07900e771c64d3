package approx

// erfSmall returns erf(x) for |x| ≤ 1.
func erfSmall[T Float](x T) T { return x + x*erfPoly(x*x) }

// erfcLarge returns erfc(x) for x ≥ 1/2.
func erfcLarge(x float64) float64 {
	if x > 28 {
		x = 28 // the result has underflowed
	}
	// The exponential would magnify the rounding error of x² by x².
	e := expPair(twoProduct(-x, x))
	return (e + e*erfcPoly((x-4)/(x+4))) / (1 + 2*x)
}

// Erf returns the error function.
func Erf[T Float](x T) T {
	a := abs(x)
	if a < 1 {
		return erfSmall(x)
	}
	if Is32[T]() {
		if a > 4 {
			a = 4 // the result has rounded to 1
		}
		return timesSign(1-Exp(T(logErfcPoly(float32(a-1)))), x)
	}
	return timesSign(T(1-erfcLarge(float64(a))), x)
}

// Erfc returns 1 - erf(x).
func Erfc(x float64) float64 {
	if abs(x) < 0.5 {
		return 1 - erfSmall(x)
	}
	y := erfcLarge(abs(x))
	if x < 0 {
		y = 2 - y
	}
	return y
}

// Erfinv returns the inverse of Erf.
func Erfinv(x float64) float64 { return inverseErf(x, 1-abs(x)) }

// Erfcinv returns the inverse of Erfc.
func Erfcinv(x float64) float64 { return inverseErf(1-x, min(x, 2-x)) }

// inverseErf returns erfinv(p). It also takes q = 1-|p|, because only the smaller of the two is exact.
func inverseErf(p, q float64) float64 {
	if q > 0.5 {
		return Copysign(p+p*erfinvPoly(p*p), p)
	}
	w := -Log(q)
	y := sqrt(w)
	if q != 0 {
		y += y * erfcinvPoly(Log(w)-3)
	}
	return timesSign(y, p)
}
