package bits

import "github.com/kiln/kiln/internal/kernelstd/approx"

// Add returns x+y+carry and the carry out of it. The carry must be 0 or 1.
func Add(x, y, carry uint) (sum, carryOut uint) {
	sum = x + y + carry
	return sum, (x&y | (x^y)&^sum) >> (UintSize - 1)
}

// Sub returns x-y-borrow and the borrow out of it. The borrow must be 0 or 1.
func Sub(x, y, borrow uint) (diff, borrowOut uint) {
	diff = x - y - borrow
	return diff, (y&^x | diff&^(x^y)) >> (UintSize - 1)
}

// Add32 returns x+y+carry and the carry out of it. The carry must be 0 or 1.
func Add32(x, y, carry uint32) (sum, carryOut uint32) {
	sum = x + y + carry
	return sum, (x&y | (x^y)&^sum) >> 31
}

// Sub32 returns x-y-borrow and the borrow out of it. The borrow must be 0 or 1.
func Sub32(x, y, borrow uint32) (diff, borrowOut uint32) {
	diff = x - y - borrow
	return diff, (y&^x | diff&^(x^y)) >> 31
}

// Add64 returns x+y+carry and the carry out of it. The carry must be 0 or 1.
func Add64(x, y, carry uint64) (sum, carryOut uint64) {
	sum = x + y + carry
	return sum, (x&y | (x^y)&^sum) >> 63
}

// Sub64 returns x-y-borrow and the borrow out of it. The borrow must be 0 or 1.
func Sub64(x, y, borrow uint64) (diff, borrowOut uint64) {
	diff = x - y - borrow
	return diff, (y&^x | diff&^(x^y)) >> 63
}

// Mul returns both halves of x*y.
func Mul(x, y uint) (hi, lo uint) {
	if UintSize == 32 {
		h, l := Mul32(uint32(x), uint32(y))
		return uint(h), uint(l)
	}
	h, l := Mul64(uint64(x), uint64(y))
	return uint(h), uint(l)
}

// Mul32 returns both halves of x*y.
func Mul32(x, y uint32) (hi, lo uint32) { return uint32(uint64(x) * uint64(y) >> 32), x * y }

// Mul64 returns both halves of x*y.
func Mul64(x, y uint64) (hi, lo uint64) { return approx.Mul64(x, y) }

// Div divides the double word hi:lo by y. It panics unless hi < y.
func Div(hi, lo, y uint) (quo, rem uint) {
	if UintSize == 32 {
		q, r := Div32(uint32(hi), uint32(lo), uint32(y))
		return uint(q), uint(r)
	}
	q, r := Div64(uint64(hi), uint64(lo), uint64(y))
	return uint(q), uint(r)
}

// Div32 divides the double word hi:lo by y. It panics unless hi < y.
func Div32(hi, lo, y uint32) (quo, rem uint32) {
	checkQuotient(uint64(hi), uint64(y))
	quo = uint32((uint64(hi)<<32 | uint64(lo)) / uint64(y))
	return quo, lo - quo*y
}

// Div64 divides the double word hi:lo by y. It panics unless hi < y.
func Div64(hi, lo, y uint64) (quo, rem uint64) {
	checkQuotient(hi, y)
	// Long division in base 2^32, with the divisor shifted so that its top bit is set.
	shift := uint(LeadingZeros64(y))
	y <<= shift
	rem = hi<<shift | lo>>(64-shift)
	lo <<= shift
	for range 2 {
		next := lo >> 32
		// Dividing by the divisor's top digit overestimates by at most 2.
		digit := min(rem/(y>>32), 1<<32-1)
		for range 2 {
			if left := rem - digit*(y>>32); left < 1<<32 && digit*(y&(1<<32-1)) > left<<32|next {
				digit--
			}
		}
		rem = (rem<<32 | next) - digit*y
		quo = quo<<32 | digit
		lo <<= 32
	}
	return quo, rem >> shift
}

func checkQuotient(hi, y uint64) {
	if y == 0 {
		panic("runtime error: integer divide by zero")
	}
	if hi >= y {
		panic("runtime error: integer overflow")
	}
}

// Rem returns the remainder of the double word hi:lo by y. It panics if y is zero.
func Rem(hi, lo, y uint) uint {
	_, rem := Div(hi%y, lo, y)
	return rem
}

// Rem32 returns the remainder of the double word hi:lo by y. It panics if y is zero.
func Rem32(hi, lo, y uint32) uint32 {
	_, rem := Div32(hi%y, lo, y)
	return rem
}

// Rem64 returns the remainder of the double word hi:lo by y. It panics if y is zero.
func Rem64(hi, lo, y uint64) uint64 {
	_, rem := Div64(hi%y, lo, y)
	return rem
}
