package approx

import "github.com/kiln/kiln/internal/kernelstd/machine"

// reduceAngle writes x ≥ 0 as r + k·π/2 with |r| about π/4 at most, and returns r and k's low bits.
// r keeps its relative accuracy however near x is to a multiple of π/2.
func reduceAngle[T Float](x T) (r T, quadrant uint32) {
	sum := x*(2/pi) + rounder[T]()
	k := sum - rounder[T]()
	quadrant = lowBits(sum)
	// π/2 is subtracted in four parts, of which three are short enough for exact products with k.
	if Is32[T]() {
		const c1, c2, c3 = 0x1.92p0, 0x1.fb4p-12, 0x1.444p-24
		r = x - k*c1 - k*c2 - k*c3 - k*(pi/2-c1-c2-c3)
		if x > 6400 {
			far, q := reduceFar32(float32(x))
			r, quadrant = T(far), q
		}
		return r, quadrant
	}
	const c1, c2, c3 = 0x1.921fb54p0, 0x1.10b46118p-30, 0x1.313198ap-61
	r, lo1 := orderedSum(x-k*c1, -k*c2)
	r, lo2 := orderedSum(r, -k*c3)
	r += lo1 + lo2 - k*2.90385597397936033388e-28
	if x > 0x1p23 {
		far, q := reduceFar64(float64(x))
		r, quadrant = T(far), q
	}
	return r, quadrant
}

// The far reductions are Payne and Hanek's: multiply the significand by a window of the bits of 2/π,
// placed so that those before it add only whole turns and those after it are negligible.

// The first bits of 2/π.
const twoOverPi1, twoOverPi2, twoOverPi3, twoOverPi4 = 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561

func reduceFar32(x float32) (r float32, quadrant uint32) {
	b := machine.Float32bits(x)
	m := uint64(b&(1<<23-1) | 1<<23)
	start := b>>23 - (127 + 23) + 62 // counted from one word before the binary point
	var w0, w1, w2 uint64 = 0, twoOverPi1, twoOverPi2
	if start >= 64 {
		w0, w1, w2 = w1, w2, twoOverPi3
	}
	if start >= 128 {
		w0, w1, w2 = w1, w2, twoOverPi4
	}
	s := start & 63
	turns := m*window(w0, w1, s) + m*(window(w1, w2, s)>>32)>>32
	// x-x makes the result NaN for an infinite x.
	return float32(float64(int64(turns<<2))*(pi/2*0x1p-64)) + (x - x), uint32((turns + 1<<61) >> 62)
}

func reduceFar64(x float64) (r float64, quadrant uint32) {
	b := machine.Float64bits(x)
	m := b&(1<<52-1) | 1<<52
	start := uint32(b>>52) - (1023 + 52) + 62
	// Multiply by three words of the window, lowest first; hi:lo is left as the fraction of a turn.
	// The first pass only fetches a word, so that the table is inlined once.
	var hi, lo, carry, following uint64
	for i := uint32(0); i < 4; i++ {
		word := twoOverPiWord(start>>6 + 3 - i)
		if i > 0 {
			top, bottom := Mul64(m, window(word, following, start&63))
			hi, lo, carry = bottom+carry, hi, top
			if hi < bottom {
				carry++
			}
		}
		following = word
	}
	quadrant = uint32((hi + 1<<61) >> 62)
	hi, lo = hi<<2|lo>>62, lo<<2
	// hi:lo is now a signed fraction of a quadrant. Each of these three pieces converts exactly.
	f, fLo := orderedSum(float64(int64(hi)>>21)*0x1p-43, float64(int64(hi&(1<<21-1)<<22|lo>>42))*0x1p-86)
	f, fLo = orderedSum(f, fLo+float64(int64(lo&(1<<42-1)))*0x1p-128)
	r, rLo := pairProduct(f, fLo, halfPiHi64, pi/2-halfPiHi64)
	return r + rLo + (x - x), quadrant
}

// window returns the 64 bits that start s bits into a:b, for s below 64.
func window(a, b uint64, s uint32) uint64 { return a<<s | b>>1>>(63-s) }

// Mul64 returns both halves of x*y.
func Mul64(x, y uint64) (hi, lo uint64) {
	const low = 1<<32 - 1
	first := (x>>32)*(y&low) + (x&low)*(y&low)>>32
	second := (x&low)*(y>>32) + first&low
	return (x>>32)*(y>>32) + first>>32 + second>>32, x * y
}

// twoOverPiWord returns word i of 2/π, where word 0 is the integer part.
func twoOverPiWord(i uint32) (w uint64) {
	switch i {
	case 1:
		w = twoOverPi1
	case 2:
		w = twoOverPi2
	case 3:
		w = twoOverPi3
	case 4:
		w = twoOverPi4
	case 5:
		w = 0xb7246e3a424dd2e0
	case 6:
		w = 0x06492eea09d1921c
	case 7:
		w = 0xfe1deb1cb129a73e
	case 8:
		w = 0xe88235f52ebb4484
	case 9:
		w = 0xe99c7026b45f7e41
	case 10:
		w = 0x3991d639835339f4
	case 11:
		w = 0x9c845f8bbdf9283b
	case 12:
		w = 0x1ff897ffde05980f
	case 13:
		w = 0xef2f118b5a0a6d1f
	case 14:
		w = 0x6d367ecf27cb09b7
	case 15:
		w = 0x4f463f669e5fea2d
	case 16:
		w = 0x7527bac7ebe5f17b
	case 17:
		w = 0x3d0739f78a5292ea
	case 18:
		w = 0x6bfb5fb11f8d5d08
	case 19:
		w = 0x56033046fc7b6bab
	}
	return w
}
