package calls

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/opt"
	"github.com/kiln/kiln/internal/compile/pass"
)

// serialise ends recursion through a For. Only the outermost is parallel, so what that calls gets a twin with loops:
//
//	func f { for { call f } }  =>  func f { for { call g } }; func g { loop { call g } }
func serialise(u *pass.Unit) {
	graph := analysis.CallGraphOf(u.Fn)
	recursive, twinned, twins := map[*ir.Instr]bool{}, map[*analysis.Group]bool{}, 0
	for _, group := range graph.Groups {
		for _, loop := range graph.RecursiveFors(group) {
			recursive[loop], twinned[group] = true, true
		}
	}
	if len(twinned) == 0 {
		return
	}
	for _, fn := range u.Fn.Functions() {
		twins = max(twins, int(fn.Imm)+1)
	}
	r := ir.NewRewriter(u.Fn)
	var group *analysis.Group
	serial := false
	r.Visit = func(in *ir.Instr) bool {
		switch {
		case in.Op == ir.Function && twinned[graph.GroupOf(in)]:
			group = graph.GroupOf(in)
			r.Copy(in)
			serial = true
			r.Function(twins+int(in.Imm), ir.Types(in.Params), func(self *ir.Instr, params []*ir.Value) []*ir.Value {
				r.Bind(in.Params, params...)
				return r.Arm(in, 0)(self)
			})
			serial = false
		case recursive[in] && serial:
			opt.Nest(r, in, r.Values(in.Args), nil)
		case recursive[in]:
			serial = true
			r.Copy(in)
			serial = false
		case serial && graph.Enters(in, group):
			r.CopyWith(in, slices.Insert(r.Values(in.CallArgs()), 0, r.I64(int64(twins+in.Callee()))))
		default:
			return false
		}
		return true
	}
	u.Rewrite(r)
	promote(u)
}
