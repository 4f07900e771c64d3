//go:build excerpts

package conformance

import (
	"image"
	"image/color"
	"sort"
	"strconv"
	"strings"
	"testing"

	"github.com/kiln/kiln"
)

//kiln:kernel
func builtAndSorted(x []int32, out []int) {
	sort.Slice(x, func(i, j int) bool { return x[i]/8 < x[j]/8 })
	signs := []string{"-", "+"}
	sort.SliceStable(signs, func(i, j int) bool { return signs[i] < signs[j] })
	var b strings.Builder
	for i, v := range x {
		b.WriteByte('0' + byte(v%11))
		out[i], _ = strconv.Atoi(signs[i%2] + b.String()[max(0, i-2):])
	}
}

//kiln:kernel
func setPixels(dst *image.Gray, src []color.NRGBA) {
	kiln.For(len(src), func(i int) { dst.Set(i, 0, src[i]) })
}

func TestPrivatePartsOfPackages(t *testing.T) {
	t.Parallel()
	large := sparing("x86-64", "x86-64-simd", "x86-64-v2", "x86-64-v2-simd", "x86-64-v3", "x86-64-v4-simd", "vulkan", "cuda")
	compare(t, "colour model", setPixels, setPixelsOn, func(d *data) args {
		return args{&image.Gray{Pix: zeros[uint8](d, d.n), Stride: d.n, Rect: image.Rect(0, 0, d.n, 1)}, indexed(d, d.n, func(i int) color.NRGBA {
			return color.NRGBA{R: uint8(3 * i), G: uint8(i * i), B: 9, A: uint8(255 - i)}
		})}
	}, at(65), large)
	compare(t, "sort and build", builtAndSorted, builtAndSortedOn, func(d *data) args {
		return args{integers[int32](d, d.n, 0, 60), zeros[int](d, d.n)}
	}, at(0, 65), large)
}
