package analysis

import (
	"math"
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
)

// findFloats looks for arrays of floats that minima or maxima of their cells fill, and makes those the members.
// It watches what they and the arrays take in, since only NaN and -0 make the order of their operands matter.
func (t *Table) findFloats(aliasing Aliasing) bool {
	t.findVariables(aliasing, ir.Type.IsFloat)
	follows := func(seed func(*ir.Value) bool) map[*ir.Value]bool {
		return t.spread(func(v *ir.Value, found map[*ir.Value]bool) (depends bool) {
			t.nesting.Sources(v, func(from *ir.Value) { depends = depends || found[from] })
			return v.Type.IsFloat() && (seed(v) || depends || v.Op().IsPure() && slices.ContainsFunc(v.Def.Args, func(v *ir.Value) bool { return found[v] }))
		})
	}
	for before := -1; before != len(t.Arrays); {
		before, t.Members = len(t.Arrays), follows(func(*ir.Value) bool { return false })
		t.keepFilled()
	}
	for v := range t.Members {
		if op, _ := Extreme(v); op == ir.Invalid {
			delete(t.Members, v)
		}
	}
	if len(t.Members) == 0 || !t.decidesOnlyValues() {
		return false
	}
	signed := t.negativeZeros()
	ok, seen := true, map[*ir.Value]bool{}
	var visit func(v *ir.Value)
	visit = func(v *ir.Value) {
		if seen[v] {
			return
		}
		switch seen[v] = true; {
		case v.IsConst():
			ok = ok && !math.IsNaN(v.Float()) && !signed(v)
		case t.Members[v], t.isCell(v.Def):
		case t.place[v.Def] > 0 && len(v.Def.Regions) > 0:
			t.nesting.Sources(v, visit)
		default:
			if t.Watches = append(t.Watches, Watch{Value: v, Against: NaN}); signed(v) {
				t.Watches = append(t.Watches, Watch{Value: v, Against: NegativeZero})
			}
		}
	}
	for _, in := range t.instrs {
		if t.isCell(in) && in.Op == ir.Store {
			visit(in.Args[2])
		} else if in.Op.IsPure() && t.Members[in.Result()] {
			_, operands := Extreme(in.Result())
			for _, v := range operands {
				visit(v)
			}
		}
	}
	return ok && len(t.Watches) <= maxWatches
}

// negativeZeros returns a test for the floats that may be -0, given that no cell or member is.
func (t *Table) negativeZeros() func(*ir.Value) bool {
	found := map[*ir.Value]bool{}
	may := func(v *ir.Value) bool {
		if v.IsConst() {
			return v.Float() == 0 && math.Signbit(v.Float())
		}
		return found[v] || t.place[v.Def] == 0
	}
	gives := func(v *ir.Value) (signed bool) {
		switch op := v.Op(); {
		case t.Members[v], t.isCell(v.Def), op == ir.FAbs, op == ir.SToF, op == ir.UToF:
		case op == ir.FAdd:
			return may(v.Arg(0)) && may(v.Arg(1))
		case op == ir.FSub, op == ir.Sqrt:
			return may(v.Arg(0))
		case op == ir.FMul:
			return v.Arg(0) != v.Arg(1)
		case op == ir.Select:
			return may(v.Arg(1)) || may(v.Arg(2))
		case len(v.Def.Regions) > 0:
			t.nesting.Sources(v, func(from *ir.Value) { signed = signed || may(from) })
		default:
			return true
		}
		return signed
	}
	for before := -1; before < len(found); {
		before = len(found)
		for _, in := range t.instrs {
			for _, v := range slices.Concat(in.Params, in.Results) {
				if v.Type.IsFloat() && gives(v) {
					found[v] = true
				}
			}
		}
	}
	return may
}

// keepsNaN reports whether v is NaN whenever from is. A member gives its last term then.
func (t *Table) keepsNaN(v, from *ir.Value, depth int) bool {
	switch op := v.Op(); {
	case v == from || depth == 0:
		return v == from
	case t.Members[v]:
		terms := t.Terms(v)
		return t.keepsNaN(terms[len(terms)-1], from, depth-1)
	case op == ir.FAdd, op == ir.FSub, op == ir.FMul:
		return t.keepsNaN(v.Arg(0), from, depth-1) || t.keepsNaN(v.Arg(1), from, depth-1)
	}
	return false
}
