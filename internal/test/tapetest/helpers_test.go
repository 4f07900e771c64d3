package tapetest

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/test/conformance/oracle"
)

type (
	line = kiln.Field1[float64]
	grid = kiln.Field2[float64]
)

type target struct {
	oracle.Target
	*kiln.Program
}

var (
	// everywhere has the standard target of each Arch that has derivatives, and usual the first of them.
	everywhere, usual []target
	// program is for tests that are not about the code.
	program *kiln.Program
	asGo    *kiln.Program
)

func TestMain(m *testing.M) {
	only := flag.String("targets", "", oracle.ChoiceUsage)
	flag.Parse()
	cfg := kiln.Config{Arch: kiln.Go, Threads: 3, Cache: kiln.CacheConfig{Mode: kiln.CacheOff}}
	asGo = must(kiln.Open(cfg))
	for _, t := range oracle.Choose(*only, func(t oracle.Target) bool { return t.Standard && t.Arch != kiln.Go }) {
		everywhere = append(everywhere, target{t, must(t.Open(cfg))})
	}
	if usual, program = everywhere, everywhere[0].Program; *only == "" {
		usual = everywhere[:1]
	}
	m.Run()
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

func succeed(t testing.TB, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got error %v, want one with %q", err, part)
		}
	}
}

func lineOf(values ...float64) *line {
	f := kiln.NewField1[float64](len(values))
	for i, v := range values {
		f.Set(i, v)
	}
	return f
}

func zeros(n int) *line { return kiln.NewField1[float64](n) }

func squareOf(side int) *grid { return kiln.NewField2[float64](side, side) }

func cellsOf(f *line) []float64 {
	cells := make([]float64, f.Shape())
	for i := range cells {
		cells[i] = f.At(i)
	}
	return cells
}

func wantCells(t *testing.T, what string, f *line, want ...float64) {
	t.Helper()
	if got := cellsOf(f); !slices.EqualFunc(got, want, func(a, b float64) bool { return isNear(a, b, 1e-12) }) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func isNear(a, b, tolerance float64) bool {
	return math.Abs(a-b) <= tolerance*max(1, math.Abs(a), math.Abs(b))
}

// backward seeds all cells of the outputs with 1.
func backward(t testing.TB, tape *kiln.Tape, outputs ...*line) {
	t.Helper()
	for _, f := range outputs {
		f.Grad().Fill(1)
	}
	succeed(t, tape.Backward())
}

// number is one float64 in a field, with its two derivatives.
type number [3]struct {
	get func() float64
	set func(float64)
}

const (
	value = iota
	grad
	dual
)

// numbersIn takes a cell that has only float64s, in a field and in its shadows.
func numbersIn[T any, F interface {
	Grad() F
	Dual() F
}](f F, at func(F) T, set func(F, T)) (numbers []number) {
	floats := func(cell *T) []float64 { return unsafe.Slice((*float64)(unsafe.Pointer(cell)), unsafe.Sizeof(*cell)/8) }
	for member := range floats(new(T)) {
		var n number
		for kind, field := range [...]F{value: f, grad: f.Grad(), dual: f.Dual()} {
			n[kind].get = func() float64 {
				cell := at(field)
				return floats(&cell)[member]
			}
			n[kind].set = func(x float64) {
				cell := at(field)
				floats(&cell)[member] = x
				set(field, cell)
			}
		}
		numbers = append(numbers, n)
	}
	return numbers
}

func numbers1[T any](fields ...*kiln.Field1[T]) (numbers []number) {
	for _, f := range fields {
		for k := range f.Shape() {
			i := k + f.Origin()
			numbers = append(numbers, numbersIn(f, func(f *kiln.Field1[T]) T { return f.At(i) }, func(f *kiln.Field1[T], v T) { f.Set(i, v) })...)
		}
	}
	return numbers
}

func numbers2[T any](fields ...*kiln.Field2[T]) (numbers []number) {
	for _, f := range fields {
		rows, columns := f.Shape()
		top, left := f.Origin()
		for k := range rows * columns {
			i, j := top+k/columns, left+k%columns
			numbers = append(numbers, numbersIn(f, func(f *kiln.Field2[T]) T { return f.At(i, j) }, func(f *kiln.Field2[T], v T) { f.Set(i, j, v) })...)
		}
	}
	return numbers
}

// trial is some launches, as a function from all of its numbers to all of them.
type trial struct {
	numbers []number
	run     func(kiln.Target) error
	// start has the numbers' values, or nil for random ones from -1 to 1.
	start []float64
	// prepare, if set, is called before each run, when the numbers have their values.
	prepare func()
	// held, if set, tells after prepare which numbers are constants.
	held func(number int) bool
	// plain is where the differences are taken. If nil, that is as Go.
	plain kiln.Target
}

// disagreement compares forward mode along a random direction with differences, number by number, and reverse mode with forward mode.
func (c trial) disagreement(on kiln.Target, opts ...kiln.TapeOption) error {
	random := rand.New(rand.NewPCG(7, uint64(len(c.numbers))))
	draw := func() []float64 {
		list := make([]float64, len(c.numbers))
		for i := range list {
			list[i] = 2*random.Float64() - 1
		}
		return list
	}
	start, direction, weights := draw(), draw(), draw()
	copy(start, c.start)
	get := func(kind int) (list []float64) {
		for _, n := range c.numbers {
			list = append(list, n[kind].get())
		}
		return list
	}
	var failure error
	evaluate := func(t kiln.Target, step float64) []float64 {
		for i, n := range c.numbers {
			n[value].set(start[i] + step*direction[i])
			n[dual].set(direction[i])
		}
		if c.prepare != nil {
			c.prepare()
		}
		for i, n := range c.numbers {
			if c.held != nil && c.held(i) {
				direction[i] = 0
				n[dual].set(0)
			}
		}
		failure = cmp.Or(failure, c.run(t))
		return get(value)
	}
	const step = 1e-6
	plain := cmp.Or(c.plain, kiln.Target(asGo))
	above, below, exact := evaluate(plain, step), evaluate(plain, -step), evaluate(plain, 0)
	forward, duals := evaluate(kiln.ForwardMode(on), 0), get(dual)
	tape := kiln.NewTape(on, opts...)
	evaluate(tape, 0)
	for i, n := range c.numbers {
		n[grad].set(weights[i])
	}
	if err := cmp.Or(failure, tape.Backward()); err != nil {
		return err
	}
	final, grads := get(value), get(grad)
	var byForward, byReverse, size float64
	for i := range c.numbers {
		if !isNear(forward[i], exact[i], 1e-9) || !isNear(final[i], exact[i], 1e-9) {
			return fmt.Errorf("number %d is %v, but %v in forward mode and %v after Backward", i, exact[i], forward[i], final[i])
		}
		if difference := (above[i] - below[i]) / (2 * step); !isNear(duals[i], difference, 1e-6*max(1, math.Abs(exact[i]))) {
			return fmt.Errorf("number %d has the dual %v, and the difference %v", i, duals[i], difference)
		}
		byForward, byReverse = byForward+weights[i]*duals[i], byReverse+grads[i]*direction[i]
		size += math.Abs(weights[i] * duals[i])
	}
	if !(math.Abs(byForward-byReverse) <= 1e-10*size) {
		return fmt.Errorf("the weighted sum changes by %v in forward mode, and by %v in reverse", byForward, byReverse)
	}
	return nil
}

func (c trial) check(t *testing.T, targets []target, opts ...kiln.TapeOption) {
	t.Helper()
	for _, on := range targets {
		if err := c.disagreement(on.Program, opts...); err != nil {
			t.Errorf("%s: %v", on.Name, err)
		}
	}
}
