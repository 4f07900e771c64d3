package approx

const (
	stirlingFrom = 12      // Stirling's series is good to 2^-62 from here on
	gammaTiny    = 0x1p-60 // below this, Γ(x) rounds to 1/x
	gammaHuge    = 0x1p60  // above this, ln Γ(x) rounds to x(ln x - 1)
)

// logGammaPair returns ln|Γ(x)| in twice the precision, and the sign of Γ(x), for an x that is no pole
// and has a magnitude from gammaTiny to gammaHuge.
func logGammaPair(x float64) (hi, lo, sign float64) {
	const (
		logRootTwoPi   = 0.9189385332046727417803297364056176398614
		logRootTwoPiHi = 0x1.d67f1c864beb5p-1
	)
	// Move to a z where Stirling's series holds: Γ(x) = Γ(z)^power / divisor.
	z, zLo, power := x, 0.0, 1.0
	divisor, divisorLo := 1.0, 0.0
	if x < -stirlingFrom {
		z, power = -x, -1
		divisor = z * SinPi(x-2*trunc(x/2)) / pi
	}
	for k := 1.0; z < stirlingFrom; k++ {
		divisor, divisorLo = pairProduct(divisor, divisorLo, z, zLo)
		z, zLo = twoSum(x, k)
	}

	logZ, logZLo := logPair(z)
	a, aLo := twoSum(z, -0.5)
	hi, lo = pairProduct(a, aLo, logZ, logZLo)
	hi, lo = pairSum(hi, lo, -z, zLo*(logZ-0.5/z)) // zLo enters through the slope of ln Γ
	hi, lo = pairSum(hi, lo, logRootTwoPiHi, logRootTwoPi-logRootTwoPiHi+stirlingPoly(1/(z*z))/z)

	logD, logDLo := logPair(abs(divisor))
	hi, lo = pairSum(power*hi, power*lo, -logD, -logDLo-divisorLo/divisor)
	return hi, lo, timesSign(1, divisor)
}

// Gamma returns Γ(x).
func Gamma(x float64) float64 {
	switch {
	case abs(x) < gammaTiny:
		return 1 / x
	case IsNaN(x) || x < 0 && x == trunc(x):
		return NaN[float64]()
	case x > 172:
		return Inf[float64]()
	}
	hi, lo, sign := logGammaPair(x)
	return sign * expPair(hi, lo)
}

// Lgamma returns ln|Γ(x)| and the sign of Γ(x).
func Lgamma(x float64) (y float64, sign int) {
	a := abs(x)
	s := 1.0
	switch {
	case !(a < Inf[float64]()):
		y = x
	case x <= 0 && x == trunc(x):
		y = Inf[float64]()
	case a < gammaTiny || a > gammaHuge:
		y = -Log(a)
		if a > 1 {
			y = a * (-y - 1)
		}
		s = x
	case x == 1 || x == 2:
		y = 0
	// Beside the zeros the general method has only absolute accuracy.
	case abs(x-1) < 0.125:
		y = (x - 1) * lgamma1Poly(x-1)
	case abs(x-2) < 0.125:
		y = (x - 2) * lgamma2Poly(x-2)
	default:
		y, _, s = logGammaPair(x)
	}
	if s < 0 {
		return y, -1
	}
	return y, 1
}
