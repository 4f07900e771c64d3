package frontend

import (
	"go/types"

	"github.com/kiln/kiln/internal/compile/ir"
)

// value is the result of an expression: scalars, a place that has not been read yet, or a function.
type value struct {
	t     *typ
	parts []*ir.Value
	at    *place
	fn    *function // if it is known at compile time, and not nil
	// holding tells how long the contents of at stay as they are.
	holding holding
}

type holding uint8

const (
	borrowed holding = iota // until the next store
	frozen                  // for good
	fresh                   // for good, and one variable may take the place over
)

// place is an address.
type place struct {
	root, offset *ir.Value
	// flags are those that every load from here has.
	flags ir.Flags
}

// isZeroFill reports whether v is the zero of a large type, which takes no memory until it must.
func (v value) isZeroFill() bool { return v.t.large() && v.at == nil }

func single(t *typ, v *ir.Value) value { return value{t: t, parts: []*ir.Value{v}} }

func (l *lowerer) boolean(v *ir.Value) value { return single(l.types.basic(types.Bool), v) }

func (l *lowerer) integer(v *ir.Value) value { return single(l.types.basic(types.Int), v) }

func (l *lowerer) zero(t *typ) value {
	v := value{t: t}
	if !t.large() {
		for _, sc := range t.flat() {
			v.parts = append(v.parts, l.b.Zero(sc.typ))
		}
	}
	return v
}

// requireUsable refuses a type that kernels can only step over.
func (l *lowerer) requireUsable(t *typ) {
	if t.problem != nil {
		l.refuseFor(t.problem)
	}
}

// requireStorable refuses a type that kernels cannot read from memory or write to it.
func (l *lowerer) requireStorable(t *typ) {
	l.requireUsable(t)
}

// as gives v the type that it is assigned to.
func (l *lowerer) as(v value, t *typ) value {
	l.requireUsable(t)
	if v.t.kind == nilKind {
		return l.zero(t)
	}
	if t.kind == interfaceKind && v.t.shape != t.shape {
		return l.toInterface(v, t)
	}
	v.t = t
	return v
}

// read loads v, unless it is large.
func (l *lowerer) read(v value) value {
	if v.at == nil || v.t.large() {
		return v
	}
	scalars := v.t.flat()
	parts := make([]*ir.Value, len(scalars))
	for i, sc := range scalars {
		parts[i] = l.loadScalar(v.at, sc)
	}
	return value{t: v.t, parts: parts}
}

// keep returns v in a form that later stores do not change.
func (l *lowerer) keep(v value) value {
	if v = l.read(v); v.at == nil || v.holding != borrowed {
		return v
	}
	return l.copyOf(v)
}

// inMemory gives v a place if it has none.
func (l *lowerer) inMemory(v value) value {
	if v.at != nil {
		return v
	}
	return l.copyOf(v)
}

func (l *lowerer) copyOf(v value) value {
	at := l.allocate(v.t.size, "")
	l.initialise(at, v)
	return value{t: v.t, at: at, holding: fresh}
}

// ownPlace returns memory that holds v, for a new variable to change.
func (l *lowerer) ownPlace(v value, name string) *place {
	if v.at != nil && v.holding == fresh {
		if o := l.locals[v.at.root]; o != nil {
			o.name, o.whole = name, v.t
		}
		return v.at
	}
	v = l.read(v)
	at := l.allocate(v.t.size, name)
	l.initialise(at, v)
	if o := l.locals[at.root]; o != nil {
		o.whole = v.t
	}
	return at
}

// part returns a member or an element of v, which starts at the given scalar and offset.
func (l *lowerer) part(v value, t *typ, first int, offset int64) value {
	switch {
	case v.at != nil:
		return value{t: t, at: l.displace(v.at, l.b.I64(offset)), holding: min(v.holding, frozen)}
	case v.isZeroFill():
		return l.zero(t)
	}
	return value{t: t, parts: v.parts[first : first+int(t.count)]}
}

// member selects a member of a struct, or of the struct that v points at.
func (l *lowerer) member(v value, index int) value {
	if v.t.kind == pointerKind {
		v = l.dereference(v)
	}
	m := &v.t.members[index]
	l.requireMember(m)
	return l.part(v, m.t, m.first, m.offset)
}

func (l *lowerer) requireMember(m *member) { l.requireStorable(m.t) }

func (l *lowerer) dereference(v value) value {
	l.requireStorable(v.t.elem)
	pointer := l.read(v).parts[0]
	if l.types.offsets {
		return value{t: v.t.elem, at: &place{l.buffer, pointer, 0}}
	}
	l.checkNotNil(pointer)
	return value{t: v.t.elem, at: &place{pointer, l.b.I64(0), ir.Member}}
}

// address returns a pointer to an addressable value.
func (l *lowerer) address(v value) value {
	l.requireStorable(v.t)
	t := l.types.pointerTo(v.t)
	if l.b.Dead() {
		return l.zero(t)
	}
	if l.types.offsets {
		return single(t, v.at.offset)
	}
	return single(t, l.b.OpWith(ir.PtrAdd, ir.NonNil, v.at.root, v.at.offset))
}
