package view

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"image"
	"image/draw"
	"image/gif"
	"image/png"
	"io"
	"math"
	"os"
	"time"

	"github.com/kiln/kiln/num"
)

// SavePNG writes img to a PNG file.
func SavePNG(path string, img image.Image) error {
	return save(path, func(w io.Writer) error { return png.Encode(w, unwrap(img)) })
}

// GIF collects the frames of an animation that loops for ever. The zero value is ready for use.
type GIF struct {
	Delay  time.Duration // between frames, rounded to 10 ms and at least 20 ms, which browsers need; zero: 40 ms
	Colors int           // the most in one frame, from 1 to 256; fewer make a smaller file; zero: 256

	frames gif.GIF
	err    error
}

// Add appends a copy of img, on black, with the Delay and Colors that are set now.
// All frames must have the same size; [GIF.Save] reports any mistake.
func (g *GIF) Add(img image.Image) {
	if g.err != nil {
		return
	}
	if g.err = g.check(img.Bounds().Size()); g.err != nil {
		return
	}
	const tick = 10 * time.Millisecond
	delay, colors := cmp.Or(g.Delay, 4*tick), cmp.Or(g.Colors, 256)
	g.frames.Image = append(g.frames.Image, quantize(onBlack(img), colors))
	g.frames.Delay = append(g.frames.Delay, int(num.Clamp(delay.Round(tick)/tick, 2, math.MaxUint16)))
}

func (g *GIF) check(size image.Point) error {
	frames := g.frames.Image
	switch {
	case g.Colors < 0 || g.Colors > 256:
		return fmt.Errorf("GIF.Colors is %d; it must be from 1 to 256", g.Colors)
	case min(size.X, size.Y) < 1 || max(size.X, size.Y) > math.MaxUint16:
		return fmt.Errorf("frame %d is %d x %d; a GIF's sides are from 1 to 65535 pixels", len(frames), size.X, size.Y)
	case len(frames) > 0 && size != frames[0].Rect.Max:
		return fmt.Errorf("frame %d is %d x %d, but frame 0 is %d x %d", len(frames), size.X, size.Y, frames[0].Rect.Dx(), frames[0].Rect.Dy())
	}
	return nil
}

// Save writes the frames so far to a file.
func (g *GIF) Save(path string) error {
	return save(path, func(w io.Writer) error {
		if g.err != nil {
			return g.err
		}
		if len(g.frames.Image) == 0 {
			return errors.New("the GIF has no frames")
		}
		return gif.EncodeAll(w, &g.frames)
	})
}

// save encodes in memory first, so that a picture that cannot be encoded leaves an older file alone.
func save(path string, encode func(io.Writer) error) error {
	var encoded bytes.Buffer
	if err := encode(&encoded); err != nil {
		return fmt.Errorf("view: saving %s: %w", path, err)
	}
	if err := os.WriteFile(path, encoded.Bytes(), 0o666); err != nil {
		return fmt.Errorf("view: %w", err)
	}
	return nil
}

// onBlack returns an opaque copy of img whose top left corner is at the origin.
func onBlack(img image.Image) *image.RGBA {
	flat := image.NewRGBA(image.Rectangle{Max: img.Bounds().Size()})
	draw.Draw(flat, flat.Rect, unwrap(img), img.Bounds().Min, draw.Src)
	for alpha := 3; alpha < len(flat.Pix); alpha += 4 {
		flat.Pix[alpha] = 255
	}
	return flat
}

// unwrap gives the standard library a type that it has fast paths for.
func unwrap(img image.Image) image.Image {
	if c, ok := img.(*Canvas); ok {
		return c.RGBA
	}
	return img
}
