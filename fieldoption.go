package kiln

import "github.com/kiln/kiln/internal/layout"

// FieldOption changes how a field lays out its cells. The zero value changes nothing.
type FieldOption struct {
	strided bool
	stride  int
}

// Stride tells [Wrap2], [Wrap3] or [Wrap4] that the rows of the wrapped memory,
// its runs along the last axis, start n cells apart. The gaps between rows are
// never touched, and the gap after the last row may be short or missing.
func Stride(n int) FieldOption { return FieldOption{strided: true, stride: n} }

const misplacedStride = "kiln: Stride is an option of Wrap2, Wrap3 and Wrap4 only"

func newDense[T any](opts []FieldOption, shape ...int) *layout.Storage {
	for _, opt := range opts {
		if opt.strided {
			panic(misplacedStride)
		}
	}
	return layout.New[T](shape...)
}

func wrapDense[T any](data []T, opts []FieldOption, shape ...int) *layout.Storage {
	stride := shape[len(shape)-1]
	for _, opt := range opts {
		if opt.strided {
			if len(shape) == 1 {
				panic(misplacedStride)
			}
			stride = opt.stride
		}
	}
	return layout.Wrap(data, stride, shape...)
}
