package main

import (
	"cmp"
	"fmt"
	"html"
	"math"
	"strings"
)

const (
	width, height = 960, 400
	left, right   = 48, width - 16 // of the plot
	top, bottom   = 84, height - 36
)

const subjectColour = "#d9480f"

var peerColours = []string{"#1c4e80", "#5b9bd5", "#5c9e7f", "#adb5bd", "#8d7bb8", "#495057"}

var labels = map[string]string{"c": "C + OpenMP", "ispc": "ISPC", "go": "Go", "numba": "Numba", "taichi": "Taichi"}

// drawing is an SVG document being written.
type drawing struct {
	out     strings.Builder
	highest float64 // the speed at the top of the plot
}

func (c *chart) svg() string {
	d := &drawing{highest: 1}
	for _, g := range c.groups {
		d.highest = max(d.highest, g.speeds[c.contestants[0]])
	}
	step := 0.25
	for d.highest/step > 8 {
		step *= 2
	}
	d.highest = math.Ceil(d.highest/step) * step

	fmt.Fprintf(&d.out, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="12" fill="#212529">`+"\n", width, height)
	d.rectangle(0, 0, width, height, "#fff") // for pages with a dark theme
	d.text(left, 26, `font-size="16" font-weight="bold"`, "Speed against the fastest peer of each workload (higher is faster)")
	d.legend(c.contestants)
	for speed := 0.0; speed <= d.highest; speed += step {
		d.rectangle(left, d.y(speed), right-left, 1, "#e9ecef")
		d.text(left-8, d.y(speed)+4, `text-anchor="end"`, fmt.Sprint(speed))
	}
	d.rectangle(left, d.y(1), right-left, 1, "#868e96")
	pitch := float64(right-left) / float64(len(c.groups))
	d.rectangle(right-pitch, top, 1, bottom-top, "#ced4da") // sets the means apart
	for i, g := range c.groups {
		d.bars(g, c.contestants, left+(float64(i)+0.5)*pitch, min(0.76*pitch, 120))
	}
	d.out.WriteString("</svg>\n")
	return d.out.String()
}

func (d *drawing) legend(contestants []string) {
	x := float64(left)
	for i, name := range contestants {
		label := cmp.Or(labels[name], name)
		d.rectangle(x, 42, 12, 12, colour(i))
		d.text(x+17, 52, `text-anchor="start"`, label)
		x += 40 + 7.5*float64(len(label))
	}
}

func (d *drawing) bars(g group, contestants []string, centre, span float64) {
	pitch := span / float64(len(contestants))
	for i, name := range contestants {
		x, y := centre-span/2+float64(i)*pitch, d.y(g.speeds[name])
		d.rectangle(x, y, pitch-1, bottom-y, colour(i))
		if i == 0 {
			// The label ends at the bar's right edge, clear of a taller neighbour.
			d.text(x+pitch-1, y-4, `text-anchor="end" font-size="11" fill="`+subjectColour+`"`, fmt.Sprintf("%.2f", g.speeds[name]))
		}
	}
	d.text(centre, bottom+18, `text-anchor="middle"`, g.name)
}

func colour(contestant int) string {
	if contestant == 0 {
		return subjectColour
	}
	return peerColours[(contestant-1)%len(peerColours)]
}

func (d *drawing) y(speed float64) float64 { return bottom - speed/d.highest*(bottom-top) }

func (d *drawing) rectangle(x, y, w, h float64, fill string) {
	fmt.Fprintf(&d.out, `<rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" fill="%s"/>`+"\n", x, y, w, h, fill)
}

func (d *drawing) text(x, y float64, attributes, text string) {
	fmt.Fprintf(&d.out, `<text x="%.1f" y="%.1f" %s>%s</text>`+"\n", x, y, attributes, html.EscapeString(text))
}
