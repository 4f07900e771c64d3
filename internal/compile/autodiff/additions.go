package autodiff

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
	"github.com/kiln/kiln/internal/format/abi"
)

// rewriteAdditions makes reductions of what a loop adds to the cells of its own iteration. The adjoint of one only reads the gradient:
//
//	v = load p; store p, v + x  =>  reduce p, x
func (k *kernel) rewriteAdditions() (f *ir.Func, changed bool) {
	if k.trees {
		return nil, false // a load may give the ambient value
	}
	uses, terms := usesIn(k.fn.Body), map[*ir.Instr]*ir.Value{}
	for _, w := range k.accesses {
		if w.Op != ir.Store || !w.isCell() || k.parallel[w.ID] == nil || k.scope(w.Instr).Op != ir.Loop || w.Args[2].Op() != ir.FAdd {
			continue
		}
		sum := w.Args[2]
		for i, old := range sum.Def.Args {
			if old.Op() != ir.Load || !slices.Equal(old.Def.Args, w.Args[:2]) || k.Parent[old.Def.ID] != k.Parent[w.ID] || uses[old]+uses[sum] > 2 {
				continue
			}
			between := k.accesses[k.accessOf[old.Def.ID].number:w.number]
			if !slices.ContainsFunc(between, func(a *access) bool { return a.writes && k.overlap(a, w) }) && k.owns(w, anyAccess) {
				terms[w.Instr], k.additions[w.Pos] = sum.Arg(1-i), true
			}
		}
	}
	if len(terms) == 0 {
		return nil, false
	}
	r := ir.NewRewriter(k.fn)
	r.Visit = func(in *ir.Instr) bool {
		if term := terms[in]; term != nil {
			r.Effect(ir.Instr{Op: ir.Reduce, Imm: int64(abi.FAdd), Args: r.Values([]*ir.Value{in.Args[0], in.Args[1], term})})
		}
		return terms[in] != nil
	}
	f = r.Run(k.fn)
	pass.RemoveDead(f)
	return f, true
}

// usesIn counts how often each value is an operand.
func usesIn(r *ir.Region) map[*ir.Value]int {
	uses := map[*ir.Value]int{}
	r.Walk(func(in *ir.Instr) {
		for _, v := range in.Args {
			uses[v]++
		}
	})
	return uses
}
