// Steer finds, by gradient descent, how a hand must move to swing the tip of a rope onto a target.
// It draws the swing, and the loss of each round with a line for each factor of ten.
package main

import (
	"errors"
	"flag"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"io"
	"log"
	"math"
	"os"
	"slices"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/vec"
	"github.com/kiln/kiln/view"
)

func main() {
	log.SetFlags(0)
	path := flag.String("o", "steer.png", "the picture to write")
	rounds := flag.Int("rounds", 80, "how many steps of gradient descent to take")
	x := flag.Float64("x", 0.5, "how far to the right of the hand the target is, in metres; the rope is 0.55 long")
	y := flag.Float64("y", -0.2, "how far above the hand it is")
	flag.Parse()
	if err := run(os.Stdout, kiln.Config{}, vec.V2(*x, *y), *rounds, *path); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer, cfg kiln.Config, target vec2, rounds int, path string) (err error) {
	if rounds < 1 || !(target.Len() <= 10) {
		return fmt.Errorf("steer needs at least one round, and a target within 10 metres, not %d and %v", rounds, target)
	}
	p, err := kiln.Open(cfg)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.Close()) }()

	speeds := kiln.NewField1[float64](moves)
	var losses []float64
	err = steer(p, speeds, target, rounds, func(round int, loss float64) {
		if losses = append(losses, loss); round%10 == 0 {
			_, _ = fmt.Fprintf(out, "round %3d: loss %.2g\n", round, loss) // the last line reports a broken writer
		}
	})
	if err != nil {
		return err
	}
	swing, miss, err := drawSwing(p, speeds, target)
	if err != nil {
		return err
	}
	picture := image.NewRGBA(image.Rect(0, 0, swingWidth+curveWidth, height))
	draw.Draw(picture, swing.Bounds(), swing, image.Point{}, draw.Src)
	draw.Draw(picture, picture.Bounds().Add(image.Pt(swingWidth, 0)), drawCurve(losses), image.Point{}, draw.Src)
	if err := view.SavePNG(path, picture); err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "the tip misses the target by %.1f mm; see %s\n", 1000*miss, path)
	return err
}

const swingWidth, curveWidth, height = 400, 200, 240

var (
	paper = color.RGBA{250, 250, 247, 255}
	faint = color.RGBA{220, 220, 215, 255}
	red   = color.RGBA{215, 50, 40, 255}
)

// drawSwing draws the rope at even times, darker as they go on, and returns how far its tip ends from the target.
func drawSwing(p *kiln.Program, speeds *numbers, target vec2) (c *view.Canvas, miss float64, err error) {
	c = view.NewCanvas(swingWidth, height, view.Area{Left: -0.55, Right: 0.85, Bottom: -0.78, Top: 0.06}, paper)
	c.Line(-1, 0, 1, 0, 1, faint)
	c.Dot(target.X, target.Y, 8, red)
	c.Dot(target.X, target.Y, 5.5, paper)
	err = simulate(p, kiln.NewField1[float64](1), speeds, target, func(step int, r *rope) {
		if step%10 != 9 {
			return
		}
		ink, width := view.Viridis.At(1-float64(step)/steps), 1.0
		if step == steps-1 {
			width = 3
		}
		for i := 1; i < beads; i++ {
			from, to := r.At(i-1).position, r.At(i).position
			c.Line(from.X, from.Y, to.X, to.Y, width, ink)
		}
		tip := r.At(beads - 1).position
		c.Dot(tip.X, tip.Y, 1+width, ink)
		miss = tip.Sub(target).Len()
	})
	return c, miss, err
}

func drawCurve(losses []float64) *view.Canvas {
	level := func(loss float64) float64 { return math.Log10(max(loss, 1e-16)) }
	bottom, top, last := math.Floor(level(slices.Min(losses))), math.Ceil(level(slices.Max(losses))), float64(len(losses))
	c := view.NewCanvas(curveWidth, height, view.Area{Left: -0.08 * last, Right: 1.08 * last, Bottom: bottom - 0.3, Top: top + 0.3}, paper)
	for decade := bottom; decade <= top; decade++ {
		c.Line(0, decade, last, decade, 1, faint)
	}
	for round := 1; round < len(losses); round++ {
		c.Line(float64(round-1), level(losses[round-1]), float64(round), level(losses[round]), 2, red)
	}
	return c
}
