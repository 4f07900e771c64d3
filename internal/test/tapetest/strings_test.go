package tapetest

import (
	"fmt"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/num"
	"github.com/kiln/kiln/vec"
)

//kiln:kernel
func interpret(y, x *line, program string) {
	y.For(func(i int) {
		v := vec.V3(x.At(i), y.At(i), 2)
		for at, step := range program[i%3:] {
			switch axis := (i + at) % 3; {
			case step == 'é':
				v = v.With(axis, num.Sin(v.At(2-axis)))
			case program[at:] < "mul":
				v = v.With(axis, v.At(axis)*v.X)
			case v.X > 1e300:
				panic(fmt.Sprintf("%g in step %q", v.X, step))
			}
		}
		y.Set(i, v.Dot(v)*float64("aeiou"[i%5]))
	})
}

func TestDerivativesWithStringsAndAxes(t *testing.T) {
	x, y := zeros(21), zeros(21)
	trial{numbers: numbers1(x, y), run: func(t kiln.Target) error { return interpretOn(t, y, x, "aézmué") }}.check(t, everywhere)
}
