package gpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/lower/blocking"
	"github.com/kiln/kiln/internal/format/abi"
)

// tiler emits a thread's work on one tile. All threads of the group take the same way to each barrier.
//
// Rows, columns and rounds are numbered in i32, with no sign. Past an edge a thread loads the last one's operands again, and stores nothing.
type tiler struct {
	*blocking.Conditions
	*tiling
	rowCount, columnCount, roundCount *ir.Value
	down, across                      *ir.Value // how many tiles

	batched       blocking.Scope
	thread        *ir.Value
	rows, columns shelf
}

// shelf is the place in the group's memory for a block of the rows' operands, or of the columns'.
type shelf struct {
	*blocking.Side
	start, length int       // its first word, and the tile's rows or columns
	first, last   *ir.Value // the tile's first of them, and the nest's last
	own           *ir.Value // the thread's first, within the tile
	step          int       // to the thread's next
}

func (t *tiler) narrow(v *ir.Value) *ir.Value { return t.Convert(ir.Trunc, v, ir.I32) }

func (t *tiler) widen(v *ir.Value) *ir.Value { return t.Convert(ir.ZExt, v, ir.I64) }

func (t *tiler) plus(v *ir.Value, n int) *ir.Value { return t.Op(ir.Add, v, t.I32(n)) }

func (t *tiler) times(v *ir.Value, n int) *ir.Value { return t.Op(ir.Mul, v, t.I32(n)) }

func (t *tiler) divide(v *ir.Value, n int) (quotient, remainder *ir.Value) {
	return t.Op(ir.UDiv, v, t.I32(n)), t.Op(ir.URem, v, t.I32(n))
}

func (t *tiler) pointOf(s blocking.Scope, c blocking.Course, number *ir.Value) blocking.Scope {
	return s.At(c, digits(t.Builder, number, c.Extents))
}

func (t *tiler) tile(number *ir.Value) {
	at := digits(t.Builder, t.narrow(number), append(t.ExtentsOf(t.Batch), t.down, t.across))
	t.batched, t.thread = t.Inner(), t.Op(ir.Thread)
	t.batched.EvalAll(t.Fixed)
	for i, a := range t.Batch {
		t.batched.Known[a.Index] = at[i]
	}
	place := func(side *blocking.Side, length int, tile, count *ir.Value) shelf {
		return shelf{Side: side, length: length, first: t.times(t.narrow(tile), length), last: t.plus(t.narrow(count), -1)}
	}
	t.rows = place(&t.Rows, t.tileRows(), at[len(t.Batch)], t.rowCount)
	t.columns = place(&t.Columns, t.tileColumns(), at[len(t.Batch)+1], t.columnCount)
	y, x := t.divide(t.thread, threadsAcross)
	t.rows.own, t.rows.step = t.times(y, t.height), 1
	t.columns.own, t.columns.step, t.columns.start = x, threadsAcross, t.sideWords(&t.Rows, t.tileRows())

	ends := func(s shelf) [2]*ir.Value {
		return [2]*ir.Value{t.widen(s.first), t.widen(t.Op(ir.UMin, t.plus(s.first, s.length-1), s.last))}
	}
	t.If(t.batched.MayHold(ends(t.rows), ends(t.columns)), ir.Do(func() { t.finish(t.blocks(t.begin())) }), nil)
}

// begin returns the first values of the thread's sums, output by output.
func (t *tiler) begin() []*ir.Value {
	firsts, outputs := t.Firsts(), t.height*t.width
	if t.Effort(firsts) == 0 {
		return slices.Repeat(t.batched.Inner().EvalAll(firsts), outputs)
	}
	var zeros []*ir.Value
	for _, v := range firsts {
		zeros = append(zeros, t.Zero(v.Type))
	}
	return t.eachOutput(slices.Repeat(zeros, outputs), firsts, func(s blocking.Scope) []*ir.Value { return s.EvalAll(firsts) })
}

func (t *tiler) finish(sums []*ir.Value) {
	stored, _ := t.Results()
	t.eachOutput(sums, stored, func(s blocking.Scope) []*ir.Value {
		s.StoreResults()
		return s.EvalAll(t.CarryValues())
	})
}

// maxRepeated is the most instructions before or after the rounds that are worth a copy for each of a thread's columns.
const maxRepeated = 8

// eachOutput gives each output that the nest has new sums, by a body that computes values.
// Registers have no index, so the loop rotates the sums, and always works on the first few.
func (t *tiler) eachOutput(sums, values []*ir.Value, body func(blocking.Scope) []*ir.Value) []*ir.Value {
	_, places := t.Results()
	rows, columns := t.CourseOf(t.Rows.Axes, t.Ends(), places...), t.CourseOf(t.Columns.Axes, t.Ends(), places...)
	together := 1
	if t.Effort(values) <= maxRepeated {
		together = t.width
	}
	return t.Loop(append(sums, t.I32(0)), func(self *ir.Instr, p []*ir.Value) []*ir.Value {
		self.Flags = ir.Brief
		next, done := slices.Clone(p[:len(sums)]), p[len(sums)]
		y, x := t.divide(done, t.width/together)
		number := func(s shelf, i *ir.Value) *ir.Value {
			return t.Op(ir.Add, t.Op(ir.Add, s.first, s.own), t.times(i, s.step))
		}
		row := number(t.rows, y)
		inRow := t.pointOf(t.batched, rows, row)
		for i := range together {
			column, own := number(t.columns, t.plus(x, i)), next[:len(t.Carries)]
			s := t.pointOf(inRow, columns, column).Carrying(own)
			inside := t.Op(ir.Not, t.Op(ir.Or, t.Op(ir.ULt, t.rows.last, row), t.Op(ir.ULt, t.columns.last, column)))
			next = append(next[len(own):], t.If(t.Op(ir.And, inside, s.Holds()),
				func(*ir.Instr) []*ir.Value { return body(s) }, func(*ir.Instr) []*ir.Value { return own })...)
		}
		done = t.plus(done, 1)
		t.BreakUnless(t.Op(ir.ULt, done, t.I32(t.height*t.width/together)), self, next...)
		return append(next, done)
	})
}

// polledRounds is how many of them lie between two looks at the stop word: a power of two, and about fuelWork.
const polledRounds = 1 << 10

// blocks runs all rounds, and returns the sums after them. It polls for itself, as a thread must not leave its group waiting.
func (t *tiler) blocks(sums []*ir.Value) []*ir.Value {
	count, stop, stopWord := t.narrow(t.roundCount), launchStop.get(t.Builder), t.I32(t.groupWords()-1)
	return t.Loop(append(sums, t.I32(0)), func(self *ir.Instr, p []*ir.Value) []*ir.Value {
		self.Flags = ir.Brief
		done := p[len(sums)]
		after := t.plus(done, t.depth)
		polls := t.Op(ir.And, t.NonZero(stop), t.IsZero(t.Op(ir.And, after, t.I32(polledRounds-1))))
		// The loads are under way while the other threads finish the last block.
		stores := slices.Concat(t.share(t.rows, done), t.share(t.columns, done))
		t.Effect(ir.Instr{Op: ir.Barrier})
		for _, store := range stores {
			groupStore(t.Builder, t.groupWords(), store.index, store.word)
		}
		t.If(t.Op(ir.And, polls, t.IsZero(t.thread)), ir.Do(func() {
			groupStore(t.Builder, t.groupWords(), stopWord, t.Load(ir.I32, stop, t.I64(0), ir.Volatile))
		}), nil)
		t.Effect(ir.Instr{Op: ir.Barrier})
		t.If(polls, ir.Do(func() { t.Check(t.IsZero(t.Op(ir.GroupLoad, stopWord)), abi.Stopped) }), nil)
		next := t.combine(p[:len(sums)], t.Op(ir.UMin, t.Op(ir.Sub, count, done), t.I32(t.depth)))
		t.BreakUnless(t.Op(ir.ULt, after, count), self, next...)
		return append(next, after)
	})
}

// index returns the place of one word of the operands, for a round of the block and a row or column of the tile.
func (t *tiler) index(s shelf, word int, round, element *ir.Value) *ir.Value {
	return t.plus(t.Op(ir.Add, t.times(round, t.pitch(s.length)), element), s.start+word*t.depth*t.pitch(s.length))
}

// staged is a word for the group's memory.
type staged struct{ index, word *ir.Value }

// share computes the thread's part of a block's operands. Neighbouring threads take neighbouring elements of memory, where any are.
func (t *tiler) share(s shelf, done *ir.Value) (stores []staged) {
	elements, rounds := t.CourseOf(s.Axes, s.Operands), t.CourseOf(t.Rounds, s.Operands)
	near := int64(len(s.Operands))
	alongRounds := t.Follows(s.Operands, t.Rounds[len(t.Rounds)-1], near) && !t.Follows(s.Operands, s.Axes[len(s.Axes)-1], near)
	minors, majors := s.length, t.depth
	if alongRounds {
		minors, majors = majors, minors
	}
	major, minor := t.divide(t.thread, minors)
	for i := 0; i < majors; i += t.threads / minors {
		round, element := t.plus(major, i), minor
		if alongRounds {
			round, element = element, round
		}
		at := t.pointOf(t.batched, elements, t.Op(ir.UMin, t.Op(ir.Add, s.first, element), s.last))
		at = t.pointOf(at, rounds, t.Op(ir.UMin, t.Op(ir.Add, done, round), t.plus(t.narrow(t.roundCount), -1)))
		var words []*ir.Value
		for _, v := range at.EvalAll(s.Operands) {
			words = append(words, wordsOf(t.Builder, v)...)
		}
		for w, word := range words {
			stores = append(stores, staged{t.index(s, w, round, element), word})
		}
	}
	return stores
}

// fetch returns the operands of some of the thread's rows or columns, for a round of the block.
func (t *tiler) fetch(s shelf, round *ir.Value, count int) (operands [][]*ir.Value) {
	operands = make([][]*ir.Value, count)
	for i := range operands {
		for o, v := range s.Operands {
			operands[i] = append(operands[i], fromWords(t.Builder, v.Type, func(w int) *ir.Value {
				return t.Op(ir.GroupLoad, t.plus(t.index(s, wordsIn(s.Operands[:o])+w, round, s.own), i*s.step))
			}))
		}
	}
	return operands
}

// combine runs so many rounds of a block, and returns the sums after them.
func (t *tiler) combine(sums []*ir.Value, rounds *ir.Value) []*ir.Value {
	operands := slices.Concat(t.Rows.Operands, t.Columns.Operands)
	return t.Loop(append(slices.Clone(sums), t.I32(0)), func(self *ir.Instr, p []*ir.Value) (next []*ir.Value) {
		self.Flags = ir.Brief
		round := p[len(sums)]
		columns := t.fetch(t.columns, round, t.width)
		for _, row := range t.fetch(t.rows, round, t.height) {
			for _, column := range columns {
				s := t.batched.Carrying(p[len(next):])
				for i, v := range slices.Concat(row, column) {
					s.Known[operands[i]] = v
				}
				next = append(next, s.EvalAll(t.Next())...)
			}
		}
		round = t.plus(round, 1)
		t.BreakUnless(t.Op(ir.ULt, round, rounds), self, next...)
		return append(next, round)
	})
}
