package main

import "github.com/kiln/kiln"

// The C twin has these same generators. All are exact, so that no compiler flag changes an input.

func hash(stream, i int) uint32 {
	x := uint32(i+stream<<26) * 0x9E3779B1
	x = (x ^ x>>15) * 0x85EBCA77
	x = (x ^ x>>13) * 0xC2B2AE3D
	return x ^ x>>16
}

func tabulate[T any](n int, element func(i int) T) []T {
	s := make([]T, n)
	for i := range s {
		s[i] = element(i)
	}
	return s
}

// units returns n numbers from 0 up to 1.
func units[T kiln.Float](stream, n int) []T {
	return tabulate(n, func(i int) T { return T(hash(stream, i)>>8) / (1 << 24) })
}

// whole returns n whole numbers below limit, converted to T.
func whole[T kiln.Number](stream, n int, limit int64) []T {
	return tabulate(n, func(i int) T { return T(int64(hash(stream, i)) % limit) })
}

func vectors(flat []float32) []vec3 {
	return tabulate(len(flat)/3, func(i int) vec3 { return vec3{X: flat[3*i], Y: flat[3*i+1], Z: flat[3*i+2]} })
}

// checksum weighs each output by its place. Whole numbers are summed exactly.
func checksum(output []float64, exact bool) float64 {
	var sum float64
	var wholeSum int64
	for i, v := range output {
		weight := 1 + hash(0, i)>>24
		sum += v * float64(weight)
		wholeSum += int64(v) * int64(weight)
	}
	if exact {
		return float64(wholeSum)
	}
	return sum
}
