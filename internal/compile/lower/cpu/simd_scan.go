package cpu

import (
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/format/abi"
)

// variable returns the variable at an old address.
func (v *vectoriser) variable(old *ir.Value, t ir.Type) ir.Variable {
	return ir.Variable{Builder: v.Builder, Address: v.Value(old), Type: t}
}

// beats tells whether a key wins a contest against the best so far.
func beats(b *ir.Builder, contest *ir.Instr, key, best *ir.Value) *ir.Value {
	op, ties := ir.CombineOps[contest.Imm], contest.Flags&ir.Ties != 0
	if op == ir.SMax || op == ir.UMax || op == ir.FMax {
		key, best = best, key
	}
	less := ir.SLt
	switch {
	case key.Type.IsFloat() && ties:
		return b.Op(ir.FLe, key, best)
	case key.Type.IsFloat():
		less = ir.FLt
	case op == ir.UMin, op == ir.UMax:
		less = ir.ULt
	}
	if ties {
		return b.Op(ir.Not, b.Op(less, best, key))
	}
	return b.Op(less, key, best)
}

// compete lets a key replace the best, where a condition holds, and its rank the winner.
func compete(contest *ir.Instr, best, winner ir.Variable, key, rank, cond *ir.Value) {
	b, old := best.Builder, best.Get()
	wins := b.Op(ir.And, cond, beats(b, contest, key, old))
	best.Set(b.Op(ir.Select, wins, key, old))
	winner.Set(b.Op(ir.Select, wins, rank, winner.Get()))
}

// startCarrying gives the lanes their copies of what a scan or a contest carries. It returns what hands that back after the span.
func (s *spmd) startCarrying(in *ir.Instr, lo *ir.Value) (finish func()) {
	s.remark(in, map[ir.Op]string{ir.Scan: "running total in the lanes", ir.Contest: "contest for the best in each lane"}[in.Op])
	total := s.variable(in.Args[0], in.Args[1].Type)
	lanes := s.Variable(s.Splat(total.Get(), s.width()))
	if s.sums[in.Args[0]] = lanes; in.Op == ir.Scan {
		return func() { total.Set(s.Op(ir.Extract, lanes.Get(), s.I64(0))) }
	}
	// A rank counts from lo to the vector in which a lane last won. Partition keeps that within 32 bits.
	t := ir.IntType(max(32, total.Type.Bits())).Vector(s.width())
	ranks := s.Variable(s.Int(t, -1))
	s.sums[in.Args[2]], s.lo = ranks, lo
	return func() {
		keys, rank := lanes.Get(), ranks.Get()
		best := foldLanes(s.Builder, keys, func(x, y *ir.Value) *ir.Value { return s.Op(ir.Select, beats(s.Builder, in, x, y), x, y) })
		equal, earliest := ir.Eq, ir.UMin
		if keys.Type.IsFloat() {
			equal = ir.FEq
		}
		if in.Flags&ir.Ties != 0 {
			earliest = ir.SMax
		}
		// Or adds the lane to a multiple of the lanes, and leaves -1 alone.
		places := s.Op(ir.Select, s.Op(equal, keys, s.Splat(best, s.width())), s.Op(ir.Or, rank, s.iota(t)), s.Int(t, -1))
		place, winner := s.Resize(acrossLanes(s.Builder, earliest, places), ir.I64, true), s.variable(in.Args[2], ir.I64)
		total.Set(s.Op(ir.Extract, keys, s.Op(ir.And, place, s.I64(s.Lanes-1)))) // best may be the other zero
		winner.Set(s.Op(ir.Select, s.Op(ir.SLt, place, s.I64(0)), winner.Get(), s.Op(ir.Add, lo, place)))
	}
}

func (s *spmd) contest(in *ir.Instr) {
	ranks := s.sums[in.Args[2]]
	rank := s.Resize(s.Op(ir.Sub, s.Value(in.Args[3]), s.lo), ranks.Type.Scalar(), true)
	compete(in, s.sums[in.Args[0]], ranks, s.vector(in.Args[1]), s.Splat(rank, s.width()), s.mask)
}

// scan doubles the runs of lanes that have their own running totals, so that the early steps stay within 128 bits.
func (s *spmd) scan(in *ir.Instr) {
	op, carry := ir.CombineOps[in.Imm], s.sums[in.Args[0]]
	nothing := s.Identity(abi.Combine(in.Imm), carry.Type)
	x := s.Op(ir.Select, s.mask, s.vector(in.Args[1]), nothing)
	for run := 1; run < s.width(); run *= 2 {
		picks := sequence(s.width(), 1, s.width())
		for lane := range picks {
			if lane&run != 0 {
				picks[lane] = lane&^(run-1) - 1
			}
		}
		x = s.Op(op, x, s.Shuffle(picks, x, nothing))
	}
	before := carry.Get()
	s.Bind(in.Results, s.Op(op, before, x))
	carry.Set(s.Op(op, before, s.Shuffle(sequence(s.width()-1, 0, s.width()), x)))
}
