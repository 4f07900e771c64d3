package randkernel

import (
	"fmt"
	"slices"
	"strings"
)

type kind uint8

const (
	boolean kind = iota
	signed
	unsigned
	float
	complexNumber
	array
	structure
)

// typ is a Go type. Equal types are the same pointer.
type typ struct {
	name    string
	kind    kind
	bits    int
	element *typ // of an array, or the parts of a complex number
	length  int
	members []*typ // named M0, M1 and so on
}

var (
	boolType    = &typ{name: "bool", kind: boolean}
	intType     = &typ{name: "int", kind: signed, bits: 64}
	int32Type   = &typ{name: "int32", kind: signed, bits: 32}
	uint8Type   = &typ{name: "uint8", kind: unsigned, bits: 8}
	float32Type = &typ{name: "float32", kind: float, bits: 32}
	float64Type = &typ{name: "float64", kind: float, bits: 64}

	unsignedTypes = []*typ{
		uint8Type, {name: "uint16", kind: unsigned, bits: 16},
		{name: "uint32", kind: unsigned, bits: 32}, {name: "uint64", kind: unsigned, bits: 64},
	}
	integerTypes = append([]*typ{
		intType, int32Type, {name: "int8", kind: signed, bits: 8}, {name: "int16", kind: signed, bits: 16},
		{name: "int64", kind: signed, bits: 64}, {name: "uint", kind: unsigned, bits: 64},
		{name: "uintptr", kind: unsigned, bits: 64},
	}, unsignedTypes...)
	complexTypes = []*typ{
		{name: "complex64", kind: complexNumber, element: float32Type},
		{name: "complex128", kind: complexNumber, element: float64Type},
	}
)

func (t *typ) isInteger() bool { return t.kind == signed || t.kind == unsigned }
func (t *typ) isNumber() bool  { return t.isInteger() || t.kind == float }

// holds reports whether t is part, or has it somewhere inside.
func (t *typ) holds(part *typ) bool {
	return t == part || t.kind == array && t.element.holds(part) ||
		slices.ContainsFunc(t.members, func(m *typ) bool { return m.holds(part) })
}

func (g *generator) chooseTypes() {
	g.digest = pick(g, unsignedTypes[2], unsignedTypes[2], unsignedTypes[1], int32Type, intType)
	g.integers = []*typ{intType, pick(g, integerTypes...), pick(g, integerTypes...)}
	if g.chance(15) {
		named := *pick(g, integerTypes...)
		underlying := named.name
		named.name = g.globalName("Named")
		g.declare("type %s %s", named.name, underlying)
		g.integers[2] = &named
	}
	g.types = slices.Clone(g.integers)
	if !g.fastMath && g.chance(55) {
		t := pick(g, float32Type, float32Type, float64Type)
		g.types = append(g.types, t, t)
	}
	if g.chance(25) {
		g.types = append(g.types, boolType)
	}
	if !g.fastMath && g.chance(8) {
		g.types = append(g.types, pick(g, complexTypes...))
	}
	for range pick(g, 0, 1, 1, 2) {
		if g.chance(60) {
			g.types = append(g.types, g.arrayOf(pick(g, g.types...)))
		} else {
			g.types = append(g.types, g.newStruct())
		}
	}
}

func (g *generator) arrayOf(element *typ) *typ {
	length := pick(g, 2, 3, 4, 4, 5, 8)
	if element.kind >= complexNumber {
		length = 2
	}
	t := &typ{name: g.globalName("Array"), kind: array, element: element, length: length}
	g.declare("type %s [%d]%s", t.name, length, element.name)
	return t
}

func (g *generator) newStruct() *typ {
	t := &typ{name: g.globalName("Struct"), kind: structure}
	var members []string
	alike := g.chance(40)
	for k := range 2 + g.random.IntN(3) {
		m := pick(g, g.types...)
		switch {
		case k > 0 && alike && t.members[0].kind < array:
			m = t.members[0]
		case k > 0 && m.kind >= array:
			m = g.integer()
		}
		t.members, members = append(t.members, m), append(members, fmt.Sprintf("M%d %s", k, m.name))
	}
	g.declare("type %s struct {\n%s\n}", t.name, strings.Join(members, "\n"))
	return t
}

// integer picks an integer type, mostly among the kernel's favourites.
func (g *generator) integer() *typ {
	if g.chance(15) {
		return pick(g, integerTypes...)
	}
	return pick(g, g.integers...)
}

func (g *generator) number() *typ {
	if t := pick(g, g.types...); t.isNumber() {
		return t
	}
	return g.integer()
}

// word picks a type that atomics take.
func (g *generator) word() *typ {
	if t := g.number(); t.bits >= 32 {
		return t
	}
	return pick(g, int32Type, unsignedTypes[2], intType)
}

// literal returns an untyped constant that fits t, which is a scalar.
func (g *generator) literal(t *typ) string {
	switch t.kind {
	case boolean:
		return pick(g, "true", "false")
	case float:
		return pick(g, "0", "1", "2", "(-1)", "0.5", "0.1", "3", "(-7.25)", "1e-3", "100", "1e30", "1e-40")
	case complexNumber:
		return fmt.Sprintf("(%s + %s*1i)", g.literal(t.element), g.literal(t.element))
	}
	bits := uint64(g.random.IntN(10))
	if g.chance(50) {
		power := uint64(1) << pick(g, g.random.IntN(t.bits), g.random.IntN(t.bits), 7, 8, 15, 16, 31, 32, t.bits-1)
		bits = pick(g, power, power-1, power-1, power+1, -power, -bits, g.random.Uint64(), g.random.Uint64N(300))
	}
	spare := 64 - t.bits
	if v := int64(bits<<spare) >> spare; t.kind == signed && v < 0 {
		return fmt.Sprintf("(%d)", v)
	}
	return fmt.Sprint(bits << spare >> spare)
}
