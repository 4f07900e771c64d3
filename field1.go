package kiln

import (
	"github.com/kiln/kiln/internal/atomics"
	"github.com/kiln/kiln/internal/layout"
)

// Field1 is a one-dimensional array of cells, which hold no pointers.
//
// A field belongs to no [Program] and is freed by the garbage collector.
// Kernels can call all its methods but Slice and Destroy. Outside kernels
// misuse panics, as with slices.
type Field1[T any] struct {
	_       [0]*T // shows T to reflection, and forbids conversions between cell types
	storage *layout.Storage
}

// NewField1 returns a dense field of zeroed cells.
func NewField1[T any](n0 int, opts ...FieldOption) *Field1[T] {
	return &Field1[T]{storage: newDense[T](opts, n0)}
}

// Wrap1 returns a field whose cells are data, with no copy.
// The length of data must be n0.
func Wrap1[T any](data []T, n0 int, opts ...FieldOption) *Field1[T] {
	return &Field1[T]{storage: wrapDense(data, opts, n0)}
}

// Shape returns the number of cells.
func (f *Field1[T]) Shape() (n0 int) {
	d := f.storage.Live()
	return d.Shape[0]
}

// At returns a cell's value.
func (f *Field1[T]) At(i int) T { return *f.cell(i) }

// Set replaces a cell's value.
func (f *Field1[T]) Set(i int, v T) { *f.cell(i) = v }

// AtomicAdd is [AtomicAdd] on each number in a cell, one after another. The
// numbers must have 32 or 64 bits; a complex number counts as two floats.
func (f *Field1[T]) AtomicAdd(i int, v T) (old T) {
	return atomics.Members(atomics.OpAdd, f.cell(i), v)
}

// AtomicMin is [AtomicMin] on each number in a cell, like [Field1.AtomicAdd].
func (f *Field1[T]) AtomicMin(i int, v T) (old T) {
	return atomics.Members(atomics.OpMin, f.cell(i), v)
}

// AtomicMax is [AtomicMax] on each number in a cell, like [Field1.AtomicAdd].
func (f *Field1[T]) AtomicMax(i int, v T) (old T) {
	return atomics.Members(atomics.OpMax, f.cell(i), v)
}

// For is a parallel loop over all cells, like [For].
func (f *Field1[T]) For(body func(i int)) {
	n0 := f.Shape()
	For(n0, body)
}

// Fill sets every cell to v.
func (f *Field1[T]) Fill(v T) { layout.Fill(f.storage, 1, v) }

// Slice returns the cells, with no copy.
func (f *Field1[T]) Slice() []T { return layout.Cells[T](f.storage, 1) }

// Destroy lets go of the field's memory. Any later use is an error in a
// launch, and a panic outside one. No launch may be using the field.
func (f *Field1[T]) Destroy() { f.storage.Destroy() }

func (f *Field1[T]) cell(i int) *T {
	d := f.storage.Live()
	return layout.Cell[T](d, d.Step(0, i))
}
