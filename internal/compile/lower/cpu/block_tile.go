package cpu

import (
	"math/bits"
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/lower/blocking"
	"github.com/kiln/kiln/internal/compile/pass"
)

// tile emits the work on one rectangle of a contraction's outputs.
type tile struct {
	*tiler
	batched blocking.Scope
	across  stretch // its columns

	// packed has a line for each round of each panel, and sums one for each row.
	packed, sums buffer
	// These have one line: for flipped dots, and for a fold.
	excess, folded buffer
	// strip has the rows' operands: a line for each round if byRound, and otherwise for each row. With inPlace there is none.
	strip            buffer
	byRound, inPlace bool

	stored []*ir.Value
	places []analysis.Polynomial
	// fused tells that sums go from their first values to their stores in registers, and use sums only between blocks.
	fused bool
	// staged tells that their first values are put in sums.
	staged bool

	// Of the block and the strip that are being emitted:
	rounds, down    stretch
	isFirst, isLast *ir.Value
	line            *ir.Value        // of the strip's first row, in sums
	each            []blocking.Scope // for each row; those past the edge repeat the first
}

// maxFused is the most instructions before and after the rounds that are worth a copy for each row.
const maxFused = 12

func newTile(t *tiler, s blocking.Scope, columns stretch) *tile {
	c := &tile{tiler: t, batched: s, across: columns}
	c.stored, c.places = t.Results()
	last, lastRound, ends := t.Columns.Axes[len(t.Columns.Axes)-1], t.Rounds[len(t.Rounds)-1], t.Ends()
	c.fused = len(t.Predicates) == 0 && t.Fold == nil && !slices.ContainsFunc(t.Stores, func(a *analysis.Access) bool { return !t.WalksAlong(a, last) }) &&
		t.Effort(ends) <= maxFused && t.Follows(ends, last, 1) && len(t.CourseOf(t.Columns.Axes, ends, c.places...).Indices) == 1
	c.staged = !c.fused && t.Effort(t.Firsts()) > 0

	packed := t.Columns.Operands
	if t.dots != nil {
		packed = t.stand(t.dots.word(), packed)
		c.excess = t.newBuffer([]*ir.Value{t.I32(0)}, 1, t.panels*t.lanes, 0)
	}
	c.packed = t.newBuffer(packed, t.panels*c.linesFor(t.I64(t.depth)).Int(), t.lanes, 0)
	// Padded, the rows fall into different sets of the cache.
	c.sums = t.newBuffer(t.CarryValues(), t.strips*t.height, t.panels*t.lanes, pass.CacheLine)
	switch operands := t.Rows.Operands; {
	case t.dots != nil:
		c.strip = t.newBuffer(t.stand(t.dots.element, operands), t.height, t.depth, pass.CacheLine)
	case t.Effort(operands) == len(operands) && !t.IsJagged() && len(t.Sources(operands)) == len(operands) &&
		t.Follows(operands, lastRound, 2*int64(len(operands))) && len(t.CourseOf(t.Rounds, operands).Indices) == 1:
		c.inPlace = true
	case t.Follows(operands, t.Rows.Axes[len(t.Rows.Axes)-1], 1) && !t.Follows(operands, lastRound, 1):
		c.strip, c.byRound = t.newBuffer(operands, t.depth, maxHeight, 0), true
	default:
		c.strip = t.newBuffer(operands, t.height, t.depth, pass.CacheLine)
	}
	return c
}

// linesFor returns how many lines of packed so many rounds take.
func (t *tile) linesFor(rounds *ir.Value) *ir.Value {
	return t.ceilDiv(rounds, t.I64(t.group()))
}

// group returns how many rounds a line of packed holds.
func (c *contraction) group() int64 {
	if c.dots != nil {
		return c.dots.group
	}
	return 1
}

func (t *tile) run(rows stretch, depth *ir.Value) {
	t.pieces(stretch{t.I64(0), t.roundCount}, depth, 0, func(done *ir.Value, rounds stretch) {
		t.rounds, t.isFirst, t.isLast = rounds, t.IsZero(done), t.Op(ir.Eq, t.Op(ir.Add, done, rounds.count), t.roundCount)
		if t.packColumns(); t.dots != nil && t.dots.flipped {
			t.findExcess()
		}
		t.pieces(rows, t.I64(t.height), 0, func(row *ir.Value, strip stretch) {
			// With a single block, all strips use the same lines, which stay in the cache.
			t.down, t.line = strip, t.Op(ir.Select, t.Op(ir.And, t.isFirst, t.isLast), t.I64(0), row)
			t.ifAny(t.batched, strip, t.across, t.runStrip)
		})
	})
}

func (t *tile) runStrip() {
	rows := t.CourseOf(t.Rows.Axes, append(t.Ends(), t.Rows.Operands...), t.places...)
	t.each = nil
	for row := range t.height {
		at := t.Op(ir.Select, t.Op(ir.SLt, t.I64(row), t.down.count), t.Op(ir.Add, t.down.first, t.I64(row)), t.down.first)
		t.each = append(t.each, t.pointOf(t.batched, rows, at))
	}
	if !t.inPlace {
		t.packRows()
	}
	if t.staged {
		t.If(t.isFirst, ir.Do(t.stage), nil)
	}
	// What is left after the whole panels goes a vector at a time.
	t.Loop([]*ir.Value{t.I64(0)}, func(self *ir.Instr, p []*ir.Value) []*ir.Value {
		self.Flags = ir.Brief
		left := t.Op(ir.Sub, t.across.count, p[0])
		take := func(lanes int64, count *ir.Value) ir.Body {
			return ir.Give(func() *ir.Value {
				t.ifAny(t.batched, t.down, stretch{t.Op(ir.Add, t.across.first, p[0]), count}, func() { t.combine(p[0], lanes, count) })
				return t.Op(ir.Add, p[0], t.I64(lanes))
			})
		}
		next := t.If(t.Op(ir.SLt, left, t.I64(t.lanes)), take(t.lanes/2, t.Op(ir.SMin, left, t.I64(t.lanes/2))), take(t.lanes, t.I64(t.lanes)))
		t.BreakUnless(t.Op(ir.SLt, next[0], t.across.count), self)
		return next
	})
	if t.Fold != nil {
		t.If(t.isLast, ir.Do(t.fold), nil)
	} else if !t.fused {
		t.If(t.isLast, ir.Do(t.finish), nil)
	}
}

// panelOf returns the first line in packed of the panel that has a column, and the column's place there.
func (t *tile) panelOf(column *ir.Value) (line, lane *ir.Value) {
	panel := t.Op(ir.LShr, column, t.I64(int64(bits.TrailingZeros64(uint64(t.lanes)))))
	return t.Op(ir.Mul, panel, t.linesFor(t.rounds.count)), t.Op(ir.And, column, t.I64(t.lanes-1))
}

const (
	// packedRounds are read side by side: as many streams as the processor follows, or a cache line of each column.
	packedRounds = 16
	// The lines of gatheredLanes columns fit one set of the cache.
	gatheredLanes = 8
)

// packer puts the operands of some rounds in their places, for one lane.
type packer func(rounds []blocking.Scope, first, lane *ir.Value)

// packRun packs some rounds, for a run of at most so many lanes.
// A whole vector reads so many rounds together, so that each lane can load them at once.
func (t *tile) packRun(rounds, across run, lanes, together int64, put packer) {
	pack := func(count *ir.Value, together int64, from, to *ir.Value) {
		steps := func(element *ir.Value) {
			t.repeat(t.Op(ir.Sub, to, from), t.I64(together), ir.Brief, func(i *ir.Value) {
				i = t.Op(ir.Add, from, i)
				scopes := make([]blocking.Scope, together)
				for k := range together {
					scopes[k], _ = rounds.step(t.Op(ir.Add, i, t.I64(k)))
				}
				put(scopes, t.Op(ir.Add, rounds.at, i), element)
			})
		}
		t.If(t.Op(ir.SLt, from, to), ir.Do(func() {
			t.oneVector(lanes, func(lane *ir.Value) {
				t.If(t.below(lane, count), ir.Do(func() {
					var element *ir.Value
					rounds.Scope, element = across.step(lane)
					steps(element)
				}), nil)
			})
		}), nil)
	}
	isWhole := t.Op(ir.And, t.Op(ir.Eq, across.count, t.I64(lanes)), t.IsZero(t.Op(ir.And, rounds.at, t.I64(t.group()-1))))
	if together == 1 && len(t.Guards) > 0 {
		isWhole = t.Bool(false) // the loads have masks anyway
	}
	quick := t.Op(ir.Select, isWhole, t.Op(ir.And, rounds.count, t.I64(-together)), t.I64(0))
	pack(t.I64(lanes), together, t.I64(0), quick)
	pack(across.count, 1, quick, rounds.count)
}

// packPlain puts operands in lines of a buffer as they are, after all have been loaded.
func (t *tile) packPlain(b buffer, operands []*ir.Value, rounds []blocking.Scope, line, lane *ir.Value) {
	var values [][]*ir.Value
	for _, s := range rounds {
		values = append(values, s.EvalAll(operands))
	}
	for k := range values {
		t.put(b, t.Op(ir.Add, line, t.I64(int64(k))), lane, values[k])
	}
}

func (t *tile) packColumns() {
	operands, lanes, together, unit := t.Columns.Operands, t.lanes, t.group(), int64(packedRounds)
	if !t.adjoins() {
		if lanes = min(lanes, gatheredLanes); t.Follows(operands, t.Rounds[len(t.Rounds)-1], 1) {
			together, unit = t.group()*min(4, structBytes/t.packed.types[0].Size()), unit*t.group()
		}
	}
	edge, rest := t.panelOf(t.across.count)
	t.clear(t.packed, edge, t.Op(ir.Select, t.IsZero(rest), rest, t.linesFor(t.rounds.count)))
	t.runs(t.batched, t.CourseOf(t.Rounds, operands), t.rounds, unit, func(rounds run) {
		t.runs(rounds.Scope, t.CourseOf(t.Columns.Axes, operands), t.across, lanes, func(columns run) {
			var panel *ir.Value
			panel, columns.at = t.panelOf(columns.at)
			t.packRun(rounds, columns, lanes, together, func(rounds []blocking.Scope, first, lane *ir.Value) {
				if t.dots != nil {
					t.packWords(rounds, panel, first, lane)
				} else {
					t.packPlain(t.packed, operands, rounds, t.Op(ir.Add, panel, first), lane)
				}
			})
		})
	})
}

func (t *tile) packRows() {
	operands := t.Rows.Operands
	rows, rounds := t.CourseOf(t.Rows.Axes, operands), t.CourseOf(t.Rounds, operands)
	if t.byRound {
		t.clear(t.strip, t.I64(0), t.Op(ir.Select, t.Op(ir.SLt, t.down.count, t.I64(t.height)), t.rounds.count, t.I64(0)))
		t.runs(t.batched, rounds, t.rounds, 0, func(rounds run) {
			t.runs(rounds.Scope, rows, t.down, 0, func(rows run) {
				t.packRun(rounds, rows, maxHeight, 1, func(s []blocking.Scope, round, row *ir.Value) { t.packPlain(t.strip, operands, s, round, row) })
			})
		})
		return
	}
	t.clear(t.strip, t.down.count, t.Op(ir.Sub, t.I64(t.height), t.down.count))
	lanes := int64(1)
	if t.Follows(operands, t.Rounds[len(t.Rounds)-1], 1) {
		lanes = t.lanes / 2 * t.group()
	}
	t.points(t.batched, rows, t.down, 1, func(s blocking.Scope, row *ir.Value) {
		t.points(s, rounds, t.rounds, lanes, func(s blocking.Scope, round *ir.Value) {
			values := s.EvalAll(operands)
			for i := 0; t.dots != nil && i < len(values); i++ {
				values[i] = t.rowElement(values[i])
			}
			t.put(t.strip, row, round, values)
		})
	})
}

// outputs emits body for each output of the strip, which computes values and stores to places.
func (t *tile) outputs(values []*ir.Value, places []analysis.Polynomial, body func(s blocking.Scope, line, column *ir.Value)) {
	t.points(t.batched, t.CourseOf(t.Rows.Axes, values, places...), t.down, 1, func(s blocking.Scope, row *ir.Value) {
		t.points(s, t.CourseOf(t.Columns.Axes, values, places...), t.across, t.lanes/2, func(s blocking.Scope, column *ir.Value) {
			body(s, t.Op(ir.Add, t.line, row), column)
		})
	})
}

// stage gives the sums of a strip their first values, and zeros past its edges.
func (t *tile) stage() {
	edge := t.Op(ir.And, t.Op(ir.Add, t.across.count, t.I64(-1)), t.I64(-t.lanes))
	t.repeat(t.I64(t.height), t.I64(1), ir.Brief, func(row *ir.Value) {
		first := t.Op(ir.Select, t.Op(ir.SLt, row, t.down.count), edge, t.I64(0))
		t.Span(first, t.Op(ir.Add, edge, t.I64(t.lanes)), t.lanes, ir.Planned|ir.Brief|ir.Whole, func(_ *ir.Instr, column *ir.Value) {
			t.put(t.sums, t.Op(ir.Add, t.line, row), column, t.zeros(t.sums))
		})
	})
	t.outputs(t.Firsts(), nil, func(s blocking.Scope, line, column *ir.Value) { t.put(t.sums, line, column, s.EvalAll(t.Firsts())) })
}

func (t *tile) zeros(b buffer) (zeros []*ir.Value) {
	for _, typ := range b.types {
		zeros = append(zeros, t.Zero(typ))
	}
	return zeros
}

// finish makes the stores of a strip.
func (t *tile) finish() {
	t.outputs(t.stored, t.places, func(s blocking.Scope, line, column *ir.Value) {
		t.If(s.Holds(), ir.Do(func() { s.Carrying(t.getAll(t.sums, line, column)).StoreResults() }), nil)
	})
}

// combine runs a block's rounds for a strip and so many columns, with the sums in registers.
func (t *tile) combine(first *ir.Value, lanes int64, count *ir.Value) {
	t.oneVector(lanes, func(lane *ir.Value) {
		column, isOn, carries := t.Op(ir.Add, first, lane), t.below(lane, count), len(t.Carries)
		lineOf := func(row int) *ir.Value { return t.Op(ir.Add, t.line, t.I64(int64(row))) }
		output := func(row int) blocking.Scope {
			columns := t.CourseOf(t.Columns.Axes, t.Ends(), t.places...)
			return t.pointOf(t.each[row], columns, t.Op(ir.Add, t.across.first, column))
		}
		rows := func(values func(row int) []*ir.Value) ir.Body {
			return func(*ir.Instr) (all []*ir.Value) {
				for row := range t.each {
					all = append(all, values(row)...)
				}
				return all
			}
		}
		before := func() []*ir.Value {
			return t.If(t.Op(ir.And, t.isFirst, t.Bool(!t.staged)), func(*ir.Instr) []*ir.Value {
				safe := t.Op(ir.Or, isOn, t.Bool(len(t.Sources(t.Firsts())) == 0))
				return t.If(safe, rows(func(row int) []*ir.Value { return output(row).EvalAll(t.Firsts()) }), rows(func(int) []*ir.Value { return t.zeros(t.sums) }))
			}, rows(func(row int) []*ir.Value { return t.getAll(t.sums, lineOf(row), column) }))
		}

		if lanes == t.lanes {
			t.If(t.Op(ir.SLt, t.I64(cachedWork), t.work), ir.Do(func() {
				t.If(t.isLast, ir.Do(func() { t.prefetchStores(first) }), nil)
				t.lookAhead(first)
			}), nil)
		}
		var sums []*ir.Value
		if t.dots == nil {
			sums = t.block(before(), first, lane)
		} else {
			sums = t.sumDots(first, lane)
			for row, sum := range before() {
				sums[row] = t.Op(ir.Add, sum, t.Resize(sums[row], sum.Type, true))
			}
		}

		t.If(t.Op(ir.And, t.isLast, t.Bool(t.fused)), ir.Do(func() {
			t.If(isOn, ir.Do(func() {
				// Rows past the edge use the first one's cells, so all load before any stores, and the first stores last.
				var outputs []blocking.Scope
				for row := range t.each {
					outputs = append(outputs, output(row).Carrying(sums[row*carries:]))
					outputs[row].EvalAll(t.stored)
				}
				for _, s := range slices.Backward(outputs) {
					s.StoreResults()
				}
			}), nil)
		}), ir.Do(func() {
			for row := range t.each {
				t.put(t.sums, lineOf(row), column, sums[row*carries:][:carries])
			}
		}))
	})
}

const (
	// With no more than cachedWork, a contraction's memory stays in the second cache.
	cachedWork = 1 << 20
	// The innermost loop asks for the columns' operands so many rounds early.
	roundsAhead = 8
)

func (t *tile) prefetch(root, offset *ir.Value) {
	t.Effect(ir.Instr{Op: ir.Prefetch, Args: []*ir.Value{t.Op(ir.PtrAdd, root, offset)}})
}

// prefetchStores asks for the cells that a strip's panel will store to, where they lie side by side along its columns or its rows.
func (t *tile) prefetchStores(first *ir.Value) {
	rows, columns := t.CourseOf(t.Rows.Axes, nil, t.places...), t.CourseOf(t.Columns.Axes, nil, t.places...)
	if t.Fold != nil || t.IsJagged() || len(rows.Indices)+len(columns.Indices) > 2 {
		return
	}
	for _, a := range t.Stores {
		lines, length, isByRow := t.height, t.lanes, t.WalksAlong(a, t.Last)
		if !isByRow {
			if lines, length = length, lines; !t.WalksAlong(a, t.Rows.Axes[len(t.Rows.Axes)-1]) {
				continue
			}
		}
		t.repeat(t.I64(lines), t.I64(1), ir.Brief, func(line *ir.Value) {
			row, column := line, first
			if !isByRow {
				row, column = t.I64(0), t.Op(ir.Add, first, line)
			}
			s := t.pointOf(t.pointOf(t.batched, rows, t.Op(ir.Add, t.down.first, row)), columns, t.Op(ir.Add, t.across.first, column))
			for at := int64(0); at < length*a.Size()+pass.CacheLine-a.Size(); at += pass.CacheLine {
				t.prefetch(s.Eval(a.Root), t.Op(ir.Add, s.Eval(a.Offset), t.I64(min(at, (length-1)*a.Size()))))
			}
		})
	}
}

// lookAhead asks for the next panel's sums, and for this panel's share of the next strip's first operand.
func (t *tile) lookAhead(first *ir.Value) {
	for row := range t.height {
		for i, typ := range t.sums.types {
			for at := t.lanes; at < 2*t.lanes; at += pass.CacheLine / typ.Size() {
				t.prefetch(t.sums.memory, t.offset(t.sums, i, t.Op(ir.Add, t.line, t.I64(row)), t.Op(ir.Add, first, t.I64(at))))
			}
		}
	}
	load := t.Sources(t.Rows.Operands)[:1]
	rows, rounds := t.CourseOf(t.Rows.Axes, load), t.CourseOf(t.Rounds, load)
	if load[0].Op() != ir.Load || t.IsJagged() || len(rows.Indices)+len(rounds.Indices) > 2 {
		return
	}
	share, rowStep, roundStep := max(1, t.depth/t.panels), int64(1), pass.CacheLine/load[0].Type.Size()
	if t.byRound {
		rowStep, roundStep = t.height, 1
	}
	start := t.Op(ir.Add, t.rounds.first, t.times(t.quotient(first, t.I64(t.lanes)), share))
	for row := t.height; row < 2*t.height; row += rowStep {
		for round := int64(0); round < share; round += roundStep {
			s := t.pointOf(t.pointOf(t.batched, rows, t.Op(ir.Add, t.down.first, t.I64(row))), rounds, t.Op(ir.Add, start, t.I64(round)))
			t.prefetch(s.Eval(load[0].Arg(0)), s.Eval(load[0].Arg(1)))
		}
	}
}

// eachLine emits a loop over the lines of a panel, and returns the sums after it.
func (t *tile) eachLine(sums []*ir.Value, body func(line *ir.Value, sums []*ir.Value) []*ir.Value) []*ir.Value {
	return t.carry(t.linesFor(t.rounds.count), sums, body)
}

func (t *tile) prefetchLine(line *ir.Value) {
	for at := int64(0); at < t.packed.major && t.packed.major <= 2*pass.CacheLine; at += pass.CacheLine {
		t.prefetch(t.packed.memory, t.Op(ir.Add, t.times(line, t.packed.major), t.I64(roundsAhead*t.packed.major+at)))
	}
}

// block emits the innermost loop, and returns the sums after it.
func (t *tile) block(sums []*ir.Value, first, lane *ir.Value) []*ir.Value {
	panel, start := t.panelOf(first)
	rounds := t.CourseOf(t.Rounds, t.Rows.Operands)
	return t.eachLine(sums, func(round *ir.Value, sums []*ir.Value) []*ir.Value {
		t.prefetchLine(t.Op(ir.Add, panel, round))
		var rows []blocking.Scope
		for row, s := range t.each {
			if t.inPlace {
				s = t.pointOf(s, rounds, t.Op(ir.Add, t.rounds.first, round))
			}
			rows = append(rows, s.Carrying(sums[row*len(t.Carries):]))
		}
		return t.jam(rows, round, t.Op(ir.Add, panel, round), t.Op(ir.Add, start, lane))
	})
}

// jam emits a round of all rows. Each step of a sum is taken in all of them before the next, so that a column's operand is soon done with.
func (t *tile) jam(rows []blocking.Scope, round, line, lane *ir.Value) (next []*ir.Value) {
	var compute func(row int, v *ir.Value) *ir.Value
	compute = func(row int, v *ir.Value) *ir.Value {
		v = t.Resolve(v)
		s, inRows, inColumns := rows[row], slices.Index(t.Rows.Operands, v), slices.Index(t.Columns.Operands, v)
		switch {
		case s.Known[v] != nil, inRows >= 0 && t.inPlace:
		case inColumns >= 0:
			shared := t.get(t.packed, inColumns, line, lane)
			for _, s := range rows {
				s.Known[v] = shared
			}
		case inRows >= 0 && t.byRound:
			s.Known[v] = t.get(t.strip, inRows, round, t.I64(int64(row)))
		case inRows >= 0:
			s.Known[v] = t.get(t.strip, inRows, t.I64(int64(row)), round)
		case t.Varies(v) != 0:
			for _, arg := range analysis.Operands(v) {
				compute(row, arg)
			}
		}
		return s.Eval(v)
	}
	for _, v := range t.Core {
		for row := 0; row < len(rows) && t.Varies(v)&analysis.Carried != 0; row++ {
			compute(row, v)
		}
	}
	for row := range rows {
		for _, carry := range t.Carries {
			next = append(next, compute(row, carry.Next))
		}
	}
	return next
}
