package fields

import (
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
	"github.com/kiln/kiln/internal/format/fieldspec"
)

// FoldShapes is the part of lowering fields that the other passes gain from. It
// puts in what a layout fixes, and drops the marks that mean nothing to it:
//
//	o = origin f; for n -> i { over f; blame f; ... i+o ... }  =>  for n -> i { ... i ... }
//
// A For that still starts with an over is left to Lower.
func FoldShapes(u *pass.Unit) {
	if !u.Fn.Body.Contains(func(in *ir.Instr) bool { return in.Op.OnField() }) {
		return
	}
	r := ir.NewRewriter(u.Fn)
	r.Visit = func(in *ir.Instr) bool {
		if !in.Op.OnField() || in.Op == ir.Field {
			return false
		}
		d := u.LayoutOf(in.Args[0])
		var known int
		switch {
		case in.Op == ir.Over:
			return !isTiled(d)
		case in.Op == ir.Blame, in.Op == ir.Activate:
			return !d.InTree()
		case in.Op.OnNode() && !d.InTree():
			u.Tell(in, "left out, with what follows: a node's code depends on the layout of its tree")
			r.Unreachable() // a node has no layout only where it is nil or destroyed, which has faulted
			return true
		case in.Op == ir.Origin && d == nil:
		case in.Op == ir.Origin && !d.Shifted:
			known = d.Origin[in.Imm]
		case in.Op == ir.Extent && d.InTree():
			known = d.Shape[in.Imm]
		case in.Op == ir.Trait && fieldspec.Trait(in.Imm) != fieldspec.TraitTag:
			known = d.Trait(fieldspec.Trait(in.Imm))
		default:
			return false
		}
		r.Bind(in.Results, r.I64(int64(known)))
		return true
	}
	u.Rewrite(r)
}

// isTiled reports whether a For over a field is better not run in row-major order.
func isTiled(d *fieldspec.Description) bool {
	if !d.InTree() {
		return false
	}
	for _, step := range d.Path(d.Depth - 1) {
		for axis, n := range step.Extents {
			if n != 1 && n != d.Shape[axis] {
				return true
			}
		}
	}
	return d.Sparse()
}
