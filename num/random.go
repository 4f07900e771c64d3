package num

import (
	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/kernelstd/approx"
	"github.com/kiln/kiln/internal/kernelstd/machine"
)

// RandomBits returns element index of the stream of random bits that seed selects.
//
// The generator keeps no state: a value depends on seed and index alone, whatever the thread count,
// vector width or order of calls. Any seeds and indices will do, consecutive ones too. RandomBits,
// [Random] and [RandomNormal] derive their results from the same bits, so give each independent draw an
// index or a seed of its own. The generator is Threefry-2x32 with 13 rounds; it is not for secrets.
func RandomBits(seed uint64, index int) uint32 {
	a, _ := threefry(seed, uint64(index))
	return a
}

// Random returns a number drawn uniformly from [0, 1), with 24 random bits in a float32 and 52 in a
// float64. See [RandomBits] for seed and index.
func Random[T kiln.Float](seed uint64, index int) T {
	a, b := threefry(seed, uint64(index))
	if approx.Is32[T]() {
		return T(int32(a>>8)) * 0x1p-24
	}
	return T(machine.Float64frombits(1023<<52|uint64(a)<<20|uint64(b>>12)) - 1)
}

// RandomNormal returns a number drawn from the normal distribution with mean 0 and variance 1, cut off
// at about 6.7 standard deviations. See [RandomBits] for seed and index.
func RandomNormal[T kiln.Float](seed uint64, index int) T {
	// Box and Muller's transform. Half a turn of the sine has the same distribution as a whole one.
	a, b := threefry(seed, uint64(index))
	u := (T(int32(a>>1)) + 0.5) * 0x1p-31
	return Sqrt(-2*Log(u)) * approx.SinPi((T(int32(b))+0.5)*0x1p-32)
}

// threefry is the generator of Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as
// 1, 2, 3". It needs only 32-bit additions, rotations and exclusive ors, which every vector unit has.
func threefry(key, counter uint64) (a, b uint32) {
	k0, k1 := uint32(key), uint32(key>>32)
	k2 := k0 ^ k1 ^ 0x1bd11bda
	a, b = fourRounds(uint32(counter)+k0, uint32(counter>>32)+k1, 13, 15, 26, 6)
	a, b = fourRounds(a+k1, b+k2+1, 17, 29, 16, 24)
	a, b = fourRounds(a+k2, b+k0+2, 13, 15, 26, 6)
	return mix(a+k0, b+k1+3, 17)
}

func fourRounds(a, b, r0, r1, r2, r3 uint32) (uint32, uint32) {
	a, b = mix(a, b, r0)
	a, b = mix(a, b, r1)
	a, b = mix(a, b, r2)
	return mix(a, b, r3)
}

func mix(a, b, rotation uint32) (uint32, uint32) {
	a += b
	return a, (b<<rotation | b>>(32-rotation)) ^ a
}
