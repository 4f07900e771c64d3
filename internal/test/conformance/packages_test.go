//go:build excerpts

package conformance

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"image"
	"image/color"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"sort"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/kiln/kiln"
)

// rowWidth is past the length at which the standard sort stops inserting.
const rowWidth = 29

type ranked struct{ key, was int32 }

// sortedRows also has the order of equal keys, which only the same algorithm gives.
//
//kiln:kernel
func sortedRows(pairs []ranked) {
	kiln.For(len(pairs)/rowWidth, func(i int) {
		slices.SortFunc(pairs[i*rowWidth:][:rowWidth], func(a, b ranked) int { return cmp.Compare(a.key, b.key) })
	})
}

//kiln:kernel
func searchedSlices(out [][6]int, sorted, x []int32) {
	kiln.For(len(x), func(i int) {
		at, found := slices.BinarySearch(sorted, x[i])
		if !found {
			at = -at
		}
		near, sum := x[i:min(i+5, len(x))], 0
		for j, v := range slices.Backward(near) {
			sum += j * int(v)
		}
		out[i] = [6]int{
			at, sort.Search(len(sorted), func(j int) bool { return sorted[j] > x[i] }),
			slices.Index(near, 3), int(cmp.Or(x[i]&1, slices.Max(near))), slices.Compare(near, sorted), sum,
		}
	})
}

//kiln:kernel
func complexFunctions(out [][2]complex128, re, im []float64) {
	kiln.For(len(re), func(i int) {
		z := complex(re[i], im[i])
		out[i] = [2]complex128{cmplx.Exp(cmplx.Conj(z)), cmplx.Sqrt(z)}
	})
}

//kiln:kernel
func seededStreams(out []uint64, shared *rand.PCG) uint64 {
	kiln.For(len(out), func(i int) {
		stream := rand.NewPCG(uint64(i), 7)
		out[i] = stream.Uint64() ^ stream.Uint64()>>1
	})
	return shared.Uint64()
}

//kiln:kernel
func throughInterfaces(out [][3]float64, src *image.NRGBA) {
	kiln.For(len(out), func(i int) {
		random := rand.New(rand.NewPCG(uint64(i), 7))
		var m image.Image = src
		r, _, _, a := m.At(i, 0).RGBA()
		out[i] = [3]float64{random.NormFloat64(), float64(random.IntN(i + 1)), float64(r + a)}
	})
}

//kiln:kernel
func convertedImage(dst *image.Gray, src *image.RGBA) {
	box := src.Bounds().Intersect(dst.Rect).Inset(-1)
	kiln.For2(box.Dy(), box.Dx(), func(i, j int) {
		p := box.Min.Add(image.Pt(j, i))
		c := src.RGBAAt(p.X, p.Y)
		y, cb, _ := color.RGBToYCbCr(c.R, c.G, c.B)
		dst.SetGray(p.X, p.Y, color.Gray{Y: y ^ cb})
	})
}

//kiln:kernel
func decodedBytes(out [][5]uint64, text []byte) {
	kiln.For(len(text)-8, func(i int) {
		rest := text[i:]
		r, size := utf8.DecodeRune(rest)
		varying, n := binary.Uvarint(rest)
		var word [4]byte
		binary.BigEndian.PutUint32(word[:], binary.LittleEndian.Uint32(rest))
		if unicode.IsLetter(r) {
			r = -r
		}
		out[i] = [5]uint64{uint64(r), uint64(size), varying, uint64(n), uint64(binary.NativeEndian.Uint32(word[:]))}
	})
}

//kiln:kernel
func shortWord(text []byte) uint64 {
	return binary.LittleEndian.Uint64(text[:3]) // fault: within a package
}

//kiln:kernel
func leastOfNone(x []int32) int32 {
	return slices.Min(x[:0]) // fault: a package's panic
}

//kiln:kernel
func searchedText(out [][4]int, raw []byte, text string) {
	kiln.For(len(text), func(i int) {
		before, _, _ := strings.Cut(text[i:], "€\xff")
		word := raw[i/2 : min(i/2+i%4, len(raw))]
		out[i] = [4]int{len(before), strings.IndexRune(before, 'ß'), bytes.Compare(raw[i:], word), bytes.IndexAny(word, "zé")}
	})
}

//kiln:kernel
func editedSlices(x []int32) {
	kiln.For(len(x)/8, func(i int) {
		row := x[8*i:][:6:8]
		row = slices.Insert(row, i%6, row[1:3]...)
		slices.Reverse(slices.Compact(slices.Delete(row, 0, i%3)))
	})
}

func mixedText(d *data) []byte {
	const sample = "aé €\xff\t𝄞ǅß\xe2\x82 Ωz"
	return indexed(d, d.n, func(i int) byte { return sample[i%len(sample)] })
}

func TestOtherPackages(t *testing.T) {
	few := at(0, 9, 65, 1003)
	// These are slow to compile, and the back ends see nothing in them that other kernels lack.
	large := sparing("x86-64", "x86-64-simd", "x86-64-v2", "x86-64-v2-simd", "x86-64-v3", "x86-64-v4-simd", "vulkan", "cuda")
	compare(t, "sorts", sortedRows, sortedRowsOn, func(d *data) args {
		keys := integers[int32](d, d.n, 0, 5)
		return args{indexed(d, d.n, func(i int) ranked { return ranked{keys[i], int32(i)} })}
	}, few, large)
	compare(t, "searches", searchedSlices, searchedSlicesOn, func(d *data) args {
		return args{zeros[[6]int](d, d.n), indexed(d, 20, func(i int) int32 { return int32(i / 2 * 3) }), integers[int32](d, d.n, -2, 33)}
	}, few)
	compare(t, "cmplx", complexFunctions, complexFunctionsOn, func(d *data) args {
		return args{zeros[[2]complex128](d, d.n), reals[float64](d, d.n, -3, 3), reals[float64](d, d.n, 0.5, 3)}
	}, few, large, within(1e-13))
	compare(t, "PCG", seededStreams, seededStreamsOn, func(d *data) args { return args{zeros[uint64](d, d.n), rand.NewPCG(1, 2)} }, few)
	compare(t, "interfaces", throughInterfaces, throughInterfacesOn, func(d *data) args {
		return args{zeros[[3]float64](d, d.n), &image.NRGBA{Pix: noise[uint8](d, 4*d.n), Stride: 4 * d.n, Rect: image.Rect(0, 0, d.n, 1)}}
	}, few, large, within(1e-13))
	compare(t, "image", convertedImage, convertedImageOn, func(d *data) args {
		box := image.Rect(-2, 3, d.n-2, 6)
		return args{&image.Gray{Pix: zeros[uint8](d, 3*d.n), Stride: d.n, Rect: box}, &image.RGBA{Pix: noise[uint8](d, 12*d.n), Stride: 4 * d.n, Rect: box}}
	}, few)
	compare(t, "bytes", decodedBytes, decodedBytesOn, func(d *data) args { return args{zeros[[5]uint64](d, d.n), mixedText(d)} }, few)
	compare(t, "text", searchedText, searchedTextOn, func(d *data) args { return args{zeros[[4]int](d, d.n), mixedText(d), string(mixedText(d))} }, few, large)
	compare(t, "edits", editedSlices, editedSlicesOn, func(d *data) args { return args{integers[int32](d, d.n, 0, 3)} }, few)
	compare(t, "fault", shortWord, shortWordOn, func(d *data) args { return args{mixedText(d)} }, at(9), faultsAt("within a package"))
	compare(t, "panic", leastOfNone, leastOfNoneOn, func(d *data) args { return args{zeros[int32](d, 1)} }, at(1), faultsAt("a package's panic"))
}
