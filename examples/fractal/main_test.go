package main

import (
	"bytes"
	"image/color"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kiln/kiln"
)

func TestRendersWhatGoDoesAndThenHitsTheCache(t *testing.T) {
	cfg := kiln.Config{Arch: kiln.CPU, Cache: kiln.CacheConfig{Dir: t.TempDir(), Mode: kiln.CacheReadWrite}}
	path := filepath.Join(t.TempDir(), "fractal.png")
	for _, origin := range []string{"compiled now", "loaded from the cache"} {
		var out strings.Builder
		if err := run(&out, cfg, 320, path); err != nil {
			t.Fatal(err)
		}
		if !strings.Contains(out.String(), origin) || !strings.Contains(out.String(), "the same pixels") {
			t.Errorf("want %q and the same pixels in:\n%s", origin, &out)
		}
	}

	saved, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	img, err := png.Decode(bytes.NewReader(saved))
	if err != nil {
		t.Fatal(err)
	}
	colours := map[color.Color]bool{}
	for y := range 180 {
		for x := range 320 {
			colours[img.At(x, y)] = true
		}
	}
	if size := img.Bounds().Size(); size.X != 320 || size.Y != 180 || len(colours) < 1000 {
		t.Errorf("the picture has size %v and %d colours", size, len(colours))
	}
}
