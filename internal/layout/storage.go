// Package layout describes how fields store their cells.
package layout

// MaxRank is the most axes that a field has.
const MaxRank = 4

// Storage is where a field keeps its cells. A kiln.FieldN is a struct that
// holds one pointer to it, and compiled code reads it in place.
type Storage struct {
	// Data is the memory of the cells, which hold no pointers.
	Data []byte
	// Shape and Stride are set for the field's own axes. Strides count cells, and the last is 1.
	Shape, Stride [MaxRank]int
	// Destroyed is set once the field may no longer be used.
	Destroyed bool
	// Layout is nil for a row-major field.
	Layout *Description
}

// What a field's faults say, as Go and compiled alike. An index out of range is worded as for a slice.
const DestroyedMessage = "kiln: use of a destroyed field"
