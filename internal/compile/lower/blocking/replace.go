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

// Pair is a Plan for two contractions, one of which follows the other.
type Pair interface {
	fmt.Stringer
	Emit(first, second *Conditions) (tiles func())
}

// Why a contraction may have no plan.
const (
	NothingShared = "no load is shared along each of two axes"
	TooMuch       = "its rounds do too much for the registers"
)

// Replace puts tiles beside each For that has a plan:
//
//	for { ... }  =>  if the conditions hold { tiles } else { for { ... } }
//
// Two such that are neighbours may have tiles in common too, unless pairFor is nil.
func Replace(u *pass.Unit, planFor func(*Contraction) (plan Plan, whyNot string), pairFor func(first, second *Contraction) Pair) {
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
	pairs := findPairs(u, found, pairFor)
	if remark != nil {
		u.Remark = func(pos int, text string) {
			if !blocked[pos] { // the plain For seldom runs
				remark(pos, text)
			}
		}
	}
	r, sizes := ir.NewRewriter(u.Fn), analysis.NewSpanSizes(u.Fn)
	require := func(loop *ir.Instr) (c *Conditions, holds *ir.Value) {
		c = &Conditions{Scope: Scope{r, found[loop].Contraction, map[*ir.Value]*ir.Value{}}, Extents: map[*ir.Value]*ir.Value{}}
		return c, c.require(sizes)
	}
	alone := func(loop *ir.Instr) {
		r.Pos = loop.Pos
		c, holds := require(loop)
		tiles := found[loop].Emit(c)
		r.If(c.everywhere(r.Op(ir.And, holds, c.Met())), ir.Do(tiles), ir.Do(func() { r.Copy(loop) }))
	}
	r.Visit = func(in *ir.Instr) bool {
		switch p := pairs[in]; {
		case p != nil && in == p.first:
		case p != nil:
			first, firstHolds := require(p.first)
			second, secondHolds := require(in)
			tiles := p.Emit(first, second)
			holds := r.Op(ir.And, first.everywhere(r.Op(ir.And, firstHolds, first.Met())), second.everywhere(r.Op(ir.And, secondHolds, second.Met())))
			r.If(holds, ir.Do(tiles), ir.Do(func() {
				alone(p.first)
				alone(in)
			}))
		case found[in].Plan != nil:
			alone(in)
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

type planned struct {
	*Contraction
	Plan
}

type paired struct {
	Pair
	first *ir.Instr
}

// findPairs returns the plans of neighbours, by both their Fors. What stands between those can run before both.
func findPairs(u *pass.Unit, found map[*ir.Instr]planned, pairFor func(first, second *Contraction) Pair) map[*ir.Instr]*paired {
	pairs := map[*ir.Instr]*paired{}
	var search func(r *ir.Region)
	search = func(r *ir.Region) {
		var last *ir.Instr
		for _, in := range r.Instrs {
			switch {
			case in.IsRepeatable():
			case found[in].Plan == nil:
				last = nil
				for _, inner := range in.Regions {
					search(inner)
				}
			default:
				first := last
				if last = in; first == nil {
					break
				}
				if p := pairFor(found[first].Contraction, found[in].Contraction); p != nil {
					pairs[in], last = &paired{p, first}, nil
					pairs[first] = pairs[in]
					u.Tell(in, "For blocked, "+p.String())
				}
			}
		}
	}
	if pairFor != nil {
		search(u.Fn.Body)
	}
	return pairs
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
