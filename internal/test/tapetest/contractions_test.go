package tapetest

import (
	"math"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/num"
)

//kiln:kernel
func matrixProduct(c, a, b *grid) {
	c.For(func(i, j int) {
		_, depth := a.Shape()
		sum := 0.0
		for k := range depth {
			sum += a.At(i, k) * b.At(k, j)
		}
		c.Set(i, j, sum)
	})
}

func factors(rows, depth, columns int) (c, a, b *grid) {
	return kiln.NewField2[float64](rows, columns), kiln.NewField2[float64](rows, depth), kiln.NewField2[float64](depth, columns)
}

func TestMatrixProduct(t *testing.T) {
	// The last has sums that are too long for a thread.
	for _, size := range [][3]int{{1, 1, 1}, {2, 0, 1}, {1, 2, 2}, {19, 17, 21}, {1030, 1, 1}} {
		c, a, b := factors(size[0], size[1], size[2])
		trial{numbers: numbers2(c, a, b), run: func(t kiln.Target) error { return matrixProductOn(t, c, a, b) }}.check(t, everywhere)
	}
}

func TestAProductThatIsNotSeededSpreadsNoNaN(t *testing.T) {
	for _, on := range everywhere {
		c, a, b := factors(2, 2, 2)
		a.Fill(2)
		b.Fill(3)
		b.Set(1, 1, math.Inf(1))
		tape := kiln.NewTape(on.Program)
		succeed(t, matrixProductOn(tape, c, a, b))
		c.Grad().Set(0, 0, 1)
		c.Grad().Set(1, 1, 1)
		succeed(t, tape.Backward())
		got := [...]float64{a.Grad().At(0, 0), a.Grad().At(0, 1), a.Grad().At(1, 1), b.Grad().At(1, 1)}
		if want := [...]float64{3, 3, math.Inf(1), 2}; got != want {
			t.Errorf("%s: the gradients are %v, want %v", on.Name, got, want)
		}
	}
}

type block = [9][9]float64

// multiplyBlocks can fill x again on the way back. It cannot do so for y, which it overwrites.
//
//kiln:kernel
func multiplyBlocks(c, a, b *kiln.Field1[block]) {
	c.For(func(e int) {
		x, y := a.At(e), b.At(e)
		var z block
		for i := range 9 {
			for j := range 9 {
				for k := range 9 {
					z[i][j] += x[i][k] * y[k][j]
				}
			}
		}
		for i := range 9 {
			for j := range 9 {
				if z[j][i] > 0 {
					y[i][j] *= z[i][j]
				}
			}
		}
		c.Set(e, y)
	})
}

func TestProductsOfAnIterationsArrays(t *testing.T) {
	a, b, c := kiln.NewField1[block](2), kiln.NewField1[block](2), kiln.NewField1[block](2)
	trial{numbers: numbers1(a, b, c), run: func(t kiln.Target) error { return multiplyBlocksOn(t, c, a, b) }}.check(t, usual)
}

// The constant factors of these rules meet in a row, in sums, and at a branch.
//
//kiln:kernel fastmath
func attract(y, x *line) {
	x.For(func(i int) {
		sum := 0.0
		for j := range x.Shape() {
			d := x.At(j) - x.At(i)
			r := 1 / num.Sqrt(d*d+x.At(j)*x.At(j)+0.5)
			cube := r * r * r
			if j%2 == 0 {
				cube = cube * (cube * cube) * num.Sqrt(cube)
			}
			sum += d*cube + (r*r - num.Sqrt(r))
		}
		y.Set(i, sum)
	})
}

func TestAllPairs(t *testing.T) {
	x, y := zeros(19), zeros(19)
	trial{numbers: numbers1(x, y), run: func(t kiln.Target) error { return attractOn(t, y, x) }}.check(t, usual)
}
