package autodiff

import (
	"cmp"

	"github.com/kiln/kiln/internal/compile/ir"
)

// term says what an operand's derivative adds to that of the result. Both modes use the same terms.
type term struct {
	operand *ir.Value
	slope   *ir.Value // nil for 1
	negated bool
	// scale, unless zero, is a rule's constant factor. It is kept apart from the slope, so that those in a row make one, and a sum of squares shares its 2.
	scale float64
	// square tells that the result is likely to be one term of a sum.
	square bool
	when   *ir.Value // nil for always
	// steep tells that the slope can be infinite where the result is not.
	steep bool
	// finite tells that the slope has been tested.
	finite bool
}

// terms differentiates an instruction that computes an active value. It emits
// the slopes through b, and gets what stands for the function's own values from primal.
func (k *kernel) terms(b *ir.Builder, in *ir.Instr, primal func(*ir.Value) *ir.Value) []term {
	var terms []term
	add := func(arg int, build func() term) {
		if k.isActive(in.Args[arg]) {
			t := build()
			t.operand = cmp.Or(t.operand, in.Args[arg])
			terms = append(terms, t)
		}
	}
	arg := func(i int) *ir.Value { return primal(in.Args[i]) }
	number := func(x float64) *ir.Value { return b.Float(in.Result().Type, x) }
	times := func(x, y *ir.Value) *ir.Value { return b.OpWith(ir.FMul, in.Flags&ir.Fuse, x, y) }
	inverse := func(x *ir.Value) *ir.Value { return b.OpWith(ir.FDiv, in.Flags, number(1), x) }
	same := func() term { return term{} }
	negated := func() term { return term{negated: true} }

	switch in.Op {
	case ir.FAdd:
		add(0, same)
		add(1, same)
	case ir.FSub:
		add(0, same)
		add(1, negated)
	case ir.FNeg:
		add(0, negated)
	case ir.FConv, ir.Require:
		add(0, same)
	case ir.FMul, ir.FMA:
		if in.Op == ir.FMul && in.Args[0] == in.Args[1] {
			add(0, func() term { return term{slope: arg(0), scale: 2, square: true} })
			break
		}
		if base := cubed(in); base >= 0 {
			add(base, func() term { return term{slope: arg(1 - base), scale: 3} })
			break
		}
		add(0, func() term { return term{slope: arg(1)} })
		add(1, func() term { return term{slope: arg(0)} })
		if in.Op == ir.FMA {
			add(2, same)
		}
	case ir.FDiv:
		add(0, func() term { return term{slope: inverse(arg(1)), steep: true} })
		add(1, func() term {
			slope, root := times(primal(in.Result()), inverse(arg(1))), in.Args[1]
			if root.Op() != ir.Sqrt || k.Parent[root.Def.ID] != k.Parent[in.ID] {
				return term{slope: slope, negated: true, steep: true}
			}
			// Going straight through the root takes one steep slope instead of two.
			return term{operand: root.Arg(0), slope: times(slope, inverse(arg(1))), scale: -0.5, steep: true}
		})
	case ir.Sqrt:
		add(0, func() term { return term{slope: inverse(primal(in.Result())), scale: 0.5, steep: true} })
	case ir.FAbs:
		add(0, func() term {
			sign := b.Op(ir.Select, b.Op(ir.FLt, arg(0), number(0)), number(-1), number(1))
			return term{slope: sign, when: isNonZero(b, arg(0))}
		})
	case ir.FMin, ir.FMax:
		// Equal operands share the derivative, so it does not depend on their order.
		for i := range 2 {
			add(i, func() term {
				share := b.Op(ir.Select, b.Op(ir.FEq, arg(0), arg(1)), number(0.5), number(1))
				return term{slope: share, when: b.Op(ir.FEq, arg(i), primal(in.Result()))}
			})
		}
	case ir.Select:
		add(1, func() term { return term{when: arg(0)} })
		add(2, func() term { return term{when: b.Op(ir.Not, arg(0))} })
	case ir.Chain:
		add(0, same)
		add(1, func() term { return term{slope: arg(2), steep: true} })
	default:
		panic("no derivative of " + in.Op.String())
	}
	return terms
}

// cubed returns which operand of a product the other is the square of, or -1.
func cubed(in *ir.Instr) int {
	for i, v := range in.Args {
		if in.Op == ir.FMul && v.Op() == ir.FMul && v.Arg(0) == in.Args[1-i] && v.Arg(1) == v.Arg(0) {
			return 1 - i
		}
	}
	return -1
}

func isNonZero(b *ir.Builder, x *ir.Value) *ir.Value {
	return b.Op(ir.Not, b.Op(ir.FEq, x, b.Zero(x.Type)))
}

// isFinite reports whether a slope is sure to be finite.
func isFinite(slope *ir.Value) bool {
	if slope.Op() == ir.Select {
		return slope.Arg(1).IsConst() && slope.Arg(2).IsConst() && isFinite(slope.Arg(1)) && isFinite(slope.Arg(2))
	}
	return slope.IsConst() && slope.Float()-slope.Float() == 0
}

// require emits the check of a require operation, whose derivative is used unless it is zero.
func require(r *ir.Rewriter, in *ir.Instr, derivative *ir.Value) {
	r.Check(r.Op(ir.Or, r.Value(in.Args[1]), r.Op(ir.Not, isNonZero(r.Builder, derivative))), int(in.Imm))
}
