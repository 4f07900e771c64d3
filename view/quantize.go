package view

import (
	"image"
	"image/color"
	"slices"
)

type rgb [3]uint8

// A cluster is a set of colours that will share one entry of the palette.
type cluster struct {
	members []tally
	mean    [3]float64
	axis    int     // the channel in which the members differ most
	spread  float64 // the squared error along that axis
}

type tally struct {
	color  rgb
	pixels int
}

// quantize reduces an opaque picture to at most limit colours, by cutting the cluster with the greatest
// error in two until there are enough. A picture with no more colours than that keeps them exactly.
// There is no dithering, which would flicker between frames and make the file several times as large.
func quantize(img *image.RGBA, limit int) *image.Paletted {
	tallies := countColors(img)
	clusters := []cluster{newCluster(tallies)}
	for len(clusters) < limit {
		worst := 0
		for i, c := range clusters {
			if c.spread > clusters[worst].spread {
				worst = i
			}
		}
		if clusters[worst].spread == 0 {
			break
		}
		low, high := clusters[worst].split()
		clusters[worst] = low
		clusters = append(clusters, high)
	}

	out := image.NewPaletted(img.Rect, nil)
	entryOf := make(map[rgb]uint8, len(tallies))
	for i, c := range clusters {
		out.Palette = append(out.Palette, color.RGBA{uint8(c.mean[0] + 0.5), uint8(c.mean[1] + 0.5), uint8(c.mean[2] + 0.5), 255})
		for _, m := range c.members {
			entryOf[m.color] = uint8(i)
		}
	}
	for i := range out.Pix {
		out.Pix[i] = entryOf[rgb(img.Pix[4*i:])]
	}
	return out
}

// countColors lists the colours in the order of their first pixels.
func countColors(img *image.RGBA) []tally {
	var tallies []tally
	index := map[rgb]int{}
	for pixel := range slices.Chunk(img.Pix, 4) {
		i, seen := index[rgb(pixel)]
		if !seen {
			i = len(tallies)
			index[rgb(pixel)] = i
			tallies = append(tallies, tally{color: rgb(pixel)})
		}
		tallies[i].pixels++
	}
	return tallies
}

func newCluster(members []tally) cluster {
	c := cluster{members: members}
	for axis := range c.mean {
		var sum, pixels, spread float64
		for _, m := range members {
			sum += float64(m.pixels) * float64(m.color[axis])
			pixels += float64(m.pixels)
		}
		c.mean[axis] = sum / pixels
		for _, m := range members {
			off := float64(m.color[axis]) - c.mean[axis]
			spread += float64(m.pixels) * off * off
		}
		if spread > c.spread {
			c.axis, c.spread = axis, spread
		}
	}
	return c
}

// split cuts a cluster at its mean. Its spread must not be zero.
func (c cluster) split() (low, high cluster) {
	cut := 0
	for i, m := range c.members {
		if float64(m.color[c.axis]) < c.mean[c.axis] {
			c.members[i], c.members[cut] = c.members[cut], m
			cut++
		}
	}
	return newCluster(c.members[:cut]), newCluster(c.members[cut:])
}
