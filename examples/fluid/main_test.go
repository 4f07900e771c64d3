package main

import (
	"bytes"
	"image/gif"
	"os"
	"path/filepath"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/num"
)

func TestFluid(t *testing.T) {
	p, err := kiln.Open(kiln.Config{Arch: kiln.CPU, Cache: kiln.CacheConfig{Mode: kiln.CacheOff}})
	if err != nil {
		t.Fatal(err)
	}
	jets := []jet{{vector{X: 6, Y: 10}, vector{X: 1}, colour{X: 1}, 4}}

	const rows, columns = 21, 40
	simulate := func(t *testing.T, steps int) *tank {
		compiled := newTank(rows, columns)
		for range steps {
			if err := compiled.stepOn(p, jets, 0); err != nil {
				t.Fatal(err)
			}
		}
		return compiled
	}

	t.Run("does what Go does", func(t *testing.T) {
		compiled, plain := simulate(t, 3), newTank(rows, columns)
		for range 3 {
			plain.step(jets, 0)
		}
		for i, want := range plain.dye.Slice() {
			if got := compiled.dye.Slice()[i]; !(got.Sub(want).Len() < 1e-4) {
				t.Fatalf("the dye in cell %d is %v, but %v as Go", i, got, want)
			}
		}
	})

	t.Run("carries dye downstream and is not compressed", func(t *testing.T) {
		compiled := simulate(t, 30)
		var before, after float32
		for i := range rows {
			for j := range columns {
				before = max(before, num.Abs(outflow(compiled.nextVelocity, i, j)))
				after = max(after, num.Abs(outflow(compiled.velocity, i, j)))
			}
		}
		if !(after < before/50) {
			t.Errorf("the pressure took the greatest outflow from %v to only %v", before, after)
		}
		if behind, ahead := compiled.dye.At(10, 0).X, compiled.dye.At(10, 16).X; behind > 0.01 || ahead < 0.5 {
			t.Errorf("the dye is %v behind the jet and %v ahead of it", behind, ahead)
		}
	})

	t.Run("saves an animation", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "fluid.gif")
		if err := record(p, 9, path); err != nil {
			t.Fatal(err)
		}
		saved, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if animation, err := gif.DecodeAll(bytes.NewReader(saved)); err != nil || len(animation.Image) != 3 {
			t.Errorf("want 3 frames: %v", err)
		}
	})
}
