// Package format1 is frozen, with the code that the first release generated for it.
// Never edit or regenerate it: users have such code checked in.
package format1

import (
	"cmp"
	"image"
	"math"
	"os"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/kilnimpl/testdata/format1/dependency"
	"github.com/kiln/kiln/kilnimpl/testdata/format1/plain"
)

// Bias is a package variable.
var Bias = 0.5

// Table is a generic receiver.
type Table[T cmp.Ordered] struct {
	Older  atomic.Pointer[Table[T]]
	Values []T
}

// Largest is a method with a const= parameter.
//
//kiln:kernel const=n
func (t *Table[T]) Largest(n int, others ...T) (largest T) {
	for _, v := range t.Values[:n] {
		largest = max(largest, v)
	}
	for _, v := range others {
		largest = max(largest, v)
	}
	return largest
}

// Everything uses the rest of what generated code can describe.
//
//kiln:kernel
func Everything(m *image.Gray, f *kiln.Field1[float64]) (sum int, hasArguments bool) {
	kiln.For(len(m.Pix), func(i int) {
		kiln.AtomicAdd(&sum, dependency.Next(int(m.Pix[i])))
		f.Set(i, math.Floor(float64(m.Pix[i])/2)+Bias)
	})
	return sum + int(time.Microsecond) + dependency.Next(utf8.UTFMax) + plain.Third*3, len(os.Args) > 0
}
