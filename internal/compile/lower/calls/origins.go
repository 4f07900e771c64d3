package calls

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
)

// origin is what all values of a parameter have in common. One that calls only hand on is not passed or saved at all,
// and of a pointer into one object only the offset is. So later passes still see which memory an access touches,
// and that a sum goes to one place. The zero origin tells nothing.
type origin struct {
	// value is a constant, a value from before the machine, or one of its variables.
	value *ir.Value
	// exact tells that they equal it. Otherwise it is their root.
	exact bool
}

// loose returns the origin of a pointer at some offset from o.
func (o origin) loose() origin {
	if o.value == nil || o.value.IsConst() || !o.value.Type.IsPtr() {
		return origin{}
	}
	return origin{value: o.value.Root()}
}

func (o origin) meet(other origin) origin {
	switch {
	case o == other:
		return o
	case o.loose() == other.loose():
		return o.loose()
	}
	return origin{}
}

// findOrigins starts by supposing that no merge has a source, and lowers each until none changes.
func (m *machine) findOrigins() {
	m.origins = map[*ir.Value]origin{}
	for changed := true; changed; {
		changed = false
		for _, v := range m.merges {
			m.sources(v, func(source *ir.Value) {
				o, reached := m.originSoFar(source)
				old, known := m.origins[v]
				if known {
					o = o.meet(old)
				}
				if reached && (!known || o != old) {
					m.origins[v], changed = o, true
				}
			})
		}
	}
}

func (m *machine) sources(v *ir.Value, visit func(*ir.Value)) {
	switch in := v.Def; in.Op {
	case ir.Function:
		for _, call := range m.sites[in] {
			visit(call.CallArgs()[m.nesting.Position[v.ID]])
		}
	case ir.Select:
		visit(in.Args[1])
		visit(in.Args[2])
	default:
		m.nesting.Sources(v, visit)
	}
}

func (m *machine) originSoFar(v *ir.Value) (o origin, reached bool) {
	switch v = bare(v); {
	case m.isOuter(v):
		return origin{v, true}, true
	case v.IsLocal():
		return origin{v, !m.madeIn[v].group.deep}, true
	case v.Op() == ir.PtrAdd:
		o, reached = m.originSoFar(v.Arg(0))
		return o.loose(), reached
	case len(v.Def.Regions) > 0, v.Op() == ir.Select && v.Type.IsPtr():
		o, reached = m.origins[v]
		return o, reached
	}
	return origin{}, true
}

// bare looks through a ptradd that only tells that a pointer is not nil.
func bare(v *ir.Value) *ir.Value {
	if v.Op() == ir.PtrAdd && v.Arg(1).IsInt(0) {
		return v.Arg(0)
	}
	return v
}

// isOuter reports whether a value is none of the machine's business: a constant, or one from before it or inside a For.
func (m *machine) isOuter(v *ir.Value) bool { return !m.owned[v.Def] }

// isSteady reports whether a function's parameter stays the same throughout a recursion, so that its variable can keep it.
func (m *machine) isSteady(v *ir.Value) bool {
	return v.Param && v.Def.Op == ir.Function && !slices.ContainsFunc(m.sites[v.Def], func(call *ir.Instr) bool {
		return (m.tails[call] || m.edges[call].reenters) && bare(call.CallArgs()[m.nesting.Position[v.ID]]) != v
	})
}

// isRepeated reports whether a state that needs a value computes it again from its operands.
// Passes must see what an address is made of. The others are no dearer to compute than to save.
func (m *machine) isRepeated(v *ir.Value) bool {
	switch v.Op() {
	case ir.PtrAdd, ir.Field, ir.Cell:
		return true
	case ir.Add:
		if v.Arg(1).IsConst() {
			return true
		}
	}
	steps := 8
	var isFixed func(v *ir.Value) bool
	isFixed = func(v *ir.Value) bool {
		if m.isOuter(v) || m.origins[v].exact {
			return true
		}
		steps--
		return steps >= 0 && !v.Param && v.Def.IsRepeatable() && !slices.ContainsFunc(v.Def.Args, func(v *ir.Value) bool { return !isFixed(v) })
	}
	return isFixed(v)
}
