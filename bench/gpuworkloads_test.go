package main

import (
	"testing"
	"unsafe"

	"github.com/kiln/kiln"
)

// residentWorkload is one of the ten, on fields.
type residentWorkload struct {
	name string
	// filling multiplies each extent, so that the work fills a large card and the data overflows its cache.
	filling int
	// traffic is the bytes that an iteration must read and write, at a scale. It is nil where memory is not the limit.
	traffic func(scale int) int
	make    func(tb testing.TB, p *kiln.Program, scale int) workload
}

const jacobiSweeps = 32

var residentWorkloads = []residentWorkload{
	{"saxpy", 8, func(s int) int { return 12 * s << 24 }, func(tb testing.TB, p *kiln.Program, s int) workload {
		x, y, out := field1(tb, floats(1, s<<24, -1, 2)), field1(tb, floats(2, s<<24, -1, 2)), field1(tb, make([]float32, s<<24))
		return writingField(out.Slice, func() error { return saxpyResidentOn(p, 2.5, x, y, out) })
	}},
	{"dot", 8, func(s int) int { return 8 * s << 24 }, func(tb testing.TB, p *kiln.Program, s int) workload {
		x, y, out := field1(tb, floats(1, s<<24, -1, 2)), field1(tb, floats(2, s<<24, -1, 2)), make([]float32, 1)
		return writing(out, func() (err error) {
			out[0], err = dotResidentOn(p, x, y)
			return err
		})
	}},
	{"jacobi", 8, func(s int) int { return 8 * jacobiSweeps * s * s * jacobiWidth * jacobiHeight }, func(tb testing.TB, p *kiln.Program, s int) workload {
		w, h := s*jacobiWidth, s*jacobiHeight
		start, stream := field2(tb, floats(1, w*h, -1, 2), w), kiln.NewStream(p)
		buffers := [2]*plane{field2(tb, make([]float32, w*h), w), field2(tb, make([]float32, w*h), w)}
		return writingField(buffers[1].Slice, func() error {
			src := start
			for sweep := range jacobiSweeps {
				if err := jacobiResidentOn(stream, src, buffers[sweep%2]); err != nil {
					return err
				}
				src = buffers[sweep%2]
			}
			return stream.Sync()
		})
	}},
	{"mandelbrot", 8, nil, func(tb testing.TB, p *kiln.Program, s int) workload {
		out := field2(tb, make([]int32, s*s*mandelbrotWidth*mandelbrotHeight), s*mandelbrotWidth)
		return writingField(out.Slice, func() error { return mandelbrotResidentOn(p, out, 3.0/1024/float32(s)) })
	}},
	{"nbody", 64, nil, func(tb testing.TB, p *kiln.Program, s int) workload {
		positions, out := field1(tb, recast[vec3](floats(1, 3*4096*s, -1, 2))), field1(tb, make([]vec3, 4096*s))
		return writingField(func() []float32 { return recast[float32](out.Slice()) }, func() error { return nbodyResidentOn(p, positions, out) })
	}},
	{"blackscholes", 16, nil, func(tb testing.TB, p *kiln.Program, s int) workload {
		n := s << 22
		spot, strike, years := field1(tb, floats(1, n, 64, 64)), field1(tb, floats(2, n, 64, 64)), field1(tb, floats(3, n, 0.25, 2))
		out := field1(tb, make([]float32, n))
		return writingField(out.Slice, func() error { return blackScholesResidentOn(p, spot, strike, years, out) })
	}},
	{"histogram", 16, nil, func(tb testing.TB, p *kiln.Program, s int) workload {
		data, bins := field1(tb, octets(1, s<<24)), field1(tb, make([]int32, 256))
		return writingField(bins.Slice, func() error { return histogramResidentOn(p, data, bins) })
	}},
	{"raymarch", 8, nil, func(tb testing.TB, p *kiln.Program, s int) workload {
		out := field2(tb, make([]float32, s*s*640*480), s*640)
		return writingField(out.Slice, func() error { return raymarchResidentOn(p, out) })
	}},
	{"mpm", 16, nil, func(tb testing.TB, p *kiln.Program, s int) workload {
		in, out := field1(tb, particles(s<<18)), field1(tb, make([]particle, s<<18))
		grid := field2(tb, make([]node, gridSize*gridSize), gridSize)
		return writingField(func() []float32 { return recast[float32](out.Slice()) }, func() error { return mpmResidentOn(p, in, grid, out) })
	}},
	{"blur", 8, nil, func(tb testing.TB, p *kiln.Program, s int) workload {
		w, h := s*blurWidth, s*blurHeight
		src, dst := field2(tb, octets(1, w*h), w), field2(tb, make([]uint8, w*h), w)
		return writingField(dst.Slice, func() error { return blurResidentOn(p, src, dst) })
	}},
}

// writingField fetches the output only for the checksum.
func writingField[T uint8 | int32 | float32](cells func() []T, iterate func() error) workload {
	return workload{iterate, func() float64 { return checksum(cells()) }}
}

// field1 and field2 destroy their fields when the test ends, since a card holds few such workloads at once.

func field1[T any](tb testing.TB, cells []T) *kiln.Field1[T] {
	field := kiln.NewField1[T](len(cells))
	copy(field.Slice(), cells)
	tb.Cleanup(field.Destroy)
	return field
}

func field2[T any](tb testing.TB, cells []T, width int) *kiln.Field2[T] {
	field := kiln.NewField2[T](len(cells)/width, width)
	copy(field.Slice(), cells)
	tb.Cleanup(field.Destroy)
	return field
}

// recast views structs of floats as floats, or the other way round.
func recast[To, From any](s []From) []To {
	return unsafe.Slice((*To)(unsafe.Pointer(&s[0])), uintptr(len(s))*unsafe.Sizeof(s[0])/unsafe.Sizeof(*new(To)))
}
