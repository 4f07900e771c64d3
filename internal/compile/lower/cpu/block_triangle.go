package cpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/lower/blocking"
	"github.com/kiln/kiln/internal/compile/pass"
)

// A triangle's rows have rounds of their own. A tile is one panel, packed for all rounds. Each strip takes the rounds
// that its rows share together, and those before and after them row by row. In a solve, a row then replaces its line of the panel.

// panelBytes bounds the rounds of a triangle.
const panelBytes = 1 << 20

// asTriangle changes the sizes of a contraction to a triangle's, if it can run as one.
func (c *contraction) asTriangle() bool {
	c.panels, c.depth = 1, panelBytes/(c.lanes*c.Columns.Bytes)
	return len(c.Rounds) == 1 && len(c.Predicates)+len(c.Guards) == 0 && len(c.Columns.Axes) == 1 && (!c.startsLate() || c.Reorders())
}

// startsLate reports whether a row's first rounds read what the rows just before it store, so that they must follow the shared ones.
func (c *contraction) startsLate() bool { return c.Triangle.Recurs && c.Varies(c.Triangle.From) != 0 }

type triangle struct {
	*tile
	lane *ir.Value
}

func (t *tiler) runTriangle(s blocking.Scope, rows, columns stretch) {
	c := triangle{tile: &tile{tiler: t, batched: s, across: columns, inPlace: true, rounds: stretch{t.I64(0), t.roundCount}}}
	c.packed, c.sums = t.newBuffer(t.Columns.Operands, t.depth, t.lanes, 0), t.newBuffer(t.CarryValues(), t.height, t.lanes, 0)
	t.If(t.needsPacking(s), ir.Do(c.packColumns), nil)
	t.pieces(rows, t.I64(t.height), 0, func(_ *ir.Value, strip stretch) {
		t.oneVector(t.lanes, func(lane *ir.Value) {
			c.down, c.lane = strip, lane
			c.runStrip()
		})
	})
}

// needsPacking is false where each line of the panel comes from a row. The lanes that are off then get zeros too.
func (t *tiler) needsPacking(s blocking.Scope) *ir.Value {
	if !t.Triangle.Recurs {
		return t.Bool(true)
	}
	line := func(row *ir.Value) *ir.Value {
		return s.With(t.Triangle.Rows.Index, row).Polynomial(t.Triangle.Diagonal)
	}
	first, last := line(t.I64(0)), line(t.Op(ir.Add, t.rowCount, t.I64(-1)))
	return t.Op(ir.Or, t.Op(ir.SLt, t.I64(0), t.Op(ir.SMin, first, last)), t.Op(ir.SLt, t.Op(ir.SMax, first, last), t.Op(ir.Add, t.roundCount, t.I64(-1))))
}

// prefetchRow asks for the panel's part of the row that is a strip further on, wherever that starts and ends.
func (t triangle) prefetchRow(number *ir.Value) {
	s := t.row(t.Op(ir.Add, number, t.I64(t.height))).With(t.Last.Index, t.across.first)
	for _, a := range slices.Concat(t.Loads, t.Stores) {
		if t.Varies(a.Offset)&t.Rounds[0].Bit != 0 || !t.WalksAlong(a, t.Last) {
			continue
		}
		for at := int64(0); at < t.lanes*a.Size(); at += pass.CacheLine {
			t.prefetch(s.Eval(a.Root), t.Op(ir.Add, s.Eval(a.Offset), t.I64(at)))
		}
	}
}

func (t triangle) row(number *ir.Value) blocking.Scope {
	return t.batched.With(t.Rows.Axes[0].Index, t.Op(ir.Add, t.down.first, number)).With(t.Last.Index, t.Op(ir.Add, t.across.first, t.lane))
}

func (t triangle) runStrip() {
	from, end, isOn := t.Triangle.From, t.Rounds[0].End, t.below(t.lane, t.across.count)
	first, last := t.row(t.I64(0)), t.row(t.Op(ir.Add, t.down.count, t.I64(-1)))
	lo := t.Op(ir.SMax, first.Eval(from), last.Eval(from))
	hi := t.Op(ir.SMax, lo, t.Op(ir.SMin, first.Eval(end), last.Eval(end)))
	head := func(s blocking.Scope, sums []*ir.Value) []*ir.Value {
		return t.between(s.Eval(from), t.Op(ir.SMin, lo, s.Eval(end)), sums, s)
	}

	t.repeat(t.down.count, t.I64(1), ir.Brief, func(row *ir.Value) {
		t.prefetchRow(row)
		s := t.row(row)
		sums := t.If(isOn, func(*ir.Instr) []*ir.Value { return s.Inner().EvalAll(t.Firsts()) }, func(*ir.Instr) []*ir.Value { return t.zeros(t.sums) })
		if t.Varies(from) != 0 && !t.startsLate() {
			sums = head(s, sums)
		}
		t.put(t.sums, row, t.lane, sums)
	})

	var rows []blocking.Scope
	var sums []*ir.Value
	for row := range t.height {
		number := t.Op(ir.Select, t.Op(ir.SLt, t.I64(row), t.down.count), t.I64(row), t.I64(0))
		rows, sums = append(rows, t.row(number)), append(sums, t.getAll(t.sums, number, t.lane)...)
	}
	for row, sums := range slices.Collect(slices.Chunk(t.between(lo, hi, sums, rows...), len(t.Carries))) {
		t.put(t.sums, t.I64(int64(row)), t.lane, sums)
	}

	t.repeat(t.down.count, t.I64(1), ir.Brief, func(row *ir.Value) {
		s, sums := t.row(row), t.getAll(t.sums, row, t.lane)
		if t.startsLate() {
			sums = head(s, sums)
		}
		if t.Varies(end) != 0 {
			sums = t.between(hi, s.Eval(end), sums, s)
		}
		t.finishRow(s.Carrying(sums), isOn)
	})
}

// between emits a range of the rounds, which may be empty, for some rows.
func (t triangle) between(lo, hi *ir.Value, sums []*ir.Value, rows ...blocking.Scope) []*ir.Value {
	return t.during(lo, hi, sums, func(round *ir.Value, sums []*ir.Value) []*ir.Value {
		var scopes []blocking.Scope
		for row, s := range rows {
			scopes = append(scopes, s.With(t.Rounds[0].Index, round).Carrying(sums[row*len(t.Carries):]))
		}
		return t.jam(scopes, round, round, t.lane)
	})
}

func (t triangle) finishRow(s blocking.Scope, isOn *ir.Value) {
	if !t.Triangle.Recurs {
		t.If(isOn, ir.Do(s.StoreResults), nil)
		return
	}
	round := s.Polynomial(t.Triangle.Diagonal)
	stored := t.If(isOn, ir.Give(func() *ir.Value {
		s, v := s.Inner(), t.Resolve(t.Stores[0].Value)
		// The next row waits for this one, but a reciprocal waits for nothing.
		if v.Op() == ir.FDiv && v.Def.Flags&ir.Approx != 0 && t.Varies(v.Arg(1))&(t.Last.Bit|analysis.Carried) == 0 {
			s.Known[v] = timesReciprocal(t.Builder, s.Eval(v.Arg(0)), s.Eval(v.Arg(1)))
		}
		s.StoreResults()
		return s.Eval(v)
	}), ir.Give(func() *ir.Value { return t.Zero(t.Stores[0].Value.Type) }))
	t.If(t.Op(ir.ULt, round, t.roundCount), ir.Do(func() {
		s := s.With(t.Rounds[0].Index, round)
		for _, load := range t.Triangle.InPlace {
			s.Known[load] = stored[0]
		}
		safe := t.Op(ir.Or, isOn, t.Bool(len(t.Sources(t.Columns.Operands)) == len(t.Triangle.InPlace)))
		t.put(t.packed, round, t.lane, t.If(safe, func(*ir.Instr) []*ir.Value { return s.EvalAll(t.Columns.Operands) },
			func(*ir.Instr) []*ir.Value { return t.zeros(t.packed) }))
	}), nil)
}
