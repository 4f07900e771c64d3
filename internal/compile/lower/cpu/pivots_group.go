package cpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/lower/blocking"
)

// rowGroup emits a band's work on some of the rows outside it. Rows past its end repeat its last, and so store the same.
type rowGroup struct {
	*pivoter
	band band
	rows stretch

	// corner has a line for each of the band's columns, with the rows side by side. A vector's elements are in the first.
	corner buffer
	// log has the values ofRow, and whether the row got to them: a line for each round and each side of the pivot.
	log buffer
}

// outside returns the parts of a line before a band and after it. Either may end before it starts.
func (p *pivoter) outside(s blocking.Scope, l *analysis.Line, b band, isBefore *ir.Value) (lo, hi *ir.Value) {
	lo, hi = s.Polynomial(l.Lo), s.Polynomial(l.Hi)
	return p.Op(ir.Select, isBefore, lo, p.Op(ir.SMax, lo, b.end)), p.Op(ir.Select, isBefore, p.Op(ir.SMin, hi, b.first), hi)
}

// firstRound emits the values of a band's first round, and returns their scope.
func (p *pivoter) firstRound(b band) blocking.Scope {
	s, _ := p.round([]*ir.Value{b.first})
	return s
}

func (p *pivoter) otherRows(b band) {
	s, rows := p.firstRound(b), p.Rows[p.Update]
	groups := func(isBefore bool) *ir.Value {
		lo, hi := p.outside(s, rows, b, p.Bool(isBefore))
		return p.ceilDiv(p.Op(ir.SMax, p.Op(ir.Sub, hi, lo), p.I64(0)), p.I64(p.groupRows))
	}
	above := groups(true)
	p.Pos = p.Update.For.Pos
	p.For([]*ir.Value{p.Op(ir.Add, above, groups(false))}, func(_ *ir.Instr, number []*ir.Value) {
		isAbove := p.Op(ir.SLt, number[0], above)
		lo, hi := p.outside(s, rows, b, isAbove)
		first := p.Op(ir.Add, lo, p.times(p.Op(ir.Select, isAbove, number[0], p.Op(ir.Sub, number[0], above)), p.groupRows))
		g := &rowGroup{pivoter: p, band: b, rows: stretch{first, p.Op(ir.SMin, p.Op(ir.Sub, hi, first), p.I64(p.groupRows))}}
		var elements []*ir.Value
		for _, a := range p.Arrays {
			elements = append(elements, p.Zero(a.Type))
		}
		g.corner = p.newBuffer(elements, mostBand, p.groupRows, 0)
		g.log = p.newBuffer(append(slices.Clone(p.ofRow), p.I32(0)), 2*mostBand, p.groupRows, 0)
		p.unchecked(g.ownColumns)
		p.unchecked(g.otherColumns)
	})
}

// row returns one by its number in the group.
func (g *rowGroup) row(number *ir.Value) *ir.Value {
	return g.Op(ir.Add, g.rows.first, g.Op(ir.SMin, number, g.plus(g.rows.count, -1)))
}

// inCorner returns the offset there of an array's element.
func (g *rowGroup) inCorner(a *analysis.Array, column, number *ir.Value) *ir.Value {
	if a.Pitch == nil {
		column = g.I64(0)
	}
	return g.offset(g.corner, slices.Index(g.Arrays, a), column, number)
}

// storeChange stores a value unless it has the old bits, as the loop as written may then have made no store.
func (g *rowGroup) storeChange(root, offset, value, old *ir.Value) {
	g.If(g.Op(ir.Eq, g.BitsOf(value), g.BitsOf(old)), nil, ir.Do(func() { g.Store(root, offset, value) }))
}

// ownColumns runs the band's rounds on its own columns, with a row in each lane.
func (g *rowGroup) ownColumns() {
	g.fillCorner()
	g.eachRound(g.band, func(s blocking.Scope, round *ir.Value) {
		g.oneVector(g.groupRows, func(number *ir.Value) {
			for _, stage := range g.Stages {
				if g.Rows[stage] != nil {
					g.cornerStage(g.at(s, g.Rows[stage], g.row(number)), stage, round, number)
				}
			}
		})
	})
	g.emptyCorner()
}

// width returns how many of an array's columns the corner has.
func (g *rowGroup) width(a *analysis.Array) *ir.Value {
	if a.Pitch == nil {
		return g.I64(1)
	}
	return g.band.count
}

func (g *rowGroup) fillCorner() {
	s := g.firstRound(g.band)
	g.oneVector(g.groupRows, func(number *ir.Value) {
		for _, a := range g.Arrays {
			g.repeat(g.width(a), g.I64(1), ir.Brief, func(column *ir.Value) {
				g.Store(g.corner.memory, g.inCorner(a, column, number), g.load(s.Inner(), a, g.row(number), g.Op(ir.Add, g.band.first, column)))
			})
		}
	})
}

func (g *rowGroup) emptyCorner() {
	s := g.firstRound(g.band)
	g.repeat(g.rows.count, g.I64(1), ir.Brief, func(number *ir.Value) {
		for _, a := range slices.DeleteFunc(slices.Clone(g.Arrays), func(a *analysis.Array) bool { return !a.Stored }) {
			g.repeat(g.width(a), g.I64(leastBand), ir.Brief, func(first *ir.Value) {
				g.oneVector(leastBand, func(lane *ir.Value) {
					column := g.Op(ir.Add, first, lane)
					value := g.Load(a.Type, g.corner.memory, g.inCorner(a, column, number), 0)
					g.If(g.below(lane, g.Op(ir.Sub, g.width(a), first)), ir.Do(func() {
						root, offset := s.Eval(a.Root), g.offsetOf(s.Inner(), a, g.row(number), g.Op(ir.Add, g.band.first, column))
						g.storeChange(root, offset, value, g.Load(a.Type, root, offset, 0))
					}), nil)
				})
			})
		}
	})
}

func (g *rowGroup) cornerStage(s blocking.Scope, stage *analysis.Stage, round, number *ir.Value) {
	// fetch returns a value that is the same along a row.
	fetch := func(v *ir.Value) *ir.Value {
		if i := slices.Index(g.pivotal, v); i >= 0 {
			return g.get(g.pivots, i, round, g.I64(0))
		} else if c := g.Cells[v.Def]; c.Array != nil {
			return g.Load(v.Type, g.corner.memory, g.inCorner(c.Array, round, number), 0)
		}
		return g.Value(v)
	}
	for _, v := range g.pivotalOf(stage) {
		g.Bind([]*ir.Value{v}, fetch(v))
	}
	inBody := g.inBody()
	operands := func(side int64) (values []*ir.Value) {
		for _, v := range g.ofRow {
			if inBody[v.Def] {
				values = append(values, fetch(v))
			} else {
				values = append(values, g.Value(v))
			}
		}
		if side >= 0 {
			g.put(g.log, g.plus(g.times(round, 2), side), number, values)
		}
		return values
	}
	mark := func(reached int) {
		if g.isSkipped {
			g.Store(g.log.memory, g.offset(g.log, len(g.ofRow), g.times(round, 2), number), g.I32(reached))
		}
	}
	update := func() {
		mark(1)
		ofRow := operands(0)
		lo, hi := g.within(s, g.Columns[stage], g.band)
		g.during(lo, hi, nil, func(column *ir.Value, _ []*ir.Value) []*ir.Value {
			if g.Splits {
				ofRow = operands(-1)
			}
			var cells []*ir.Value
			inBand := g.Op(ir.Sub, column, g.band.first)
			for _, a := range g.own {
				cells = append(cells, g.Load(a.Type, g.corner.memory, g.inCorner(a, inBand, number), 0))
			}
			for i, v := range g.apply(g.at(s, g.Columns[stage], column), cells, ofRow, g.getKept(round, column)) {
				g.Store(g.corner.memory, g.inCorner(g.own[i], inBand, number), v)
			}
			return nil
		})
		if g.Splits {
			operands(1)
		}
	}
	if stage == g.Update {
		if mark(0); g.Inner == nil {
			update()
			return
		}
	}
	g.visiting(func(in *ir.Instr) bool {
		switch c := g.Cells[in]; {
		case in == g.Inner:
			update()
		case c.Array == nil:
			return false
		case in.Op == ir.Store:
			g.Store(g.corner.memory, g.inCorner(c.Array, round, number), g.Value(in.Args[2]))
		default:
			g.Bind(in.Results, fetch(in.Result()))
		}
		return true
	}, func() { g.Block(g.Arm(stage.For, 0)) })
}

func (g *rowGroup) getKept(round, column *ir.Value) []*ir.Value {
	return g.getAll(g.kept, g.I64(0), g.Op(ir.Add, g.Op(ir.Mul, round, g.band.pitch), column))
}

// apply emits the update's body, and returns what it makes of its own cells. Its scope has the row and the column.
func (g *rowGroup) apply(s blocking.Scope, cells, ofRow, across []*ir.Value) (after []*ir.Value) {
	var variables []ir.Variable
	for _, v := range cells {
		variables = append(variables, g.Variable(v))
	}
	given := append(slices.Clone(g.ofRow), g.across...)
	values := append(slices.Clone(ofRow), across...)
	for _, v := range analysis.LiveIn(g.Body) {
		if !g.IsOutside(v) && !g.IsData(v) {
			given, values = append(given, v), append(values, s.Eval(v))
		}
	}
	defer g.Bind(given, g.Values(given)...)
	g.Bind(given, values...)
	g.visiting(func(in *ir.Instr) bool {
		switch c := g.Cells[in]; {
		case c.Array == nil:
			return false
		case in.Op == ir.Store:
			variables[slices.Index(g.own, c.Array)].Set(g.Value(in.Args[2]))
		case c.OwnRow && c.OwnColumn:
			g.Bind(in.Results, variables[slices.Index(g.own, c.Array)].Get())
		}
		return true
	}, func() {
		g.Block(func(self *ir.Instr) []*ir.Value {
			if g.Inner == nil {
				g.Retarget(g.Update.For, self)
			}
			g.Region(&ir.Region{Instrs: g.Body})
			return nil
		})
	})
	for _, v := range variables {
		after = append(after, v.Get())
	}
	return after
}

func (g *rowGroup) otherColumns() {
	g.repeat(g.rows.count, g.I64(g.tileRows), ir.Brief, func(first *ir.Value) {
		isNeeded := g.anyReaches(first)
		g.repeat(g.I64(2), g.I64(1), ir.Brief, func(side *ir.Value) {
			lo, hi := g.outside(g.firstRound(g.band), g.Columns[g.Update], g.band, g.IsZero(side))
			g.If(g.Op(ir.And, isNeeded, g.Op(ir.SLt, lo, hi)), ir.Do(func() {
				g.pieces(stretch{lo, g.Op(ir.Sub, hi, lo)}, g.I64(2*g.vector), ir.Brief, func(_ *ir.Value, columns stretch) {
					g.oneVector(2*g.vector, func(lane *ir.Value) { g.tile(first, side, columns, lane) })
				})
			}), nil)
		})
	})
}

// anyReaches tells whether a row of a tile gets to the inner loop in some round.
func (g *rowGroup) anyReaches(first *ir.Value) *ir.Value {
	if !g.isSkipped {
		return g.Bool(true)
	}
	return g.NonZero(g.carry(g.times(g.band.count, g.tileRows), []*ir.Value{g.I32(0)}, func(i *ir.Value, marks []*ir.Value) []*ir.Value {
		at := g.digits(i, []*ir.Value{g.band.count, g.I64(g.tileRows)})
		return []*ir.Value{g.Op(ir.Or, marks[0], g.get(g.log, len(g.ofRow), g.times(at[0], 2), g.Op(ir.Add, first, at[1])))}
	})[0])
}

// tile runs the band's rounds on a few rows of some columns, which stay in registers.
func (g *rowGroup) tile(first, side *ir.Value, columns stretch, lane *ir.Value) {
	type cell struct {
		*analysis.Array
		root, offset *ir.Value
	}
	var places []cell
	s, column := g.firstRound(g.band), g.Op(ir.Add, columns.first, lane)
	for row := range g.tileRows {
		for _, a := range g.own {
			places = append(places, cell{a, s.Eval(a.Root), g.offsetOf(s, a, g.row(g.plus(first, row)), column)})
		}
	}
	// inRange spares whole tiles their masks.
	inRange := func(body, otherwise ir.Body) []*ir.Value {
		return g.If(g.Op(ir.Eq, columns.count, g.I64(2*g.vector)), body, func(*ir.Instr) []*ir.Value {
			return g.If(g.below(lane, columns.count), body, otherwise)
		})
	}
	before := inRange(func(*ir.Instr) (cells []*ir.Value) {
		for _, c := range places {
			cells = append(cells, g.Load(c.Type, c.root, c.offset, 0))
		}
		return cells
	}, func(*ir.Instr) (zeros []*ir.Value) {
		for _, c := range places {
			zeros = append(zeros, g.Zero(c.Type))
		}
		return zeros
	})
	if !g.Splits {
		side = g.I64(0)
	}
	cells := g.carry(g.band.count, before, func(round *ir.Value, cells []*ir.Value) (next []*ir.Value) {
		s, _ := g.round([]*ir.Value{g.Op(ir.Add, g.band.first, round)})
		across, line := g.getKept(round, column), g.times(round, 2)
		for own := range slices.Chunk(cells, len(g.own)) {
			number, reached := g.plus(first, int64(len(next)/len(g.own))), g.Bool(true)
			if g.isSkipped {
				reached = g.NonZero(g.get(g.log, len(g.ofRow), line, number))
			}
			ofRow := g.getAll(g.log, g.Op(ir.Add, line, side), number)[:len(g.ofRow)]
			next = append(next, g.If(reached, func(*ir.Instr) []*ir.Value {
				return g.apply(g.at(g.at(s.Inner(), g.Rows[g.Update], g.row(number)), g.Columns[g.Update], column), own, ofRow, across)
			}, func(*ir.Instr) []*ir.Value { return own })...)
		}
		return next
	})
	if !g.isSkipped && !g.isPartial && len(g.own) == 1 {
		inRange(ir.Do(func() {
			for i, c := range places {
				g.Store(c.root, c.offset, cells[i])
			}
		}), nil)
		return
	}
	values := func(v []*ir.Value) ir.Body { return func(*ir.Instr) []*ir.Value { return v } }
	for i, v := range inRange(values(cells), values(before)) {
		g.storeChange(places[i].root, places[i].offset, v, before[i])
	}
}
