package cpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/lower/blocking"
	"github.com/kiln/kiln/internal/compile/pass"
)

// A filter's loads are unaligned, and most cross a cache line. But what one vector of sums reads at some tap, its neighbour
// reads a vector of taps away. So where the order is free, a sweep slides: it takes such taps together, with one load.

// slide has the sizes for that.
type slide struct {
	vectors, lanes int64
	direction      int64 // of the loads, from one round to the next
}

// slideOf returns nil unless each round moves all of a sweep's loads by one element, the same way.
func (c *contraction) slideOf() *slide {
	if len(c.Rounds) > 1 || len(c.Carries) > 1 || len(c.Columns.Operands) > 1 || !c.Reorders() || c.Effort(c.Ends()) > maxFused {
		return nil
	}
	load, sum := c.Columns.Operands[0], c.Carries[0].Value
	bytes, ok := c.Stride(c.Of(load.Arg(1)), c.Rounds[0])
	if !ok || max(bytes, -bytes) != load.Type.Size() || load.Type != sum.Type || !c.IsLinear(c.Of(load.Arg(1)), 0) || c.Varies(load.Arg(0)) != 0 {
		return nil
	}
	const most, spare = 12, 6
	level := c.options.ISA
	return &slide{min(most, int64(level.VectorRegisters())-spare), int64(level.VectorBytes()) / sum.Type.Size(), bytes / load.Type.Size()}
}

// runSlide emits the work on as many columns as a slide has, where all guards hold.
func (t *tiler) runSlide(s blocking.Scope, first *ir.Value) {
	apart := t.I64(t.slide.lanes)
	t.oneVector(t.slide.lanes, func(lane *ir.Value) {
		var columns, sums []*ir.Value
		for i := range t.slide.vectors {
			columns = append(columns, t.Op(ir.Add, t.Op(ir.Add, first, lane), t.times(apart, i)))
			sums = append(sums, s.With(t.Last.Index, columns[i]).Eval(t.Carries[0].First))
		}
		sums = t.Loop(append(sums, t.I64(0)), func(self *ir.Instr, p []*ir.Value) []*ir.Value {
			sums, start := p[:len(columns)], p[len(columns)]
			together := func(count int64, lo, hi *ir.Value, sums []*ir.Value) []*ir.Value {
				return t.during(lo, hi, sums, func(round *ir.Value, sums []*ir.Value) []*ir.Value { return t.taps(s, columns, sums, round, count) })
			}
			after := func(vectors int64) *ir.Value { return t.Op(ir.Add, start, t.times(apart, vectors)) }
			// Where every load crosses a line, two taps are too few.
			byFours := t.Op(ir.And, t.Bool(t.options.ISA.VectorBytes() == pass.CacheLine), t.Op(ir.Not, t.Op(ir.SLt, t.roundCount, after(4))))
			next := t.If(byFours, func(*ir.Instr) []*ir.Value { return append(together(4, start, after(1), sums), after(4)) }, func(*ir.Instr) []*ir.Value {
				end := t.Op(ir.SMin, after(2), t.roundCount)
				paired := t.Op(ir.SMax, start, t.Op(ir.Sub, end, apart))
				return append(together(1, paired, t.Op(ir.SMin, end, after(1)), together(2, start, paired, sums)), after(2))
			})
			t.BreakUnless(t.Op(ir.SLt, next[len(sums)], t.roundCount), self, next[:len(sums)]...)
			return next
		})
		for i, column := range columns {
			s.With(t.Last.Index, column).Carrying(sums[i:]).StoreResults()
		}
	})
}

// taps emits so many rounds, each a vector after the last, for all columns.
func (t *tiler) taps(s blocking.Scope, columns, sums []*ir.Value, round *ir.Value, count int64) []*ir.Value {
	var rounds []blocking.Scope
	for k := range count {
		s := s.With(t.Rounds[0].Index, t.Op(ir.Add, round, t.I64(k*t.slide.lanes)))
		s.EvalAll(slices.DeleteFunc(t.Sources(t.Next()), func(v *ir.Value) bool { return t.Varies(v)&t.Last.Bit != 0 }))
		rounds = append(rounds, s)
	}
	sums, load, loaded := slices.Clone(sums), t.Columns.Operands[0], map[int64]*ir.Value{}
	for i, column := range columns {
		for k, s := range rounds {
			s, place := s.With(t.Last.Index, column).Carrying(sums[i:]), int64(i)+int64(k)*t.slide.direction
			if loaded[place] == nil {
				loaded[place] = s.Eval(load)
			}
			s.Known[load] = loaded[place]
			sums[i] = s.Eval(t.Carries[0].Next)
		}
	}
	return sums
}
