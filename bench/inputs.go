package main

func hash(stream, i int) uint32 {
	x := uint32(i+stream<<26) * 0x9E3779B1
	x = (x ^ x>>15) * 0x85EBCA77
	x = (x ^ x>>13) * 0xC2B2AE3D
	return x ^ x>>16
}

func uniform(stream, i int, lo, width float32) float32 {
	unit := float32(hash(stream, i)>>8) / (1 << 24)
	return lo + float32(width*unit) // The conversion keeps Go from fusing.
}

func tabulate[T any](n int, element func(i int) T) []T {
	s := make([]T, n)
	for i := range s {
		s[i] = element(i)
	}
	return s
}

func floats(stream, n int, lo, width float32) []float32 {
	return tabulate(n, func(i int) float32 { return uniform(stream, i, lo, width) })
}

func octets(stream, n int) []uint8 {
	return tabulate(n, func(i int) uint8 { return uint8(hash(stream, i) >> 24) })
}

func checksum[T uint8 | int32 | float32](out []T) (sum float64) {
	for i, v := range out {
		sum += float64(v) * float64(1+hash(0, i)>>24)
	}
	return sum
}
