// Package abi1 is frozen: its generated code and its bundle are as the first release wrote them,
// and every later release must run them. Never edit, generate or build it again.
package abi1

import (
	"image"
	"math"
	"math/bits"
	"time"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/num"
	"github.com/kiln/kiln/vec"
)

// Weights is a variable that kernels read.
var Weights = []float64{1, 2}

// Survey has a task in a loop, a reduction, a scatter, and another package's type and constant.
//
//kiln:kernel
func Survey(img *image.Gray, counts []int32, rounds int) (total int64) {
	for range rounds {
		kiln.For(len(img.Pix), func(i int) {
			kiln.AtomicAdd(&total, int64(img.Pix[i])*int64(time.Microsecond))
			kiln.AtomicAdd(&counts[bits.OnesCount8(img.Pix[i])], 1)
		})
	}
	return total
}

// Lengths uses a strided field, a variable, and kiln's own packages.
//
//kiln:kernel const=scale
func Lengths[T kiln.Float](out []float64, f *kiln.Field2[vec.Vec2[T]], scale T) {
	_, n := f.Shape()
	f.For(func(i, j int) {
		v := f.At(i, j)
		out[i*n+j] = math.Floor(float64(num.Sqrt(v.Dot(v))*scale)) * Weights[i]
	})
}

// Pick prints, and can fault.
//
//kiln:kernel
func Pick(x []int32, i int, print bool) int32 {
	if print {
		println("picking", i, true)
	}
	return x[i]
}

// Square visits the active cells of x, and activates those of y.
//
//kiln:kernel
func Square(y, x *kiln.Field1[float32]) {
	x.For(func(i int) { y.Set(i, x.At(i)*x.At(i)) })
}

// Power has a loop whose length is known only at run time.
//
//kiln:kernel
func Power(y, x *kiln.Field1[float32], n int) {
	y.For(func(i int) {
		p := float32(1)
		for range n {
			p *= x.At(i)
		}
		y.Set(i, p)
	})
}

// Counter points at types that releases of kiln and of Go may change.
type Counter struct {
	*kiln.Program
	*time.Timer
	// Pix has the name of a member that Count selects.
	Pix  *kiln.Tape
	Step int
}

// Count uses none of them.
//
//kiln:kernel
func (c *Counter) Count(img *image.Gray) int { return c.Step * len(img.Pix) }
