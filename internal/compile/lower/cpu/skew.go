package cpu

import (
	"math"
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/lower/blocking"
	"github.com/kiln/kiln/internal/compile/pass"
)

// Skew runs several rounds of a loop around stencils in one pass over the grid, each stage some rows behind the one before:
//
//	loop t { for y, x { a }; for y, x { b } }
//	=>  for each few rounds { for each thread's part { loop y { row y of a; row y-1 of b; row y-2 of the next a; ... } }; for each seam { likewise } }
//
// A part shrinks from stage to stage, and a seam is the triangle that two parts leave. The rows that meet keep
// their order, so results are the same. It gives up on what analysis.WavefrontOf does, and where few rows fit the second cache.
func Skew(u *pass.Unit) {
	reschedule(u, "loop's rounds are skewed, and share a pass over the grid", func(s *analysis.Series) schedule {
		if w := analysis.WavefrontOf(s); w != nil {
			return &skewer{grid: w}
		}
		return nil
	})
}

type skewer struct {
	*replayer
	grid *analysis.Wavefront

	// latest has the round's bands, and bands their bounds over all rounds so far, for each place in the period.
	latest, bands *ir.Value

	height, weight, pitch ir.Variable // the grid's rows; and as in analysis.Wavefront
	lag                   ir.Variable // the rows from a stage to the next
	depth                 ir.Variable // the rounds of a pass
	parts                 ir.Variable
}

// The words of a band. Each is the least over the rounds, so the greatest are negated.
const (
	bandStart = iota
	bandEnd
	bandLo
	bandHi
	leastStride
	greatestStride
	bandWords
)

const (
	// firstCacheBytes is what most processors have. A smaller grid stays there as it is.
	firstCacheBytes = 32 << 10
	// A stage takes about visitBytes of a grid at a time, or a row.
	visitBytes = 2 << 10
	// A pass has at most mostStages.
	mostStages = 16
	// A part is partSlopes times as high as a slope, of which it must hold two.
	partSlopes = 4
)

func (w *skewer) start(p *replayer) {
	w.replayer = p
	for _, v := range []*ir.Variable{&w.height, &w.weight, &w.pitch, &w.lag, &w.depth, &w.parts} {
		*v = w.Variable(w.I64(0))
	}
	words := int64(len(w.grid.Bands) * bandWords)
	w.latest, w.bands = w.Root(ir.Local, 8*words), w.Root(ir.Local, 8*words*int64(w.grid.Period))
}

// each emits a loop over so many numbers, which stays rolled and scalar.
func (w *skewer) each(count int, body func(i *ir.Value)) {
	w.repeat(w.I64(int64(count)), w.I64(1), ir.Brief, body)
}

func (w *skewer) observe(c *blocking.Conditions, round *ir.Value) {
	height := w.height.Get()
	for _, stage := range w.series.Stages {
		if rows, ok := w.grid.Rows[stage]; ok {
			height = w.Op(ir.SMax, height, w.Op(ir.Add, c.Eval(rows.First), c.Eval(rows.Count)))
			if stage.For != nil && len(stage.For.Args) > 1 && !rows.AsOne && !w.options.ForceSIMD {
				c.AtLeast(c.Eval(stage.For.Args[len(stage.For.Args)-1]), w.I64(2*shortestRow))
			}
		}
	}
	for _, load := range w.grid.Unmasked {
		c.AtLeast(w.sizes.Of(w.Rewriter, load.Root), c.Eval(load.End))
	}
	w.height.Set(height)
	w.weight.Set(c.Eval(w.grid.Weight))
	w.pitch.Set(c.Eval(w.grid.Pitch))
	if !w.options.ForceSIMD {
		w.require(w.Op(ir.SLt, w.I64(firstCacheBytes), w.Op(ir.Mul, height, w.weight.Get())))
	}
	negated := func(v *ir.Value) *ir.Value { return w.Op(ir.Sub, w.I64(0), c.Eval(v)) }
	for i, b := range w.grid.Bands {
		for word, v := range [bandWords]*ir.Value{c.Eval(b.Start), negated(b.End), c.Eval(b.Lo), negated(b.Hi), c.Eval(b.Stride), negated(b.Stride)} {
			w.Store(w.latest, w.I64(int64(8*(i*bandWords+word))), v)
		}
	}
	period, words := w.I64(int64(w.grid.Period)), len(w.grid.Bands)*bandWords
	isFirst, start := w.Op(ir.SLt, round, period), w.times(w.Op(ir.URem, round, period), int64(words))
	w.each(words, func(i *ir.Value) {
		at, v := w.times(w.Op(ir.Add, start, i), 8), w.Load(ir.I64, w.latest, w.times(i, 8), 0)
		w.Store(w.bands, at, w.Op(ir.SMin, v, w.Op(ir.Select, isFirst, w.I64(math.MaxInt64), w.Load(ir.I64, w.bands, at, 0))))
	})
}

// findLag is the dependence test. Where a stored band meets another, it finds how far apart their rows can be.
func (w *skewer) findLag() *ir.Value {
	count, phases := w.I64(int64(len(w.grid.Bands))), w.Op(ir.SMin, w.rounds.Get(), w.I64(int64(w.grid.Period)))
	word := func(band *ir.Value, word int64) *ir.Value {
		return w.Load(ir.I64, w.bands, w.times(w.plus(w.times(band, bandWords), word), 8), 0)
	}
	// beyond returns how far one band's end lies past another's start.
	beyond := func(x, y *ir.Value, start int64) *ir.Value {
		return w.Op(ir.Sub, w.Op(ir.Sub, w.I64(0), word(x, start+1)), word(y, start))
	}
	w.repeat(phases, w.I64(1), ir.Brief, func(phase *ir.Value) {
		w.each(w.grid.Stored, func(x *ir.Value) {
			x = w.Op(ir.Add, w.Op(ir.Mul, phase, count), x)
			w.repeat(w.Op(ir.Mul, phases, count), w.I64(1), ir.Brief, func(y *ir.Value) {
				w.If(w.Op(ir.SLt, w.I64(0), w.Op(ir.SMin, beyond(x, y, bandStart), beyond(y, x, bandStart))), ir.Do(func() {
					stride, differs := word(x, leastStride), w.Op(ir.Or, beyond(x, y, leastStride), beyond(y, x, leastStride))
					w.require(w.Op(ir.And, w.Op(ir.SLt, w.I64(0), stride), w.IsZero(differs)))
					reach := w.plus(w.Op(ir.SMax, beyond(x, y, bandLo), beyond(y, x, bandLo)), -1)
					w.lag.Set(w.Op(ir.SMax, w.lag.Get(), w.Op(ir.SDiv, reach, stride)))
				}), nil)
			})
		})
	})
	return w.lag.Get()
}

// settle makes a pass as deep as the cache and the threads' parts allow.
func (w *skewer) settle() {
	lag, height, weight, stages := w.findLag(), w.height.Get(), w.Op(ir.SMax, w.weight.Get(), w.I64(1)), int64(len(w.grid.Rows))
	w.require(w.Op(ir.SLt, lag, height))
	lag = w.Op(ir.SMax, lag, w.I64(1))
	parts := w.threads(w.options)
	within := func(cache int64) *ir.Value {
		return w.Op(ir.SDiv, w.Op(ir.Sub, w.Op(ir.SDiv, w.I64(cache), weight), w.visitRows()), lag)
	}
	second := int64(w.options.ISA.SecondCacheBytes())
	near, far := within(firstCacheBytes), within(second)
	isCached := w.Op(ir.SLt, w.Op(ir.Mul, height, weight), w.times(parts, 2*second))
	most := w.Op(ir.SMin, w.Op(ir.Select, w.Op(ir.And, isCached, w.Op(ir.SLt, w.I64(max(stages, 2)-1), near)), near, far), w.I64(mostStages))
	most = w.Op(ir.SMin, most, w.Op(ir.SDiv, height, w.times(w.Op(ir.Mul, parts, lag), partSlopes)))
	if w.options.ForceSIMD {
		most = w.I64(3 * stages) // so that small tests have seams
		parts = w.clamp(w.Op(ir.SDiv, height, w.times(lag, 6*stages)), w.I64(1), w.I64(3))
	}
	rounds, depth := w.rounds.Get(), w.Op(ir.SDiv, most, w.I64(stages))
	w.require(w.Op(ir.SLt, w.I64(1), w.times(w.Op(ir.SMin, depth, rounds), stages)))
	w.depth.Set(w.ceilDiv(rounds, w.ceilDiv(rounds, depth)))
	w.parts.Set(parts)
}

func (w *skewer) visitRows() *ir.Value {
	if w.options.ForceSIMD {
		return w.plus(w.Op(ir.And, w.height.Get(), w.I64(1)), 1)
	}
	return w.Op(ir.SMax, w.Op(ir.SDiv, w.I64(visitBytes), w.pitch.Get()), w.I64(1))
}

func (w *skewer) run() {
	height, lag, parts, visit, depth, rounds := w.height.Get(), w.lag.Get(), w.parts.Get(), w.visitRows(), w.depth.Get(), w.rounds.Get()
	w.Loop(append(w.Values(w.series.Loop.Args), w.I64(0)), func(self *ir.Instr, p []*ir.Value) []*ir.Value {
		params, done := p[:len(p)-1], p[len(p)-1]
		count := w.Op(ir.SMin, w.Op(ir.Sub, rounds, done), depth)
		w.each(2, func(seams *ir.Value) {
			w.For([]*ir.Value{w.Op(ir.Sub, parts, seams)}, func(_ *ir.Instr, number []*ir.Value) {
				isPart, next := w.IsZero(seams), w.plus(number[0], 1)
				border := func(part *ir.Value) *ir.Value { return w.quotient(w.Op(ir.Mul, height, part), parts) }
				back := w.Op(ir.Sub, w.I64(0), lag)
				w.sweepRows(params, count, lag, visit,
					slope{border(w.Op(ir.Add, number[0], seams)), w.Op(ir.Select, isPart, w.Op(ir.Select, w.IsZero(number[0]), w.I64(0), lag), back)},
					slope{border(next), w.Op(ir.Select, isPart, w.Op(ir.Select, w.Op(ir.Eq, next, parts), w.I64(0), back), lag)})
			})
		})
		done = w.Op(ir.Add, done, count)
		w.BreakUnless(w.Op(ir.SLt, done, rounds), self)
		return append(w.carry(count, params, func(_ *ir.Value, params []*ir.Value) []*ir.Value {
			_, next := w.round(params)
			return next
		}), done)
	})
}

// slope is an end of a part or a seam: its row in the first stage, and what each stage adds.
type slope struct{ row, step *ir.Value }

// sweepRows emits so many rounds between two slopes.
func (w *skewer) sweepRows(params []*ir.Value, rounds, lag, visit *ir.Value, lo, hi slope) {
	last := w.plus(w.times(rounds, int64(len(w.grid.Rows))), -1)
	length := w.Op(ir.Add, w.Op(ir.Sub, hi.row, lo.row), w.Op(ir.Mul, last, w.Op(ir.Add, hi.step, lag)))
	w.repeat(length, visit, 0, func(front *ir.Value) {
		w.carry(rounds, append([]*ir.Value{w.Op(ir.Add, lo.row, front), lo.row, hi.row}, params...), func(_ *ir.Value, p []*ir.Value) []*ir.Value {
			front, first, end := p[0], p[1], p[2]
			s, next := w.round(p[3:])
			for _, stage := range w.series.Stages {
				rows, ok := w.grid.Rows[stage]
				if !ok {
					w.Region(&ir.Region{Instrs: stage.Instrs})
					continue
				}
				start := s.Eval(rows.First)
				from := w.Op(ir.SMax, w.Op(ir.Sub, w.Op(ir.SMax, front, first), start), w.I64(0))
				to := w.Op(ir.SMin, w.Op(ir.Sub, w.Op(ir.SMin, w.Op(ir.Add, front, visit), end), start), s.Eval(rows.Count))
				w.If(w.Op(ir.SLt, from, to), ir.Do(func() { w.unchecked(func() { w.stage(stage, rows, from, to) }) }), nil)
				front, first, end = w.Op(ir.Sub, front, lag), w.Op(ir.Add, first, lo.step), w.Op(ir.Add, end, hi.step)
			}
			return append([]*ir.Value{front, first, end}, next...)
		})
	})
}

// stage emits some rows of one.
func (w *skewer) stage(stage *analysis.Stage, rows analysis.Rows, from, to *ir.Value) {
	loop := stage.For
	if loop == nil {
		w.Region(&ir.Region{Instrs: stage.Instrs})
		return
	}
	lo, hi := slices.Repeat([]*ir.Value{w.I64(0)}, len(loop.Args)), w.Values(loop.Args)
	w.Pos = loop.Pos
	w.If(w.AllPositive(hi), ir.Do(func() {
		if !rows.AsOne {
			lo[0], hi[0] = from, to
		}
		w.visiting(w.unmask, func() { spanRows(w.Rewriter, loop, lo, hi, nil, 1, 0) })
	}), nil)
}

// unmask marks a load as Partition would, from the check that is gone.
func (w *skewer) unmask(in *ir.Instr) bool {
	if !slices.ContainsFunc(w.grid.Unmasked, func(load analysis.Unmasked) bool { return load.Instr == in }) {
		return false
	}
	load := *in
	load.Flags |= ir.Whole
	w.Copy(&load)
	return true
}
