package cpu

import (
	"math"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/format/abi"
	"github.com/kiln/kiln/internal/target"
)

// laneTotal is each lane's part of an accumulated variable.
type laneTotal struct {
	first *ir.Instr
	// parts take turns from vector to vector, so that each has time to finish. The first is in use.
	parts []ir.Variable
	// Go's minimum of floats takes x86 several instructions in a chain. One does, if NaN and the signs are noted apart.
	sawNaN, signs ir.Variable
}

// lightTotal is the most instructions in a body that takes less time than its sum's latency.
const lightTotal = 16

// startTotal takes a second part where a row's vectors would otherwise wait for one another.
func (s *spmd) startTotal(in, span *ir.Instr, isRow bool) *laneTotal {
	t, op := in.Args[1].Type.Vector(s.width()), ir.CombineOps[in.Imm]
	total := &laneTotal{first: in, parts: []ir.Variable{s.Variable(s.Identity(abi.Combine(in.Imm), t))}}
	if !t.IsFloat() {
		return total
	}
	totals := span.Regions[0].Find(func(in *ir.Instr) bool { return in.Op == ir.Accumulate })
	if isRow && span.Flags&ir.Edge == 0 && !s.sparse && len(totals) == 1 && span.Regions[0].Size() <= lightTotal && span.Params[0].Range.Max >= 4*s.Lanes {
		total.parts = append(total.parts, s.Variable(total.parts[0].Get()))
	}
	if op != ir.FAdd && in.Flags&ir.Approx == 0 && s.ISA != target.ARM64 {
		total.sawNaN, total.signs = s.Variable(s.Zero(ir.Bool.Like(t))), s.Variable(s.BitsOf(total.parts[0].Get()))
	}
	return total
}

func (t *laneTotal) add(s *spmd, in *ir.Instr) {
	part, op := t.parts[0], ir.CombineOps[in.Imm]
	x, old := s.vector(in.Args[1]), part.Get()
	switch {
	case t.signs.Builder != nil:
		x = s.Op(ir.Select, s.mask, x, s.Identity(abi.Combine(in.Imm), x.Type))
		t.sawNaN.Set(s.Op(ir.Or, t.sawNaN.Get(), s.Op(ir.Not, s.Op(ir.FEq, x, x))))
		t.signs.Set(s.Op(signOp(op), t.signs.Get(), s.BitsOf(x)))
		part.Set(s.Op(ir.Select, beats(s.Builder, in, x, old), x, old))
	case in.Flags&ir.Approx != 0:
		part.Set(s.Op(ir.Select, s.Op(ir.And, s.mask, beats(s.Builder, in, x, old)), x, old))
	default:
		s.addTerm(in, x)
	}
	if len(t.parts) > 1 {
		next := t.parts[1].Get()
		t.parts[1].Set(part.Get())
		part.Set(next)
	}
}

// signOp returns what makes the sign of a minimum or maximum from those of its operands.
func signOp(extreme ir.Op) ir.Op {
	if extreme == ir.FMin {
		return ir.Or
	}
	return ir.And
}

// finish adds the lanes to the variable.
func (t *laneTotal) finish(s *spmd) {
	in, op, lanes := t.first, ir.CombineOps[t.first.Imm], t.parts[0].Get()
	combine := func(x, y *ir.Value) *ir.Value { return s.Op(op, x, y) }
	if t.signs.Builder != nil || in.Flags&ir.Approx != 0 {
		combine = func(x, y *ir.Value) *ir.Value { return s.Op(ir.Select, beats(s.Builder, in, x, y), x, y) }
	}
	for _, part := range t.parts[1:] {
		lanes = combine(lanes, part.Get())
	}
	total := foldLanes(s.Builder, lanes, combine)
	if t.signs.Builder != nil {
		bits := s.BitsOf(total)
		sign := s.Int(bits.Type, ir.FullRange(bits.Type).Min)
		bits = s.Op(ir.Or, s.BitsOf(s.Op(ir.FAbs, total)), s.Op(ir.And, acrossLanes(s.Builder, signOp(op), t.signs.Get()), sign))
		total = s.Op(ir.Select, s.Op(ir.Any, t.sawNaN.Get()), s.Float(total.Type, math.NaN()), s.FromBits(bits, total.Type))
	}
	accumulate(s.variable(in.Args[0], total.Type), in.Imm, total)
}
