package kiln

import (
	"github.com/kiln/kiln/internal/atomics"
	"github.com/kiln/kiln/internal/layout"
)

// Field3 is a three-dimensional array of cells. It is otherwise like a [Field1].
type Field3[T any] struct {
	_       [0]*T // shows T to reflection, and forbids conversions between cell types
	storage *layout.Storage
}

// NewField3 returns a dense, row-major field of zeroed cells.
func NewField3[T any](n0, n1, n2 int, opts ...FieldOption) *Field3[T] {
	return &Field3[T]{storage: newDense[T](opts, n0, n1, n2)}
}

// Wrap3 returns a row-major field whose cells are data, with no copy.
// The length of data must be n0*n1*n2, unless a [Stride] is given.
func Wrap3[T any](data []T, n0, n1, n2 int, opts ...FieldOption) *Field3[T] {
	return &Field3[T]{storage: wrapDense(data, opts, n0, n1, n2)}
}

// Shape returns the number of cells along each axis.
func (f *Field3[T]) Shape() (n0, n1, n2 int) {
	d := f.storage.Live()
	return d.Shape[0], d.Shape[1], d.Shape[2]
}

// At returns a cell's value.
func (f *Field3[T]) At(i, j, k int) T { return *f.cell(i, j, k) }

// Set replaces a cell's value.
func (f *Field3[T]) Set(i, j, k int, v T) { *f.cell(i, j, k) = v }

// AtomicAdd is [AtomicAdd] on each number in a cell, one after another. The
// numbers must have 32 or 64 bits; a complex number counts as two floats.
func (f *Field3[T]) AtomicAdd(i, j, k int, v T) (old T) {
	return atomics.Members(atomics.OpAdd, f.cell(i, j, k), v)
}

// AtomicMin is [AtomicMin] on each number in a cell, like [Field3.AtomicAdd].
func (f *Field3[T]) AtomicMin(i, j, k int, v T) (old T) {
	return atomics.Members(atomics.OpMin, f.cell(i, j, k), v)
}

// AtomicMax is [AtomicMax] on each number in a cell, like [Field3.AtomicAdd].
func (f *Field3[T]) AtomicMax(i, j, k int, v T) (old T) {
	return atomics.Members(atomics.OpMax, f.cell(i, j, k), v)
}

// For is a parallel loop over all cells, like [For].
func (f *Field3[T]) For(body func(i, j, k int)) {
	n0, n1, n2 := f.Shape()
	For3(n0, n1, n2, body)
}

// Fill sets every cell to v.
func (f *Field3[T]) Fill(v T) { layout.Fill(f.storage, 3, v) }

// Slice returns the cells in row-major order, with no copy.
// With a [Stride] it includes the gaps between rows.
func (f *Field3[T]) Slice() []T { return layout.Cells[T](f.storage, 3) }

// Destroy lets go of the field's memory. Any later use is an error in a
// launch, and a panic outside one. No launch may be using the field.
func (f *Field3[T]) Destroy() { f.storage.Destroy() }

func (f *Field3[T]) cell(i, j, k int) *T {
	d := f.storage.Live()
	return layout.Cell[T](d, d.Step(0, i)+d.Step(1, j)+d.Step(2, k))
}
