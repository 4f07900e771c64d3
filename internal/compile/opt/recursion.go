package opt

import (
	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
)

// maxUnrolledRecursion is the most instructions that unrollRecursion adds to a function. In a larger one the calls matter little.
const maxUnrolledRecursion = 100

// unrollRecursion copies a tiny function into its own calls, once. That saves half of the calls or more.
func unrollRecursion(u *pass.Unit) {
	calls := map[*ir.Instr]*ir.Instr{}
	for _, fn := range u.Fn.Functions() {
		body := fn.Regions[0]
		own := body.Find(func(in *ir.Instr) bool { return analysis.IsCall(in) && in.Callee() == int(fn.Imm) })
		if len(own)*body.Size() <= maxUnrolledRecursion && len(fn.Jumps) > 0 && !body.Has(ir.Loop) && !body.Has(ir.Local) {
			for _, call := range own {
				calls[call] = fn
			}
		}
	}
	if len(calls) == 0 {
		return
	}
	r, inner := ir.NewRewriter(u.Fn), ir.NewRewriter(u.Fn)
	inner.Builder = r.Builder
	r.Visit = func(in *ir.Instr) bool {
		if fn := calls[in]; fn != nil {
			inner.Bind(fn.Params, r.Values(in.CallArgs())...)
			r.Bind(in.Results, r.Block(inner.Arm(fn, 0))...)
		}
		return calls[in] != nil
	}
	u.Rewrite(r)
}
