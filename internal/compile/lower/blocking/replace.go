// Package blocking finds contractions, and tests at run time that tiles may stand for them. Each kind of device makes its own tiles.
package blocking

import (
	"fmt"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
)

// Plan is how a device runs one contraction. Its text goes into a remark.
type Plan interface {
	fmt.Stringer
	// Emit adds the plan's own conditions to the nest's, and returns what emits the tiles.
	Emit(*Conditions) (tiles func())
}

// Why a contraction may have no plan.
const (
	NothingShared = "no load is shared along each of two axes"
	TooMuch       = "its rounds do too much for the registers"
)

// Replace puts tiles beside each For that has a plan:
//
//	for { ... }  =>  if the conditions hold { tiles } else { for { ... } }
func Replace(u *pass.Unit, planFor func(*Contraction) (plan Plan, whyNot string)) {
	type planned struct {
		*Contraction
		Plan
	}
	aliasing, found := analysis.AliasingOf(u.Fn.Body), map[*ir.Instr]planned{}
	remark, blocked := u.Remark, map[int]bool{}
	seldom := map[*ir.Instr]bool{} // such as the fallback of a gradient
	if remark != nil {
		analysis.WalkWeighted(u.Fn.Body, 1, func(in *ir.Instr, weight int64) { seldom[in] = weight == 0 })
	}
	for _, loop := range u.Fn.Body.Find(mayContract) {
		nest, whyNot := analysis.NestOf(loop, aliasing)
		var p planned
		if nest != nil && u.IsGPU() && !nest.IsPlain() {
			whyNot = "it has guards, a triangle, a fold or slices of slices"
		} else if nest != nil {
			if p.Contraction = contractionOf(nest); p.Contraction != nil {
				p.Plan, whyNot = planFor(p.Contraction)
			}
		}
		switch {
		case p.Plan != nil:
			found[loop] = p
			if remark != nil {
				remark(loop.Pos, "For blocked, "+p.String())
				(&ir.Region{Instrs: []*ir.Instr{loop}}).Walk(func(in *ir.Instr) { blocked[in.Pos] = true })
			}
		case remark != nil && whyNot != "" && !seldom[loop] && looksContracted(loop):
			remark(loop.Pos, "For not blocked: "+whyNot)
		}
	}
	if len(found) == 0 {
		return
	}
	if remark != nil {
		u.Remark = func(pos int, text string) {
			if !blocked[pos] { // the plain For seldom runs
				remark(pos, text)
			}
		}
	}
	r, sizes := ir.NewRewriter(u.Fn), analysis.NewSpanSizes(u.Fn)
	r.Visit = func(in *ir.Instr) bool {
		switch p, ok := found[in]; {
		case ok:
			c := &Conditions{Scope: Scope{r, p.Contraction, map[*ir.Value]*ir.Value{}}, Extents: map[*ir.Value]*ir.Value{}}
			holds := c.require(sizes)
			tiles := p.Emit(c)
			r.If(c.everywhere(r.Op(ir.And, holds, c.Met())), ir.Do(tiles), ir.Do(func() { r.Copy(in) }))
		case in.Op == ir.Load:
			r.Copy(in)
			sizes.Note(r, in)
		default:
			return false
		}
		return true
	}
	u.Rewrite(r)
}

// maxContraction is the most instructions in a For that is looked at.
const maxContraction = 2000

// mayContract reports whether an instruction is a For with a loop that loads.
func mayContract(loop *ir.Instr) bool {
	return loop.Op == ir.For && loop.Regions[0].Size() <= maxContraction &&
		loop.Regions[0].Contains(func(in *ir.Instr) bool { return in.Op == ir.Loop && in.Regions[0].Has(ir.Load) })
}

// looksContracted reports whether a For has a loop that loads twice, with two axes or loops around that. A divided index counts as two.
func looksContracted(loop *ir.Instr) bool {
	hasAxes := len(loop.Params) > 1 || loop.Regions[0].Contains(func(in *ir.Instr) bool {
		return (in.Op.IsDivision() || in.Op == ir.LShr) && in.Args[0] == loop.Params[0]
	})
	isLoad := func(in *ir.Instr) bool { return in.Op == ir.Load }
	return loop.Regions[0].Contains(func(in *ir.Instr) bool {
		return in.Op == ir.Loop && len(in.Regions[0].Find(isLoad)) > 1 && (hasAxes || in.Regions[0].Has(ir.Loop))
	})
}
