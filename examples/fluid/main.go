// Fluid simulates jets of dye in a tank, and saves a picture or an animation. With -window, you stir it in a browser.
package main

import (
	"flag"
	"fmt"
	"log"
	"path/filepath"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/num"
	"github.com/kiln/kiln/view"
)

const (
	rows, columns = 225, 400
	defaultSpeed  = 3
	defaultFade   = 0.002
)

func main() {
	log.SetFlags(0)
	path := flag.String("o", "fluid.gif", "the `file` to save: an animation if it ends in .gif, or else the last step as PNG")
	steps := flag.Int("steps", 400, "how long to simulate")
	live := flag.Bool("window", false, "show a live window instead")
	port := flag.Int("port", 0, "the window's port; 0 picks a free one")
	flag.Parse()
	if *steps < 1 || *steps > 10000 {
		log.Fatalf("-steps is %d; it must be from 1 to 10000", *steps)
	}
	p, err := kiln.Open(kiln.Config{})
	if err != nil {
		log.Fatal(err)
	}
	if *live {
		w, err := view.OpenWindow("Stable fluids: drag to stir", *port)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println("open", w.URL(), "in a browser; Ctrl-C stops")
		log.Fatal(play(p, w))
	}
	if err := record(p, *steps, *path); err != nil {
		log.Fatal(err)
	}
	fmt.Println("saved", *path)
}

// fountains are two jets that face each other and sway.
func fountains(step int, speed float32) []jet {
	sway := 0.25 * num.Sin(float32(step)/14)
	return []jet{
		{vector{X: 20, Y: rows/2 + 6}, vector{X: 1, Y: sway}.Scale(speed), colour{X: 1.5, Y: 0.6, Z: 0.1}, 12},
		{vector{X: columns - 20, Y: rows/2 - 6}, vector{X: -1, Y: -sway}.Scale(speed), colour{X: 0.1, Y: 0.8, Z: 1.5}, 12},
	}
}

func record(p kiln.Target, steps int, path string) error {
	t, animate := newTank(rows, columns), filepath.Ext(path) == ".gif"
	var animation view.GIF
	for step := range steps {
		if err := t.stepOn(p, fountains(step, defaultSpeed), defaultFade); err != nil {
			return err
		}
		if animate && step%4 == 0 {
			animation.Add(view.RGB(t.dye))
		}
	}
	if animate {
		return animation.Save(path)
	}
	return view.SavePNG(path, view.RGB(t.dye))
}

// play runs until the window is closed.
func play(p kiln.Target, w *view.Window) error {
	t := newTank(rows, columns)
	speed, fade := w.Slider("jets' speed", 0, 8, defaultSpeed), w.Slider("fading", 0, 0.02, defaultFade)
	var before view.Mouse
	place := func(m view.Mouse) vector { return vector{X: float32(m.X) * columns, Y: float32(m.Y) * rows} }
	for step := 0; w.Show(view.RGB(t.dye)); step++ {
		jets, mouse := fountains(step, float32(speed.Value())), w.Mouse()
		if mouse.Left && before.Left {
			jets = append(jets, jet{place(mouse), place(mouse).Sub(place(before)), colour{X: 0.6, Y: 1.4, Z: 0.4}, 14})
		}
		before = mouse
		if err := t.stepOn(p, jets, float32(fade.Value())); err != nil {
			return err
		}
	}
	return nil
}
