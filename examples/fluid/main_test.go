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

	t.Run("carries dye downstream and is not compressed", func(t *testing.T) {
		const rows, columns = 21, 40
		compiled, plain := newTank(rows, columns), newTank(rows, columns)
		for range 30 {
			if err := compiled.stepOn(p, jets, 0); err != nil {
				t.Fatal(err)
			}
			plain.step(jets, 0)
		}
		var before, after float32
		for i := range rows {
			for j := range columns {
				before = max(before, num.Abs(outflow(compiled.nextVelocity, i, j)))
				after = max(after, num.Abs(outflow(compiled.velocity, i, j)))
				if got, want := compiled.dye.At(i, j), plain.dye.At(i, j); !(got.Sub(want).Len() < 1e-3 && 0 <= got.X && got.X <= 1.001) {
					t.Fatalf("the dye at (%d, %d) is %v, and %v as Go", i, j, got, want)
				}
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
