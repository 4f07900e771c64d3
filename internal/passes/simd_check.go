package passes

import "github.com/kiln/kiln/internal/ir"

// check emits the check that instrs starts with. Where a cheaper test shows that it passes, the lanes are not looked at.
func (s *spmd) check(instrs []*ir.Instr) {
	in := instrs[0]
	ok := in.Args[0]
	s.remarkScalar(in)
	fault := func(lanes *ir.Value) {
		var operands []*ir.Value
		for _, operand := range in.Args[1:] {
			operands = append(operands, s.lane(operand, firstLane(s.Builder, lanes)))
		}
		s.Check(s.Bool(false), int(in.Imm), operands...)
	}
	if s.of(ok) == uniform {
		s.If(s.Value(ok), nil, do(func() { fault(s.mask) }))
		return
	}
	s.If(s.surelyPasses(instrs), nil, do(func() {
		failing := s.Op(ir.And, s.mask, s.Op(ir.Not, s.vector(ok)))
		s.If(s.Op(ir.Any, failing), do(func() { fault(failing) }), nil)
	}))
}

// boundsTest takes apart a check that an index is below a uniform length.
func (s *spmd) boundsTest(in *ir.Instr) (index, length *ir.Value, ok bool) {
	if in.Op != ir.Check || in.Args[0].Op() != ir.ULt {
		return nil, nil, false
	}
	index, length = in.Args[0].Arg(0), in.Args[0].Arg(1)
	return index, length, index.Type == ir.I64 && s.of(length) == uniform && length.Range.Min >= 0
}

func (s *spmd) surelyPasses(instrs []*ir.Instr) *ir.Value {
	index, length, ok := s.boundsTest(instrs[0])
	switch {
	case !ok:
		return s.Bool(false)
	case s.passed[instrs[0]] != nil:
		return s.passed[instrs[0]]
	case !s.usual(index).varying:
		// If the first and last lanes are in bounds, so are all.
		first, holds := s.guessAt(index)
		last := s.Op(ir.Add, first, s.I64((s.lanes-1)*s.usual(index).stride))
		return s.Op(ir.And, holds, s.Op(ir.ULt, s.Op(ir.UMax, first, last), s.Value(length)))
	}

	// Neighbours of one cell are in bounds if the lowest and highest are.
	base, lowest := index.SplitConst()
	highest, group := lowest, []*ir.Instr(nil)
	for _, in := range instrs[:min(len(instrs), lookAhead)] {
		if other, otherLength, ok := s.boundsTest(in); ok && otherLength == length {
			if x, c := other.SplitConst(); x == base && -maxStride < c && c < maxStride {
				lowest, highest, group = min(lowest, c), max(highest, c), append(group, in)
			}
		}
	}
	if len(group) < 3 || group[0] != instrs[0] {
		return s.Bool(false)
	}
	room := s.Op(ir.SMax, s.Op(ir.Add, s.Value(length), s.I64(lowest-highest)), s.I64(0))
	x := s.vector(base)
	inside := s.Op(ir.ULt, s.Op(ir.Add, x, s.Int(x.Type, lowest)), s.Splat(room, s.width()))
	passes := s.Op(ir.Not, s.Op(ir.Any, s.Op(ir.And, s.mask, s.Op(ir.Not, inside))))
	for _, in := range group {
		s.passed[in] = passes
	}
	return passes
}
