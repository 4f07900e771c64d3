package ir

import (
	"math"
	"strconv"
)

// Kind is the type of one lane.
type Kind uint8

// Type is a scalar or a vector. Integers have no sign; operations do.
type Type struct {
	Kind  Kind
	Lanes uint8 // zero for a scalar
}

// The scalar types. A Bool takes one byte in memory.
var (
	Bool = Type{Kind: 1}
	I8   = Type{Kind: 2}
	I16  = Type{Kind: 3}
	I32  = Type{Kind: 4}
	I64  = Type{Kind: 5}
	F32  = Type{Kind: 6}
	F64  = Type{Kind: 7}
	Ptr  = Type{Kind: 8}
)

var kinds = [...]struct {
	name string
	size int64
}{{"void", 0}, {"bool", 1}, {"i8", 1}, {"i16", 2}, {"i32", 4}, {"i64", 8}, {"f32", 4}, {"f64", 8}, {"ptr", 8}}

// IntType returns the integer type of 8, 16, 32 or 64 bits.
func IntType(bits int) Type {
	switch bits {
	case 8:
		return I8
	case 16:
		return I16
	case 32:
		return I32
	}
	return I64
}

// Size returns the bytes that one lane takes in memory.
func (t Type) Size() int64 { return kinds[t.Kind].size }

// Bits returns the width of one lane in memory.
func (t Type) Bits() int { return 8 * int(t.Size()) }

// IsBool reports whether the lanes are booleans.
func (t Type) IsBool() bool { return t.Kind == Bool.Kind }

// IsInt reports whether the lanes are integers.
func (t Type) IsInt() bool { return I8.Kind <= t.Kind && t.Kind <= I64.Kind }

// IsFloat reports whether the lanes are floats.
func (t Type) IsFloat() bool { return t.Kind == F32.Kind || t.Kind == F64.Kind }

// IsPtr reports whether the lanes are pointers.
func (t Type) IsPtr() bool { return t.Kind == Ptr.Kind }

// IsVector reports whether t has lanes.
func (t Type) IsVector() bool { return t.Lanes != 0 }

// Scalar returns the type of one lane.
func (t Type) Scalar() Type { return Type{Kind: t.Kind} }

// Vector returns t with the given number of lanes.
func (t Type) Vector(lanes int) Type {
	if lanes > math.MaxUint8 {
		panic("a vector has too many lanes")
	}
	return Type{t.Kind, uint8(lanes)}
}

// Like returns t with as many lanes as u.
func (t Type) Like(u Type) Type { return Type{t.Kind, u.Lanes} }

func (t Type) String() string {
	if t.IsVector() {
		return kinds[t.Kind].name + "x" + strconv.Itoa(int(t.Lanes))
	}
	return kinds[t.Kind].name
}
