package analysis

import (
	"maps"
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
)

// Elimination is a Series whose round k updates each row of some matrices from itself and from row k, as in
// LU or in all shortest paths. Every access is to the iteration's own row or the pivot's, and to its own column or the pivot's.
//
// That is so only where the Arrays lie within their roots' memory, and meet neither one another nor the Steady loads.
type Elimination struct {
	*Series
	Arrays []*Array
	Cells  map[*ir.Instr]Cell
	// Rows and Columns have the stages' ranges. All that have rows have the same.
	Rows, Columns map[*Stage]*Line

	// Update is the one stage with both. Body is its work on a cell, which Inner repeats unless that is nil.
	Update *Stage
	Inner  *ir.Instr
	Body   []*ir.Instr
	// Splits tells that Inner passes the pivot's column, and so may change what it reads there.
	Splits bool
}

// Array is a matrix, or a vector with an element for each row.
type Array struct {
	Root   *ir.Value
	Type   ir.Type
	Pitch  Polynomial // in bytes; nil for a vector
	Bytes  *ir.Value  // that the series may reach
	Stored bool
}

// Cell is what an access touches.
type Cell struct {
	*Array
	OwnRow, OwnColumn bool
}

// Line is a range of rows or columns, each of which is Index + Shift. Hi is the same in all rounds, and so is Lo unless it is k or k+1.
type Line struct {
	Index         *ir.Value
	Shift, Lo, Hi Polynomial
}

// EliminationOf returns nil for any other series.
func EliminationOf(s *Series) *Elimination {
	loop := countedLoopOf(s.Loop)
	if loop == nil || loop.step != 1 || len(s.Loop.Params) != 1 {
		return nil
	}
	f := eliminator{
		Elimination: &Elimination{Series: s, Cells: map[*ir.Instr]Cell{}, Rows: map[*Stage]*Line{}, Columns: map[*Stage]*Line{}},
		k:           s.Of(loop.param), isSteady: Invariants(s.Loop.Inside(), func(in *ir.Instr) bool { return in.IsRepeatable() || in.Op == ir.Load && !s.IsData(in.Result()) }),
	}
	if !f.findArrays() || slices.ContainsFunc(s.Stages, func(stage *Stage) bool { return !f.classify(stage) }) ||
		f.Update == nil || !f.isInvariant(s.Of(loop.end)) || !f.findBody() {
		return nil
	}
	rows := f.Rows[f.Update]
	height, width := s.Sum(rows.Hi), s.Sum(s.Of(loop.end))
	height = arithmetic(ir.SMax, height, width)
	s.natural(loop.param)
	for _, stage := range s.Stages {
		if own := f.Rows[stage]; own != nil && (!maps.Equal(own.Lo, rows.Lo) || !maps.Equal(own.Hi, rows.Hi)) {
			return nil
		}
		if columns := f.Columns[stage]; columns != nil {
			width = arithmetic(ir.SMax, width, s.Sum(columns.Hi))
		}
	}
	for _, a := range f.Arrays {
		if a.Bytes = arithmetic(ir.Mul, s.fits(height, IndexBits), number(a.Type.Size())); a.Pitch != nil {
			pitch, row := s.fits(s.Sum(a.Pitch), StrideBits), arithmetic(ir.Mul, s.fits(width, IndexBits), number(a.Type.Size()))
			s.natural(arithmetic(ir.Sub, pitch, row))
			a.Bytes = arithmetic(ir.Add, arithmetic(ir.Mul, plus(height, -1), pitch), row)
		}
	}
	return f.Elimination
}

type eliminator struct {
	*Elimination
	k        Polynomial
	isSteady func(*ir.Value) bool
}

func (f *eliminator) isInvariant(p Polynomial) bool {
	return !slices.ContainsFunc(p.Monomials(), func(m Monomial) bool {
		return slices.ContainsFunc(f.Factors(m), func(v *ir.Value) bool { return !f.isSteady(v) })
	})
}

func (f *eliminator) arrayOf(t *Touch) *Array {
	i := slices.IndexFunc(f.Arrays, func(a *Array) bool { return a.Root == t.Root })
	if i < 0 {
		i, f.Arrays = len(f.Arrays), append(f.Arrays, &Array{Root: t.Root, Type: t.AccessType()})
	}
	return f.Arrays[i]
}

func (f *eliminator) findArrays() bool {
	for _, stage := range f.Stages {
		for _, t := range stage.Touches {
			a := f.arrayOf(t)
			if a.Stored = a.Stored || t.Op == ir.Store; a.Type != t.AccessType() || !HasSize(a.Root) || !f.IsOutside(a.Root) || !f.isSteady(a.Root) {
				return false
			}
			for _, v := range f.Variables(t.Place) {
				if stride, _ := f.Divide(t.Place, v); a.Pitch == nil && f.isInvariant(stride) && !maps.Equal(stride, Constant(a.Type.Size())) {
					a.Pitch = stride
				}
			}
		}
	}
	return true
}

// lines returns what each of a stage's indices could count, and nil for the pivot's.
func (f *eliminator) lines(stage *Stage) (lines []*Line, ok bool) {
	add := func(index *ir.Value, lo, hi Polynomial) {
		for _, shift := range []Polynomial{Constant(0), Constant(1), f.k, f.k.Plus(Constant(1), 1)} {
			l := &Line{index, shift, lo.Plus(shift, 1), hi.Plus(shift, 1)}
			if gap, follows := f.k.Gap(l.Lo); f.isInvariant(l.Hi) && (f.isInvariant(l.Lo) || follows && (gap == 0 || gap == 1)) {
				lines = append(lines, l)
			}
		}
	}
	lines = []*Line{nil}
	if stage.For == nil {
		return lines, true
	}
	for i, index := range stage.For.Params {
		add(index, Constant(0), f.Of(stage.For.Args[i]))
	}
	for _, in := range stage.Loops {
		loop := countedLoopOf(in)
		if loop == nil || loop.step != 1 || len(in.Params) > 1 || len(in.Results) > 0 {
			return nil, false
		}
		add(loop.param, f.Of(loop.first), f.Of(loop.end))
	}
	return lines, len(stage.For.Params)+len(stage.Loops) <= 2 && !stage.For.Regions[0].Has(ir.Local)
}

// locate finds the row and the column of an access, among some lines.
func (f *eliminator) locate(t *Touch, lines []*Line) (row, column *Line, ok bool) {
	a := f.arrayOf(t)
	at := func(l *Line) Polynomial {
		if l == nil {
			return f.k
		}
		return f.Of(l.Index).Plus(l.Shift, 1)
	}
	for _, row := range lines {
		if a.Pitch == nil && len(t.Place.Plus(at(row), -a.Type.Size())) == 0 {
			return row, nil, true
		}
		for _, column := range lines {
			if start, ok := at(row).Times(a.Pitch); ok && a.Pitch != nil && maps.Equal(start.Plus(at(column), a.Type.Size()), t.Place) {
				return row, column, true
			}
		}
	}
	return nil, nil, false
}

// classify finds a stage's lines, and the cell of each access.
func (f *eliminator) classify(stage *Stage) bool {
	lines, ok := f.lines(stage)
	agree := func(known map[*Stage]*Line, l *Line) bool {
		if l != nil && known[stage] == nil {
			known[stage] = l
			f.natural(f.Sum(l.Lo))
		}
		return l == nil || l == known[stage]
	}
	for _, t := range stage.Touches {
		row, column, found := f.locate(t, lines)
		ok = ok && found && agree(f.Rows, row) && agree(f.Columns, column)
		f.Cells[t.Instr] = Cell{f.arrayOf(t), row != nil, column != nil}
	}
	switch rows, columns := f.Rows[stage], f.Columns[stage]; {
	case !ok, slices.ContainsFunc(stage.Touches, func(t *Touch) bool { return t.Op == ir.Store && rows != nil && !f.Cells[t.Instr].OwnRow }):
		return false
	case stage.For == nil:
		return true
	case stage.For.Regions[0].Contains(func(in *ir.Instr) bool { return in.Op == ir.Load && f.IsData(in.Result()) && f.Cells[in].Array == nil }):
		return false
	case rows == nil || columns == nil:
		return rows != columns && len(stage.For.Params)+len(stage.Loops) == 1
	default:
		isFirst := f.Update == nil
		f.Update = stage
		return isFirst && rows.Index != columns.Index && rows.Index.Def == stage.For
	}
}

// findBody reports whether the update stores only to its own cell, and could make all its other loads first.
func (f *eliminator) findBody() bool {
	if f.Body = f.Update.For.Regions[0].Instrs; len(f.Update.Loops) > 0 {
		f.Inner = f.Update.Loops[0]
		f.Body = countedLoopOf(f.Inner).body
	}
	gap, follows := f.k.Gap(f.Columns[f.Update].Lo)
	within, stored := map[*ir.Instr]bool{}, map[*Array]bool{}
	return !(&ir.Region{Instrs: f.Body}).Contains(func(in *ir.Instr) bool {
		within[in] = true
		c := f.Cells[in]
		switch {
		case in.Op == ir.Break:
			return f.Inner != nil && !within[in.Target]
		case in.Op == ir.Store:
			stored[c.Array] = true
			return !c.OwnColumn
		case c.Array == nil || c.OwnColumn || c.Pitch == nil || !c.Stored || follows && gap == 1:
			return false
		}
		f.Splits = f.Inner != nil
		return stored[c.Array]
	}) && len(stored) > 0
}
