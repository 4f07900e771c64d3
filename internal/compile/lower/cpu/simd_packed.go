package cpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/format/abi"
)

// packedSum is a sum of small integers. It is the same in any order, so one instruction can make several terms and add them up.
type packedSum struct {
	op ir.Op // Dot or SAD
	// x and y are old values. Without y the terms are x itself.
	x, y *ir.Value
	*packedTotal
}

// packedTotal is what sums of one kind into one variable share. Where their operands are short, those of several fill a register.
type packedTotal struct {
	total ir.Variable
	// together is how many make one instruction. None waits past the last.
	together    int
	first, last *packedSum
	pending     [2][]*ir.Value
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
	case 2*lanes < smallestRegister:
	case x != nil && x.Range.Within(byteRange) && y.Range.Within(byteRange):
		return &packedSum{op: ir.SAD, x: x, y: y}
	case term.Op() == ir.ZExt && term.Arg(0).Type == ir.I8:
		return &packedSum{op: ir.SAD, x: term}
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

// startPacked finds a span's packed sums, and returns what hands their totals back after it.
func (s *spmd) startPacked(span *ir.Instr) (finishes []func()) {
	s.packed = map[*ir.Instr]*packedSum{}
	var groups [][]*ir.Instr
	span.Regions[0].Walk(func(in *ir.Instr) {
		if p := packedSumOf(in, s.Lanes); p != nil {
			s.packed[in] = p
			i := slices.IndexFunc(groups, func(g []*ir.Instr) bool { return g[0].Args[0] == in.Args[0] && s.packed[g[0]].op == p.op })
			if i < 0 {
				i, groups = len(groups), append(groups, nil)
			}
			groups[i] = append(groups[i], in)
		}
	})
	for _, group := range groups {
		first, p := group[0], s.packed[group[0]]
		s.remark(first, "sum made with "+p.op.String()+" instructions")
		operand, _ := p.shape(s.width())
		bytes, t := s.width()*int(operand.Size()), &packedTotal{together: 1, first: p}
		// Only sums that all run, once each and in order, can wait for one another.
		if len(span.Jumps) == 1 && !slices.ContainsFunc(group, func(in *ir.Instr) bool { return !slices.Contains(span.Regions[0].Instrs, in) }) {
			for t.last = s.packed[group[len(group)-1]]; 2*t.together <= len(group) && t.together*bytes < s.ISA.VectorBytes(); {
				t.together *= 2
			}
		}
		_, result := p.shape(max(t.together, smallestRegister/bytes) * s.width())
		if sum := first.Args[1].Type; sum.Size() > result.Size() {
			result = sum.Like(result)
		}
		t.total = s.Variable(s.Zero(result))
		for _, in := range group {
			s.packed[in].packedTotal = t
		}
		finishes = append(finishes, func() {
			total := s.Resize(acrossLanes(s.Builder, ir.Add, t.total.Get()), first.Args[1].Type, true)
			accumulate(s.variable(first.Args[0], total.Type), first.Imm, total)
		})
	}
	return finishes
}

func (p *packedSum) add(s *spmd) {
	operand, _ := p.shape(s.width())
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
	if p == p.first {
		p.pending = [2][]*ir.Value{} // a vector that is sure to fault leaves some
	}
	p.pending = [2][]*ir.Value{append(p.pending[0], s.Op(ir.Select, s.mask, x, nothing)), append(p.pending[1], y)}
	if len(p.pending[0]) < p.together && p != p.last {
		return
	}
	var operands []*ir.Value
	for _, parts := range p.pending {
		for len(parts) < max(p.together, smallestRegister/int(y.Type.VectorSize())) {
			parts = append(parts, s.Zero(y.Type))
		}
		operands = append(operands, concatenate(s.Builder, parts))
	}
	p.pending = [2][]*ir.Value{}
	_, result := p.shape(int(operands[0].Type.Lanes))
	accumulate(p.total, int64(abi.Add), s.Resize(s.Emit(ir.Instr{Op: p.op, Args: operands}, result), p.total.Type, true))
}
