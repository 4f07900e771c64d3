//go:build excerpts

package conformance

import (
	"image"
	"image/color"
	"math/rand/v2"
	"sort"
	"testing"

	"github.com/kiln/kiln"
)

type byLastDigit []uint32

func (s byLastDigit) Len() int           { return len(s) }
func (s byLastDigit) Less(i, j int) bool { return s[i]%10 < s[j]%10 }
func (s byLastDigit) Swap(i, j int)      { s[i], s[j] = s[j], s[i] }

//kiln:kernel
func sampleImage(m image.Image, out []uint32) bool {
	kiln.For(len(out), func(i int) {
		random := rand.New(rand.NewPCG(uint64(i), 1))
		r, _, _, a := m.At(random.IntN(5), i%4).RGBA()
		out[i] = r + a
	})
	return sort.IsSorted(byLastDigit(out))
}

func TestPackagesThroughInterfaces(t *testing.T) {
	t.Parallel()
	gray, coloured := image.NewGray(image.Rect(0, 0, 4, 4)), image.NewNRGBA(image.Rect(1, 1, 5, 5))
	for i := range 16 {
		gray.Pix[i], coloured.Pix[4*i], coloured.Pix[4*i+3] = uint8(9*i), uint8(7*i), 200
	}
	compare(t, "images", sampleImage, sampleImageOn, func(d *data) args {
		return args{[]image.Image{gray, coloured, image.NewUniform(color.Gray16{Y: 300})}[d.n%3], zeros[uint32](d, d.n)}
	}, at(1, 17, 33), sparing("vulkan"))
}
