package approx

// logReduced returns ln(1+f) - f for √½ ≤ 1+f ≤ √2.
func logReduced[T Float](f T) T {
	if Is32[T]() {
		return f * f * T(logPoly(float32(f)))
	}
	// ln(1+f) = 2 atanh(s), and 2s = f - f²/2 + s·f²/2, whose large terms carry no error from the division.
	s := f / (2 + f)
	z := s * s
	h := 0.5 * f * f
	return s*(h+z*T(atanhPoly(float64(z)))) - h
}

// logSpecial returns y if x is positive and finite, and otherwise the logarithm of x.
func logSpecial[T Float](x, y T) T {
	if finite := x < Inf[T](); !finite {
		y = x
	}
	if x < 0 {
		y = NaN[T]()
	}
	if x == 0 {
		y = -Inf[T]()
	}
	return y
}

// Log returns the natural logarithm.
func Log[T Float](x T) T {
	m, e := split(x)
	f := m - 1
	if Is32[T]() {
		return logSpecial(x, e*ln2+(f+logReduced(f)))
	}
	return logSpecial(x, e*ln2Hi[T]()+(f+(logReduced(f)+e*ln2Lo[T]())))
}

// Log2 returns the binary logarithm, exactly for a power of two.
func Log2[T Float](x T) T {
	m, e := split(x)
	f := m - 1
	return logSpecial(x, e+(f+(f*(log2e-1)+logReduced(f)*log2e)))
}

// Log10 returns the decimal logarithm. It works in extra precision, to be exact for a power of ten.
func Log10[T Float](x T) T {
	const (
		log10e   = 0.4342944819032518276511289189166050822944
		log10eHi = 0x1.bcb7b1526e50ep-2
	)
	if Is32[T]() {
		return logSpecial(x, T(logMedium(float32(x))*log10e))
	}
	hi, lo := logPair(float64(x))
	hi, lo = pairProduct(hi, lo, log10eHi, log10e-log10eHi)
	return logSpecial(x, T(hi+lo))
}

// Log1p returns ln(1+x).
func Log1p[T Float](x T) T {
	u := 1 + x
	m, e := split(u)
	f := m - 1
	lost := (x - (u - 1)) / u // the rounding error of u, times the slope of the logarithm
	if e == 0 {
		f, lost = x, 0
	}
	y := e*ln2Hi[T]() + (f + (logReduced(f) + (lost + e*ln2Lo[T]())))
	if x == 0 {
		y = x
	}
	return logSpecial(u, y)
}

// logMedium returns the logarithm of a positive finite x to 36 bits.
func logMedium(x float32) float64 {
	m, e := split(x)
	s := (float64(m) - 1) / (float64(m) + 1)
	z := s * s
	return float64(e)*ln2 + s*(2+z*atanhMediumPoly(z))
}

// logPair returns the logarithm of a positive finite x to 64 bits.
func logPair(x float64) (hi, lo float64) {
	const twoThirdsHi = 0x1.5555555555555p-1
	m, e := split(x)
	// ln m = 2s + s³(2/3 + s²·tail), where s = (m-1)/(m+1).
	d, dLo := twoSum(m, 1)
	s := (m - 1) / d
	p, pLo := twoProduct(s, d)
	sLo := (m - 1 - p - pLo - s*dLo) / d

	z, zLo := twoProduct(s, s)
	cube, cubeLo := pairProduct(z, zLo, s, 0)
	c, cLo := orderedSum(twoThirdsHi, float64(z*atanhTailPoly(z)))
	p, pLo = pairProduct(cube, cubeLo, c, cLo+(2.0/3-twoThirdsHi))

	hi, lo = orderedSum(2*s, p)
	lo += pLo + 2*sLo*(1+z*(1+z)) // sLo enters through the slope, 2/(1-s²)
	hi, rest := orderedSum(e*ln2Hi64, hi)
	return orderedSum(hi, rest+(lo+e*(ln2-ln2Hi64)))
}

// Above this, 1 is negligible beside x², which may overflow.
const hyperbolicLarge = 0x1p30

// Asinh returns the inverse hyperbolic sine.
func Asinh(x float64) float64 {
	a := abs(x)
	u, extra := a+a*a/(1+sqrt(1+a*a)), 0.0
	if a > hyperbolicLarge {
		u, extra = a-1, ln2
	}
	return timesSign(Log1p(u)+extra, x)
}

// Acosh returns the inverse hyperbolic cosine.
func Acosh(x float64) float64 {
	t := x - 1
	u, extra := t+sqrt(2*t+t*t), 0.0
	if x > hyperbolicLarge {
		u, extra = t, ln2
	}
	if x < 1 {
		u = NaN[float64]()
	}
	return Log1p(u) + extra
}

// Atanh returns the inverse hyperbolic tangent.
func Atanh(x float64) float64 {
	a := abs(x)
	return timesSign(0.5*Log1p(2*a/(1-a)), x)
}
