package cpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/lower/blocking"
	"github.com/kiln/kiln/internal/compile/pass"
	"github.com/kiln/kiln/internal/format/abi"
)

// tiler emits a contraction.
type tiler struct {
	*blocking.Conditions
	*contraction
	// How many there are of each, in all.
	rowCount, columnCount, roundCount, batchCount *ir.Value
	work                                          *ir.Value
}

// Below these sizes, packing costs more than it saves. Work counts vectors of a panel's width.
const (
	fewestRows       = 4
	fewestTransposed = 12 // rows, where the columns' operands are gathered
	fewestRounds     = 4
	leastWork        = 256
	// threadWork, about 10 µs, is worth a thread.
	threadWork = 1 << 15
)

// requireGain adds the conditions under which tiles are sooner done than the For.
func (t *tiler) requireGain() {
	t.rowCount, t.columnCount = t.Count(t.Rows.Axes), t.Count(t.Columns.Axes)
	t.roundCount, t.batchCount = t.Count(t.Rounds), t.Count(t.Batch)
	operands := int64(len(t.Columns.Operands))
	weight := operands
	if t.sweeps() {
		weight *= sweptVectors * t.lanes / t.wide
	}
	t.work = t.Op(ir.Mul, t.ceilDiv(t.columnCount, t.I64(t.lanes)), t.I64(weight))
	for _, n := range []*ir.Value{t.rowCount, t.roundCount} {
		t.work = t.Op(ir.Mul, t.Op(ir.SMin, t.work, t.I64(1<<blocking.GroupBits)), n)
	}
	// The number of tiles must not overflow.
	t.Fits(t.Op(ir.Mul, t.batchCount, t.rowCount), blocking.GroupBits)
	if t.Triangle != nil {
		t.AtLeast(t.I64(t.depth), t.roundCount)
	}
	if !t.options.ForceSIMD {
		rows, columns, rounds := int64(fewestRows), max(t.lanes/4, 4), int64(fewestRounds)
		switch {
		case t.sweeps():
			rows, columns = 1, t.wide
		case t.Fold != nil: // the For would end a short sum for each pair
			rounds = 1
		case !t.adjoins():
			rows = fewestTransposed
		}
		t.AtLeast(t.rowCount, t.I64(rows))
		t.AtLeast(t.columnCount, t.I64(columns))
		t.AtLeast(t.Op(ir.Mul, t.roundCount, t.I64(operands)), t.I64(rounds))
		t.AtLeast(t.work, t.I64(leastWork))
	}
}

func (t *tiler) sweeps() bool { return len(t.Rows.Axes) == 0 }

// adjoins reports whether neighbouring columns' operands lie close together.
func (t *tiler) adjoins() bool {
	return t.Follows(t.Columns.Operands, t.Columns.Axes[len(t.Columns.Axes)-1], analysis.MaxInterleave)
}

// quotient hides a division behind a select. LLVM would compute anew, in the innermost loop, each address that it can trace to one.
func (t *tiler) quotient(x, y *ir.Value) *ir.Value {
	if y.IsConst() {
		return t.Op(ir.UDiv, x, y)
	}
	return t.Op(ir.Select, t.Op(ir.SLt, x, y), t.I64(0), t.Op(ir.UDiv, x, y))
}

func (t *tiler) ceilDiv(x, y *ir.Value) *ir.Value {
	return t.quotient(t.Op(ir.Add, t.Op(ir.Add, x, y), t.I64(-1)), y)
}

func (t *tiler) times(x *ir.Value, n int64) *ir.Value { return t.Op(ir.Mul, x, t.I64(n)) }

func (t *tiler) clamp(x, lo, hi *ir.Value) *ir.Value { return t.Op(ir.SMin, t.Op(ir.SMax, x, lo), hi) }

func (t *tiler) plus(x *ir.Value, n int64) *ir.Value { return t.Op(ir.Add, x, t.I64(n)) }

// guessedThreads stands in where the driver does not tell.
const guessedThreads = 8

// threads returns how many the launch may use.
func (t *tiler) threads(options pass.Options) *ir.Value {
	if options.NoPolls {
		return t.I64(guessedThreads)
	}
	return t.Load(ir.I64, t.Root(ir.Frame, 0), t.I64(abi.ThreadsOffset), 0)
}

// grid cuts the outputs into as few tiles as fit the worker's memory and balance the threads. No result depends on it.
func (t *tiler) grid(strips, panels *ir.Value) (down, across *ir.Value) {
	threads := t.threads(t.options)
	ordered := t.Fold != nil || t.Triangle != nil && len(t.Triangle.InPlace) > 0
	if len(t.Predicates) > 0 || t.Triangle != nil && !ordered {
		threads = t.Op(ir.Add, t.times(threads, 4), t.I64(-3)) // their tiles are uneven
	}
	worth := t.Op(ir.UDiv, t.Op(ir.Mul, t.Op(ir.SMin, t.work, t.I64(1<<blocking.GroupBits)), t.batchCount), t.I64(threadWork))
	threads = t.Op(ir.SMax, t.Op(ir.SMin, threads, worth), t.I64(1))
	first := []*ir.Value{t.ceilDiv(strips, t.I64(t.strips)), t.ceilDiv(panels, t.I64(t.panels))}
	if ordered || t.Triangle != nil {
		first[0] = t.I64(1)
	}
	counts := t.Loop(first, func(self *ir.Instr, p []*ir.Value) []*ir.Value {
		self.Flags = ir.Brief
		const enough = 6 // for each thread, to make one more matter little
		tiles := t.Op(ir.Mul, t.Op(ir.Mul, p[0], p[1]), t.batchCount)
		t.BreakUnless(t.Op(ir.And, t.Op(ir.ULt, tiles, t.times(threads, enough)), t.NonZero(t.Op(ir.URem, tiles, threads))), self, p...)
		wide := t.Op(ir.SLt, t.Op(ir.Mul, t.rowCount, p[1]), t.Op(ir.Mul, t.columnCount, p[0]))
		if ordered || t.Triangle != nil {
			wide = t.Bool(ordered)
		}
		return []*ir.Value{t.Op(ir.Add, p[0], t.Convert(ir.ZExt, t.Op(ir.Not, wide), ir.I64)), t.Op(ir.Add, p[1], t.Convert(ir.ZExt, wide, ir.I64))}
	})
	return t.Op(ir.SMax, t.Op(ir.SMin, counts[0], strips), t.I64(1)), t.Op(ir.UMin, counts[1], panels)
}

// stretch is so many rows, columns or rounds, from a first one. It is not empty.
type stretch struct{ first, count *ir.Value }

// share returns one of so many even parts of a count, each of whole units.
func (t *tiler) share(count *ir.Value, unit int64, part, parts *ir.Value) stretch {
	units := t.ceilDiv(count, t.I64(unit))
	start := func(part *ir.Value) *ir.Value { return t.times(t.quotient(t.Op(ir.Mul, units, part), parts), unit) }
	first := start(part)
	return stretch{first, t.Op(ir.Sub, t.Op(ir.SMin, start(t.Op(ir.Add, part, t.I64(1))), count), first)}
}

// repeat emits a loop over every step'th number from zero up to a positive count.
func (t *tiler) repeat(count, step *ir.Value, flags ir.Flags, body func(at *ir.Value)) {
	t.Loop([]*ir.Value{t.I64(0)}, func(self *ir.Instr, p []*ir.Value) []*ir.Value {
		self.Flags = flags
		body(p[0])
		next := t.Op(ir.Add, p[0], step)
		t.BreakUnless(t.Op(ir.SLt, next, count), self)
		return []*ir.Value{next}
	})
}

// carry emits a brief loop from zero up to a positive count, and returns the values that it carries.
func (t *tiler) carry(count *ir.Value, values []*ir.Value, body func(at *ir.Value, values []*ir.Value) []*ir.Value) []*ir.Value {
	return t.Loop(append(slices.Clone(values), t.I64(0)), func(self *ir.Instr, p []*ir.Value) []*ir.Value {
		self.Flags = ir.Brief
		next, after := body(p[len(values)], p[:len(values)]), t.Op(ir.Add, p[len(values)], t.I64(1))
		t.BreakUnless(t.Op(ir.SLt, after, count), self, next...)
		return append(next, after)
	})
}

// during is carry for a range that may be empty.
func (t *tiler) during(lo, hi *ir.Value, values []*ir.Value, body func(at *ir.Value, values []*ir.Value) []*ir.Value) []*ir.Value {
	return t.If(t.Op(ir.SLt, lo, hi), func(*ir.Instr) []*ir.Value {
		return t.carry(t.Op(ir.Sub, hi, lo), values, func(at *ir.Value, values []*ir.Value) []*ir.Value { return body(t.Op(ir.Add, lo, at), values) })
	}, func(*ir.Instr) []*ir.Value { return values })
}

// pieces emits a loop over the parts of a stretch. at counts from its start.
func (t *tiler) pieces(whole stretch, step *ir.Value, flags ir.Flags, body func(at *ir.Value, part stretch)) {
	t.repeat(whole.count, step, flags, func(at *ir.Value) {
		body(at, stretch{t.Op(ir.Add, whole.first, at), t.Op(ir.SMin, t.Op(ir.Sub, whole.count, at), step)})
	})
}

func (t *tiler) tiles() {
	down, across := t.grid(t.ceilDiv(t.rowCount, t.I64(t.height)), t.ceilDiv(t.columnCount, t.I64(t.lanes)))
	// Blocks are about equal, and start where a cache line may.
	depth := t.ceilDiv(t.roundCount, t.ceilDiv(t.roundCount, t.I64(t.depth)))
	depth = t.Op(ir.SMin, t.times(t.ceilDiv(depth, t.I64(packedRounds)), packedRounds), t.I64(t.depth))
	t.For([]*ir.Value{t.Op(ir.Mul, t.Op(ir.Mul, down, across), t.batchCount)}, func(_ *ir.Instr, number []*ir.Value) {
		at := t.digits(number[0], append(t.ExtentsOf(t.Batch), across, down))
		s := t.Inner()
		for _, v := range t.Fixed {
			s.Eval(v)
		}
		for i, a := range t.Batch {
			s.Known[a.Index] = at[i]
		}
		at = at[len(t.Batch):]
		rows, columns := t.share(t.rowCount, t.height, at[1], down), t.share(t.columnCount, t.lanes, at[0], across)
		switch {
		case t.sweeps():
			t.sweep(s, columns)
		case t.Triangle != nil:
			t.runTriangle(s, rows, columns)
		case t.Fold != nil:
			newTile(t, s, columns).runFold(rows, depth)
		default:
			t.ifAny(s, rows, columns, func() { newTile(t, s, columns).run(rows, depth) })
		}
	})
}

// digits returns the indices of a point of a box, from its number in row-major order.
func (t *tiler) digits(number *ir.Value, extents []*ir.Value) []*ir.Value {
	digits := make([]*ir.Value, len(extents))
	for i := len(extents) - 1; i > 0; i-- {
		rest := t.quotient(number, extents[i])
		digits[i], number = t.Op(ir.Sub, number, t.Op(ir.Mul, rest, extents[i])), rest
	}
	digits[0] = number
	return digits
}

// ifAny skips a rectangle where some predicate fails at all four corners.
func (t *tiler) ifAny(s blocking.Scope, rows, columns stretch, body func()) {
	ends := func(x stretch) [2]*ir.Value {
		return [2]*ir.Value{x.first, t.Op(ir.Add, t.Op(ir.Add, x.first, x.count), t.I64(-1))}
	}
	t.If(s.MayHold(ends(rows), ends(columns)), ir.Do(body), nil)
}

// buffer is worker memory, in lines that hold elements of each of some values.
type buffer struct {
	memory *ir.Value
	planes []int64 // the offset of each value in a line
	types  []ir.Type
	major  int64 // the bytes of a line
}

// newBuffer makes one with so many elements of each value side by side, in each of its lines.
func (t *tiler) newBuffer(values []*ir.Value, lines, elements, padding int64) buffer {
	b := buffer{major: padding}
	for _, v := range values {
		b.planes, b.types = append(b.planes, b.major-padding), append(b.types, v.Type)
		b.major += elements * v.Type.Size()
	}
	b.memory = t.Root(ir.Local, lines*b.major+pass.CacheLine)
	return b
}

func (t *tiler) offset(b buffer, value int, line, element *ir.Value) *ir.Value {
	return t.Op(ir.Add, t.Op(ir.Add, t.times(line, b.major), t.times(element, b.types[value].Size())), t.I64(b.planes[value]))
}

func (t *tiler) get(b buffer, value int, line, element *ir.Value) *ir.Value {
	return t.Load(b.types[value], b.memory, t.offset(b, value, line, element), 0)
}

func (t *tiler) getAll(b buffer, line, element *ir.Value) (values []*ir.Value) {
	for i := range b.types {
		values = append(values, t.get(b, i, line, element))
	}
	return values
}

func (t *tiler) put(b buffer, line, element *ir.Value, values []*ir.Value) {
	for i, v := range values {
		t.Store(b.memory, t.offset(b, i, line, element), t.Convert(ir.Trunc, v, b.types[i]))
	}
}

// clear fills lines with zeros, and maybe the start of the next. What a worker's memory held could be subnormal, and so slow.
func (t *tiler) clear(b buffer, first, lines *ir.Value) {
	const lanes = pass.CacheLine / 4
	words := t.times(t.ceilDiv(t.times(lines, b.major), t.I64(pass.CacheLine)), lanes)
	t.Span(t.I64(0), words, lanes, ir.Planned|ir.Brief|ir.Whole, func(_ *ir.Instr, i *ir.Value) {
		t.Store(b.memory, t.Op(ir.Add, t.times(first, b.major), t.times(i, 4)), t.I32(0))
	})
}

// run is a part of a stretch along which only the last axis moves.
type run struct {
	blocking.Scope
	index     *ir.Value // old
	start     *ir.Value // of the index
	at, count *ir.Value // in the stretch
}

func (r run) step(i *ir.Value) (s blocking.Scope, at *ir.Value) {
	return r.With(r.index, r.Op(ir.Add, r.start, i)), r.Op(ir.Add, r.at, i)
}

// runs emits a loop over the runs of a stretch. Unless unit is zero, it is a power of two, and no run passes a multiple of it.
func (t *tiler) runs(s blocking.Scope, c blocking.Course, whole stretch, unit int64, body func(run)) {
	s = s.Inner()
	for _, index := range c.Joined {
		s.Known[index] = t.I64(0)
	}
	last := len(c.Indices) - 1
	if last == 0 && unit == 0 {
		body(run{s, c.Indices[0], whole.first, t.I64(0), whole.count})
		return
	}
	t.Loop(append(t.digits(whole.first, c.Extents), t.I64(0)), func(self *ir.Instr, p []*ir.Value) []*ir.Value {
		self.Flags = ir.Brief
		at, next := p[last+1], slices.Clone(p)
		count := t.Op(ir.Sub, whole.count, at)
		if last > 0 {
			count = t.Op(ir.SMin, count, t.Op(ir.Sub, c.Extents[last], p[last]))
		}
		if unit > 0 {
			count = t.Op(ir.SMin, count, t.Op(ir.Sub, t.I64(unit), t.Op(ir.And, at, t.I64(unit-1))))
		}
		for i, index := range c.Indices[:last] {
			s.Known[index] = p[i]
		}
		body(run{s, c.Indices[last], p[last], at, count})
		next[last+1] = t.Op(ir.Add, at, count)
		t.BreakUnless(t.Op(ir.SLt, next[last+1], whole.count), self)
		for i := last; i >= 0; i-- {
			if next[i] = t.Op(ir.Add, p[i], count); i > 0 {
				wraps := t.Op(ir.Eq, next[i], c.Extents[i])
				next[i], count = t.Op(ir.Select, wraps, t.I64(0), next[i]), t.Convert(ir.ZExt, wraps, ir.I64)
			}
		}
		return next
	})
}

// pointOf returns the scope of a course's point of that number.
func (t *tiler) pointOf(s blocking.Scope, c blocking.Course, number *ir.Value) blocking.Scope {
	return s.At(c, t.digits(number, c.Extents))
}

// points emits body for each point of a stretch, in so many lanes.
func (t *tiler) points(s blocking.Scope, c blocking.Course, whole stretch, lanes int64, body func(s blocking.Scope, at *ir.Value)) {
	t.runs(s, c, whole, 0, func(r run) {
		t.Span(t.I64(0), r.count, lanes, ir.Planned|ir.Brief, func(_ *ir.Instr, i *ir.Value) { body(r.step(i)) })
	})
}

func (t *tiler) oneVector(lanes int64, body func(lane *ir.Value)) {
	t.Span(t.I64(0), t.I64(lanes), lanes, ir.Planned|ir.Brief|ir.Whole, func(_ *ir.Instr, lane *ir.Value) { body(lane) })
}

func (t *tiler) below(lane, count *ir.Value) *ir.Value {
	return t.Op(ir.SLt, t.Convert(ir.Trunc, lane, ir.I32), t.Convert(ir.Trunc, count, ir.I32))
}
