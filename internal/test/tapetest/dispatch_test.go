package tapetest

import (
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/num"
)

type warp interface {
	warp(v float64, i int) float64
}

type (
	warpByField struct {
		by   *line
		gain float64
	}
	warpBySine struct{ height, shift float64 }
	warpList   struct {
		next *warpList
		step warp
	}
)

func (w warpByField) warp(v float64, i int) float64 { return v * w.gain * w.by.At(i) }
func (w *warpBySine) warp(v float64, _ int) float64 { return w.height * num.Sin(v+w.shift) }

//kiln:kernel
func warpedByTheHost(y *line, first *warpList) {
	y.For(func(i int) {
		v := y.At(i)
		for at := first; at != nil; at = at.next {
			v = at.step.warp(v, i)
		}
		y.Set(i, v)
	})
}

//kiln:kernel
func warpedByChoice(y, x *line) {
	y.For(func(i int) {
		v := x.At(i)
		var w warp = warpByField{x, 0.5}
		then := num.Cos[float64]
		switch i % 3 {
		case 0:
			w = &warpBySine{v, y.At(i)}
		case 1:
			then = func(u float64) float64 { return u * v }
		}
		y.Set(i, then(w.warp(v, i)))
	})
}

func TestDerivativesThroughChosenCallees(t *testing.T) {
	x, y := zeros(21), zeros(21)
	list := &warpList{&warpList{&warpList{nil, warpByField{x, 0.5}}, &warpBySine{2, 1}}, warpByField{x, 0.5}}
	for name, run := range map[string]func(t kiln.Target) error{
		"the host's":   func(t kiln.Target) error { return warpedByTheHostOn(t, y, list) },
		"the kernel's": func(t kiln.Target) error { return warpedByChoiceOn(t, y, x) },
	} {
		t.Run(name, func(t *testing.T) { trial{numbers: numbers1(x, y), run: run}.check(t, usual) })
	}
}
