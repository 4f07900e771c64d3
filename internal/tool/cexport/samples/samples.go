// Package samples holds the kernels that the tests of package cexport launch from Go and from C.
package samples

//go:generate go tool kiln gen

import (
	"math"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/vec"
)

// Fill gives x values whose sum depends on its order.
//
//kiln:kernel
func Fill(x []float32) {
	kiln.For(len(x), func(i int) { x[i] = (float32(uint32(i)*2654435761>>9) - 4e6) / float32(1+i%97) })
}

// Totals has a member for each kind of reduction.
type Totals struct {
	Sum, Least                        float32
	Wide, Greatest                    float64
	Min, Max                          int32
	UMin, UMax, And, Or, Xor, Counted uint32
	Min64, Max64                      int64
	UMin64, UMax64                    uint64
}

// Reduce makes every kind of reduction.
//
//kiln:kernel
func Reduce(x []float32) (floats, integers Totals) {
	floats.Least, integers.UMin, integers.And, integers.UMin64 = 1e30, math.MaxUint32, math.MaxUint32, math.MaxUint64
	kiln.For(len(x), func(i int) {
		kiln.AtomicAdd(&floats.Sum, x[i])
		kiln.AtomicMin(&floats.Least, x[i])
		kiln.AtomicAdd(&floats.Wide, float64(x[i])/3)
		kiln.AtomicMax(&floats.Greatest, float64(x[i]))
	})
	kiln.For(len(x), func(i int) {
		n := int32(x[i])
		kiln.AtomicMin(&integers.Min, n)
		kiln.AtomicMax(&integers.Max, n)
		kiln.AtomicMin(&integers.UMin, uint32(n)^0x55555555)
		kiln.AtomicMax(&integers.UMax, uint32(n))
		kiln.AtomicAnd(&integers.And, uint32(n)|0xf0f)
		kiln.AtomicOr(&integers.Or, uint32(i))
		kiln.AtomicXor(&integers.Xor, uint32(n))
		kiln.AtomicAdd(&integers.Counted, 1)
		kiln.AtomicMin(&integers.Min64, int64(n)<<20)
		kiln.AtomicMax(&integers.Max64, int64(n)<<20)
		kiln.AtomicMin(&integers.UMin64, uint64(n)^1<<40)
		kiln.AtomicMax(&integers.UMax64, uint64(n))
	})
	return floats, integers
}

// Slabs looks so slow that its range is cut into several slabs.
//
//kiln:kernel
func Slabs(x []float32, rows, once int) (sum float32) {
	kiln.For2(rows, len(x)/rows, func(i, j int) {
		v := x[i*(len(x)/rows)+j]
		for range once {
			for range once {
				for range once {
					v = v/3 + 1
				}
			}
		}
		kiln.AtomicAdd(&sum, v)
	})
	return sum
}

// Relax has a For in a serial loop, over fields.
//
//kiln:kernel
func Relax(to *kiln.Field2[float32], from *kiln.Field3[float32], rounds int8) (change float32) {
	for range rounds {
		from.For(func(i, j, k int) { kiln.AtomicAdd(&change, from.At(i, j, k)) })
		to.For(func(i, j int) { to.Set(i, j, to.At(i, j)/2+from.At(i, j, 2)+change) })
	}
	return change
}

// Count scatters.
//
//kiln:kernel
func Count(bins []int32, x []float32) {
	kiln.For(len(x), func(i int) { kiln.AtomicAdd(&bins[int(x[i])&7], 1) })
}

// Body has padding, an array, and members that C cannot name as they are.
type Body struct {
	alive  bool
	At     vec.Vec2[float64]
	double [2][3]int16
}

// Step takes every kind of parameter that is not a slice or field.
//
//kiln:kernel
func (b *Body) Step(others []Body, by [2]float64, turn complex64, on bool, small uint8, dt float64) (z complex64, alive bool) {
	for _, other := range others {
		b.At.X += other.At.Y*dt + by[1]
		b.double[1][2] += other.double[0][1] + int16(small)
	}
	b.alive = on
	return turn * turn, !on
}

// Body_Step would have the same name in C as Body.Step.
//
//kiln:kernel
func Body_Step() int { return 7 } //nolint:staticcheck,revive // the name is the point

// Größe has names that are not C's, or that C and C++ keep.
//
//kiln:kernel
func Größe(class []uint8, class_len, launch, int64_t, _, NULL, __π, samples_Body int, _ *Body) (register int) { //nolint:staticcheck,revive // likewise
	return len(class) + class_len + launch + int64_t + NULL + __π + samples_Body
}

// Fail faults in several ways.
//
//kiln:kernel
func Fail(x []float32, how, at int, p *int32) (result int) {
	result = 1
	switch how {
	case 0:
		x[at] = 1
	case 1:
		x[uint(at)] = 1
	case 2:
		kiln.For(len(x), func(i int) { x[i] = float32(1 / (i - at)) })
	case 3:
		panic("100%s \"sure\"\\ */ %n é")
	case 4:
		x = x["0123456789"[at]-'0' : 2] // constant data
	default:
		result = int(*p)
	}
	return result + len(x)
}

// Fused rounds once at a level with FMA, and twice at any other.
//
//kiln:kernel fastmath
func Fused(x []float32, y float32) {
	kiln.For(len(x), func(i int) { x[i] = x[i]*x[i] + y })
}

// Lists allocates in serial code and in a For.
//
//kiln:kernel
func Lists(n, extra int) (sum int) {
	lengths := make([]int, n+extra)
	kiln.For(n, func(i int) {
		var list []int
		for k := i; k > 0; k /= 3 {
			list = append(list, k)
		}
		lengths[i] = len(list) + len(make([]byte, extra))
	})
	for _, length := range lengths {
		sum += length
	}
	return sum
}
