package tapetest

import (
	"bytes"
	"cmp"
	"regexp"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/num"
)

//kiln:kernel
func wave(next, now, speed *grid) {
	rows, columns := now.Shape()
	now.For(func(i, j int) {
		if i == 0 || j == 0 || i == rows-1 || j == columns-1 {
			next.Set(i, j, now.At(i, j))
			return
		}
		curve := now.At(i-1, j) + now.At(i+1, j) + now.At(i, j-1)*now.At(i, j+1) - 4*now.At(i, j)
		next.Set(i, j, 2*now.At(i, j)-next.At(i, j)+speed.At(i, j)*curve)
	})
}

//kiln:kernel
func flatStencil(y, x *line, rows, columns int) {
	kiln.For2(rows, columns, func(i, j int) {
		v := x.At(i*columns + j)
		if i > 0 {
			v *= x.At((i-1)*columns + j)
		}
		if j > 0 && j < columns-1 {
			v += x.At(i*columns+j+1) * x.At(i*columns+j-1)
		}
		y.Set(i*columns+j, v)
	})
}

//kiln:kernel
func coarsen(y, x *line) {
	y.For(func(i int) { y.Set(i, x.At(2*i)*x.At(2*i+1)*x.At(2*i+2)) })
}

func TestStencilHasNoAtomics(t *testing.T) {
	next, now, speed := kiln.NewField2[float64](5, 37), kiln.NewField2[float64](5, 37), kiln.NewField2[float64](5, 37)
	x, y, coarse := zeros(5*37), zeros(5*37), zeros(92)
	for name, c := range map[string]trial{
		"two axes": {numbers: numbers2(next, now, speed), run: func(t kiln.Target) error { return waveOn(t, next, now, speed) }},
		"flat":     {numbers: numbers1(x, y), run: func(t kiln.Target) error { return flatStencilOn(t, y, x, 5, 37) }},
		"strided":  {numbers: numbers1(x, coarse), run: func(t kiln.Target) error { return coarsenOn(t, coarse, x) }},
	} {
		// A GPU's code has atomics of its own, to note faults.
		if everywhere[0].Target.Arch != kiln.CPU {
			c.check(t, everywhere)
			continue
		}
		c.check(t, everywhere[1:])
		var dump bytes.Buffer
		p := must(everywhere[0].Open(kiln.Config{Dump: &dump, Cache: kiln.CacheConfig{Mode: kiln.CacheOff}}))
		succeed(t, c.disagreement(p), p.Close())
		if kernels := bytes.Count(dump.Bytes(), []byte("; after frontend")); kernels != 3 {
			t.Errorf("%s: %d kernels were compiled, want one for each mode", name, kernels)
		}
		code := bytes.ReplaceAll(dump.Bytes(), []byte("load atomic volatile"), nil) // the poll for cancellation
		if found := regexp.MustCompile(`(?m)^.*\b(atomic|reduce|update|cas|atomicrmw|cmpxchg) .*$`).Find(code); found != nil {
			t.Errorf("%s: the code has %s", name, found)
		}
	}
}

// conduct is clamped from top to bottom, and wraps from side to side.
//
//kiln:kernel
func conduct(next, now, conductivity *grid) {
	rows, columns := now.Shape()
	top, left := now.Origin()
	now.For(func(i, j int) {
		flux := func(y, x int) float64 {
			y, x = num.Clamp(y, top, top+rows-1), (x-left+2*columns)%columns+left
			return (conductivity.At(i, j) + conductivity.At(y, x)) * (now.At(y, x) - now.At(i, j)/2)
		}
		next.Set(i, j, flux(i-1, j)+flux(i+1, j+1)+flux(i, j-2))
	})
}

//kiln:kernel
func relaxInPlace(x *line, colour int) {
	x.For(func(i int) {
		if i%2 == colour {
			x.Set(i, x.At(max(i-1, 0))*x.At(min(i+1, x.Shape()-1))+x.At(i))
		}
	})
}

func TestClampedAndWrappedEdges(t *testing.T) {
	for _, size := range [][2]int{{1, 1}, {2, 2}, {1, 3}, {3, 1}, {4, 5}, {11, 23}} {
		field := func(options ...kiln.FieldOption) *grid { return kiln.NewField2[float64](size[0], size[1], options...) }
		next, now, conductivity, x := field(), field(), field(), zeros(size[1])
		if size[0] == 4 {
			next, now, conductivity = field(kiln.Offset(-1, 3)), field(kiln.Offset(-1, 3)), field(kiln.Offset(-1, 3))
		}
		trial{numbers: append(numbers2(next, now, conductivity), numbers1(x)...), run: func(t kiln.Target) error {
			return cmp.Or(conductOn(t, next, now, conductivity), relaxInPlaceOn(t, x, 0), relaxInPlaceOn(t, x, 1))
		}}.check(t, everywhere)
	}
}

//kiln:kernel
func mirrorVolume(y, x *kiln.Field3[float64]) {
	layers, rows, columns := x.Shape()
	x.For(func(i, j, k int) {
		y.Set(i, j, k, x.At(min(num.Abs(i-1), layers-1), j, (k+1)%columns)*x.At(min(i+1, layers-1), min(j+2, rows-1), k))
	})
}

func TestEdgesOfThreeAxes(t *testing.T) {
	for _, size := range [][3]int{{1, 1, 1}, {2, 3, 2}, {7, 8, 5}} {
		x, y := kiln.NewField3[float64](size[0], size[1], size[2]), kiln.NewField3[float64](size[0], size[1], size[2])
		var numbers []number
		for n := range 2 * size[0] * size[1] * size[2] {
			i, j, k := n/2/size[2]/size[1], n/2/size[2]%size[1], n/2%size[2]
			at, set := func(f *kiln.Field3[float64]) float64 { return f.At(i, j, k) }, func(f *kiln.Field3[float64], v float64) { f.Set(i, j, k, v) }
			numbers = append(numbers, numbersIn([]*kiln.Field3[float64]{x, y}[n%2], at, set)...)
		}
		trial{numbers: numbers, run: func(t kiln.Target) error { return mirrorVolumeOn(t, y, x) }}.check(t, usual)
	}
}

//kiln:kernel
func overlappingRows(y, x *line, rows, columns int) {
	kiln.For2(rows, columns+1, func(i, j int) { y.AtomicAdd(0, x.At(i*columns+j)) })
}

func TestRowsThatMeetShareTheirCells(t *testing.T) {
	const rows = 1 << 12
	x, y, tape := zeros(rows+1), zeros(1), kiln.NewTape(program)
	succeed(t, overlappingRowsOn(tape, y, x, rows, 1))
	backward(t, tape, y)
	for i := 1; i < rows; i++ {
		if got := x.Grad().At(i); got != 2 {
			t.Fatalf("gradient %d is %v, want 2", i, got)
		}
	}
}

//kiln:kernel
func shiftedTaps(y, x *line, shift int) {
	outer := num.Sqrt(x.At(0) + 2)
	y.For(func(i int) {
		at := i + shift*shift
		root := num.Sqrt(2 + x.At(at)*x.At(at) + x.At(at+1)*x.At(at+1))
		y.Set(i, x.At(min(at+2, 20))/root+root/outer)
	})
}

func TestTapsFromABaseThroughRoots(t *testing.T) {
	x, y := zeros(24), zeros(19)
	trial{numbers: numbers1(x, y), run: func(t kiln.Target) error { return shiftedTapsOn(t, y, x, 2) }}.check(t, everywhere)
}

// flatEdges has rows of a pitch that may be too short for them.
//
//kiln:kernel
func flatEdges(y, x *line, rows, columns, pitch int) {
	kiln.For2(rows, columns, func(i, j int) {
		at := func(i, j int) float64 { return x.At(num.Clamp(i, 0, rows-1)*pitch + num.Clamp(j, 0, columns-1)) }
		y.Set(i*columns+j, at(i-1, j)*at(i, j+1)+at(i+1, j-2)*x.At(i*pitch+j))
	})
}

//kiln:kernel fastmath
func dilated(y, x, weights *line, step int) {
	y.For(func(i int) {
		var sum float64
		for k := range weights.Shape() {
			sum += x.At(i+2*k+step) * weights.At(k)
		}
		y.Set(i, sum)
	})
}

func TestFlatEdgesAndFilters(t *testing.T) {
	for _, size := range [][3]int{{1, 1, 1}, {2, 5, 5}, {7, 19, 19}, {6, 9, 11}, {6, 9, 4}} {
		rows, columns, pitch := size[0], size[1], size[2]
		x, y, z, weights := zeros(rows*max(columns, pitch)+8), zeros(rows*columns), zeros(rows*columns), zeros(min(rows, 4))
		trial{numbers: numbers1(x, y, z, weights), run: func(t kiln.Target) error {
			return cmp.Or(flatEdgesOn(t, y, x, rows, columns, pitch), dilatedOn(t, z, x, weights, 1))
		}}.check(t, everywhere)
	}
}

func TestTheWeightsOfALongFilter(t *testing.T) {
	const n = 2500
	x, y, weights, tape := zeros(n+4), zeros(n), lineOf(1, 2, 3), kiln.NewTape(program)
	x.Fill(2)
	succeed(t, dilatedOn(tape, y, x, weights, 0))
	backward(t, tape, y)
	wantCells(t, "gradient", weights.Grad(), 2*n, 2*n, 2*n)
}

//kiln:kernel
func squaresOf(y, x *line, at []int) {
	y.For(func(i int) { y.Set(i, x.At(at[i])*x.At(at[i])) })
}

// A tape takes the memory of a large field that a launch overwrites, in place of a copy.
func TestOverwrittenFieldsAreSavedWhole(t *testing.T) {
	const n = 1000
	x, y, tape, at := zeros(n), zeros(n), kiln.NewTape(program), make([]int, n)
	for i := range at {
		at[i] = i
	}
	x.Fill(2)
	succeed(t, squaresOfOn(tape, y, x, at), squaresOfOn(tape, x, y, at), squaresOfOn(tape, y, x, at))
	backward(t, tape, y)
	if x.At(n-1) != 16 || y.At(n-1) != 256 || x.Grad().At(n-1) != 1024 {
		t.Errorf("x is %v, y %v and the gradient %v", x.At(n-1), y.At(n-1), x.Grad().At(n-1))
	}
	succeed(t, squaresOfOn(tape, y, x, at))
	for i := range at {
		at[i] = n
	}
	if err := squaresOfOn(tape, x, y, at); err == nil || x.At(n/2) != 16 {
		t.Errorf("a launch that faults before it writes gives %v, and leaves %v", err, x.At(n/2))
	}
}
