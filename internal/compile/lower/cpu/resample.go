package cpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
)

// Resample tabulates, once for the rows of a chunk, the indices and weights that depend on the column alone:
//
//	loop y { span -> x { i = f(x); check; load a, row+i } }
//	=>
//	span -> x { base[x/lanes], step[x] = f(x) }
//	loop y { if the least and the greatest pass the checks { span -> x { load a, row+base[x/lanes]+step[x] !near } } else { as before } }
//
// A vector then reads a short stretch of its row, and permutes it. Indices that lie too far apart for that leave all as it was.
func Resample(u *pass.Unit) {
	if !u.ISA.HasByteShuffles() {
		return
	}
	plans := map[*ir.Instr]*resampling{} // by their spans, and by the loops over their rows
	for _, task := range u.Fn.Body.Find(func(in *ir.Instr) bool { return isTask(in) && len(in.Args) > 1 }) {
		for _, span := range task.Regions[0].Find(isUsualSpan) {
			if p := planResampling(task, span); p != nil && plans[p.rows] == nil {
				p.lanes = int64(u.ISA.VectorBytes()) / 4
				plans[span], plans[p.rows] = p, p
				u.Plan.Tasks[task.Imm].Rows = max(u.Plan.Tasks[task.Imm].Rows, tabulatedRows)
			}
		}
	}
	if len(plans) == 0 {
		return
	}
	r, sizes := ir.NewRewriter(u.Fn), analysis.NewSpanSizes(u.Fn)
	r.Visit = func(in *ir.Instr) bool {
		switch p := plans[in]; {
		case in.Op == ir.Load:
			r.Copy(in)
			sizes.Note(r, in)
			return true
		case p == nil:
		case in == p.rows:
			p.tabulate(r)
		default:
			u.Tell(in, "For tabulates its columns' indices, and permutes stretches of its rows")
			end := r.If(p.applies(r, sizes), ir.Give(func() *ir.Value { return p.run(r) }), ir.Give(func() *ir.Value { return r.Value(in.Args[0]) }))
			r.CopySpan(in, end[0], r.Value(in.Args[1]), in.Flags)
			return true
		}
		return false
	}
	u.Rewrite(r)
}

const (
	// tabulatedRows in a chunk make up for its tables.
	tabulatedRows = 16
	maxColumns    = 8192
	maxTables     = 16
	// A vector's stretch has stretchRegisters times as many elements as it has lanes.
	stretchRegisters = 2
)

type resampling struct {
	span, rows *ir.Instr
	// inRow tells that a value is the same along a row, and inColumn that it is down a column.
	inRow, inColumn func(*ir.Value) bool
	indices         []*columnIndex
	weights         []*strip
	// checks and loads have the index that each depends on. It is nil for a check that is linear.
	checks, loads map[*ir.Instr]*columnIndex
	order         []*ir.Instr // of those

	lanes       int64
	count, fits *ir.Value
}

// columnIndex is a term of addresses that is neither linear nor the same for all columns.
type columnIndex struct {
	value           *ir.Value
	bases           *ir.Value
	steps           strip
	least, greatest *ir.Value
}

func planResampling(task, span *ir.Instr) *resampling {
	body := span.Regions[0]
	if span.Imm == 1 || body.Contains(func(in *ir.Instr) bool {
		return in.Op == ir.Loop || in.Op == ir.Local || in.Op.Reads() && in.Op.Writes()
	}) {
		return nil
	}
	d := analysis.DivergenceOf(span)
	if !body.Contains(func(in *ir.Instr) bool { return in.Op == ir.Load && d.UsualAddress(in).Varying }) {
		return nil
	}
	p := &resampling{span: span, inRow: analysis.Invariants(span.Inside(), analysis.IsPure), checks: map[*ir.Instr]*columnIndex{}, loads: map[*ir.Instr]*columnIndex{}}
	for _, loop := range task.Regions[0].Find(func(in *ir.Instr) bool { return in.Op == ir.Loop && in.Inside()(span.Params[0]) }) {
		if inside := loop.Inside(); !inside(span.Args[0]) && !inside(span.Args[1]) {
			p.rows, p.inColumn = loop, analysis.Invariants(func(v *ir.Value) bool { return inside(v) && v != span.Params[0] }, func(in *ir.Instr) bool {
				return in.Op.IsPure() && in.Op != ir.Any
			})
			break
		}
	}
	if p.rows == nil {
		return nil
	}
	inTask := task.Inside()
	body.Walk(func(in *ir.Instr) {
		if in.Op != ir.Load || inTask(in.Args[0]) || !in.Args[0].IsExternal() || !analysis.HasSize(in.Args[0]) {
			return
		}
		t, size := in.Result().Type, in.Result().Type.Size()
		term, ok := p.movingTerm(in.Args[1])
		if ok && size <= 4 && !t.IsBool() && d.Usual(term.Value).Varying && term.Coeff%size == 0 && term.Coeff <= analysis.MaxInterleave*size {
			if p.indexOf(term.Value) == nil {
				p.indices = append(p.indices, &columnIndex{value: term.Value})
			}
			p.loads[in], p.order = p.indexOf(term.Value), append(p.order, in)
		}
	})
	for _, in := range body.Instrs {
		if in.Op != ir.Check || in.Args[0].Op() != ir.ULt || !p.inRow(in.Args[0].Arg(1)) || in.Args[0].Arg(1).Range.Min < 0 {
			continue
		}
		if term, ok := p.movingTerm(in.Args[0].Arg(0)); ok && (term.Value == span.Params[0] || p.indexOf(term.Value) != nil) {
			p.checks[in], p.order = p.indexOf(term.Value), append(p.order, in)
		}
	}
	if p.findWeights(d); len(p.indices) == 0 || len(p.indices)+len(p.weights) > maxTables {
		return nil
	}
	return p
}

// movingTerm returns the only term of an i64 that changes along a row, if that rises with something that is the same down a column.
func (p *resampling) movingTerm(v *ir.Value) (term analysis.Term, ok bool) {
	_, moving := analysis.AffineOf(v).Split(p.inRow)
	if v.Type != ir.I64 || len(moving.Terms) != 1 {
		return term, false
	}
	term = moving.Terms[0]
	return term, term.Coeff > 0 && p.inColumn(term.Value)
}

func (p *resampling) indexOf(v *ir.Value) *columnIndex {
	if i := slices.IndexFunc(p.indices, func(c *columnIndex) bool { return c.value == v }); i >= 0 {
		return p.indices[i]
	}
	return nil
}

// findWeights lists the other numbers that the column decides, and that are worth a table.
func (p *resampling) findWeights(d *analysis.Divergence) {
	seen := map[*ir.Value]bool{}
	var use func(values []*ir.Value)
	use = func(values []*ir.Value) {
		for _, v := range values {
			if seen[v] || !d.Of(v).Varying || !v.Op().IsPure() || p.indexOf(v) != nil {
				continue
			}
			if seen[v] = true; p.inColumn(v) && (v.Type.IsInt() || v.Type.IsFloat()) && !v.IsComplement() {
				p.weights = append(p.weights, newStrip(v, 0))
			} else {
				use(v.Def.Args)
			}
		}
	}
	p.span.Regions[0].Walk(func(in *ir.Instr) {
		if !in.Op.IsPure() && !slices.Contains(p.order, in) {
			use(in.Args)
		}
	})
}

// eachVector emits a loop over the whole vectors that the tables have. body is given each one's first place in them.
func (p *resampling) eachVector(r *ir.Rewriter, body func(start *ir.Value)) {
	r.Loop([]*ir.Value{r.I64(0)}, func(self *ir.Instr, params []*ir.Value) []*ir.Value {
		self.Flags = ir.Brief
		r.Inherit(params[0], ir.Range{Max: maxColumns})
		r.BreakUnless(r.Op(ir.SLt, params[0], p.count), self)
		body(params[0])
		return []*ir.Value{r.Op(ir.Add, params[0], r.I64(p.lanes))}
	})
}

// eachLane emits a span of one vector, in which the old index stands for the lane's column.
func (p *resampling) eachLane(r *ir.Rewriter, start *ir.Value, body func(self *ir.Instr, place *ir.Value)) {
	r.Span(r.I64(0), r.I64(p.lanes), p.lanes, ir.Planned|ir.Brief|ir.Whole, func(self *ir.Instr, lane *ir.Value) {
		place := r.Op(ir.Add, start, lane)
		r.Bind(p.span.Params, r.Op(ir.Add, r.Value(p.span.Args[0]), place))
		body(self, place)
	})
}

func (p *resampling) basePlace(r *ir.Rewriter, start *ir.Value) *ir.Value {
	return r.Op(ir.UDiv, r.Op(ir.Mul, start, r.I64(8)), r.I64(p.lanes))
}

func (p *resampling) tabulate(r *ir.Rewriter) {
	lo, inside := r.Value(p.span.Args[0]), p.rows.Inside()
	compute := func(values ...*ir.Value) []*ir.Value {
		return r.Recompute(func(v *ir.Value) bool { return inside(v) && !v.Param }, values)
	}
	p.count = r.Op(ir.And, r.Op(ir.UMin, r.Op(ir.Sub, r.Value(p.span.Args[1]), lo), r.I64(maxColumns)), r.I64(-p.lanes))
	var values []*ir.Value
	var extremes []ir.Variable
	for _, c := range p.indices {
		c.bases, values = r.Root(ir.Local, 8*maxColumns/p.lanes), append(values, c.value)
		c.steps = strip{memory: r.Root(ir.Local, maxColumns), element: ir.I8, typ: ir.I64, greatest: stretchRegisters*p.lanes - 1}
		extremes = append(extremes, r.Variable(r.I64(maxMiddle)), r.Variable(r.I64(-maxMiddle)))
	}
	for _, w := range p.weights {
		w.memory, values = r.Root(ir.Local, maxColumns*w.element.Size()), append(values, w.first)
	}
	farthest := r.Variable(r.I64(0))
	accumulate := func(into ir.Variable, op ir.Op, v *ir.Value) {
		r.Effect(ir.Instr{Op: ir.Accumulate, Imm: int64(slices.Index(ir.CombineOps[:], op)), Args: []*ir.Value{into.Address, v}})
	}
	p.eachVector(r, func(start *ir.Value) {
		var ends [2][]*ir.Value
		for i, lane := range []int64{0, p.lanes - 1} {
			r.Bind(p.span.Params, r.Op(ir.Add, r.Op(ir.Add, lo, start), r.I64(lane)))
			ends[i] = compute(values[:len(p.indices)]...)
		}
		p.eachLane(r, start, func(_ *ir.Instr, place *ir.Value) {
			computed, steps := compute(values...), r.I64(0)
			for i, c := range p.indices {
				step := r.Op(ir.Sub, computed[i], r.Op(ir.SMin, ends[0][i], ends[1][i]))
				c.steps.put(r.Builder, place, step)
				steps = r.Op(ir.Or, steps, step)
				// One of its ends is then a vector's greatest too.
				steps = r.Op(ir.Or, steps, r.Op(ir.Sub, r.Op(ir.SMax, ends[0][i], ends[1][i]), computed[i]))
			}
			for i, w := range p.weights {
				w.put(r.Builder, place, computed[len(p.indices)+i])
			}
			accumulate(farthest, ir.Or, steps)
		})
		for i, c := range p.indices {
			base := r.Op(ir.SMin, ends[0][i], ends[1][i])
			r.Store(c.bases, p.basePlace(r, start), base)
			extremes[2*i].Set(r.Op(ir.SMin, extremes[2*i].Get(), base))
			extremes[2*i+1].Set(r.Op(ir.SMax, extremes[2*i+1].Get(), r.Op(ir.SMax, ends[0][i], ends[1][i])))
		}
	})
	p.fits = r.Op(ir.ULt, farthest.Get(), r.I64(stretchRegisters*p.lanes))
	for i, c := range p.indices {
		c.least, c.greatest = extremes[2*i].Get(), extremes[2*i+1].Get()
		p.fits = r.Op(ir.And, p.fits, r.Op(ir.And, r.Op(ir.SLt, r.I64(-maxMiddle), c.least), r.Op(ir.SLt, c.greatest, r.I64(maxMiddle))))
	}
}

// at returns an old i64 with another value for its moving term.
func (p *resampling) at(r *ir.Rewriter, old, moving *ir.Value) *ir.Value {
	fixed, rest := analysis.AffineOf(old).Split(p.inRow)
	sum := r.Op(ir.Mul, moving, r.I64(rest.Terms[0].Coeff))
	for _, t := range fixed.Terms {
		sum = r.Op(ir.Add, sum, r.Op(ir.Mul, r.Recompute(p.span.Inside(), []*ir.Value{t.Value})[0], r.I64(t.Coeff)))
	}
	return r.Op(ir.Add, sum, r.I64(rest.Const))
}

// applies tells whether a row's checks pass, and its stretches lie in their slices.
func (p *resampling) applies(r *ir.Rewriter, sizes *analysis.SpanSizes) *ir.Value {
	holds, lo := p.fits, r.Value(p.span.Args[0])
	within := func(old, least, greatest, limit *ir.Value) {
		holds = r.Op(ir.And, holds, r.Op(ir.ULt, r.Op(ir.UMax, p.at(r, old, least), p.at(r, old, greatest)), limit))
	}
	for _, in := range p.order {
		if c := p.loads[in]; c != nil {
			limit := r.Op(ir.SMax, r.Op(ir.Sub, sizes.Of(r, in.Args[0]), r.I64(in.AccessType().Size()-1)), r.I64(0))
			within(in.Args[1], c.least, r.Op(ir.Add, c.greatest, r.I64(c.steps.greatest)), limit)
			continue
		}
		test := in.Args[0]
		if limit, c := r.Recompute(p.span.Inside(), test.Def.Args[1:])[0], p.checks[in]; c != nil {
			within(test.Arg(0), c.least, c.greatest, limit)
		} else {
			within(test.Arg(0), lo, r.Op(ir.Add, r.Op(ir.Add, lo, p.count), r.I64(-1)), limit)
		}
	}
	return holds
}

// run emits the columns that the tables have, and returns the first that they lack.
func (p *resampling) run(r *ir.Rewriter) *ir.Value {
	defer func(visit func(*ir.Instr) bool) { r.Visit = visit }(r.Visit)
	p.eachVector(r, func(start *ir.Value) {
		p.eachLane(r, start, func(self *ir.Instr, place *ir.Value) {
			given := map[*ir.Instr]*ir.Value{}
			for _, c := range p.indices {
				given[c.value.Def] = r.Op(ir.Add, r.Load(ir.I64, c.bases, p.basePlace(r, start), 0), c.steps.get(r.Builder, place))
			}
			for _, w := range p.weights {
				given[w.first.Def] = w.get(r.Builder, place)
			}
			r.Visit = func(in *ir.Instr) bool {
				_, settled := p.checks[in]
				switch {
				case given[in] != nil:
					r.Bind(in.Results, given[in])
				case p.loads[in] != nil:
					near := *in
					near.Flags |= ir.Near
					r.CopyWith(&near, []*ir.Value{r.Value(in.Args[0]), p.at(r, in.Args[1], given[p.loads[in].value.Def])})
				default:
					return settled
				}
				return true
			}
			r.Arm(p.span, 0)(self)
		})
	})
	return r.Op(ir.Add, r.Value(p.span.Args[0]), p.count)
}
