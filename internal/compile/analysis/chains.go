package analysis

import (
	"cmp"
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
)

// Chains tells how long the values of innermost loops wait for the round before.
type Chains struct {
	uses map[*ir.Value]int
	// delay counts cycles, from one for a parameter that recurs. Values that wait for none are absent.
	delay map[*ir.Value]int64
}

// ChainsOf surveys a region. It takes each minimum and maximum to be computed in the order of its terms.
func ChainsOf(r *ir.Region) Chains {
	c := Chains{map[*ir.Value]int{}, map[*ir.Value]int64{}}
	r.Walk(func(in *ir.Instr) {
		for _, arg := range in.Args {
			if in.Op != ir.FLt { // which is a part of an extreme, if it matters
				c.uses[arg]++
			}
		}
	})
	for _, loop := range r.Find(IsInnermost) {
		for i, param := range loop.Params {
			if _, counts := loop.Step(i); !counts && loop.Regions[0].Last().Args[i].Op() != ir.Load {
				c.delay[param] = 1
			}
		}
		loop.Regions[0].Walk(func(in *ir.Instr) {
			if in.Op.IsPure() {
				c.note(in.Result())
			}
		})
	}
	return c
}

// IsInnermost reports whether an instruction is a loop with no other in it.
func IsInnermost(in *ir.Instr) bool { return in.Op == ir.Loop && !in.Regions[0].Has(ir.Loop) }

func (c Chains) note(v *ir.Value) {
	var delay int64
	if terms := c.terms(v, nil); terms != nil {
		for _, term := range terms[:len(terms)-1] {
			if delay = max(delay, c.delay[term]); delay > 0 && term != terms[0] {
				delay += latency(v)
			}
		}
		delay = max(delay, c.delay[terms[len(terms)-1]])
	} else {
		for _, arg := range v.Def.Args {
			delay = max(delay, c.delay[arg])
		}
	}
	if delay > 0 {
		c.delay[v] = delay + latency(v)
	}
}

func latency(v *ir.Value) int64 {
	switch op := v.Op(); {
	case op.IsResize():
		return 0
	case op == ir.FDiv, op == ir.Sqrt, op.IsDivision():
		return 12
	case op == ir.Mul, v.Type.IsFloat() && op != ir.FAbs && op != ir.FNeg:
		return 4
	}
	return 1
}

// Latency returns the cycles that a round of an innermost loop takes at the least.
func (c Chains) Latency(loop *ir.Instr) (cycles int64) {
	back := loop.Regions[0].Last()
	for i, next := range back.Args {
		if back.Op != ir.Continue || c.delay[next] == 0 {
			continue
		}
		if _, reduces := ReductionOf(loop, i); reduces {
			cycles = max(cycles, latency(next))
		} else {
			cycles = max(cycles, c.delay[next]-1)
		}
	}
	return cycles
}

// Extreme returns the minimum or maximum that v is, or Invalid, and its operands.
// A choice by a comparison of floats is one but for NaN and the sign of zero.
func Extreme(v *ir.Value) (op ir.Op, operands []*ir.Value) {
	switch op = v.Op(); {
	case op == ir.SMin, op == ir.SMax, op == ir.UMin, op == ir.UMax, op == ir.FMin, op == ir.FMax:
		return op, v.Def.Args
	case op != ir.Select || v.Arg(0).Op() != ir.FLt:
	case slices.Equal(v.Arg(0).Def.Args, v.Def.Args[1:]):
		return ir.FMin, v.Def.Args[1:]
	case v.Arg(0).Arg(0) == v.Arg(2) && v.Arg(0).Arg(1) == v.Arg(1):
		return ir.FMax, v.Def.Args[1:]
	}
	return ir.Invalid, nil
}

// terms returns the values of which v is the least or greatest, or nil. Those that wait longest come last.
// It looks into only the members, if v is one.
func (c Chains) terms(v *ir.Value, members map[*ir.Value]bool) []*ir.Value {
	const most = 12
	op, terms := Extreme(v)
	terms = slices.Clone(terms)
	for i := 0; i < len(terms) && len(terms) < most; {
		if inner, operands := Extreme(terms[i]); inner == op && c.uses[terms[i]] == 1 && (members[terms[i]] || !members[v]) {
			terms = slices.Replace(terms, i, i+1, operands...)
		} else {
			i++
		}
	}
	slices.SortStableFunc(terms, func(x, y *ir.Value) int { return cmp.Compare(c.delay[x], c.delay[y]) })
	return terms
}
