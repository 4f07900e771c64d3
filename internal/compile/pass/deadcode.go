package pass

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
)

// RemoveDead deletes, in place, what no effect depends on: instructions,
// constructs and their results and parameters, and functions. An atomic whose result is
// unused becomes a reduction.
func RemoveDead(f *ir.Func) {
	f.RemoveUncalled()
	var l sweeper
	l.Liveness = analysis.NestingOf(f).NewLiveness(func(in *ir.Instr) {
		if in.Op != ir.Loop && in.Op != ir.Break {
			l.Use(in.Args...)
		}
	})
	f.Body.Walk(func(in *ir.Instr) {
		if in.Op.HasEffect() || in.Op == ir.Loop && !analysis.Ends(in) {
			l.Keep(in)
		}
		if in.Op == ir.Function {
			l.Keep(in)
			l.Use(in.Results...)
		}
	})
	for v := range l.Pending() {
		l.Trace(v)
	}
	l.sweep(f.Body, nil)
}

type sweeper struct{ *analysis.Liveness }

func (l sweeper) sweep(r *ir.Region, owner *ir.Instr) {
	r.Instrs = slices.DeleteFunc(r.Instrs, func(in *ir.Instr) bool { return !l.Has(in) && !in.Op.Terminates() })
	for _, in := range r.Instrs {
		for _, inner := range in.Regions {
			l.sweep(inner, in)
		}
		switch in.Op {
		case ir.Break:
			in.Args = l.alive(in.Args, in.Target.Results)
		case ir.Continue:
			in.Args = l.alive(in.Args, owner.Params)
		case ir.Loop:
			in.Args, in.Params = l.alive(in.Args, in.Params), l.alive(in.Params, in.Params)
			fallthrough
		case ir.Block, ir.If:
			in.Results = l.alive(in.Results, in.Results)
		case ir.Atomic:
			if !l.Uses(in.Result()) {
				in.Op, in.Results = ir.Reduce, nil
			}
		}
	}
}

// alive returns the values whose counterparts are used.
func (l sweeper) alive(values, counterparts []*ir.Value) []*ir.Value {
	var kept []*ir.Value
	for i, v := range values {
		if l.Uses(counterparts[i]) {
			kept = append(kept, v)
		}
	}
	return kept
}
