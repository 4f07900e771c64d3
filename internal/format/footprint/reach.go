// Package footprint describes the memory that a kernel can get at from its arguments
// and package variables, and finds that memory in a launch.
package footprint

import "unsafe"

// Kind is how a place is reached.
type Kind uint8

// The kinds of place. The first two are roots.
const (
	Args    Kind = iota // the struct of arguments and results
	Var                 // a package variable
	Pointer             // what a pointer in the parent points at
	Slice               // the elements of a slice in the parent
	Field               // the layout.Storage that a pointer in the parent points at
)

// Map is a graph of places. A Parent comes before its children, so every cycle passes through some place's Others.
type Map struct {
	Places []Place
	// Classes counts the sets of fields that can meet in one variable, and so must share a layout.
	Classes int
}

// Place is all the memory that one path of members, elements and pointers leads to, or in linked data, all that one member does.
type Place struct {
	Kind Kind
	Name string // the path as Go would spell it, such as "sim.grids[]"
	// Parent is an index into Places. For a Var it is the index into the table of variables.
	Parent int
	// Others has further parents, which hold the pointer where Parent does. In a list the place of next is among its own.
	Others []int
	// Offset is where the pointer lies in the parent, or in each of its elements. Repeats has the arrays that it lies in.
	Offset  int64
	Repeats []Repeat
	// Size is that of the memory, or of one element of a slice. For a field it is zero.
	Size int64
	// Reads and Writes tell what the kernel may do there; for a field, to its cells. An atomic does both.
	Reads, Writes bool
	// Capacity tells that a slice may be resliced past its length.
	Capacity bool
	Class    int // of a field
	// Type is set where the pointer is an interface's second word, and leads here only for one dynamic type.
	// It is one more than the index of the variable that holds that type's address.
	Type int
	// Itab tells that the interface has methods, so that its first word leads to an itab and not to the type.
	Itab bool
}

// ItabType is where one of Go's itabs has the address of the dynamic type.
const ItabType = 8

// Repeat is an array on the way to a pointer.
type Repeat struct{ Count, Stride int64 }

// IsRoot reports whether no pointer leads to the place.
func (p *Place) IsRoot() bool { return p.Kind <= Var }

// Parents returns all the places that lead to p.
func (p *Place) Parents() []int {
	if p.IsRoot() {
		return nil
	}
	return append([]int{p.Parent}, p.Others...)
}

// IsDynamic reports whether the way to a place passes through linked data or an interface.
func (m *Map) IsDynamic(place int) bool {
	p := &m.Places[place]
	return !p.IsRoot() && (p.Others != nil || p.Type != 0 || m.IsDynamic(p.Parent))
}

// Object is the memory of a place in one launch. A place has any number, and they may overlap.
type Object struct {
	Place int
	// Holder is the address of the pointer that leads here, and nil for a root.
	Holder unsafe.Pointer
	Start  unsafe.Pointer
	// Count is the number of a slice's elements that the kernel can reach, which may be zero. Otherwise it is 1.
	Count int64
}
