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
		if (c.Varies(a.Offset)|c.Varies(a.Root))&last.Bit != 0 && (!c.WalksAlong(a, last) || slices.ContainsFunc(c.Variables(a.Place), bends)) {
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
	c.wide = c.lanes
	if c.slide = c.slideOf(); c.slide != nil {
		c.lanes = c.slide.vectors * c.slide.lanes
	}
	return c.wide >= 8
}

// unguarded tells whether so many columns are there, with all guards holding. Where those hold at both ends, they hold between.
func (t *tiler) unguarded(s blocking.Scope, columns stretch, count int64) *ir.Value {
	last := t.Op(ir.Add, columns.first, t.I64(count-1))
	holds := t.Op(ir.And, t.Unguarded(s.With(t.Last.Index, columns.first)), t.Unguarded(s.With(t.Last.Index, last)))
	return t.Op(ir.And, t.Op(ir.SLt, t.I64(count-1), columns.count), holds)
}

func (t *tiler) withoutGuards(s blocking.Scope) blocking.Scope {
	for _, guard := range t.Guards {
		s = s.With(guard, t.Bool(true))
	}
	return s
}

// sweep emits the work on some columns.
func (t *tiler) sweep(s blocking.Scope, columns stretch) {
	all := stretch{t.I64(0), t.Extents[t.Rounds[0].Index]}
	whole := func(s blocking.Scope, _ *ir.Value) {
		s.Carrying(t.sweepRounds(s, 0, all, s.Inner().EvalAll(t.Firsts()))).StoreResults()
	}
	switch {
	case t.slide != nil:
		// Tiles start at multiples of a piece, so the order of a sum does not depend on them.
		t.pieces(columns, t.I64(t.lanes), ir.Brief, func(_ *ir.Value, piece stretch) {
			t.If(t.unguarded(s, piece, t.lanes), ir.Do(func() { t.runSlide(t.withoutGuards(s), piece.first) }), ir.Do(func() { t.sweepColumns(s, piece, whole) }))
		})
	case len(t.Rounds) > 1 || t.Follows(t.Columns.Operands, t.Rounds[0], t.wide):
		t.sweepColumns(s, columns, whole)
	default:
		kept := t.newBuffer(t.CarryValues(), 1, t.panels*t.lanes, 0)
		t.pieces(all, t.I64(t.depth), 0, func(done *ir.Value, rounds stretch) {
			t.sweepColumns(s, columns, func(s blocking.Scope, column *ir.Value) {
				sums := t.sweepRounds(s, 0, rounds, t.If(t.IsZero(done), func(*ir.Instr) []*ir.Value { return s.Inner().EvalAll(t.Firsts()) },
					func(*ir.Instr) []*ir.Value { return t.getAll(kept, t.I64(0), column) }))
				t.If(t.Op(ir.Eq, t.Op(ir.Add, done, rounds.count), all.count),
					ir.Do(func() { s.Carrying(sums).StoreResults() }), ir.Do(func() { t.put(kept, t.I64(0), column, sums) }))
			})
		})
	}
}

// sweepColumns emits body for each of some columns: many at a time, or a few at the edge and where guards may fail.
func (t *tiler) sweepColumns(s blocking.Scope, columns stretch, body func(s blocking.Scope, column *ir.Value)) {
	t.Loop([]*ir.Value{t.I64(0)}, func(self *ir.Instr, p []*ir.Value) []*ir.Value {
		self.Flags = ir.Brief
		left := stretch{t.Op(ir.Add, columns.first, p[0]), t.Op(ir.Sub, columns.count, p[0])}
		take := func(s blocking.Scope, lanes int64, count *ir.Value) ir.Body {
			return ir.Give(func() *ir.Value {
				t.oneVector(lanes, func(lane *ir.Value) {
					t.If(t.below(lane, count), ir.Do(func() { body(s.With(t.Last.Index, t.Op(ir.Add, left.first, lane)), t.Op(ir.Add, p[0], lane)) }), nil)
				})
				return t.Op(ir.Add, p[0], t.I64(lanes))
			})
		}
		next := t.If(t.unguarded(s, left, t.wide), take(t.withoutGuards(s), t.wide, t.I64(t.wide)), take(s, max(4, t.wide/4), left.count))
		t.BreakUnless(t.Op(ir.SLt, next[0], columns.count), self)
		return next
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
