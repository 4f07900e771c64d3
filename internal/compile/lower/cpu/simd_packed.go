package cpu

import (
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/format/abi"
)

// packedSum is a sum of small integers. It is the same in any order, so one instruction can make several terms and add them up.
type packedSum struct {
	op ir.Op // Dot or SAD
	// x and y are old values. Without y the terms are x itself.
	x, y  *ir.Value
	total ir.Variable
}

// smallestRegister is the bytes that a packed sum must fill.
const smallestRegister = 16

var byteRange = ir.Range{Min: 0, Max: 255}

// packedSumOf recognises an Accumulate of products of 16 bits, of distances between bytes, or of either kind of number itself.
func packedSumOf(in *ir.Instr, lanes int64) *packedSum {
	if in.Op != ir.Accumulate || abi.Combine(in.Imm) != abi.Add || in.Args[1].Type.Size() < 4 {
		return nil
	}
	term := unextended(in.Args[1])
	switch x, y := distanceOf(term); {
	case lanes >= smallestRegister && x != nil && x.Range.Within(byteRange) && y.Range.Within(byteRange):
		return &packedSum{op: ir.SAD, x: x, y: y}
	case lanes >= smallestRegister && term.Op() == ir.ZExt && term.Arg(0).Type == ir.I8:
		return &packedSum{op: ir.SAD, x: term}
	case 2*lanes < smallestRegister:
	case term.Type.Size() <= 2 && term.Range.FitsSigned(16):
		return &packedSum{op: ir.Dot, x: term}
	case term.Op() == ir.Mul && term.Arg(0).Range.FitsSigned(16) && term.Arg(1).Range.FitsSigned(16):
		// Only two products of the lowest number overflow, which does no harm to a sum of 32 bits.
		if in.Args[1].Type == ir.I32 || term.Range.Max < 1<<30 {
			return &packedSum{op: ir.Dot, x: term.Arg(0), y: term.Arg(1)}
		}
	}
	return nil
}

func unextended(v *ir.Value) *ir.Value {
	for v.Op() == ir.SExt || v.Op() == ir.ZExt && v.Arg(0).Type.IsInt() && v.Arg(0).Range.Min >= 0 {
		v = v.Arg(0)
	}
	return v
}

// distanceOf returns the numbers whose absolute difference v is, or nil.
func distanceOf(v *ir.Value) (x, y *ir.Value) {
	if v.Op() != ir.Select && v.Op() != ir.SMax || v.Type.Size() < 2 {
		return nil, nil
	}
	arms := v.Def.Args[len(v.Def.Args)-2:]
	for i, difference := range arms {
		negated := arms[1-i]
		if difference.Op() != ir.Sub || negated.Op() != ir.Sub || !negated.Arg(0).IsInt(0) || negated.Arg(1) != difference {
			continue
		}
		// A select takes its first arm if that is positive, or if the second is negative.
		if test := v.Arg(0); v.Op() == ir.SMax || test.Op() == ir.SLt &&
			(test.Arg(0).IsInt(0) && test.Arg(1) == arms[0] || test.Arg(0) == arms[1] && test.Arg(1).IsInt(0)) {
			return difference.Arg(0), difference.Arg(1)
		}
	}
	return nil, nil
}

// shape returns the type of the operands' lanes, and that of the instruction's result.
func (p *packedSum) shape(lanes int) (operand, result ir.Type) {
	if p.op == ir.SAD {
		return ir.I8, ir.I64.Vector(lanes / 8)
	}
	return ir.I16, ir.I32.Vector(lanes / 2)
}

// start makes the variable for a sum of the type.
func (p *packedSum) start(s *spmd, sum ir.Type) {
	_, result := p.shape(s.width())
	if sum.Size() > result.Size() {
		result = sum.Like(result)
	}
	p.total = s.Variable(s.Zero(result))
}

// joinsPacked lets a sum use the total of an earlier one of its kind, if there is one.
func (s *spmd) joinsPacked(in *ir.Instr, p *packedSum) bool {
	for earlier, q := range s.packed {
		if earlier.Args[0] == in.Args[0] && q.op == p.op {
			p.total = q.total
			return true
		}
	}
	return false
}

func (p *packedSum) add(s *spmd) {
	operand, result := p.shape(s.width())
	x, y := s.Resize(s.vector(p.x), operand, true), s.Zero(operand.Vector(s.width()))
	nothing := y
	switch {
	case p.y != nil:
		if y = s.Resize(s.vector(p.y), operand, true); p.op == ir.SAD {
			nothing = y
		}
	case p.op == ir.Dot:
		y = s.Int(y.Type, 1)
	}
	terms := s.Emit(ir.Instr{Op: p.op, Args: []*ir.Value{s.Op(ir.Select, s.mask, x, nothing), y}}, result)
	accumulate(p.total, int64(abi.Add), s.Resize(terms, p.total.Type, true))
}
