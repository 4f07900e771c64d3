package view

import (
	"image/color"

	"github.com/kiln/kiln/num"
)

// ColorMap is a gradient through evenly spaced colours. It needs at least one.
type ColorMap []color.RGBA

var (
	// Gray runs from black to white.
	Gray = opaqueColors(0x000000, 0xffffff)
	// Viridis runs from purple through green to yellow, evenly in lightness.
	Viridis = opaqueColors(0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c, 0x28ae80, 0x5ec962, 0xaddc30, 0xfde725)
	// Inferno runs from black through red to pale yellow, evenly in lightness.
	Inferno = opaqueColors(0x000004, 0x210c4a, 0x57106e, 0x8a226a, 0xbc3754, 0xe45a31, 0xf98e09, 0xf9cb35, 0xfcffa4)
	// BlueRed has white in its middle, for values of either sign.
	BlueRed = opaqueColors(0x14407c, 0x5a9fd0, 0xffffff, 0xe8805c, 0x8c1425)
)

// At returns the colour at t, which is clamped to the range from 0 to 1.
// NaN is magenta, so that a computation that has blown up is seen.
func (m ColorMap) At(t float64) color.RGBA {
	if len(m) == 0 {
		panic("view: the ColorMap has no colours")
	}
	if t != t {
		return notANumber
	}
	position := num.Clamp(t, 0, 1) * float64(len(m)-1)
	below := int(position)
	from, to := m[below], m[min(below+1, len(m)-1)]
	mix := func(a, b uint8) uint8 { return uint8(num.Lerp(float64(a), float64(b), position-float64(below)) + 0.5) }
	return color.RGBA{mix(from.R, to.R), mix(from.G, to.G), mix(from.B, to.B), mix(from.A, to.A)}
}

var notANumber = color.RGBA{255, 0, 255, 255}

func opaqueColors(hex ...uint32) ColorMap {
	m := make(ColorMap, len(hex))
	for i, h := range hex {
		m[i] = color.RGBA{uint8(h >> 16), uint8(h >> 8), uint8(h), 255}
	}
	return m
}
