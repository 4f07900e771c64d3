package tapetest

import (
	"testing"

	"github.com/kiln/kiln"
)

func TestInputsMayChangeAfterTheirLaunch(t *testing.T) {
	stream, two := kiln.NewStream(program), lineOf(2, 2)
	for name, write := range map[string]func(x *line) error{
		"nothing":      func(*line) error { return nil },
		"Set":          func(x *line) error { x.Set(1, 9); return nil },
		"AtomicAdd":    func(x *line) error { x.AtomicAdd(1, 9); return nil },
		"Fill":         func(x *line) error { x.Fill(9); return nil },
		"Slice":        func(x *line) error { x.Slice()[1] = 9; return nil },
		"plain Go":     func(x *line) error { scale(x, two, 9); return nil },
		"a launch":     func(x *line) error { return scaleOn(program, x, two, 9) },
		"forward mode": func(x *line) error { return scaleOn(kiln.ForwardMode(program), x, two, 9) },
		"another tape": func(x *line) error { return scaleOn(kiln.NewTape(program), x, two, 9) },
		"a Stream":     func(x *line) error { succeed(t, scaleOn(stream, x, two, 9)); return stream.Sync() },
	} {
		x, y, tape := lineOf(1, 3), zeros(2), kiln.NewTape(program)
		succeed(t, addSquareOn(tape, y, x), write(x))
		backward(t, tape, y)
		wantCells(t, name+": the gradient", x.Grad(), 2, 6)
	}
}

func TestTwoTapesAreOwedAFieldThatOneOverwrites(t *testing.T) {
	const n = 2000 // enough for a tape to ask what a launch replaces
	x, y, z, first, second := zeros(n), zeros(n), zeros(n), kiln.NewTape(program), kiln.NewTape(program)
	x.Fill(3)
	succeed(t, addSquareOn(first, y, x), addSquareOn(second, z, x), scaleOn(second, x, z, 1))
	backward(t, first, y)
	if got := x.Grad().At(n - 1); got != 6 {
		t.Errorf("the first tape's gradient is %v, want 6", got)
	}
}

func TestGradAsAnInput(t *testing.T) {
	// The first launch reads what the second one's gradient is added to.
	x, y, z, tape := lineOf(1), zeros(1), zeros(1), kiln.NewTape(program)
	succeed(t, scaleOn(tape, z, x, 1))
	x.Grad().Set(0, 3)
	succeed(t, addSquareOn(tape, y, x.Grad()), scaleOn(tape, z, x, 10))
	backward(t, tape, y, z)
	wantCells(t, "the gradient by the Grad", x.Grad().Grad(), 6)

	// Another tape zeroes it.
	x.Grad().Set(0, 4)
	succeed(t, addSquareOn(tape, y, x.Grad()), scaleOn(kiln.NewTape(program), z, x, 1))
	backward(t, tape, y)
	wantCells(t, "the gradient by the Grad that was zeroed", x.Grad().Grad(), 8)
}

func TestForwardModeSeesWritesToMemory(t *testing.T) {
	for name, y := range map[string]*line{"Slice": zeros(2), "wrapped": kiln.Wrap1(make([]float64, 2), 2)} {
		x, z, forward := lineOf(1, 2), zeros(2), kiln.ForwardMode(program)
		x.Dual().Fill(1)
		succeed(t, addSquareOn(forward, y, x))
		cells := y.Slice()
		cells[0] = 7
		wantError(t, scaleOn(forward, z, y, 1), "field x", "equal value")
		y.Dual().Set(1, 4)
		succeed(t, scaleOn(forward, z, y, 1))
		wantCells(t, name+": the dual after one write", z.Dual(), 0, 4)

		succeed(t, addSquareOn(forward, y, x))
		wantCells(t, name+": the dual after none", y.Dual(), 2, 8)

		clear(cells)
		y.Dual().Set(0, 2)
		succeed(t, addSquareOn(forward, y, x))
		wantCells(t, name+": the dual after writes and a seed", y.Dual(), 4, 4)
	}
}

func TestForwardModeWithTheSliceOfADual(t *testing.T) {
	x, y, forward := lineOf(1, 2), zeros(2), kiln.ForwardMode(program)
	x.Dual().Fill(1)
	succeed(t, addSquareOn(forward, y, x))
	duals := y.Dual().Slice()

	y.Fill(0)
	duals[0], duals[1] = 0, 10
	succeed(t, addSquareOn(forward, y, x))
	wantCells(t, "the dual after seeds", y.Dual(), 2, 14)

	y.Fill(0)
	succeed(t, scaleOn(forward, y, x, 3))
	wantCells(t, "the dual of cells that the launch replaced", y.Dual(), 3, 3)

	y.Fill(0)
	wantError(t, addSquareOn(forward, y, x), "field y", "old or new")
	y.Dual().Fill(0)
	succeed(t, addSquareOn(forward, y, x))
	wantCells(t, "the dual after Fill", y.Dual(), 2, 4)

	y.Fill(0)
	wantError(t, setFirstOn(forward, y), "field y", "old or new")
}

//kiln:kernel
func setFirst(y *line) { y.Set(0, 1) }

func TestForwardModeKeepsTheRestOfATree(t *testing.T) {
	cells := kiln.NewTree().Root().Pointer(2)
	x, y, z, forward := kiln.Place1[float64](cells), kiln.Place1[float64](cells), zeros(2), kiln.ForwardMode(program)
	for i := range 2 {
		x.Set(i, 3)
		x.Dual().Set(i, 1)
	}
	succeed(t, addSquareOn(forward, y, x), scaleOn(program, y, zeros(2), 1), addSquareOn(forward, y, x), scaleOn(forward, z, y, 1))
	wantCells(t, "the dual", z.Dual(), 6, 6)

	x.Set(0, 4)
	succeed(t, scaleOn(program, x, x, 2), scaleOn(forward, z, x, 1))
	wantCells(t, "the direction of an input that has moved", z.Dual(), 1, 1)
}

func TestSeedsOutlastLaunchesThatRead(t *testing.T) {
	x, y, z, forward := lineOf(1, 2), zeros(2), zeros(2), kiln.ForwardMode(program)
	x.Dual().Fill(1)
	succeed(t, scaleOn(forward, y, x, 2))
	y.Dual().Set(0, 5)
	succeed(t, scaleOn(forward, z, y, 1))
	y.Fill(9)
	succeed(t, scaleOn(forward, z, y, 1))
	wantCells(t, "the dual", z.Dual(), 5, 0)
}
