package cpu

import (
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
)

// Fuse starts a sum of two products in a loop with the term that the loop does not change:
//
//	loop { (a*b - c*d) + e }  =>  loop { fma a, b, (fma -c, d, e) }
//
// That takes an addition out of a recurrence. LLVM does not reassociate, and fuses no product that has a second use.
func Fuse(u *pass.Unit) {
	if !u.ISA.HasFMA() {
		return
	}
	sums := map[*ir.Instr]int{} // which operand has the products
	for _, loop := range u.Fn.Body.Find(isLoop) {
		var inside func(*ir.Value) bool
		for _, in := range loop.Regions[0].Instrs {
			for i, products := range in.Args {
				if in.Op != ir.FAdd || !isLoose(in) || !isPairOfProducts(products) {
					continue
				}
				if inside == nil {
					inside = loop.Inside()
				}
				if inside(products) && !inside(in.Args[1-i]) {
					sums[in] = i
				}
			}
		}
	}
	if len(sums) == 0 {
		return
	}
	r := ir.NewRewriter(u.Fn)
	r.Visit = func(in *ir.Instr) bool {
		i, ok := sums[in]
		if ok {
			pair := in.Args[i].Def
			first, second := r.Values(pair.Args[0].Def.Args), r.Values(pair.Args[1].Def.Args)
			if pair.Op == ir.FSub {
				second[0] = r.Op(ir.FNeg, second[0])
			}
			r.Bind(in.Results, r.Op(ir.FMA, first[0], first[1], r.Op(ir.FMA, second[0], second[1], r.Value(in.Args[1-i]))))
		}
		return ok
	}
	u.Rewrite(r)
}

func isLoose(in *ir.Instr) bool { return in.Flags&(ir.Fuse|ir.Approx) == ir.Fuse|ir.Approx }

func isPairOfProducts(v *ir.Value) bool {
	fuses := func(v *ir.Value) bool { return v.Op() == ir.FMul && v.Def.Flags&ir.Fuse != 0 }
	return (v.Op() == ir.FAdd || v.Op() == ir.FSub) && isLoose(v.Def) && fuses(v.Arg(0)) && fuses(v.Arg(1))
}
