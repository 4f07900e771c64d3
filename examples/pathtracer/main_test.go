package main

import (
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/num"
)

func TestLightIsWhatPhysicsSays(t *testing.T) {
	p, err := kiln.Open(kiln.Config{Arch: kiln.CPU, Cache: kiln.CacheConfig{Mode: kiln.CacheOff}})
	if err != nil {
		t.Fatal(err)
	}
	white, grey, origin := v(1, 1, 1), v(0.5, 0.5, 0.5), vector{}
	for _, c := range []struct {
		name    string
		sky     colour
		spheres []sphere
		want    float32
	}{
		{"paint gives back its share of an even sky", white, []sphere{{origin, 2, matte, grey}}, 0.5},
		{"so does a mirror", white, []sphere{{origin, 2, mirror, grey}}, 0.5},
		{"clear glass loses nothing", white, []sphere{{origin, 2, glass, white}}, 1},
		{"glass reflects 4%, and passes the rest through two faces", white, []sphere{{origin, 2, glass, grey}}, 0.04*0.5 + 0.96*0.96*0.25/(1-0.04*0.5)},
		{"a lamp lights paint by the square of radius over distance", colour{}, []sphere{{origin, 2, matte, white}, {v(0, 0, 22), 10, lamp, white}}, 0.25},
	} {
		img := kiln.NewField2[colour](41, 41)
		if err := renderOn(p, img, scene{c.spheres, c.sky, c.sky, v(0, 0, 2.2), origin}, 40); err != nil {
			t.Fatal(err)
		}
		var mean float32
		for _, pixel := range img.Slice() {
			mean += pixel.X * pixel.X / (41 * 41)
		}
		if !(num.Abs(mean/c.want-1) < 0.02) {
			t.Errorf("%s: got %v, want %v", c.name, mean, c.want)
		}
	}
}
