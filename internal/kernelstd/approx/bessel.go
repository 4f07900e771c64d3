package approx

// Bessel01 returns the Bessel functions of orders 0 and 1 for x ≥ 0; y0 and y1 are NaN below. They share most
// of their work, and inlining drops the results that a caller ignores.
func Bessel01(x float64) (j0, j1, y0, y1 float64) {
	if x <= 3 {
		z := x * x
		j0, j1 = 1+z*j0Poly(z), x*j1Poly(z)
		log := 2 / pi * Log(x)
		y1 = log*j1 + x*y1Poly(z) - 2/pi/x
		if x == 0 {
			y1 = log
		}
		return j0, j1, log*j0 + y0Poly(z), y1
	}
	if x == Inf[float64]() {
		return 0, 0, 0, 0
	}
	// Hankel's form, with the sine and cosine of x - π/4 expanded so that x is reduced exactly.
	const rootPi = 1.772453850905516027298167483341145182798
	s, c := Sincos(x)
	s, c = s-c, s+c
	t := 1 / x
	p0, q0, p1, q1 := hankelP0Poly(t), t*hankelQ0Poly(t), hankelP1Poly(t), t*hankelQ1Poly(t)
	size := 1 / rootPi / sqrt(x)
	return size * (p0*c - q0*s), size * (p1*s + q1*c), size * (p0*s + q0*c), size * (q1*s - p1*c)
}

// Jn returns the Bessel function of the first kind of order n.
func Jn(n int, x float64) float64 {
	a, order := abs(x), abs(float64(n))
	switch {
	case IsNaN(x):
		return x
	case a == Inf[float64]() || a == 0 && n != 0:
		return 0
	}
	// The recurrence is stable upwards while the order is below the argument.
	j, next, _, _ := Bessel01(a)
	turn := min(order, trunc(a))
	for k := 1.0; k <= turn; k++ {
		j, next = next, 2*k/a*next-j
	}
	// Beyond that, the ratio of neighbouring orders converges downwards from far enough above.
	if order > turn {
		ratio, product := 0.0, 1.0
		for k := order + 16 + trunc(4*sqrt(order)); k > turn && product != 0; k-- {
			ratio = a / (2*k - a*ratio)
			if k <= order {
				product *= ratio
			}
		}
		j *= product
	}
	if n&1 != 0 && (n < 0) != (x < 0) {
		j = -j
	}
	return j
}

// Yn returns the Bessel function of the second kind of order n.
func Yn(n int, x float64) float64 {
	switch {
	case !(x >= 0):
		return NaN[float64]()
	case x == Inf[float64]():
		return 0
	}
	_, _, y, next := Bessel01(x)
	for k := 1.0; k <= abs(float64(n)) && y > -Inf[float64](); k++ {
		y, next = next, 2*k/x*next-y
	}
	if n&1 != 0 && n < 0 {
		y = -y
	}
	return y
}
