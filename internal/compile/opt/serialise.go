package opt

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
)

// Serialise turns a For inside a For into loops, and gives the others at most
// three axes, by joining the first two of a field that has four. It leaves
// a For over a tree's cells to fields.Lower.
func Serialise(u *pass.Unit) {
	if !u.Fn.Body.Contains(func(in *ir.Instr) bool { return in.Op == ir.For && (len(in.Args) > 3 || in.Regions[0].Has(ir.For)) }) {
		return
	}
	r := ir.NewRewriter(u.Fn)
	inFor := false
	r.Visit = func(in *ir.Instr) bool {
		if in.Op != ir.For {
			return false
		}
		extents := r.Values(in.Args)
		around, tiled := inFor, in.FieldOver() != nil
		if inFor && !tiled {
			Nest(r, in, extents, nil)
			return true
		}
		inFor = true
		if len(extents) <= 3 || tiled || u.KeepAxes {
			r.Copy(in)
		} else {
			rows := r.Op(ir.Mul, extents[0], extents[1])
			r.For([]*ir.Value{rows, extents[2], extents[3]}, func(self *ir.Instr, at []*ir.Value) {
				r.Bind(in.Params, r.Op(ir.UDiv, at[0], extents[1]), r.Op(ir.URem, at[0], extents[1]), at[1], at[2])
				r.Arm(in, 0)(self)
			})
		}
		inFor = around
		return true
	}
	u.Rewrite(r)
}

// Nest emits a For as serial loops, along the axes that have no index yet.
func Nest(r *ir.Rewriter, in *ir.Instr, extents, indices []*ir.Value) {
	if len(indices) == len(extents) {
		r.Bind(in.Params, indices...)
		r.Block(r.Arm(in, 0))
		return
	}
	walk := ir.Do(func() {
		r.Count(r.I64(0), extents[len(indices)], func(i *ir.Value) { Nest(r, in, extents, append(indices, i)) })
	})
	if len(indices) == 0 && len(extents) > 1 {
		// An empty inner axis must not cost a walk along a huge outer one.
		r.If(r.AllPositive(extents), walk, nil)
		return
	}
	walk(nil)
}

// ShortAxis is the longest last axis that is not worth a vector.
const ShortAxis = 8

// rollShortAxes turns a For's last axis, if it is a small constant, into a
// loop that can be unrolled, so that the axis before it fills the lanes.
func rollShortAxes(u *pass.Unit) {
	isShort := func(in *ir.Instr) bool {
		if in.Op != ir.For || len(in.Args) < 2 || in.FieldOver() != nil {
			return false
		}
		last, before := in.Args[len(in.Args)-1], in.Args[len(in.Args)-2]
		return last.IsConst() && last.Int() > 0 && last.Int() <= ShortAxis && before.Range.Max > ShortAxis
	}
	if !u.Fn.Body.Contains(isShort) {
		return
	}
	r := ir.NewRewriter(u.Fn)
	r.Visit = func(in *ir.Instr) bool {
		if !isShort(in) {
			return false
		}
		extents := r.Values(in.Args)
		r.For(extents[:len(extents)-1], func(_ *ir.Instr, indices []*ir.Value) { Nest(r, in, extents, slices.Clone(indices)) })
		return true
	}
	u.Rewrite(r)
}
