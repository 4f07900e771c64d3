package view

import (
	"bytes"
	"errors"
	"image"
	"image/color"
	"image/gif"
	"image/png"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func readFile(t *testing.T, path string) *bytes.Buffer {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return bytes.NewBuffer(data)
}

// gradient has a colour of its own in each pixel, and its corner is not at the origin.
func gradient(side int) *image.RGBA {
	img := image.NewRGBA(image.Rect(3, 3, 3+side, 3+side))
	for y := range side {
		for x := range side {
			img.SetRGBA(3+x, 3+y, color.RGBA{uint8(x * 256 / side), uint8(y * 256 / side), 77, 255})
		}
	}
	return img
}

func TestPNGKeepsEveryPixel(t *testing.T) {
	path, c := filepath.Join(t.TempDir(), "a.png"), NewCanvas(20, 10, Area{Right: 1, Top: 1}, blue)
	c.Dot(0.2, 0.3, 4, red)
	if err := SavePNG(path, c); err != nil {
		t.Fatal(err)
	}
	if saved, err := png.Decode(readFile(t, path)); err != nil || !slices.Equal(pixels(saved), pixels(c)) {
		t.Errorf("other pixels came back, or %v", err)
	}
	if err := SavePNG(filepath.Join(t.TempDir(), "missing", "a.png"), c); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("in a missing folder: %v", err)
	}
}

func savedGIF(t *testing.T, g *GIF) *gif.GIF {
	t.Helper()
	path := filepath.Join(t.TempDir(), "a.gif")
	if err := g.Save(path); err != nil {
		t.Fatal(err)
	}
	saved, err := gif.DecodeAll(readFile(t, path))
	if err != nil {
		t.Fatal(err)
	}
	return saved
}

func TestGIFKeepsFewColoursExactly(t *testing.T) {
	var g GIF
	var want [][]color.RGBA
	img := gradient(16)
	for i, delay := range []time.Duration{0, time.Millisecond, 996 * time.Millisecond} {
		img.SetRGBA(5+i, 5, white)
		g.Delay = delay
		g.Add(img)
		want = append(want, pixels(img))
	}
	saved := savedGIF(t, &g)
	if !slices.Equal(saved.Delay, []int{4, 2, 100}) || saved.LoopCount != 0 {
		t.Fatalf("delays %v, loop count %d", saved.Delay, saved.LoopCount)
	}
	for i, frame := range saved.Image {
		if !slices.Equal(pixels(frame), want[i]) {
			t.Errorf("frame %d differs", i)
		}
	}
}

func TestGIFApproximatesManyColours(t *testing.T) {
	img := gradient(128)
	for colors, tolerance := range map[int]int{0: 8, 16: 32} { // half the side of a square's share of the colours
		g := GIF{Colors: colors}
		g.Add(img)
		frame, want := savedGIF(t, &g).Image[0], pixels(img)
		if colors > 0 && len(frame.Palette) != colors {
			t.Errorf("%d colours, want %d", len(frame.Palette), colors)
		}
		for i, got := range pixels(frame) {
			r, g := int(got.R)-int(want[i].R), int(got.G)-int(want[i].G)
			if max(r, -r, g, -g) > tolerance || got.B != 77 {
				t.Fatalf("Colors %d: pixel %d is %v, want about %v", colors, i, got, want[i])
			}
		}
	}
}

func TestGIFNamesMistakesAndLeavesTheFileAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "old.gif")
	if err := os.WriteFile(path, []byte("old"), 0o666); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		colors int
		sides  []int
		want   string
	}{
		{0, nil, "has no frames"},
		{0, []int{4, 5, 4}, "frame 1 is 5 x 5, but frame 0 is 4 x 4"},
		{0, []int{0}, "frame 0 is 0 x 0"},
		{257, []int{4}, "Colors is 257"},
	} {
		g := GIF{Colors: c.colors}
		for _, side := range c.sides {
			g.Add(gradient(side))
		}
		if err := g.Save(path); err == nil || !strings.Contains(err.Error(), c.want) || readFile(t, path).String() != "old" {
			t.Errorf("got %v, want %q and the old file", err, c.want)
		}
	}
}
