package ulptest

import "math"

// A Range is an interval from which arguments are drawn uniformly.
type Range struct{ Lo, Hi float64 }

// A Reference describes a function of one or two arguments; one of one ignores y.
type Reference struct {
	// Go is package math's version: the oracle for special cases, and for float32 results.
	Go func(x, y float64) float64
	// Exact computes the function for arguments where Go's is no special case. got is the result under
	// test, a starting point for iteration.
	Exact func(x, y Real, got float64) Real
	// Floor, if set, is the least magnitude in whose ULP the error at x is measured.
	Floor func(x, y float64) float64
	// X holds the ranges where the function is hardest or most used. Y is empty for one argument.
	X, Y []Range
}

func unary(goFunc func(float64) float64, exact func(Real) Real, x ...Range) Reference {
	return Reference{
		Go:    func(x, _ float64) float64 { return goFunc(x) },
		Exact: func(x, _ Real, _ float64) Real { return exact(x) },
		X:     x,
	}
}

func inverse(goFunc func(float64) float64, f func(Real) Real, sign float64, x ...Range) Reference {
	r := unary(goFunc, nil, x...)
	r.Exact = func(x, _ Real, got float64) Real { return newton(f, sign, nearest(x), got) }
	return r
}

// besselReference is a Bessel function of x, of the order that order makes of y.
func besselReference(second bool, order func(y float64) int, y ...Range) Reference {
	return Reference{
		Go: func(x, y float64) float64 {
			if second {
				return math.Yn(order(y), x)
			}
			return math.Jn(order(y), x)
		},
		Exact: func(x, y Real, _ float64) Real {
			n := order(nearest(y))
			value, secondValue := bessel(max(n, -n), abs(x))
			if second {
				value = secondValue
			}
			if n&1 == 1 && (n < 0) != (x.Sign() < 0) {
				value = neg(value)
			}
			return value
		},
		// Where the function oscillates, errors are measured against its amplitude.
		Floor: func(x, y float64) float64 {
			if math.Abs(x) < math.Max(0.5, math.Abs(float64(order(y)))) {
				return 0
			}
			return math.Sqrt(2/math.Pi) / math.Sqrt(math.Abs(x))
		},
		X: []Range{{0, 4}, {2, 12}, {-60, 60}, {0, 1000}},
		Y: y,
	}
}

// Order maps any float to a Bessel order from -50 to 50.
func Order(y float64) int {
	if !(math.Abs(y) <= 50) {
		return 2
	}
	return int(y)
}

func pow(x, y Real, _ float64) Real {
	p := exp(mul(y, log(abs(x))))
	if x.Sign() < 0 && math.Mod(nearest(y), 2) != 0 {
		p = neg(p)
	}
	return p
}

func gamma(x Real) Real {
	g := exp(logGamma(x))
	if x.Sign() < 0 && math.Mod(math.Floor(nearest(x)), 2) != 0 {
		g = neg(g)
	}
	return g
}

// goErfcinv keeps to the documentation of math.Erfcinv, which itself returns +Inf just below zero.
func goErfcinv(x float64) float64 {
	if x < 0 {
		return math.NaN()
	}
	return math.Erfcinv(x)
}

func signed(f func(Real) Real) func(Real) Real {
	return func(x Real) Real { return times(f(abs(x)), float64(x.Sign())) }
}

// references returns every function by its name in package math or num.
func references() map[string]Reference {
	one := Exact(1)
	root := func(x Real) Real { return sqrt(sub(one, mul(x, x))) }
	exps := []Range{{-1, 1}, {-10, 10}, {-110, 95}, {-750, 715}, {709, 711}}
	logs := []Range{{0.5, 2}, {0.99, 1.01}, {0, 100}}
	angles := []Range{{-2, 2}, {-100, 100}, {0, 7000}, {0, 1e7}}
	unit := []Range{{-1, 1}, {0.45, 0.6}, {0.99, 1}}
	plane := []Range{{-2, 2}, {-100, 100}}
	zero, first := func(float64) int { return 0 }, func(float64) int { return 1 }

	lgamma := unary(func(x float64) float64 { y, _ := math.Lgamma(x); return y }, logGamma,
		Range{0.7, 2.3}, Range{-15, 15}, Range{-200, 200})
	lgamma.Floor = func(x, _ float64) float64 { return max(0, -math.Copysign(1, x+2)) } // 1 below -2

	return map[string]Reference{
		"Sqrt":  unary(math.Sqrt, sqrt, logs...),
		"Rsqrt": unary(func(x float64) float64 { return 1 / math.Sqrt(x) }, func(x Real) Real { return quo(one, sqrt(x)) }, logs...),
		"Cbrt":  unary(math.Cbrt, signed(func(x Real) Real { return exp(over(log(x), 3)) }), plane...),
		"Exp":   unary(math.Exp, exp, exps...),
		"Exp2":  unary(math.Exp2, func(x Real) Real { return exp(mul(x, ln2())) }, append(exps, Range{-1080, 1030})...),
		"Expm1": unary(math.Expm1, expm1, exps...),
		"Log":   unary(math.Log, log, logs...),
		"Log2":  unary(math.Log2, func(x Real) Real { return quo(log(x), ln2()) }, logs...),
		"Log10": unary(math.Log10, func(x Real) Real { return quo(log(x), log(Exact(10))) }, logs...),
		"Log1p": unary(math.Log1p, log1p, append(logs, unit...)...),
		"Sin":   unary(math.Sin, sin, angles...),
		"Cos":   unary(math.Cos, cos, angles...),
		"Tan":   unary(math.Tan, func(x Real) Real { return quo(sin(x), cos(x)) }, angles...),
		"Asin":  unary(math.Asin, func(x Real) Real { return atan2(x, root(x)) }, unit...),
		"Acos":  unary(math.Acos, func(x Real) Real { return atan2(root(x), x) }, unit...),
		"Atan":  unary(math.Atan, atan, plane...),
		"Sinh":  unary(math.Sinh, sinh, exps...),
		"Cosh":  unary(math.Cosh, cosh, exps...),
		"Tanh":  unary(math.Tanh, func(x Real) Real { return quo(sinh(x), cosh(x)) }, exps...),
		"Asinh": unary(math.Asinh, signed(func(x Real) Real {
			return log1p(add(x, quo(mul(x, x), plus(sqrt(plus(mul(x, x), 1)), 1))))
		}), append(plane, unit...)...),
		"Acosh":   unary(math.Acosh, func(x Real) Real { return log(add(x, sqrt(plus(mul(x, x), -1)))) }, logs...),
		"Atanh":   unary(math.Atanh, func(x Real) Real { return over(sub(log1p(x), log1p(neg(x))), 2) }, unit...),
		"Erf":     unary(math.Erf, erf, Range{-1.5, 1.5}, Range{-7, 7}),
		"Erfc":    unary(math.Erfc, erfc, Range{-1.5, 1.5}, Range{-7, 7}, Range{0, 29}),
		"Erfinv":  inverse(math.Erfinv, erf, 1, unit...),
		"Erfcinv": inverse(goErfcinv, erfc, -1, Range{0, 2}, Range{0, 1e-5}),
		"Gamma":   unary(math.Gamma, gamma, Range{0, 3}, Range{-15, 15}, Range{-190, 175}),
		"Lgamma":  lgamma,
		"J0":      besselReference(false, zero),
		"J1":      besselReference(false, first),
		"Jn":      besselReference(false, Order, Range{-50, 50}, Range{2, 8}),
		"Y0":      besselReference(true, zero),
		"Y1":      besselReference(true, first),
		"Yn":      besselReference(true, Order, Range{-50, 50}, Range{2, 8}),
		"Pow": {
			Go: math.Pow, Exact: pow,
			X: []Range{{0, 10}, {0.7, 0.72}, {1.39, 1.43}, {0.999, 1.001}},
			Y: []Range{{-5, 5}, {-300, 300}, {-2200, 2200}, {-1e5, 1e5}},
		},
		"Atan2": {Go: math.Atan2, Exact: func(y, x Real, _ float64) Real { return atan2(y, x) }, X: plane, Y: plane},
		"Hypot": {
			Go: math.Hypot, Exact: func(x, y Real, _ float64) Real { return sqrt(add(mul(x, x), mul(y, y))) },
			X: append(plane, Range{0, 1e308}, Range{0, 1e-307}), Y: append(plane, Range{0, 1e308}, Range{0, 1e-307}),
		},
	}
}
