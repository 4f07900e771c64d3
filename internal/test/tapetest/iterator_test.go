package tapetest

import (
	"iter"
	"testing"

	"github.com/kiln/kiln"
)

type branch struct {
	left, right *branch
	cell        int
}

func (b *branch) values(x *line) iter.Seq[float64] {
	return func(yield func(float64) bool) {
		if b == nil || !yield(x.At(b.cell)) {
			return
		}
		for _, child := range [...]*branch{b.left, b.right} {
			for v := range child.values(x) {
				if !yield(v) {
					return
				}
			}
		}
	}
}

//kiln:kernel
func foldBranches(y, x *line, root *branch) {
	y.For(func(i int) {
		s := 0.0
		for v := range root.values(x) {
			s = s*x.At(i) + v
		}
		y.Set(i, s)
	})
}

func TestAnIteratorThatRangesOverItself(t *testing.T) {
	x, y := zeros(5), zeros(3)
	root := &branch{&branch{nil, &branch{cell: 3}, 1}, &branch{cell: 2}, 4}
	trial{numbers: numbers1(x, y), run: func(t kiln.Target) error { return foldBranchesOn(t, y, x, root) }}.check(t, usual)
}
