package conformance

import (
	"math"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/num"
)

// imageWidths give whole vectors of bytes, with and without a rest.
var imageWidths = at(0, 1, 2, 7, 33, 64, 131, 290)

//kiln:kernel
func interleavedBytes(rgb, half, luma, rgba []uint8, points []float32, w int) {
	kiln.For(w, func(x int) {
		for c := range 3 {
			half[3*x+c] = uint8((int(rgb[6*x+c])*int(luma[x]) + int(rgb[6*x+3+c])*(255-int(luma[x]))) / 255)
		}
	})
	kiln.For(w, func(x int) {
		for c := range 3 {
			rgba[4*x+c] = uint8(num.Clamp(int(luma[x])+int(rgb[x/2*3+c])-128, 0, 255))
		}
		rgba[4*x+3] = uint8(x)
	})
	kiln.For(w, func(x int) {
		var mirrored uint8
		if x%100 != 70 {
			mirrored = half[3*(w-1-x)] - half[3*(w-1-x)+2]
		}
		for c := range 3 {
			rgba[4*x+c] ^= mirrored
		}
	})
	kiln.For(w, func(x int) {
		pull := [3]float32{1, -2, 0.5}
		for c := range 3 {
			points[3*x+c] = max(points[3*x+c]*pull[c], float32(luma[x]))
		}
	})
}

func TestInterleavedMembers(t *testing.T) {
	t.Parallel()
	compare(t, "noise", interleavedBytes, interleavedBytesOn, func(d *data) args {
		return args{noise[uint8](d, 6*d.n), zeros[uint8](d, 3*d.n), noise[uint8](d, d.n), zeros[uint8](d, 4*d.n), reals[float32](d, 3*d.n, -300, 300), d.n}
	}, imageWidths)
}

//kiln:kernel
func separableFilters(src, smooth []uint8, slope []int16, w, h int) {
	kiln.For2(h-2, w-2, func(y, x int) {
		var sum, across int
		var most uint8
		for i, weight := range [3]int{1, 2, 1} {
			a, b, c := src[y*w+x+i], src[(y+1)*w+x+i], src[(y+2)*w+x+i]
			sum += weight*int(a) + 2*weight*int(b) + weight*int(c)
			across += (2*i - 1) * (3*int(a) - 10*int(b) + 3*int(c))
			most = max(most, min(a, b, c))
		}
		smooth[y*w+x], slope[y*w+x] = uint8(sum/17)^most, int16(across/3)
	})
}

func TestColumnsThatNeighboursShare(t *testing.T) {
	t.Parallel()
	compare(t, "noise", separableFilters, separableFiltersOn, func(d *data) args {
		return args{noise[uint8](d, 4*d.n), zeros[uint8](d, 4*d.n), zeros[int16](d, 4*d.n), d.n, 4}
	}, at(0, 3, 35, 66, 131, 290, 9000))
}

//kiln:kernel
func resized(src, dst []uint8, srcW, start, step, w, h int) {
	kiln.For2(h, w, func(y, x int) {
		place := start + x*step
		left, weight := place>>8, place&255
		right := min(left+1, srcW-1)
		a := [2]int{int(src[2*(y*srcW+left)]), int(src[2*(y*srcW+left)+1])}   // fault: left
		b := [2]int{int(src[2*(y*srcW+right)]), int(src[2*(y*srcW+right)+1])} // fault: right
		for c := range 2 {
			dst[2*(y*w+x)+c] = uint8((a[c]*(256-weight) + b[c]*weight) >> 8)
		}
	})
}

func TestResampling(t *testing.T) {
	t.Parallel()
	const rows = 3
	scaled := func(step, lacks int) func(d *data) args {
		return func(d *data) args {
			srcW, start := d.n*max(step, -step)>>8+1, max(0, -step*d.n)
			return args{noise[uint8](d, 2*rows*srcW-lacks), zeros[uint8](d, 2*rows*d.n), srcW, start, step, d.n, rows}
		}
	}
	compare(t, "larger", resized, resizedOn, scaled(100, 0), at(0, 1, 7, 33, 290, 8300))
	compare(t, "mirrored", resized, resizedOn, scaled(-300, 0), imageWidths)
	compare(t, "just too small", resized, resizedOn, scaled(550, 0), imageWidths)
	compare(t, "short", resized, resizedOn, func(d *data) args {
		return args{noise[uint8](d, 2*d.n-1), zeros[uint8](d, 2*d.n), d.n, 0, 256, d.n, 1}
	}, at(1), faultsAt("left"))
	compare(t, "the last neighbour is missing", resized, resizedOn, func(d *data) args {
		return args{noise[uint8](d, 2*d.n), zeros[uint8](d, 2*d.n), d.n + 1, 0, 256, d.n, 1}
	}, at(64, 70), faultsAt("right"))
}

// zoomed blends four pixels of four channels, with weights that overflow 16 bits.
//
//kiln:kernel
func zoomed(src, dst []uint8, srcW, step, w, h int) {
	kiln.For2(h, w, func(y, x int) {
		left, across, down := x*step>>7, x*step&127, y*37&127
		for c := range 4 {
			top := int(src[4*(y*srcW+left)+c])*(128-across) + int(src[4*(y*srcW+left+1)+c])*across
			bottom := int(src[4*((y+1)*srcW+left)+c])*(128-across) + int(src[4*((y+1)*srcW+left+1)+c])*across
			dst[4*(y*w+x)+c] = uint8((top*(128-down) + bottom*down + 1<<13) >> 14)
		}
	})
}

//kiln:kernel
func anyChannels(src, dst []uint8, w, h, channels int) {
	kiln.For2(h, w, func(y, x int) {
		for c := range channels {
			dst[(y*w+x)*channels+c] = src[(y*w+x)*channels+c] + uint8(c) // fault: channel
		}
	})
}

func TestPixelsOfSeveralChannels(t *testing.T) {
	t.Parallel()
	const rows = 3
	compare(t, "zoomed", zoomed, zoomedOn, func(d *data) args {
		step := []int{50, 200, 700}[d.n%3]
		srcW := d.n*step>>7 + 2
		return args{noise[uint8](d, 4*(rows+1)*srcW), zeros[uint8](d, 4*rows*d.n), srcW, step, d.n, rows}
	}, at(0, 1, 48, 49, 50, 99))
	pixels := func(lacks int) func(*data) args {
		return func(d *data) args {
			channels := d.n % 6
			return args{noise[uint8](d, rows*d.n*channels-lacks), zeros[uint8](d, rows*d.n*channels), d.n, rows, channels}
		}
	}
	compare(t, "counted at run time", anyChannels, anyChannelsOn, pixels(0), at(3, 4, 72, 73, 74, 75, 76, 77))
	compare(t, "short", anyChannels, anyChannelsOn, pixels(1), at(75, 76, 77), faultsAt("channel"))
}

//kiln:kernel
func bestMatches(frame, reference []uint8, keys []uint64, best []int, shifts, stride int) {
	kiln.For(len(best), func(b int) {
		least := math.MaxInt
		for shift := range shifts {
			sum := 0
			for y := range 14 {
				for x := 16 * b; x < 16*b+16; x++ {
					sum += num.Abs(int(frame[y*stride+x]) - int(reference[y*stride+x+shift])) // fault: window
				}
			}
			for y := range 7 {
				for x := range 8 {
					sum += num.Abs(int(frame[y*stride+8*b+x]) - int(reference[y*stride+8*b+x+shift]))
				}
			}
			least = min(least, sum)
		}
		best[b] = least
	})
	kiln.For(len(best), func(b int) {
		var most uint64
		for k := range shifts {
			most = max(most, uint64(frame[k])^keys[b]) // fault: key
		}
		best[b] += int(most >> 20)
	})
}

func TestChecksAtTheCornersOfABox(t *testing.T) {
	t.Parallel()
	matches := func(shifts, lessReference, lessKeys int) func(d *data) args {
		return func(d *data) args {
			stride := 16*d.n + 5
			reference := noise[uint8](d, 13*stride+16*d.n+shifts-1-lessReference)
			return args{noise[uint8](d, 14*stride), reference, noise[uint64](d, max(0, d.n-lessKeys)), zeros[int](d, d.n), shifts, stride}
		}
	}
	compare(t, "whole", bestMatches, bestMatchesOn, matches(5, 0, 0), at(0, 1, 3, 37))
	compare(t, "no rounds, so no loads", bestMatches, bestMatchesOn, matches(0, 9, 99), at(1, 37))
	compare(t, "the last corner", bestMatches, bestMatchesOn, matches(5, 1, 0), at(1, 37), faultsAt("window"))
	compare(t, "a fixed load", bestMatches, bestMatchesOn, matches(5, 0, 1), at(1, 37), faultsAt("key"))
}
