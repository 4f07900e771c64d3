package cpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/format/abi"
)

// addTerm accumulates a vector in the lanes that are on. A term that has a condition of its own takes one mask for both.
func (s *spmd) addTerm(in *ir.Instr, x *ir.Value) {
	mask, nothing := s.mask, s.Identity(abi.Combine(in.Imm), x.Type)
	if x == nothing {
		return
	}
	if x.Op() == ir.Select && x.Arg(0).Type.IsVector() && x.Arg(2) == nothing {
		mask, x = s.Op(ir.And, mask, x.Arg(0)), x.Arg(1)
	} else if x.Op() == ir.Select && x.Arg(0).Type.IsVector() && x.Arg(1) == nothing {
		mask, x = s.Op(ir.And, mask, s.Op(ir.Not, x.Arg(0))), x.Arg(2)
	}
	if !mask.IsTrue() && abi.Combine(in.Imm) == abi.FAdd && s.startsAtZero(in.Args[0]) {
		// Such a sum is never -0, so +0 leaves it alone, and an and is cheaper than a blend.
		if nothing = s.Zero(x.Type); x.Op() == ir.FMul && x.Def.Flags&ir.Fuse != 0 && !s.ISA.HasMasks() {
			x, mask = s.OpWith(ir.FMul, x.Def.Flags, s.Op(ir.Select, mask, x.Arg(0), nothing), s.Op(ir.Select, mask, x.Arg(1), nothing)), s.Const(mask.Type, 1)
		}
	}
	accumulate(s.totals[in.Args[0]].parts[0], in.Imm, s.Op(ir.Select, mask, x, nothing))
}

// startsAtZero reports whether zero is all that is ever stored in an accumulated variable.
func (v *vectoriser) startsAtZero(variable *ir.Value) bool {
	if v.nonZero == nil {
		v.nonZero = map[*ir.Value]bool{}
		v.Fn.Body.Walk(func(in *ir.Instr) {
			if in.Op == ir.Store && (!in.Args[2].IsConst() || in.Args[2].Bits != 0) {
				v.nonZero[in.Args[0]] = true
			}
		})
	}
	return !v.nonZero[variable]
}

// findTerms returns the results of masked ifs that are only accumulated, with the instruction that does so.
// Each arm can add its own term, and then nothing is blended.
func (s *spmd) findTerms(span *ir.Instr) map[*ir.Value]*ir.Instr {
	if len(s.totals) == 0 {
		return nil
	}
	terms, uses := map[*ir.Value]*ir.Instr{}, map[*ir.Value]int{}
	span.Regions[0].Walk(func(in *ir.Instr) {
		for _, v := range in.Args {
			uses[v]++
		}
	})
	var follow func(sum *ir.Instr, term *ir.Value, before []*ir.Instr)
	follow = func(sum *ir.Instr, term *ir.Value, before []*ir.Instr) {
		at := slices.Index(before, term.Def)
		if at < 0 || term.Op() != ir.If || !s.Masked[term.Def] || uses[term] > 1 || len(term.Def.Jumps) != 2 ||
			slices.ContainsFunc(before[at:], func(in *ir.Instr) bool { return s.Leaks[in] }) {
			return
		}
		terms[term] = sum
		for _, arm := range term.Def.Regions {
			if arm.Last().Target == term.Def && !arm.IsRare() {
				follow(sum, arm.Last().Args[slices.Index(term.Def.Results, term)], arm.Instrs)
			}
		}
	}
	for i, in := range span.Regions[0].Instrs {
		if in.Op == ir.Accumulate && in.Flags == 0 && s.packed[in] == nil && s.totals[in.Args[0]].signs.Builder == nil && s.Of(in.Args[1]) != analysis.Uniform {
			follow(in, in.Args[1], span.Regions[0].Instrs[:i])
		}
	}
	return terms
}
