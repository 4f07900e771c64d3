// Package text searches and compares strings and bytes, where Go's library has assembly. The
// loops are plain, and the compiler skips a vector of rounds at a time where Sought bytes lead to nothing.
package text

import "github.com/kiln/kiln/internal/kernelstd/machine"

// Equal reports whether a and b have the same bytes.
func Equal[T ~string | ~[]byte](a, b T) bool { return string(a) == string(b) }

// Compare returns -1, 0 or 1, as a comes before b, equals it, or comes after it.
func Compare[T ~string | ~[]byte](a, b T) int {
	for i := range min(len(a), len(b)) {
		if x, y := machine.Sought(a, i), machine.Sought(b, i); x != y {
			return sign(int(x) - int(y))
		}
	}
	return sign(len(a) - len(b))
}

func sign(x int) int { return max(-1, min(x, 1)) }

// IndexByte returns where c first is in s, or -1.
func IndexByte[T ~string | ~[]byte](s T, c byte) int {
	for i := range len(s) {
		if machine.Sought(s, i) == c {
			return i
		}
	}
	return -1
}

// Count returns how often c is in s.
func Count[T ~string | ~[]byte](s T, c byte) int {
	var total uint
	// Widening costs more than comparing, so a long text is cut in eight, whose hits are added as bytes first.
	if len(s) >= 2048 {
		n := len(s) / (8 * 64) * 64
		part := func(k int) T { return s[k*n:][:n] }
		s0, s1, s2, s3, s4, s5, s6, s7 := part(0), part(1), part(2), part(3), part(4), part(5), part(6), part(7)
		for i := range n {
			var hits byte
			add := func(x, y byte) {
				if x == c {
					hits++
				}
				if y == c {
					hits++
				}
			}
			add(s0[i], s1[i])
			add(s2[i], s3[i])
			add(s4[i], s5[i])
			add(s6[i], s7[i])
			total += uint(hits)
		}
		s = s[8*n:]
	}
	// A comparison gives a byte of ones, and processors sum bytes in one instruction.
	const ones = 0xFF
	var sum uint
	for i := range len(s) {
		var hit byte
		if s[i] == c {
			hit = ones
		}
		sum += uint(hit)
	}
	return int(total + sum/ones)
}

// Index returns where sep first is in s, or -1.
func Index[T ~string | ~[]byte](s, sep T) int {
	n := len(sep)
	if n == 0 {
		return 0
	}
	first, last, compared := sep[0], sep[n-1], 0
	for i := range len(s) - n + 1 {
		if (machine.Sought(s, i)^first)|(machine.Sought(s, i+n-1)^last) != 0 {
			continue
		}
		machine.Rare()
		if Equal(s[i:i+n], sep) {
			return i
		}
		// Near misses could take quadratic time.
		if compared += n; compared > 64*(i+n) {
			return indexByHash(s, sep, i)
		}
	}
	return -1
}

// indexByHash is Index from a start on, by the method of Karp and Rabin.
func indexByHash[T ~string | ~[]byte](s, sep T, start int) int {
	const base = 0x9E3779B1
	n := len(sep)
	var wanted, window uint32
	oldest := uint32(1) // the weight of the window's first byte
	for i := range n - 1 {
		wanted, window, oldest = wanted*base+uint32(sep[i]), window*base+uint32(s[start+i]), oldest*base
	}
	wanted = wanted*base + uint32(sep[n-1])
	for i := start; i+n <= len(s); i++ {
		if window = window*base + uint32(s[i+n-1]); window == wanted && Equal(s[i:i+n], sep) {
			return i
		}
		window -= oldest * uint32(s[i])
	}
	return -1
}
