package randkernel

import (
	"fmt"
	"strings"
)

// One seed in imageSeeds is an image, so that a few dozen have every kind.
const imageSeeds = 6

// image writes a loop over pixels, whose channels lie side by side.
func (n *nest) image() {
	n.least[1], n.least[2] = 1, 1
	kinds := []func(){n.channelWise, n.resize, n.filter, n.blockMatch, n.anyChannels}
	kinds[n.seed/imageSeeds%len(kinds)]()
}

// pixels is a matrix with some channels in each column.
type pixels struct {
	*matrix
	channels int
}

func (n *nest) pixels(t *typ, rows, columns string, channels int) pixels {
	return pixels{n.matrix(t, rows, scaled(channels, columns)), channels}
}

func (p pixels) column(x string, channel int) string {
	return fmt.Sprintf("%s+%d", scaled(p.channels, x), channel)
}

func (n *nest) sample(p pixels, y, x string, channel int) string {
	return n.converted(p.typ, n.at(p.matrix, y, p.column(x, channel%p.channels)))
}

// eachPixel computes all channels of a new image alike, but for what is odd.
func (n *nest) eachPixel(channels int, before func(), value func(channel int) string) {
	t := n.element
	if t.kind != float && n.chance(70) {
		t = uint8Type
	}
	out, together := n.pixels(t, "n0", "n1", channels), n.chance(50)
	finish := n.one("%s", "%s", "min(max(%s, 0), 99)", "%s / 4", "%s * alpha")
	n.independent([]axis{{"i", "n0"}, {"j", "n1"}}, func() {
		before()
		store := func(c int) { n.store(out.matrix, "=", fmt.Sprintf("%s(v%d)", t.name, c), "i", out.column("j", c)) }
		if channels == 4 && n.chance(20) {
			channels-- // alpha stays as it is
		}
		for c := range channels {
			if c == 3 && n.chance(40) {
				n.line("v%d := beta", c)
			} else {
				n.line("v%d := "+finish, c, "("+value(c)+")")
			}
			if n.disturb(fmt.Sprint("v", c)); !together {
				store(c)
			}
		}
		for c := 0; c < channels && together; c++ {
			store(c)
		}
	})
}

// channelWise mixes pixels with one that is a multiple or a fraction of their column away.
func (n *nest) channelWise() {
	channels := pick(n.generator, 1, 2, 3, 3, 4, 4)
	a, b := n.pixels(n.pixelType(), "n0", "4*n1+3", channels), n.pixels(n.pixelType(), "n0", "n1+3", pick(n.generator, 1, 2, channels))
	first, second, turn := n.one("j", "2*j", "4*j", "n1-j", "j/2", "j/2", "(j+1)/2", "j/3", "j>>2", "j&^1", "j/2+j%2"), n.one("j", "j/2"), n.random.IntN(2)
	form := n.one("%s + %s + %s", "max(%s, %s) - %s", "%s*3 + %s*%s", "(%[1]s*%[3]s + %[2]s*(100-%[3]s))")
	n.eachPixel(channels, func() {}, func(c int) string {
		return fmt.Sprintf(form, n.sample(a, "i", first, c), n.sample(a, "i", first+"+1", c+turn), n.sample(b, "i", second, c))
	})
}

func (n *nest) pixelType() *typ {
	if n.chance(60) {
		return uint8Type
	}
	return n.inputType()
}

// resize reads between the pixels of an image of another width.
func (n *nest) resize() {
	channels := pick(n.generator, 1, 1, 2, 3, 4, 4)
	source := n.pixels(n.pixelType(), "n0", "n2", channels)
	n.eachPixel(channels, func() {
		n.line("place := %s", n.one("j*n2*16/n1", "(n1-1-j)*n2*16/n1", "min(j*11, n2*16-1)", "int(float32(j)*9.5) % (n2*16)", "min(j*j, n2*16-1)", "min(j*53, n2*16-1)"))
		n.line("x, weight := place>>4, %s(place&15)", n.element.name)
	}, func(c int) string {
		return fmt.Sprintf("%s*(16-weight) + %s*weight", n.sample(source, "i", "x", c), n.sample(source, "i/2", "min(x+1, n2-1)", c))
	})
}

// filter weighs or sorts the columns of a neighbourhood.
func (n *nest) filter() {
	n.maybeFastMath()
	channels, size := pick(n.generator, 1, 1, 1, 3), pick(n.generator, 3, 3, 4)
	source := n.pixels(n.pixelType(), "n0+3", "n1+3", channels)
	weights := func() (w []int) {
		for range size {
			w = append(w, pick(n.generator, 1, 1, 2, 3, 6))
		}
		return w
	}
	down, across, sorts, sign := weights(), weights(), n.chance(30), n.one(" + ", " + ", " - ")
	n.eachPixel(channels, func() {}, func(c int) string {
		var columns []string
		for dx := range size {
			var taps []string
			for dy := range size {
				tap := n.sample(source, fmt.Sprint("i+", dy), n.either(fmt.Sprint("j+", dx), "j", "j+3"), c)
				if !sorts {
					tap = fmt.Sprintf("%s*%s", n.either(fmt.Sprint(down[dy]*across[dx]), "5", "alpha"), tap)
				}
				taps = append(taps, tap)
			}
			if sorts {
				columns = append(columns, "min("+strings.Join(taps, ", ")+")")
			} else {
				columns = append(columns, "("+strings.Join(taps, sign)+")")
			}
		}
		return strings.Join(columns, sign)
	})
}

// blockMatch compares each block of an image with those of another, at some shifts.
func (n *nest) blockMatch() {
	n.maybeFastMath()
	t, width, height := n.pixelType(), fmt.Sprint(pick(n.generator, 8, 13, 16, 16, 32)), n.one("2", "7", "14", "n1")
	frame, reference := n.matrix(t, height, width+"*n0"), n.matrix(t, height, width+"*n0+n2")
	out, bias := n.matrix(n.element, "n0"), n.matrix(t, "n0")
	n.independent([]axis{{"i", "n0"}}, func() {
		n.line("var most %s", n.element.name)
		n.loop("k", "0", "n2", func() {
			n.line("sum := %s", n.converted(t, n.at(bias, "i")))
			n.loop("y", "0", height, func() {
				n.loop("x", "0", width, func() {
					n.line("a := %s", n.converted(t, n.at(frame, "y", width+"*i+x")))
					n.line("b := %s", n.converted(t, n.at(reference, "y", width+"*i+x+k")))
					n.disturb("a")
					n.line("sum += %s", n.one("max(a-b, -(a-b))", "a*b", "a+b"))
				})
			})
			n.line("most = max(most, sum)")
		})
		n.store(out, "=", "most", "i")
	})
}
