package cpu

import (
	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/lower/blocking"
)

// runFold runs a tile whose rows are not stored but folded, in their order: all of them, for some columns.
func (t *tile) runFold(rows stretch, depth *ir.Value) {
	t.folded = t.newBuffer(t.OfFolds(func(c analysis.Carry) *ir.Value { return c.Value }), 1, t.panels*t.lanes, 0)
	firsts := t.OfFolds(func(c analysis.Carry) *ir.Value { return c.First })
	t.eachColumn(firsts, nil, func(s blocking.Scope, column *ir.Value) { t.put(t.folded, t.I64(0), column, s.EvalAll(firsts)) })
	t.pieces(rows, t.I64(t.strips*t.height), 0, func(_ *ir.Value, rows stretch) { t.run(rows, depth) })
	t.eachColumn(t.stored, t.places, func(s blocking.Scope, column *ir.Value) {
		t.folding(s, t.getAll(t.folded, t.I64(0), column)).StoreResults()
	})
}

func (t *tile) eachColumn(values []*ir.Value, places []analysis.Polynomial, body func(s blocking.Scope, column *ir.Value)) {
	t.runs(t.batched, t.CourseOf(t.Columns.Axes, values, places...), t.across, 0, func(r run) {
		t.Span(t.I64(0), r.count, t.lanes, ir.Planned|ir.Brief|ir.Edge, func(_ *ir.Instr, i *ir.Value) { body(r.step(i)) })
	})
}

func (t *tile) folding(s blocking.Scope, values []*ir.Value) blocking.Scope {
	s = s.Inner()
	for i, c := range t.Fold.Folds {
		s.Known[c.Value] = values[i]
	}
	return s
}

// fold takes in the sums of a strip.
func (t *tile) fold() {
	next := t.OfFolds(func(c analysis.Carry) *ir.Value { return c.Next })
	t.eachColumn(next, nil, func(s blocking.Scope, column *ir.Value) {
		t.put(t.folded, t.I64(0), column, t.carry(t.down.count, t.getAll(t.folded, t.I64(0), column), func(row *ir.Value, values []*ir.Value) []*ir.Value {
			s := s.With(t.Fold.Rows.Index, t.Op(ir.Add, t.down.first, row)).Carrying(t.getAll(t.sums, t.Op(ir.Add, t.line, row), column))
			return t.folding(s, values).EvalAll(next)
		}))
	})
}
