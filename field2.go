package kiln

import (
	"github.com/kiln/kiln/internal/atomics"
	"github.com/kiln/kiln/internal/layout"
)

// Field2 is a two-dimensional array of cells. It is otherwise like a [Field1].
type Field2[T any] struct {
	_       [0]*T // shows T to reflection, and forbids conversions between cell types
	storage *layout.Storage
}

// NewField2 returns a dense, row-major field of zeroed cells.
func NewField2[T any](n0, n1 int, opts ...FieldOption) *Field2[T] {
	return &Field2[T]{storage: newDense[T](opts, n0, n1)}
}

// Wrap2 returns a row-major field whose cells are data, with no copy.
// The length of data must be n0*n1, unless a [Stride] is given.
func Wrap2[T any](data []T, n0, n1 int, opts ...FieldOption) *Field2[T] {
	return &Field2[T]{storage: wrapDense(data, opts, n0, n1)}
}

// Shape returns the number of cells along each axis.
func (f *Field2[T]) Shape() (n0, n1 int) {
	d := f.storage.Live()
	return d.Shape[0], d.Shape[1]
}

// At returns a cell's value.
func (f *Field2[T]) At(i, j int) T { return *f.cell(i, j) }

// Set replaces a cell's value.
func (f *Field2[T]) Set(i, j int, v T) { *f.cell(i, j) = v }

// AtomicAdd is [AtomicAdd] on each number in a cell, one after another. The
// numbers must have 32 or 64 bits; a complex number counts as two floats.
func (f *Field2[T]) AtomicAdd(i, j int, v T) (old T) {
	return atomics.Members(atomics.OpAdd, f.cell(i, j), v)
}

// AtomicMin is [AtomicMin] on each number in a cell, like [Field2.AtomicAdd].
func (f *Field2[T]) AtomicMin(i, j int, v T) (old T) {
	return atomics.Members(atomics.OpMin, f.cell(i, j), v)
}

// AtomicMax is [AtomicMax] on each number in a cell, like [Field2.AtomicAdd].
func (f *Field2[T]) AtomicMax(i, j int, v T) (old T) {
	return atomics.Members(atomics.OpMax, f.cell(i, j), v)
}

// For is a parallel loop over all cells, like [For].
func (f *Field2[T]) For(body func(i, j int)) {
	n0, n1 := f.Shape()
	For2(n0, n1, body)
}

// Fill sets every cell to v.
func (f *Field2[T]) Fill(v T) { layout.Fill(f.storage, 2, v) }

// Slice returns the cells in row-major order, with no copy.
// With a [Stride] it includes the gaps between rows.
func (f *Field2[T]) Slice() []T { return layout.Cells[T](f.storage, 2) }

// Destroy lets go of the field's memory. Any later use is an error in a
// launch, and a panic outside one. No launch may be using the field.
func (f *Field2[T]) Destroy() { f.storage.Destroy() }

func (f *Field2[T]) cell(i, j int) *T {
	d := f.storage.Live()
	return layout.Cell[T](d, d.Step(0, i)+d.Step(1, j))
}
