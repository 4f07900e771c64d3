package approx

// π/2 rounded to each precision.
const (
	halfPiHi32 = 0x1.921fb6p0
	halfPiHi64 = 0x1.921fb54442d18p0
)

func halfPiHi[T Float]() T { return pick[T](halfPiHi32, halfPiHi64) }
func halfPiLo[T Float]() T { return pick[T](pi/2-halfPiHi32, pi/2-halfPiHi64) }

// sincosReduced returns the sine and cosine of r + quadrant·π/2, for |r| ≤ π/4.
func sincosReduced[T Float](r T, quadrant uint32) (sin, cos T) {
	z := r * r
	sin, cos = r+r*z*sinPoly(z), 1+z*cosPoly(z)
	if quadrant&1 != 0 {
		sin, cos = cos, -sin
	}
	if quadrant&2 != 0 {
		sin, cos = -sin, -cos
	}
	return sin, cos
}

// Sincos returns the sine and cosine. Both polynomials are needed for either, so it serves for all three.
func Sincos[T Float](x T) (sin, cos T) {
	sin, cos = sincosReduced(reduceAngle(abs(x)))
	return timesSign(sin, x), cos
}

// Tan returns the tangent.
func Tan[T Float](x T) T {
	sin, cos := Sincos(x)
	return sin / cos
}

// SinPi returns sin(πx) for |x| ≤ 2^20.
func SinPi[T Float](x T) T {
	sum := 2*x + rounder[T]()
	sin, _ := sincosReduced(T((x-0.5*(sum-rounder[T]()))*pi), lowBits(sum))
	return sin
}

// asinReduced returns asin(a) for 0 ≤ a ≤ 1/2, and acos(a)/2 for larger a.
func asinReduced[T Float](a T) T {
	z := a * a
	if a > 0.5 {
		z = 0.5 - 0.5*a
		a = sqrt(z)
	}
	return a + a*z*asinPoly(z)
}

// Asin returns the arcsine.
func Asin[T Float](x T) T {
	y := asinReduced(abs(x))
	if abs(x) > 0.5 {
		y = halfPiHi[T]() - 2*y + halfPiLo[T]()
	}
	return timesSign(y, x)
}

// Acos returns the arccosine.
func Acos[T Float](x T) T {
	t := asinReduced(abs(x))
	y := halfPiHi[T]() - (timesSign(t, x) - halfPiLo[T]())
	if x > 0.5 {
		y = 2 * t
	}
	if x < -0.5 {
		y = 2 * (halfPiHi[T]() - (t - halfPiLo[T]()))
	}
	return y
}

// atanRatio returns atan(y/x) for x, y ≥ 0.
func atanRatio[T Float](y, x T) T {
	steep := y > x
	if steep {
		x, y = y, x
	}
	t := y / x
	z := t * t
	angle := t + t*z*atanPoly(z)
	if steep {
		angle = halfPiHi[T]() - (angle - halfPiLo[T]())
	}
	if x == y {
		angle = pi / 4
	}
	return angle
}

// Atan returns the arctangent.
func Atan[T Float](x T) T { return timesSign(atanRatio(abs(x), 1), x) }

// Atan2 returns the angle of the point (x, y), from -π to π.
func Atan2[T Float](y, x T) T {
	angle := atanRatio(abs(y), abs(x))
	if x == 0 && y == 0 {
		angle = 0
	}
	if Signbit(x) {
		angle = 2*halfPiHi[T]() - (angle - 2*halfPiLo[T]())
	}
	return timesSign(angle, y)
}
