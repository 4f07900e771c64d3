package kiln

import (
	"github.com/kiln/kiln/internal/atomics"
	"github.com/kiln/kiln/internal/layout"
)

// Field4 is a four-dimensional array of cells. It is otherwise like a [Field1].
type Field4[T any] struct {
	_       [0]*T // shows T to reflection, and forbids conversions between cell types
	storage *layout.Storage
}

// NewField4 returns a dense, row-major field of zeroed cells.
func NewField4[T any](n0, n1, n2, n3 int, opts ...FieldOption) *Field4[T] {
	return &Field4[T]{storage: newDense[T](opts, n0, n1, n2, n3)}
}

// Wrap4 returns a row-major field whose cells are data, with no copy.
// The length of data must be n0*n1*n2*n3, unless a [Stride] is given.
func Wrap4[T any](data []T, n0, n1, n2, n3 int, opts ...FieldOption) *Field4[T] {
	return &Field4[T]{storage: wrapDense(data, opts, n0, n1, n2, n3)}
}

// Shape returns the number of cells along each axis.
func (f *Field4[T]) Shape() (n0, n1, n2, n3 int) {
	d := f.storage.Live()
	return d.Shape[0], d.Shape[1], d.Shape[2], d.Shape[3]
}

// At returns a cell's value.
func (f *Field4[T]) At(i, j, k, l int) T { return *f.cell(i, j, k, l) }

// Set replaces a cell's value.
func (f *Field4[T]) Set(i, j, k, l int, v T) { *f.cell(i, j, k, l) = v }

// AtomicAdd is [AtomicAdd] on each number in a cell, one after another. The
// numbers must have 32 or 64 bits; a complex number counts as two floats.
func (f *Field4[T]) AtomicAdd(i, j, k, l int, v T) (old T) {
	return atomics.Members(atomics.OpAdd, f.cell(i, j, k, l), v)
}

// AtomicMin is [AtomicMin] on each number in a cell, like [Field4.AtomicAdd].
func (f *Field4[T]) AtomicMin(i, j, k, l int, v T) (old T) {
	return atomics.Members(atomics.OpMin, f.cell(i, j, k, l), v)
}

// AtomicMax is [AtomicMax] on each number in a cell, like [Field4.AtomicAdd].
func (f *Field4[T]) AtomicMax(i, j, k, l int, v T) (old T) {
	return atomics.Members(atomics.OpMax, f.cell(i, j, k, l), v)
}

// For is a parallel loop over all cells, like [For].
func (f *Field4[T]) For(body func(i, j, k, l int)) {
	n0, n1, n2, n3 := f.Shape()
	for4(n0, n1, n2, n3, body)
}

// Fill sets every cell to v.
func (f *Field4[T]) Fill(v T) { layout.Fill(f.storage, 4, v) }

// Slice returns the cells in row-major order, with no copy.
// With a [Stride] it includes the gaps between rows.
func (f *Field4[T]) Slice() []T { return layout.Cells[T](f.storage, 4) }

// Destroy lets go of the field's memory. Any later use is an error in a
// launch, and a panic outside one. No launch may be using the field.
func (f *Field4[T]) Destroy() { f.storage.Destroy() }

func (f *Field4[T]) cell(i, j, k, l int) *T {
	d := f.storage.Live()
	return layout.Cell[T](d, d.Step(0, i)+d.Step(1, j)+d.Step(2, k)+d.Step(3, l))
}
