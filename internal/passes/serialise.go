package passes

import "github.com/kiln/kiln/internal/ir"

// serialise turns a For inside a For into loops, and gives the others at most
// three axes, by joining the first two of a field that has four.
func serialise(u *unit) {
	r := ir.NewRewriter(u.fn)
	inFor := false
	r.Visit = func(in *ir.Instr) bool {
		if in.Op != ir.For {
			return false
		}
		extents := r.Values(in.Args)
		if inFor {
			nest(r, in, extents, nil)
			return true
		}
		inFor = true
		if len(extents) <= 3 {
			r.Copy(in)
		} else {
			rows := r.Op(ir.Mul, extents[0], extents[1])
			r.For([]*ir.Value{rows, extents[2], extents[3]}, func(self *ir.Instr, at []*ir.Value) {
				r.Bind(in.Params, r.Op(ir.UDiv, at[0], extents[1]), r.Op(ir.URem, at[0], extents[1]), at[1], at[2])
				r.Arm(in, 0)(self)
			})
		}
		inFor = false
		return true
	}
	u.rewrite(r)
}

func nest(r *ir.Rewriter, in *ir.Instr, extents, indices []*ir.Value) {
	if len(indices) == len(extents) {
		r.Bind(in.Params, indices...)
		r.Block(r.Arm(in, 0))
		return
	}
	walk := do(func() {
		r.Count(r.I64(0), extents[len(indices)], func(i *ir.Value) { nest(r, in, extents, append(indices, i)) })
	})
	if len(indices) == 0 && len(extents) > 1 {
		// An empty inner axis must not cost a walk along a huge outer one.
		r.If(allPositive(r.Builder, extents), walk, nil)
		return
	}
	walk(nil)
}

func allPositive(b *ir.Builder, extents []*ir.Value) *ir.Value {
	all := b.Bool(true)
	for _, n := range extents {
		all = b.Op(ir.And, all, b.Op(ir.SLt, b.I64(0), n))
	}
	return all
}
