package samples

import (
	"bytes"
	"errors"
	"image"
	"image/color"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/tool/gen/samples/plain"
	"github.com/kiln/kiln/internal/tool/gen/samples/shapes"
	"github.com/kiln/kiln/vec"
)

var program = open()

// outcome is what a launcher with one result returns.
type outcome[T any] struct {
	value T
	err   error
}

func launched[T any](value T, err error) outcome[T] { return outcome[T]{value, err} }

func (o outcome[T]) equals(t *testing.T, want T) {
	t.Helper()
	if o.err != nil || !reflect.DeepEqual(o.value, want) {
		t.Errorf("got %v, %v; want %v", o.value, o.err, want)
	}
}

func TestLaunchers(t *testing.T) {
	if err := nothingOn(program); err != nil {
		t.Error(err)
	}
	total, count, err := SumOn(program, 1, 2, 3)
	launched([]int{total, count}, err).equals(t, []int{6, 3})
	launched(unnamedOn(program, 0, nil)).equals(t, 7)
	g := &grid{cells: []int32{5}}
	launched(clashingOn(program, 1, 2, 4, 8, 16, 32, 64, 128, 256, 512, g)).equals(t, 768)
	launched(g.shiftedOn(program, [lanes]int32{2: 1}, 2, true)).equals(t, 24)
	launched(g.shiftedOn(program, [lanes]int32{2: 1}, 3, true)).equals(t, 48)
	launched(dottedOn(program, color.RGBA{G: 1}, kiln.Wrap1([]color.Gray{{Y: 2}}, 1))).equals(t, 3)
}

func filled[E any](t *testing.T, v E) {
	t.Helper()
	s := make([]E, 2)
	launched(s, fillOn(program, s, v)).equals(t, []E{v, v})
}

func TestTypeArguments(t *testing.T) {
	launched(ring[int8, string]{[]int8{1, 2}}.lastOn(program)).equals(t, 2)
	launched(halfOn[float32](program)).equals(t, 0.5)
	launched(halfOn[time.Duration](program)).equals(t, 0)
	launched(applyOn(program, double{}, 4)).equals(t, 8)
	launched(applyOn(program, &plus[int8]{3}, 4)).equals(t, 7)
	launched(areaOfOn(program, shapes.Square(3))).equals(t, 9)

	filled(t, particle{alive: true, mass: 2})
	filled(t, vec.V3[float32](1, 2, 3))
	filled(t, plus[int]{1})
	filled(t, [2]struct{ color.RGBA }{1: {color.RGBA{B: 1}}})
	type grid struct{ x, y int8 } // not the embedded one
	filled(t, grid{1, 2})
	type local float32
	filled(t, vec.V2[local](1, 2))
}

// overriding is declared where kiln gen does not see it, so that only the promoted method has source.
type overriding struct{ double }

func (overriding) on(int) int { return -1 }

func TestTypeArgumentWithoutSource(t *testing.T) {
	if got, err := applyOn(program, overriding{double: double{}}, 4); err == nil || !strings.Contains(err.Error(), "run go generate") {
		t.Errorf("got %d, %v", got, err)
	}
}

func TestVariables(t *testing.T) {
	launched(squares, squaresErr).equals(t, 109)
	launched(readVariablesOn(program)).equals(t, readVariables())
	squares, pair.Second.cells, plain.Gains = 1000, make([]int32, 5), []float32{0, 7}
	defer func() { squares = 109 }()
	launched(readVariablesOn(program)).equals(t, 1074)
}

func TestForeignTypes(t *testing.T) {
	got, want := image.NewRGBA(image.Rect(0, 0, 9, 4)), image.NewRGBA(image.Rect(0, 0, 9, 4))
	part := image.Rect(2, 1, 7, 3)
	invert(want.SubImage(part).(*image.RGBA))
	if err := invertOn(program, got.SubImage(part).(*image.RGBA)); err != nil || !bytes.Equal(got.Pix, want.Pix) {
		t.Errorf("got %v, %v", got.Pix, err)
	}
	launched(readConstantsOn(program)).equals(t, readConstants())
	launched(readWorldOn(program, plain.NewWorld())).equals(t, 234)
	s := &server{load: 5, pairs: plain.Pairs[uint8]{{Second: 2}}}
	launched(s.totalOn(program)).equals(t, 7)
	launched(constrainedOn(program, s, 2.5)).equals(t, 5)
	launched(tracedOn(program, &image.Gray{Stride: 3})).equals(t, 3)
}

func TestPackageGeneratedWithAll(t *testing.T) {
	launched(areaOn(program, 3)).equals(t, 9)
	shapes.Scale = 2
	defer func() { shapes.Scale = 1 }()
	launched(areaOn(program, 3)).equals(t, 18)
}

//kiln:kernel
func squareTwice(x int) int { return square(square(x)) }

func TestKernelInTestFile(t *testing.T) {
	launched(squareTwiceOn(program, 1)).equals(t, squareTwice(1))
}

// For the external tests.
const Lanes = lanes

var Program = program

func TestLaunchesDoNotAllocate(t *testing.T) {
	rest, g, op := []int{1, 2}, &grid{cells: []int32{5}}, &plus[int]{1}
	allocations := testing.AllocsPerRun(100, func() {
		_, _, _ = SumOn(program, 1, rest...)
		_, _ = g.shiftedOn(program, [lanes]int32{}, 2, true)
		_, _ = applyOn(program, op, 1)
		_, _ = squareOn(program, 1)
	})
	if allocations != 0 && !raceEnabled {
		t.Errorf("%v allocations for four launches", allocations)
	}
}

// The list has methods, variadic functions, and the kernels of tests and of other packages.
func TestEveryListedKernelIsChecked(t *testing.T) {
	p, err := kiln.Open(kiln.Config{Arch: kiln.Go})
	if err == nil {
		err = errors.Join(p.Precompile(t.Context()), p.Close())
	}
	if err != nil {
		t.Error(err)
	}
}

func TestLaunchersPrecompile(t *testing.T) {
	p, err := kiln.Open(kiln.Config{Arch: kiln.CPU, Cache: kiln.CacheConfig{Mode: kiln.CacheOff}})
	if err != nil {
		t.Fatal(err)
	}
	err = p.Precompile(t.Context(), nothingOn, func(on kiln.Target) error { return fillOn(on, []int16(nil), 0) })
	before := p.Stats()
	if err = errors.Join(err, fillOn(p, []int16{1}, 2), p.Close()); err != nil || before.Compiled != 2 || p.Stats() != before {
		t.Errorf("%+v, and then %+v: %v", before, p.Stats(), err)
	}
}
