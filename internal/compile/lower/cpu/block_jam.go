package cpu

import (
	"fmt"
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/lower/blocking"
)

// jam is a contraction whose loads walk along the rounds, such as a matrix times a vector. It takes a few rows in one loop,
// with their sums in variables and no checks. They share the vector's loads, and innerloops gives that loop the lanes.
type jam struct {
	*blocking.Contraction
	forced bool
}

const (
	jammedRows = 4
	// With fewer rounds than fewestJammed, the lanes may do better across the rows.
	fewestJammed = 32
)

// canJam reports whether the sums may be reordered, each round reads the next elements, and the rows share some of those.
func canJam(c *blocking.Contraction) (shares bool) {
	if len(c.Rounds) > 1 || len(c.Predicates)+len(c.Guards) > 0 || c.Triangle != nil || c.Fold != nil || !c.Reorders() ||
		c.Effort(c.Next()) > maxSwept || c.Effort(c.Ends()) > maxFused {
		return false
	}
	for _, a := range c.Loads {
		if with := c.Varies(a.Value); with&c.Rounds[0].Bit != 0 {
			if !c.WalksAlong(a, c.Rounds[0]) || !c.IsLinear(a.Place, 0) {
				return false
			}
			shares = shares || with&c.Last.Bit == 0
		}
	}
	return shares
}

func (j jam) String() string { return fmt.Sprintf("%d rows in one loop", jammedRows) }

func (j jam) Emit(c *blocking.Conditions) (tiles func()) {
	t := &tiler{Conditions: c}
	batch := slices.DeleteFunc(slices.Clone(j.Outputs), func(a *analysis.Axis) bool { return a == j.Last })
	rows, rounds, batches := c.Extents[j.Last.Index], c.Extents[j.Rounds[0].Index], c.Count(batch)
	if !j.forced {
		c.AtLeast(rows, c.I64(2*jammedRows))
		c.AtLeast(rounds, c.I64(fewestJammed))
	}
	return func() {
		strips := t.ceilDiv(rows, c.I64(jammedRows))
		c.For([]*ir.Value{c.Op(ir.Mul, batches, strips)}, func(_ *ir.Instr, number []*ir.Value) {
			s, at := c.Inner(), t.digits(number[0], append(c.ExtentsOf(batch), strips))
			for i, a := range batch {
				s.Known[a.Index] = at[i]
			}
			j.strip(s, t.times(at[len(batch)], jammedRows), rows, rounds, func(*ir.Value) {})()
		})
	}
}

// strip emits the sums of a few rows, with beside in each round, and returns what stores them.
func (j jam) strip(s blocking.Scope, first, rows, rounds *ir.Value, beside func(round *ir.Value)) (store func()) {
	var each []blocking.Scope
	var sums []*ir.Value
	round, isShared := j.Rounds[0], func(v *ir.Value) bool { return j.Varies(v)&j.Last.Bit == 0 }
	for row := range int64(jammedRows) {
		at := s.Op(ir.Add, first, s.I64(row))
		s := s.With(j.Last.Index, s.Op(ir.Select, s.Op(ir.SLt, at, rows), at, first))
		for _, a := range j.Loads {
			if s.Eval(a.Root); j.Varies(a.Value)&round.Bit == 0 {
				s.Eval(a.Value)
			}
		}
		each, sums = append(each, s), append(sums, s.EvalAll(j.Firsts())...)
	}
	shared := slices.DeleteFunc(j.Sources(j.Next()), func(v *ir.Value) bool { return !isShared(v) })
	sums = s.Loop(append(sums, s.I64(0)), func(self *ir.Instr, p []*ir.Value) (next []*ir.Value) {
		k := p[len(p)-1]
		s.BreakUnless(s.Op(ir.SLt, k, rounds), self, p[:len(p)-1]...)
		values := each[0].With(round.Index, k).EvalAll(shared)
		for row, s := range each {
			s = s.With(round.Index, k).Carrying(p[row*len(j.Carries):])
			for i, v := range shared {
				s.Known[v] = values[i]
			}
			next = append(next, s.EvalAll(j.Next())...)
		}
		beside(k)
		return append(next, s.Op(ir.Add, k, s.I64(1)))
	})
	// Rows past the edge repeat the first, and so store the same.
	return func() {
		for row, s := range each {
			s.Carrying(sums[row*len(j.Carries):]).StoreResults()
		}
	}
}
