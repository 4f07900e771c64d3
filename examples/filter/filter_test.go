package main

import (
	"image"
	"image/color"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/num"
)

func TestSmoothsNoiseInksEdgesAndKeepsTransparency(t *testing.T) {
	p, err := kiln.Open(kiln.Config{Arch: kiln.CPU, Cache: kiln.CacheConfig{Mode: kiln.CacheOff}})
	if err != nil {
		t.Fatal(err)
	}
	// Three bands: dark, light, and a red that is not seen and so must not bleed.
	bands := []color.NRGBA{{80, 60, 100, 255}, {220, 200, 180, 128}, {255, 170, 170, 0}}
	bounds := image.Rect(0, 0, 90, 12)
	src, compiled, plain := image.NewNRGBA(bounds), image.NewNRGBA(bounds), image.NewNRGBA(bounds)
	for y := range 12 {
		for x := range 90 {
			c := bands[x/30]
			c.G += uint8((x+y)%2*20 - 10)
			src.SetNRGBA(x, y, c)
		}
	}
	if err := cartoonOn(p, compiled, src, 3, 1); err != nil {
		t.Fatal(err)
	}
	for x, want := range map[int]color.NRGBA{10: bands[0], 29: {A: 255}, 30: bands[1], 59: bands[1], 80: {}} {
		if got := compiled.NRGBAAt(x, 6); distance(got, want) > 2 {
			t.Errorf("column %d is %v, want %v", x, got, want)
		}
	}
	cartoon(plain, src, 3, 1)
	for i, want := range plain.Pix {
		if got := compiled.Pix[i]; num.Abs(int(got)-int(want)) > 1 {
			t.Fatalf("byte %d is %d, but %d as Go", i, got, want)
		}
	}
}
