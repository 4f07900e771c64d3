package cpu

import (
	"math"
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
)

// check emits the check that instrs starts with, and maybe later ones.
// Where a cheaper test shows that it passes, the lanes are not looked at.
func (s *spmd) check(instrs []*ir.Instr) {
	in := instrs[0]
	ok := in.Args[0]
	s.remarkScalar(in)
	fault := func(lanes *ir.Value) {
		s.replay(in, lanes)
		var operands []*ir.Value
		for _, operand := range in.Args[1:] {
			operands = append(operands, s.lane(operand, firstLane(s.Builder, lanes)))
		}
		s.Check(s.Bool(false), int(in.Imm), operands...)
	}
	if s.Of(ok) == analysis.Uniform {
		s.If(s.Value(ok), nil, ir.Do(func() { fault(s.mask) }))
		return
	}
	passes := s.Bool(false)
	switch index, length, isBounds := s.boundsTest(in); {
	case !isBounds:
	case !s.Usual(index).Varying:
		// If the first and last lanes are in bounds, so are all.
		first, holds := s.guessAt(index)
		last := s.Op(ir.Add, first, s.I64((s.Lanes-1)*s.Usual(index).Stride))
		passes = s.Op(ir.And, holds, s.Op(ir.ULt, s.Op(ir.UMax, first, last), s.Value(length)))
	case s.checkNeighbours(instrs):
		return
	}
	s.If(passes, nil, ir.Do(func() {
		failing := s.Op(ir.And, s.mask, s.Op(ir.Not, s.vector(ok)))
		s.If(s.Op(ir.Any, failing), ir.Do(func() { fault(failing) }), nil)
	}))
}

// boundsTest takes apart a check that an index is below a uniform length.
func (s *spmd) boundsTest(in *ir.Instr) (index, length *ir.Value, ok bool) {
	if in.Op != ir.Check || in.Args[0].Op() != ir.ULt || !slices.Equal(in.Args[1:], in.Args[0].Def.Args) {
		return nil, nil, false
	}
	index, length = in.Args[1], in.Args[2]
	return index, length, s.Of(length) == analysis.Uniform && length.Range.Min >= 0
}

// checkNeighbours makes one test of a run of bounds checks. Those of x + c against one length pass if the lowest and highest do.
func (s *spmd) checkNeighbours(instrs []*ir.Instr) bool {
	type neighbours struct{ base, length *ir.Value }
	var run []*ir.Instr
	var order []neighbours
	reaches, pending := map[neighbours]ir.Range{}, map[*ir.Instr]bool{}
	for _, in := range instrs[:min(len(instrs), lookAhead)] {
		if in.Op.IsPure() || in.Op.Accesses() && !analysis.Synchronises(in) || s.done[in] {
			pending[in] = true
			continue
		}
		index, length, ok := s.boundsTest(in)
		if !ok {
			break
		}
		base, c := index.SplitConst()
		if base == nil || pending[base.Def] || pending[length.Def] || analysis.Strided(c).Varying {
			break
		}
		key, reach := neighbours{base, length}, ir.Range{Min: c, Max: c}
		if earlier, ok := reaches[key]; ok {
			reach = reach.Union(earlier)
		} else {
			order = append(order, key)
		}
		reaches[key], run = reach, append(run, in)
	}
	if len(run) == len(order) {
		return false
	}
	inBounds := s.Const(s.mask.Type, 1)
	for _, key := range order {
		reach := reaches[key]
		lowest := s.Op(ir.Add, s.vector(key.base), s.Int(ir.I64.Vector(s.width()), reach.Min))
		room := s.Op(ir.SMax, s.Op(ir.Add, s.Value(key.length), s.I64(reach.Min-reach.Max)), s.I64(0))
		inBounds = s.Op(ir.And, inBounds, s.Op(ir.ULt, lowest, s.Splat(room, s.width())))
	}
	outside := s.Op(ir.And, s.mask, s.Op(ir.Not, inBounds))
	s.If(s.Op(ir.Any, outside), ir.Do(func() {
		s.replay(run[len(run)-1], outside)
		for _, in := range run {
			base, c := in.Args[1].SplitConst()
			index, length := s.Op(ir.Add, s.lane(base, firstLane(s.Builder, outside)), s.I64(c)), s.Value(in.Args[2])
			s.Check(s.Op(ir.ULt, index, length), int(in.Imm), index, length)
		}
		s.Unreachable()
	}), nil)
	for _, in := range run {
		s.done[in] = true
	}
	return true
}

// below returns a cheaper form of an unsigned comparison, or nil. Indices that have 32 bits meet their length in that width.
func (s *spmd) below(in *ir.Instr) *ir.Value {
	if in.Op != ir.ULt {
		return nil
	}
	index, length := in.Args[0], in.Args[1]
	if _, c := index.SplitConst(); index.Type == ir.I32 && c != 0 && length.IsConst() && !s.ISA.HasMasks() && !index.Range.FitsSigned(16) {
		// A test of a range can be a signed comparison, and SSE and AVX have no other.
		bias := s.Int(ir.I32.Vector(s.width()), math.MinInt32)
		return s.Op(ir.SLt, s.Op(ir.Add, s.vector(index), bias), s.Op(ir.Add, s.vector(length), bias))
	}
	if index.Type != ir.I64 || !index.Range.FitsSigned(32) || length.Range.FitsSigned(32) || length.Range.Min < 0 || s.Of(length) != analysis.Uniform {
		return nil
	}
	limit := s.Convert(ir.Trunc, s.Op(ir.UMin, s.Value(length), s.I64(1<<31)), ir.I32)
	return s.Op(ir.ULt, s.Convert(ir.Trunc, s.vector(index), ir.I32), s.Splat(limit, s.width()))
}

// maxReplayed bounds the checks of a span that replays, as each has a copy of the others.
const maxReplayed = 12

// replays reports whether a row with several checks can find its first fault by running iterations again.
func replays(span *ir.Instr) bool {
	checks := 0
	return !span.Regions[0].Contains(func(in *ir.Instr) bool {
		if in.Op == ir.Check {
			checks++
		}
		return checks > maxReplayed || in.Op.Changes() && in.Op != ir.Accumulate && in.Op != ir.Contest || in.Op == ir.Scan || in.Op == ir.Local ||
			in.Op == ir.Loop || in.Op == ir.Span || len(in.Regions) > 1 && slices.ContainsFunc(in.Regions, func(arm *ir.Region) bool { return arm.IsRare() && arm.Has(ir.Check) })
	})
}

// replay runs, as scalars, the iterations before the first lane that fails a check. One of them may fail another check, as Go would first.
func (s *spmd) replay(check *ir.Instr, failing *ir.Value) {
	span := s.open[0].old
	if !s.inOrder || !span.Regions[0].Contains(func(in *ir.Instr) bool { return in.Op == ir.Check && in != check }) {
		return
	}
	own := slices.Clone(span.Params)
	span.Regions[0].Walk(func(in *ir.Instr) { own = append(own, in.Results...) })
	values, quiet, visit, flags := s.Values(own), s.quiet, s.Visit, s.LoopFlags
	s.quiet, s.LoopFlags, s.Visit = true, ir.Brief, func(in *ir.Instr) bool { return in.Op == ir.Accumulate || in.Op == ir.Contest || visit(in) }
	s.Count(s.I64(0), firstLane(s.Builder, failing), func(lane *ir.Value) {
		s.Bind(span.Params, s.Op(ir.Add, values[0], lane))
		s.Block(s.Arm(span, 0))
	})
	s.Bind(own, values...)
	s.quiet, s.Visit, s.LoopFlags = quiet, visit, flags
}
