package view_test

import (
	"fmt"
	"image/color"
	"log"
	"math"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/view"
)

func ExampleField() {
	heat := kiln.NewField2[float32](2, 3)
	heat.Set(0, 2, 100)
	img := view.Field(heat, 0, 100, view.Inferno)
	fmt.Println(img.Bounds(), img.At(0, 0), img.At(2, 0))
	// Output: (0,0)-(3,2) {0 0 4 255} {252 255 164 255}
}

func ExampleCanvas() {
	c := view.NewCanvas(200, 100, view.Area{Left: 0, Right: 10, Bottom: -1, Top: 1}, color.White)
	for x := 0.0; x < 10; x += 0.1 {
		c.Line(x, math.Sin(x), x+0.1, math.Sin(x+0.1), 2, color.Black)
	}
	c.Dot(5, 0, 4, color.RGBA{R: 255, A: 255})
	fmt.Println(c.At(100, 50))
	// Output: {255 0 0 255}
}

func ExampleGIF() {
	var animation view.GIF
	for x := range 50 {
		c := view.NewCanvas(200, 40, view.Area{Right: 50, Top: 2}, color.Black)
		c.Dot(float64(x), 1, 8, color.White)
		animation.Add(c)
	}
	if err := animation.Save("dot.gif"); err != nil {
		log.Fatal(err)
	}
}

func ExampleWindow() {
	w, err := view.OpenWindow("Sketch", 0)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("open", w.URL())
	radius := w.Slider("radius", 1, 40, 8)
	c := view.NewCanvas(640, 480, view.Area{Right: 1, Bottom: 1}, color.White)
	for w.Show(c) {
		if m := w.Mouse(); m.Left {
			c.Dot(m.X, m.Y, radius.Value(), color.Black)
		}
	}
}
