package cpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/lower/blocking"
	"github.com/kiln/kiln/internal/compile/pass"
)

// BlockPivots takes the rounds of an elimination in bands, so that most cells stay in registers for a whole band:
//
//	loop k { for i, j { a[i][j] -= a[i][k] * a[k][j] } }
//	=>  for each band {
//		loop k { keep row k; the band's own rows, as written }
//		for each group of other rows {
//			loop k { keep column k; the band's own columns }
//			for each tile of the other columns { loop k { s -= what was kept } }
//		}
//	}
//
// Each cell meets the same operands in the same order, so results are the same. It gives up on what analysis.EliminationOf does.
func BlockPivots(u *pass.Unit) {
	reschedule(u, "loop's pivots are taken in bands", func(s *analysis.Series) schedule {
		if e := analysis.EliminationOf(s); e != nil {
			if p := newPivoter(e, u.Options); p != nil {
				return p
			}
		}
		return nil
	})
}

type pivoter struct {
	*replayer
	*analysis.Elimination

	// What the update's body uses: the arrays of its own cells, and values that its row decides, or its column.
	own           []*analysis.Array
	ofRow, across []*ir.Value
	// pivotal has the values that other rows take from the pivot's row, but for those across.
	pivotal []*ir.Value
	// isSkipped tells that some rows may not get to the inner loop, and isPartial that some cells may not be stored.
	isSkipped, isPartial bool

	vector, tileRows, groupRows int64

	band, pitch ir.Variable // the most rounds in a band; the elements in a row of kept
	// kept has a band's values across, and pivots a line of its pivotal ones for each round.
	kept, pivots buffer
}

// band is some rounds.
type band struct {
	stretch
	end, pitch *ir.Value
}

const (
	// A band has a multiple of leastBand rounds, and about one row in bandShare, since those run on one thread.
	leastBand = 8
	mostBand  = 32
	bandShare = 48
	// keptElements bounds a band's rows together.
	keptElements = 1 << 17
	// With fewer rows or columns than leastPivoted, the bands themselves would be much of the work.
	leastPivoted = 48
	// In rows of fewer vectors, each round's work on the band's columns would cost more than is saved.
	leastVectors = 6
	// maxPivoted is the most instructions in a body, its addresses and checks among them.
	maxPivoted = 120
)

func newPivoter(e *analysis.Elimination, options pass.Options) *pivoter {
	p, body := &pivoter{Elimination: e}, &ir.Region{Instrs: e.Body}
	body.Walk(func(in *ir.Instr) {
		switch c := e.Cells[in]; {
		case c.Array == nil:
			p.isPartial = p.isPartial || len(in.Regions) > 0
		case !c.OwnColumn:
			p.ofRow = append(p.ofRow, in.Result())
		case !c.OwnRow:
			p.across = append(p.across, in.Result())
		case !slices.Contains(p.own, c.Array):
			p.own = append(p.own, c.Array)
		}
	})
	p.ofRow = append(p.ofRow, slices.DeleteFunc(analysis.LiveIn(e.Body), func(v *ir.Value) bool { return !e.IsData(v) })...)
	for _, stage := range e.Stages {
		for _, v := range p.pivotalOf(stage) {
			if !slices.Contains(p.pivotal, v) {
				p.pivotal = append(p.pivotal, v)
			}
		}
	}
	if outer := e.Update.For.Regions[0].Instrs; e.Inner != nil {
		p.isSkipped = !slices.Contains(outer, e.Inner) || slices.ContainsFunc(e.Update.For.Jumps, func(jump *ir.Instr) bool { return jump != outer[len(outer)-1] })
	}
	// Rows that data lets off could be nearly all, and cost the loop as written next to nothing.
	if inBody := p.inBody(); p.isSkipped && e.Update.For.Regions[0].Contains(func(in *ir.Instr) bool { return in.Op == ir.If && !inBody[in] && e.IsData(in.Args[0]) }) {
		return nil
	}
	var widest int64
	for _, v := range slices.Concat(p.ofRow, p.across, p.pivotal) {
		if v.Type.IsPtr() {
			return nil
		}
	}
	for _, a := range p.own {
		widest = max(widest, a.Type.Size())
	}
	if len(p.own) > 2 || len(p.across) > 2 || body.Size() > maxPivoted {
		return nil
	}
	// Eight registers of cells hide the latency of each.
	p.vector, p.tileRows, p.groupRows = min(int64(options.ISA.VectorBytes())/widest, mostLanes/2), 4/int64(len(p.own)), 16
	return p
}

func (p *pivoter) inBody() map[*ir.Instr]bool {
	found := map[*ir.Instr]bool{}
	(&ir.Region{Instrs: p.Body}).Walk(func(in *ir.Instr) { found[in] = true })
	return found
}

// pivotalOf returns what a stage's rows take from the pivot's row and from serial code, but for what differs by column.
func (p *pivoter) pivotalOf(stage *analysis.Stage) (values []*ir.Value) {
	if p.Rows[stage] == nil {
		return nil
	}
	for _, t := range stage.Touches {
		if c := p.Cells[t.Instr]; !c.OwnRow && !c.OwnColumn {
			values = append(values, t.Result())
		}
	}
	return append(values, slices.DeleteFunc(analysis.LiveIn(stage.Instrs), func(v *ir.Value) bool { return !p.IsData(v) })...)
}

func (p *pivoter) start(r *replayer) {
	p.replayer = r
	p.band, p.pitch = p.Variable(p.I64(0)), p.Variable(p.I64(0))
}

func (p *pivoter) observe(c *blocking.Conditions, _ *ir.Value) {
	type memory struct {
		start, bytes *ir.Value
		stored       bool
	}
	var all []memory
	for _, a := range p.Arrays {
		all = append(all, memory{p.Convert(ir.Bitcast, c.Eval(a.Root), ir.I64), c.Eval(a.Bytes), a.Stored})
		c.AtLeast(p.sizes.Of(p.Rewriter, a.Root), c.Eval(a.Bytes))
	}
	for _, t := range p.Steady {
		all = append(all, memory{p.Op(ir.Add, p.Convert(ir.Bitcast, c.Eval(t.Root), ir.I64), c.Polynomial(t.Place)), p.I64(t.AccessType().Size()), false})
	}
	for i, x := range all {
		for _, y := range all[:i] {
			if gap := p.Op(ir.Sub, y.start, x.start); x.stored || y.stored {
				c.AtLeast(p.Op(ir.SMax, p.Op(ir.Sub, gap, x.bytes), p.Op(ir.Sub, p.Op(ir.Sub, p.I64(0), gap), y.bytes)), p.I64(0))
			}
		}
	}
	// A row has room for the lanes past its end. An odd number of lines keeps the rows in different sets of the cache.
	width, line := c.Polynomial(p.Columns[p.Update].Hi), pass.CacheLine/p.own[0].Type.Size()
	pitch := p.times(p.Op(ir.Or, p.ceilDiv(p.plus(width, 4*p.vector), p.I64(line)), p.I64(1)), line)
	size := p.Op(ir.SMin, width, c.Polynomial(p.Rows[p.Update].Hi))
	rounds := p.clamp(p.times(p.Op(ir.SDiv, size, p.I64(bandShare*leastBand)), leastBand), p.I64(leastBand), p.I64(mostBand))
	if p.options.ForceSIMD {
		rounds = p.I64(3)
		c.AtLeast(size, p.I64(1))
	} else {
		c.AtLeast(size, p.I64(max(leastPivoted, leastVectors*p.vector)))
	}
	p.pitch.Set(pitch)
	p.band.Set(p.Op(ir.SMin, rounds, p.Op(ir.UDiv, p.I64(keptElements), pitch)))
}

func (p *pivoter) settle() {
	p.require(p.Op(ir.SLt, p.I64(2), p.Op(ir.SMin, p.band.Get(), p.rounds.Get())))
}

func (p *pivoter) run() {
	p.kept, p.pivots = p.newBuffer(p.across, 1, keptElements, 0), p.newBuffer(p.pivotal, mostBand, 1, 0)
	pitch := p.pitch.Get()
	p.pieces(stretch{p.Value(p.series.Loop.Args[0]), p.rounds.Get()}, p.band.Get(), 0, func(_ *ir.Value, rounds stretch) {
		b := band{rounds, p.Op(ir.Add, rounds.first, rounds.count), pitch}
		p.eachRound(b, func(s blocking.Scope, round *ir.Value) {
			for _, stage := range p.Stages {
				p.unchecked(func() { p.ownRows(s, b, round, stage) })
			}
		})
		p.otherRows(b)
	})
}

// eachRound emits a loop over a band. round counts from its start.
func (p *pivoter) eachRound(b band, body func(s blocking.Scope, round *ir.Value)) {
	p.repeat(b.count, p.I64(1), ir.Brief, func(round *ir.Value) {
		s, _ := p.round([]*ir.Value{p.Op(ir.Add, b.first, round)})
		body(s, round)
	})
}

// within returns the part of a line that lies in a band. It may end before it starts.
func (p *pivoter) within(s blocking.Scope, l *analysis.Line, b band) (lo, hi *ir.Value) {
	return p.Op(ir.SMax, s.Polynomial(l.Lo), b.first), p.Op(ir.SMin, s.Polynomial(l.Hi), b.end)
}

// at makes a line's index stand for a row or a column.
func (p *pivoter) at(s blocking.Scope, l *analysis.Line, place *ir.Value) blocking.Scope {
	index := p.Op(ir.Sub, place, s.Polynomial(l.Shift))
	p.Bind([]*ir.Value{l.Index}, index)
	return s.With(l.Index, index)
}

// offsetOf returns that of an array's element.
func (p *pivoter) offsetOf(s blocking.Scope, a *analysis.Array, row, column *ir.Value) *ir.Value {
	if a.Pitch == nil {
		return p.times(row, a.Type.Size())
	}
	return p.Op(ir.Add, p.Op(ir.Mul, row, s.Polynomial(a.Pitch)), p.times(column, a.Type.Size()))
}

func (p *pivoter) load(s blocking.Scope, a *analysis.Array, row, column *ir.Value) *ir.Value {
	return p.Load(a.Type, s.Eval(a.Root), p.offsetOf(s, a, row, column), 0)
}

// keep stores what the other rows will need of a stage's pivot. None of them could see a change that the stage makes without a race.
func (p *pivoter) keep(s blocking.Scope, b band, round *ir.Value, stage *analysis.Stage) {
	k := p.Op(ir.Add, b.first, round)
	for _, v := range p.pivotalOf(stage) {
		var value *ir.Value
		if p.IsOutside(v) {
			value = p.Value(v)
		} else {
			value = p.load(s, p.Cells[v.Def].Array, k, k)
		}
		p.Store(p.pivots.memory, p.offset(p.pivots, slices.Index(p.pivotal, v), round, p.I64(0)), value)
	}
	if stage != p.Update || len(p.across) == 0 {
		return
	}
	lo, hi := s.Polynomial(p.Columns[stage].Lo), s.Polynomial(p.Columns[stage].Hi)
	lo = p.Op(ir.SMin, lo, hi)
	keep := func(lo, hi *ir.Value, flags ir.Flags, value func(v, column *ir.Value) *ir.Value) {
		p.Span(lo, hi, 2*p.vector, ir.Planned|flags, func(_ *ir.Instr, column *ir.Value) {
			for i, v := range p.across {
				p.Store(p.kept.memory, p.offset(p.kept, i, p.I64(0), p.Op(ir.Add, p.Op(ir.Mul, round, b.pitch), column)), value(v, column))
			}
		})
	}
	keep(lo, hi, 0, func(v, column *ir.Value) *ir.Value { return p.load(s, p.Cells[v.Def].Array, k, column) })
	// What the frame held there could be subnormal, and so slow.
	keep(hi, p.plus(hi, 2*p.vector), ir.Whole|ir.Brief, func(v, _ *ir.Value) *ir.Value { return p.Zero(v.Type) })
}

// ownRows emits a stage for the band's rows, as it was written.
func (p *pivoter) ownRows(s blocking.Scope, b band, round *ir.Value, stage *analysis.Stage) {
	if stage.For == nil {
		p.Region(&ir.Region{Instrs: stage.Instrs})
		return
	}
	rows, columns := p.Rows[stage], p.Columns[stage]
	iteration := func() { p.Block(p.Arm(stage.For, 0)) }
	along := func(lo, hi *ir.Value, body func()) {
		p.If(p.Op(ir.SLt, lo, hi), ir.Do(func() {
			p.Span(p.Op(ir.SMax, lo, p.I64(0)), hi, 2*p.vector, ir.Planned|ir.Brief, func(_ *ir.Instr, column *ir.Value) {
				p.at(s, columns, column)
				body()
			})
		}), nil)
	}
	if p.Pos = stage.For.Pos; rows == nil {
		along(s.Polynomial(columns.Lo), s.Polynomial(columns.Hi), iteration)
		return
	}
	p.keep(s, b, round, stage)
	inner := func(in *ir.Instr) bool {
		if in != p.Inner {
			return false
		}
		lo, hi, body := s.Polynomial(columns.Lo), s.Polynomial(columns.Hi), func() { p.Region(&ir.Region{Instrs: p.Body}) }
		if !p.Splits {
			along(lo, hi, body)
			return true
		}
		cut := p.clamp(p.plus(p.Op(ir.Add, b.first, round), 1), lo, hi)
		p.repeat(p.I64(2), p.I64(1), ir.Brief, func(side *ir.Value) {
			along(p.Op(ir.Select, p.IsZero(side), lo, cut), p.Op(ir.Select, p.IsZero(side), cut, hi), body)
		})
		return true
	}
	lo, hi := p.within(s, rows, b)
	p.during(lo, hi, nil, func(row *ir.Value, _ []*ir.Value) []*ir.Value {
		if p.at(s, rows, row); columns != nil && p.Inner == nil {
			along(s.Polynomial(columns.Lo), s.Polynomial(columns.Hi), iteration)
		} else {
			p.visiting(inner, iteration)
		}
		return nil
	})
}
