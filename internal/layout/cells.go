package layout

import (
	"fmt"
	"math"
	"reflect"
	"unsafe"
)

// New returns zeroed storage. It panics if the shape or T is unfit for a field.
func New[T any](shape ...int) *Storage {
	d, cells := describe[T](shape, shape[len(shape)-1])
	d.Data = bytesOf(make([]T, cells))
	return d
}

// Wrap returns storage in data, whose rows start rowStride cells apart. The
// gap after the last row may be missing. It panics if the sizes disagree.
func Wrap[T any](data []T, rowStride int, shape ...int) *Storage {
	d, most := describe[T](shape, rowStride)
	least := usedCells(d, len(shape))
	switch {
	case least <= len(data) && len(data) <= most:
	case least == most:
		panic(fmt.Sprintf("kiln: a field of shape %v needs a slice of length %d, not %d", shape, most, len(data)))
	default:
		panic(fmt.Sprintf("kiln: a field of shape %v and stride %d needs a slice of length %d to %d, not %d",
			shape, rowStride, least, most, len(data)))
	}
	d.Data = bytesOf(data[:least])
	return d
}

// describe returns a Storage without memory, and its number of cells, gaps included.
func describe[T any](shape []int, rowStride int) (*Storage, int) {
	cell := reflect.TypeFor[T]()
	if hasPointers(cell) {
		panic(fmt.Sprintf("kiln: a field's cells cannot hold pointers, as %v does", cell))
	}
	for _, n := range shape {
		if n < 0 {
			panic(fmt.Sprintf("kiln: a field's shape cannot be negative, as %v is", shape))
		}
	}
	last := len(shape) - 1
	if rowStride < shape[last] {
		panic(fmt.Sprintf("kiln: stride %d is less than a row of a field of shape %v", rowStride, shape))
	}
	d := new(Storage)
	copy(d.Shape[:], shape)
	cells := 1
	for axis := last; axis >= 0; axis-- {
		n := shape[axis]
		if axis == last {
			n = rowStride
		}
		if n > 0 && cells > math.MaxInt/max(1, int(cell.Size()))/n {
			panic(fmt.Sprintf("kiln: a field of %v with shape %v is too large", cell, shape))
		}
		d.Stride[axis] = cells
		cells *= n
	}
	return d, cells
}

// usedCells returns the distance from the first cell to just past the last.
func usedCells(d *Storage, rank int) int {
	cells := 1
	for axis, n := range d.Shape[:rank] {
		if n == 0 {
			return 0
		}
		cells += (n - 1) * d.Stride[axis]
	}
	return cells
}

func hasPointers(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return hasPointers(t.Elem())
	case reflect.Struct:
		for f := range t.Fields() {
			if hasPointers(f.Type) {
				return true
			}
		}
		return false
	default:
		return t.Kind() > reflect.Complex128 // the kinds up to it are bool and the numbers
	}
}

func bytesOf[T any](cells []T) []byte {
	first := unsafe.SliceData(cells)
	return unsafe.Slice((*byte)(unsafe.Pointer(first)), uintptr(len(cells))*unsafe.Sizeof(*first))
}

// Live returns d, and panics if it is nil or destroyed.
func (d *Storage) Live() *Storage {
	if d.Destroyed {
		panic(DestroyedMessage)
	}
	return d
}

// Step returns how many cells lie before index i of an axis. It panics as a slice does if i is out of range.
func (d *Storage) Step(axis, i int) int {
	_ = unsafe.Slice(&struct{}{}, d.Shape[axis])[i]
	return i * d.Stride[axis]
}

// Destroy drops the memory, and makes every later use panic.
func (d *Storage) Destroy() { *d = Storage{Destroyed: true} }

// Cell returns the cell at a sum of Steps, one for each axis.
func Cell[T any](d *Storage, steps int) *T {
	var cell T
	return (*T)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(d.Data)), uintptr(steps)*unsafe.Sizeof(cell)))
}

// Cells returns the memory from the first cell to the last, with any gaps between rows.
func Cells[T any](d *Storage, rank int) []T {
	return unsafe.Slice(Cell[T](d.Live(), 0), usedCells(d, rank))
}

// Fill sets every cell to v, and leaves the gaps between rows alone.
func Fill[T any](d *Storage, rank int, v T) {
	cells := Cells[T](d, rank)
	length, stride := len(cells), len(cells)
	if rank > 1 {
		length, stride = d.Shape[rank-1], d.Stride[rank-2]
	}
	for ; len(cells) > 0; cells = cells[min(stride, len(cells)):] {
		for i := range cells[:length] {
			cells[i] = v
		}
	}
}
