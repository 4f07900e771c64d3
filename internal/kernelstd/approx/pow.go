package approx

// Pow returns x^y. It works in enough extra precision that a representable result is exact.
func Pow[T Float](x, y T) T {
	if y == 2 {
		return x * x
	}
	a := abs(x)
	var p T
	if Is32[T]() {
		t := clamp(float64(y)*(logMedium(float32(a))*log2e), -200, 200)
		k, s1, s2 := roundExponent(t)
		p = T((1 + (t-k)*exp2MediumPoly(t-k)) * s1 * s2)
	} else {
		hi, lo := logPair(float64(a))
		p = T(expPair(pairProduct(hi, lo, float64(y), 0)))
	}
	if usual := x > 0 && x < Inf[T]() && abs(y) < Inf[T](); !usual {
		p = powSpecial(x, y, p)
	}
	if y == 0.5 && x > 0 {
		p = sqrt(x)
	}
	return p
}

// powSpecial returns x^y, given p = |x|^y for finite arguments and x ≠ 0.
func powSpecial[T Float](x, y, p T) T {
	a := abs(x)
	if a == 0 || a == Inf[T]() || abs(y) == Inf[T]() {
		p = 0
		if (a > 1) == (y > 0) {
			p = Inf[T]()
		}
		if a == 1 {
			p = 1
		}
	} else if x < 0 && trunc(y) != y {
		p = NaN[T]()
	}
	if trunc(y) == y && trunc(y*0.5)*2 != y {
		p = timesSign(p, x)
	}
	if IsNaN(x) || IsNaN(y) {
		p = NaN[T]()
	}
	if x == 1 || y == 0 {
		p = 1
	}
	return p
}

// Cbrt returns the cube root, exactly for a perfect cube.
func Cbrt[T Float](x T) T {
	m, e := split(abs(x))
	k, a, b := roundExponent((e - 1) * (1.0 / 3))
	left := e - 3*k
	m *= 1 + left*(left+1)*0.5 // 2^left, for left = 0, 1 or 2
	y := cbrtPoly(m)
	// Halley's step triples the correct bits, and Newton's, on an exact residual, settles the last one.
	cube := y * y * y
	y *= (cube + 2*m) / (2*cube + m)
	square, squareLo := twoProduct(y, y)
	cube, cubeLo := twoProduct(square, y)
	y -= (cube - m + (cubeLo + squareLo*y)) / (3 * square)
	if x != 0 && abs(x) < Inf[T]() {
		x = timesSign(y*a*b, x)
	}
	return x
}

// Hypot returns √(x²+y²) without needless overflow or underflow.
func Hypot[T Float](x, y T) T {
	p, q := abs(float64(x)), abs(float64(y))
	scale, unscale := 1.0, 1.0
	if !Is32[T]() {
		if p+q > 0x1p500 {
			scale, unscale = 0x1p-600, 0x1p600
		}
		if p+q < 0x1p-450 {
			scale, unscale = 0x1p600, 0x1p-600
		}
	}
	p, q = p*scale, q*scale
	h := T(sqrt(p*p+q*q) * unscale)
	if abs(x) == Inf[T]() || abs(y) == Inf[T]() {
		h = Inf[T]()
	}
	return h
}
