package frontend

import (
	"github.com/kiln/kiln/internal/compile/ir"
)

// maxScalars is the most scalars that a value has and still travels outside memory.
const maxScalars = 64

// huge is where sizes and counts saturate. No type of a running program is that large.
const huge = 1 << 56

// layout is how gc stores a type.
type layout struct {
	size, align int64
	count       int64 // of the scalars that kernels can use
	pointers    bool  // whether the garbage collector has anything to follow in it
	gaps        bool  // whether it has parts that kernels cannot use

	scalars []scalar // once asked for
}

// scalar is a number or a pointer within a type.
type scalar struct {
	offset int64
	typ    ir.Type
	flags  ir.Flags // of its loads
	// pointee is the size of what a pointer points at.
	pointee int64
	owner   *shape // the number, pointer or slice that it is part of
	blank   bool   // whether it lies in a member called _
}

func (s *shape) large() bool { return s.count > maxScalars }

func (s *shape) usable() bool { return s.problem == nil }

func (m *member) usable() bool { return m.t.usable() }

// layOutNew completes the types that were built since the last call. It has to
// wait for all of them, as a recursive type is incomplete while it is built.
func (tt *typeTable) layOutNew() {
	fresh := tt.all[tt.ready:]
	tt.ready = len(tt.all)
	for _, t := range fresh {
		t.layOut()
	}
}

func (s *shape) layOut() {
	if s.align != 0 {
		return
	}
	words := func(n, usable int64) layout {
		if !s.usable() {
			usable = 0
		}
		return layout{size: 8 * n, align: 8, count: usable, pointers: true, gaps: usable == 0}
	}
	switch size := s.scalar.Size(); s.kind {
	case boolKind, intKind, floatKind:
		s.layout = layout{size: size, align: size, count: 1}
	case complexKind:
		s.layout = layout{size: 2 * size, align: size, count: 2}
	case pointerKind, fieldKind, funcKind:
		s.layout = words(1, 1)
	case sliceKind:
		s.layout = words(3, 3)
	case stringKind, interfaceKind:
		s.layout = words(2, 2)
	case opaqueKind:
		s.layout = words(1+s.length, 0)
	case nilKind:
		s.align = 1
	case arrayKind:
		s.elem.layOut()
		s.align = s.elem.align
		if s.length > 0 {
			s.layout = s.elem.layout
			s.size, s.count, s.scalars = product(s.size, s.length), product(s.count, s.length), nil
		}
	case structKind:
		s.layOutMembers()
	}
}

func (s *shape) layOutMembers() {
	whole := layout{align: 1}
	for i := range s.members {
		m := &s.members[i]
		m.t.layOut()
		m.offset, m.first = roundUp(whole.size, m.t.align), int(whole.count)
		whole.size = min(m.offset+m.t.size, huge)
		whole.align = max(whole.align, m.t.align)
		whole.pointers = whole.pointers || m.t.pointers
		whole.gaps = whole.gaps || m.t.gaps
		if m.usable() {
			whole.count = min(whole.count+m.t.count, huge)
		}
	}
	// gc pads an empty last member, so that its address lies inside the struct.
	if whole.size > 0 && s.members[len(s.members)-1].t.size == 0 {
		whole.size++
	}
	whole.size = roundUp(whole.size, whole.align)
	s.layout = whole
}

func roundUp(n, multiple int64) int64 { return (n + multiple - 1) / multiple * multiple }

func product(a, b int64) int64 {
	if a != 0 && b > huge/a {
		return huge
	}
	return a * b
}

// flat lists the scalars of a type that is not large, in the order of memory.
func (s *shape) flat() []scalar {
	if s.scalars != nil || s.count == 0 {
		return s.scalars
	}
	add := func(part *typ, offset int64, blank bool) {
		for _, sc := range part.flat() {
			sc.offset += offset
			sc.blank = sc.blank || blank
			s.scalars = append(s.scalars, sc)
		}
	}
	switch s.kind {
	case arrayKind:
		for i := range s.length {
			add(s.elem, i*s.elem.size, false)
		}
	case structKind:
		for _, m := range s.members {
			if m.usable() {
				add(m.t, m.offset, m.name == "_")
			}
		}
	case pointerKind:
		s.scalars = []scalar{{typ: ir.Ptr, flags: ir.Header, pointee: s.elem.size, owner: s}}
		if s.scalar == ir.I64 {
			s.scalars[0] = scalar{typ: ir.I64, owner: s}
		}
	case interfaceKind:
		s.scalars = []scalar{{typ: ir.I64, flags: ir.Header, owner: s}, {offset: 8, typ: ir.Ptr, flags: ir.Header, owner: s}}
	case fieldKind, funcKind:
		s.scalars = []scalar{{typ: ir.Ptr, flags: ir.Header, owner: s}}
	case sliceKind:
		count := ir.Header
		if s.elem.size > 0 {
			count |= ir.Length
		}
		s.scalars = []scalar{
			{typ: ir.Ptr, flags: ir.Header | ir.Elements, pointee: s.elem.size, owner: s},
			{offset: 8, typ: ir.I64, flags: count, owner: s},
			{offset: 16, typ: ir.I64, flags: count, owner: s},
		}
	case stringKind:
		s.scalars = []scalar{
			{typ: ir.Ptr, flags: ir.Header | ir.Elements | ir.Text, pointee: 1, owner: s},
			{offset: 8, typ: ir.I64, flags: ir.Header | ir.Length, owner: s},
		}
	default:
		for i := range s.count {
			s.scalars = append(s.scalars, scalar{offset: i * s.scalar.Size(), typ: s.scalar, owner: s})
		}
	}
	return s.scalars
}
