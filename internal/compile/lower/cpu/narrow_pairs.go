package cpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
)

// addsShortProducts reports whether an instruction adds, in 32 bits, two products of numbers that fit 16.
func (n *narrower) addsShortProducts(in *ir.Instr) bool {
	isLong := func(v *ir.Value) bool { return !v.Range.FitsSigned(16) || n.kept(v) > 16 && !v.IsConst() }
	if !n.hasDotPairs || in.Op != ir.Add || in.Result().Type.Lanes < 4 || in.Result().Type.Lanes > 64 || n.working(in) != 32 {
		return false
	}
	return !slices.ContainsFunc(in.Args, func(v *ir.Value) bool { return v.Op() != ir.Mul || slices.ContainsFunc(v.Def.Args, isLong) })
}

// dotPairs emits such a sum, given what makes words of two factors.
func (n *narrower) dotPairs(sum *ir.Instr, pair func(low, high *ir.Value) *ir.Value) *ir.Value {
	x, y := splatLast(sum.Args[0].Def), splatLast(sum.Args[1].Def)
	return n.Op(ir.DotPairs, pair(n.as(x[0], 16), n.as(y[0], 16)), pair(n.as(x[1], 16), n.as(y[1], 16)))
}

// splatLast orders a product's factors so that those which a loop does not change are paired with each other.
func splatLast(product *ir.Instr) [2]*ir.Value {
	if product.Args[0].Op() == ir.Splat {
		return [2]*ir.Value{product.Args[1], product.Args[0]}
	}
	return [2]*ir.Value(product.Args)
}

// pairAll returns a word for each lane of two vectors of i16.
func (n *narrower) pairAll(low, high *ir.Value) *ir.Value {
	return n.Recast(concatenate(n.Builder, interleave(n.Builder, []*ir.Value{low, high})), ir.I32)
}

// joinHalves returns words that have the low or the high halves of those of two vectors.
func (n *narrower) joinHalves(low, high *ir.Value, half int) *ir.Value {
	t := low.Type
	if half == 0 {
		return n.Op(ir.Or, n.Op(ir.And, low, n.Int(t, 0xFFFF)), n.Op(ir.Shl, high, n.Int(t, 16)))
	}
	return n.Op(ir.Or, n.Op(ir.LShr, low, n.Int(t, 16)), n.Op(ir.And, high, n.Int(t, -1<<16)))
}

// rescales reports whether an instruction ends a chain that rounds, shifts or clamps a sum of short products back to 16 bits.
// Its even and its odd lanes can then go their own ways, and no lane leaves its word.
func (n *narrower) rescales(in *ir.Instr) bool {
	if !n.hasDotPairs || !flexible(in) || !narrowable(in.Result()) || in.Result().Type.Lanes < 8 || n.kept(in.Result()) != 16 {
		return false
	}
	for range 6 {
		switch in.Op {
		case ir.Add, ir.Sub, ir.LShr, ir.AShr, ir.SMin, ir.SMax:
		default:
			return false
		}
		from := varyingOperand(in)
		if from == nil || n.working(in) != 32 || n.kept(from) != 32 || from.Op() == ir.Invalid {
			return false
		}
		if in = from.Def; n.addsShortProducts(in) {
			return true
		}
	}
	return false
}

// varyingOperand returns the one of two that is not the same in all lanes, or nil.
func varyingOperand(in *ir.Instr) *ir.Value {
	for i, v := range in.Args {
		if v.IsConst() || v.Op() == ir.Splat {
			return in.Args[1-i]
		}
	}
	return nil
}

// rescaled emits the even or the odd lanes of a link of that chain.
func (n *narrower) rescaled(in *ir.Instr, half int) *ir.Value {
	if n.addsShortProducts(in) {
		return n.dotPairs(in, func(low, high *ir.Value) *ir.Value {
			return n.joinHalves(n.Recast(low, ir.I32), n.Recast(high, ir.I32), half)
		})
	}
	lanes, args := int(in.Result().Type.Lanes)/2, make([]*ir.Value, 2)
	for i, old := range in.Args {
		switch v := n.as(old, 32); {
		case old == varyingOperand(in):
			args[i] = n.rescaled(old.Def, half)
		case v.IsConst():
			args[i] = n.Const(ir.I32.Vector(lanes), v.Bits)
		default:
			args[i] = n.Shuffle(sequence(0, 1, lanes), v)
		}
	}
	return n.Op(in.Op, args...)
}
