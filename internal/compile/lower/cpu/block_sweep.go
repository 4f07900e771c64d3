package cpu

import (
	"math/bits"
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/lower/blocking"
	"github.com/kiln/kiln/internal/compile/pass"
)

// A sweep is a contraction with no rows, such as a filter or a vector times a matrix. Nothing
// is packed, as nothing is used twice. It gains by many sums in flight, and by having no checks.
const (
	// sweptVectors sums hide the latency of each.
	sweptVectors = 8
	// With more instructions in a round than maxSwept, a plain For has enough in flight.
	maxSwept = 24
	// Where each round reads another row, sweptRounds of them are read side by side, along sweptBytes of sums.
	sweptRounds = 8
	sweptBytes  = 16 << 10
)

// asSweep makes a contraction a sweep along an axis, if all its accesses walk along that or stand still.
func (c *contraction) asSweep(last *analysis.Axis, options pass.Options) bool {
	c.Rows, c.Columns = blocking.Side{}, blocking.Side{Axes: []*analysis.Axis{last}, Bits: last.Bit}
	c.Batch = slices.DeleteFunc(slices.Clone(c.Outputs), func(a *analysis.Axis) bool { return a == last })
	for _, a := range slices.Concat(c.Loads, c.Stores) {
		bends := func(v *ir.Value) bool { return v != last.Index && c.Varies(v)&last.Bit != 0 }
		if c.Varies(a.Offset)&last.Bit != 0 && (!c.WalksAlong(a, last) || slices.ContainsFunc(c.Variables(a.Place), bends)) {
			return false
		}
	}
	var bytes int64
	for _, carry := range c.Carries {
		if bytes += carry.Value.Type.Size(); carry.Value.Type.Size() < 4 || carry.Value.Type.IsPtr() {
			return false
		}
	}
	for _, v := range c.Sources(c.Next()) {
		if v.Op() == ir.Load && c.Varies(v)&last.Bit != 0 {
			c.Columns.Add(v)
		}
	}
	if len(c.Columns.Operands) == 0 || len(c.Predicates) > 0 || c.Effort(c.Next()) > maxSwept || c.Effort(c.Ends()) > 2*maxSwept {
		return false
	}
	c.height, c.strips, c.depth = 1, 1, sweptRounds
	c.lanes = min(mostLanes, int64(1)<<bits.Len64(uint64(sweptVectors*int64(options.ISA.VectorBytes())/bytes))/2)
	if c.panels = sweptBytes / bytes / max(c.lanes, 1); options.ForceSIMD {
		c.depth, c.panels = 3, 2
	}
	return c.lanes >= 8
}

// sweep emits the work on some columns.
func (t *tiler) sweep(s blocking.Scope, columns stretch) {
	outer := t.Rounds[0]
	blocked := len(t.Rounds) == 1 && !t.Follows(t.Columns.Operands, outer, t.lanes)
	var kept buffer
	block := func(rounds stretch, isFirst, isLast *ir.Value) {
		body := func(_ *ir.Instr, column *ir.Value) {
			s := s.With(t.Columns.Axes[0].Index, t.Op(ir.Add, columns.first, column))
			sums := t.If(isFirst, func(*ir.Instr) []*ir.Value { return s.Inner().EvalAll(t.Firsts()) },
				func(*ir.Instr) []*ir.Value { return t.getAll(kept, t.I64(0), column) })
			sums = t.sweepRounds(s, 0, rounds, sums)
			t.If(isLast, ir.Do(func() { s.Carrying(sums).StoreResults() }), ir.Do(func() { t.put(kept, t.I64(0), column, sums) }))
		}
		wide := t.Op(ir.And, columns.count, t.I64(-t.lanes))
		t.Span(t.I64(0), wide, t.lanes, ir.Planned|ir.Brief|ir.Whole, body)
		t.Span(wide, columns.count, max(4, t.lanes/4), ir.Planned|ir.Brief|ir.Edge, body)
	}
	all := stretch{t.I64(0), t.Extents[outer.Index]}
	if !blocked {
		block(all, t.Bool(true), t.Bool(true))
		return
	}
	kept = t.newBuffer(t.CarryValues(), 1, t.panels*t.lanes, 0)
	t.pieces(all, t.I64(t.depth), 0, func(done *ir.Value, rounds stretch) {
		block(rounds, t.IsZero(done), t.Op(ir.Eq, t.Op(ir.Add, done, rounds.count), all.count))
	})
}

// sweepRounds emits the loops from one level of the rounds inwards, and returns the sums after them.
func (t *tiler) sweepRounds(s blocking.Scope, level int, rounds stretch, sums []*ir.Value) []*ir.Value {
	end := t.Op(ir.Add, rounds.first, rounds.count)
	return t.Loop(append(slices.Clone(sums), rounds.first), func(self *ir.Instr, p []*ir.Value) (next []*ir.Value) {
		s := s.With(t.Rounds[level].Index, p[len(sums)])
		if level+1 < len(t.Rounds) {
			next = t.sweepRounds(s, level+1, stretch{t.I64(0), t.Extents[t.Rounds[level+1].Index]}, p[:len(sums)])
		} else {
			next = s.Carrying(p).EvalAll(t.Next())
		}
		after := t.Op(ir.Add, p[len(sums)], t.I64(1))
		t.BreakUnless(t.Op(ir.SLt, after, end), self, next...)
		return append(next, after)
	})
}
