package ulptest

import (
	"math"
	"math/big"
	"sync"
)

// Reference values, from series that share nothing with the algorithms under test.

// Real is a number of high precision. Operations never change their operands.
type Real = *big.Float

const (
	precision = 256
	// widePrecision spans every float64, for reducing huge angles.
	widePrecision = 1300
)

// Exact converts x.
func Exact(x float64) Real { return new(big.Float).SetPrec(precision).SetFloat64(x) }

func add(a, b Real) Real { return new(big.Float).Add(a, b) }
func sub(a, b Real) Real { return new(big.Float).Sub(a, b) }
func mul(a, b Real) Real { return new(big.Float).Mul(a, b) }
func quo(a, b Real) Real { return new(big.Float).Quo(a, b) }
func neg(a Real) Real    { return new(big.Float).Neg(a) }
func abs(a Real) Real    { return new(big.Float).Abs(a) }
func sqrt(a Real) Real   { return new(big.Float).Sqrt(a) }

func plus(a Real, b float64) Real  { return add(a, big.NewFloat(b)) }
func times(a Real, b float64) Real { return mul(a, big.NewFloat(b)) }
func over(a Real, b float64) Real  { return quo(a, big.NewFloat(b)) }
func shift(a Real, n int) Real     { return new(big.Float).SetMantExp(a, n) }
func wide(x float64) Real          { return new(big.Float).SetPrec(widePrecision).SetFloat64(x) }
func narrow(a Real) Real           { return new(big.Float).SetPrec(precision).Set(a) }

func nearest(a Real) float64 {
	f, _ := a.Float64()
	return f
}

// series sums first and the terms that next makes, for k = 1, 2, ..., until they are negligible.
func series(first Real, next func(term Real, k float64) Real) Real {
	sum, term := first, first
	for k := 1.0; term.Sign() != 0 && term.MantExp(nil) > first.MantExp(nil)-int(first.Prec()); k++ {
		term = next(term, k)
		sum = add(sum, term)
	}
	return sum
}

// oddSeries is x + square·x/3 + square²·x/5 + ..., which is atanh(x) for square = x² and atan(x) for -x².
func oddSeries(x, square Real) Real {
	return series(x, func(t Real, k float64) Real { return over(times(mul(t, square), 2*k-1), 2*k+1) })
}

var (
	widePi = sync.OnceValue(func() Real {
		a, b := over(wide(1), 5), over(wide(1), 239)
		return sub(times(oddSeries(a, neg(mul(a, a))), 16), times(oddSeries(b, neg(mul(b, b))), 4))
	})
	pi  = sync.OnceValue(func() Real { return narrow(widePi()) })
	ln2 = sync.OnceValue(func() Real { return times(oddSeries(over(Exact(1), 3), over(Exact(1), 9)), 2) })
)

func expm1(x Real) Real {
	if math.Abs(nearest(x)) > 0.5 {
		return plus(exp(x), -1)
	}
	return series(x, func(t Real, k float64) Real { return over(mul(t, x), k+1) })
}

func exp(x Real) Real {
	const farOutOfRange = 1e5
	if f := nearest(x); math.Abs(f) > farOutOfRange {
		x = Exact(math.Copysign(farOutOfRange, f))
	}
	n := math.Round(nearest(x) / math.Ln2)
	return shift(plus(expm1(sub(x, times(ln2(), n))), 1), int(n))
}

func log(x Real) Real {
	if x.Sign() <= 0 {
		panic("ulptest: logarithm of a number that is not positive") // the series would never end
	}
	e := times(x, math.Sqrt2).MantExp(nil) - 1
	m := shift(x, -e)
	s := quo(plus(m, -1), plus(m, 1))
	return add(times(ln2(), float64(e)), times(oddSeries(s, mul(s, s)), 2))
}

func log1p(x Real) Real {
	if math.Abs(nearest(x)) > 0.25 {
		return log(plus(x, 1))
	}
	s := quo(x, plus(x, 2))
	return times(oddSeries(s, mul(s, s)), 2)
}

func sin(x Real) Real {
	halfTurns, _ := quo(x, widePi()).Int(nil)
	r := narrow(sub(x, mul(widePi(), wide(0).SetInt(halfTurns))))
	if halfTurns.Bit(0) == 1 {
		r = neg(r)
	}
	square := mul(r, r)
	return series(r, func(t Real, k float64) Real { return over(mul(t, square), -2*k*(2*k+1)) })
}

func cos(x Real) Real { return sin(add(x, shift(widePi(), -1))) }

func atan(x Real) Real {
	for range 4 { // halve the angle
		x = quo(x, plus(sqrt(plus(mul(x, x), 1)), 1))
	}
	return times(oddSeries(x, neg(mul(x, x))), 16)
}

func atan2(y, x Real) Real {
	if x.Sign() == 0 {
		return times(pi(), 0.5*float64(y.Sign()))
	}
	angle := atan(abs(quo(y, x)))
	if x.Sign() < 0 {
		angle = sub(pi(), angle)
	}
	if y.Signbit() {
		angle = neg(angle)
	}
	return angle
}

func sinh(x Real) Real { return over(sub(expm1(x), expm1(neg(x))), 2) }
func cosh(x Real) Real { return over(add(exp(x), exp(neg(x))), 2) }

// gauss is the derivative of erf.
func gauss(x Real) Real { return quo(times(exp(neg(mul(x, x))), 2), sqrt(pi())) }

func erf(x Real) Real {
	if math.Abs(nearest(x)) > 6 {
		return plus(neg(erfc(x)), 1)
	}
	square := mul(x, x)
	return mul(gauss(x), series(x, func(t Real, k float64) Real { return over(mul(t, square), k+0.5) }))
}

func erfc(x Real) Real {
	switch f := nearest(x); {
	case f < -6:
		return plus(neg(erfc(neg(x))), 2)
	case f <= 6:
		return plus(neg(erf(x)), 1)
	}
	fraction := x
	for k := 60.0; k > 0; k-- {
		fraction = add(x, quo(Exact(k/2), fraction))
	}
	return over(quo(gauss(x), fraction), 2)
}

// newton polishes a guess at the y for which f(y) = x. The derivative of f is sign·gauss.
func newton(f func(Real) Real, sign, x, guess float64) Real {
	y := Exact(guess)
	for range 3 {
		y = sub(y, quo(plus(f(y), -x), times(gauss(y), sign)))
	}
	return y
}

// logGamma returns ln|Γ(x)|.
func logGamma(x Real) Real {
	if x.Sign() < 0 {
		return sub(log(quo(pi(), abs(sin(mul(x, pi()))))), logGamma(plus(neg(x), 1)))
	}
	product := Exact(1)
	for ; nearest(x) < 100; x = plus(x, 1) {
		product = mul(product, x)
	}
	sum := add(sub(mul(plus(x, -0.5), log(x)), x), over(log(times(pi(), 2)), 2))
	power := x
	for _, c := range [][2]float64{{1, 12}, {-1, 360}, {1, 1260}, {-1, 1680}, {1, 1188}, {-691, 360360}, {1, 156}} {
		sum = add(sum, quo(over(Exact(c[0]), c[1]), power))
		power = mul(power, mul(x, x))
	}
	return sub(sum, log(product))
}

// bessel returns Jn(x) and Yn(x), for x > 0 and n from 0 to about 50.
func bessel(n int, x Real) (j, y Real) {
	order := float64(n)
	if nearest(x) > 90 {
		return hankel(order, x)
	}
	half := shift(x, -1)
	square := mul(half, half)
	term, harmonic := Exact(1), Exact(0)
	for k := 1.0; k <= order; k++ {
		term, harmonic = over(mul(term, half), k), add(harmonic, over(Exact(1), k))
	}
	y = Exact(0)
	if n > 0 {
		pole := quo(Exact(1), times(term, order)) // (n-1)!/(x/2)^n
		y = neg(pole)
		for k := 1.0; k < order; k++ {
			pole = over(mul(pole, square), k*(order-k))
			y = sub(y, pole)
		}
	}
	y = sub(y, mul(term, harmonic))
	j = series(term, func(t Real, k float64) Real {
		t = over(mul(t, square), -k*(k+order))
		harmonic = add(harmonic, over(Exact(2*k+order), k*(k+order)))
		y = sub(y, mul(t, harmonic))
		return t
	})
	euler, _ := Exact(0).SetString("0.57721566490153286060651209008240243104215933593992")
	return j, quo(add(y, times(mul(add(log(half), euler), j), 2)), pi())
}

// hankel sums the asymptotic series for the Bessel functions.
func hankel(order float64, x Real) (j, y Real) {
	p, q, term := Exact(1), Exact(0), Exact(1)
	for k := 1.0; k < 100 && term.MantExp(nil) > -precision; k += 2 {
		term = quo(over(times(term, 4*order*order-(2*k-1)*(2*k-1)), 8*k), x)
		q = add(q, term)
		term = quo(over(times(term, 4*order*order-(2*k+1)*(2*k+1)), -8*(k+1)), x)
		p = add(p, term)
	}
	phase := sub(x, times(widePi(), order/2+0.25))
	s, c, size := sin(phase), cos(phase), sqrt(quo(Exact(2), mul(pi(), x)))
	return mul(size, sub(mul(p, c), mul(q, s))), mul(size, add(mul(p, s), mul(q, c)))
}
