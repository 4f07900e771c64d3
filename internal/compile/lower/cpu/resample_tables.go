package cpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
)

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
		r.Bind(p.span.Params, r.Op(ir.Add, p.lo, place))
		body(self, place)
	})
}

func (p *resampling) basePlace(r *ir.Rewriter, start *ir.Value) *ir.Value {
	return r.Op(ir.UDiv, r.Op(ir.Mul, start, r.I64(8)), r.I64(p.lanes))
}

func (p *resampling) tabulate(r *ir.Rewriter) {
	inside := p.rows.Inside()
	compute := func(values ...*ir.Value) []*ir.Value {
		return r.Recompute(func(v *ir.Value) bool { return inside(v) && !v.Param }, values)
	}
	bounds := compute(p.span.Args...)
	p.lo = bounds[0]
	p.count = r.Op(ir.And, r.Op(ir.UMin, r.Op(ir.Sub, bounds[1], p.lo), r.I64(maxColumns)), r.I64(-p.lanes))
	var values []*ir.Value
	var extremes []ir.Variable
	for _, c := range p.indices {
		c.bases, values = r.Root(ir.Local, 8*maxColumns/p.lanes), append(values, c.value)
		c.steps = strip{memory: r.Root(ir.Local, 2*maxColumns), element: ir.I16, typ: ir.I64}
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
			r.Bind(p.span.Params, r.Op(ir.Add, r.Op(ir.Add, p.lo, start), r.I64(lane)))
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
	p.spread = farthest.Get()
	p.fits = r.Op(ir.ULt, p.spread, r.I64(widestStretch))
	for i, c := range p.indices {
		c.least, c.greatest = extremes[2*i].Get(), extremes[2*i+1].Get()
		p.fits = r.Op(ir.And, p.fits, r.Op(ir.And, r.Op(ir.SLt, r.I64(-maxMiddle), c.least), r.Op(ir.SLt, c.greatest, r.I64(maxMiddle))))
	}
}

// at returns an old i64 with another value for its moving term, if it has one.
func (p *resampling) at(r *ir.Rewriter, old analysis.Affine, moving *ir.Value) *ir.Value {
	fixed, rest := old.Split(p.inRow)
	sum := r.I64(0)
	for _, t := range rest.Terms {
		sum = r.Op(ir.Mul, moving, r.I64(t.Coeff))
	}
	for _, t := range fixed.Terms {
		sum = r.Op(ir.Add, sum, r.Op(ir.Mul, r.Recompute(p.span.Inside(), []*ir.Value{t.Value})[0], r.I64(t.Coeff)))
	}
	return r.Op(ir.Add, sum, r.I64(rest.Const))
}

// within tells whether a form is natural and below a limit in all columns, and so far beyond their greatest index.
func (p *resampling) within(r *ir.Rewriter, form analysis.Affine, beyond int64, limit *ir.Value) *ir.Value {
	least, greatest := p.lo, r.Op(ir.Add, r.Op(ir.Add, p.lo, p.count), r.I64(-1))
	if _, moving := form.Split(p.inRow); len(moving.Terms) > 0 && moving.Terms[0].Value != p.span.Params[0] {
		c := p.indexOf(moving.Terms[0].Value)
		least, greatest = c.least, r.Op(ir.Add, c.greatest, r.I64(beyond))
	}
	return r.Op(ir.ULt, r.Op(ir.UMax, p.at(r, form, least), p.at(r, form, greatest)), limit)
}

// applies tells whether a row's checks pass, and its slices are apart.
func (p *resampling) applies(r *ir.Rewriter, sizes *analysis.SpanSizes) *ir.Value {
	holds := p.fits
	for _, in := range p.settled {
		if in.Op != ir.Check {
			continue
		}
		for _, form := range p.naturals(in) {
			holds = r.Op(ir.And, holds, p.within(r, form, 0, r.I64(1<<travelBits)))
		}
	}
	for _, pair := range p.apart {
		gap := r.Op(ir.Sub, r.Convert(ir.Bitcast, r.Value(pair[1]), ir.I64), r.Convert(ir.Bitcast, r.Value(pair[0]), ir.I64))
		meets := r.Op(ir.Or, r.Op(ir.ULt, gap, sizes.Of(r, pair[0])), r.Op(ir.ULt, r.Op(ir.Sub, r.I64(0), gap), sizes.Of(r, pair[1])))
		holds = r.Op(ir.And, holds, r.Op(ir.Not, meets))
	}
	return holds
}

// runWithin runs the columns with the shortest stretch, from one on, that holds their steps and lies in their slices.
func (p *resampling) runWithin(r *ir.Rewriter, sizes *analysis.SpanSizes, stretch int64) *ir.Value {
	if stretch > stretchRegisters*p.lanes {
		return p.run(r, widestStretch)
	}
	holds := r.Op(ir.ULt, p.spread, r.I64(stretch))
	for _, in := range p.settled {
		if in.Op == ir.Load {
			limit := r.Op(ir.SMax, r.Op(ir.Sub, sizes.Of(r, in.Args[0]), r.I64(in.AccessType().Size()-1)), r.I64(0))
			holds = r.Op(ir.And, holds, p.within(r, analysis.AffineOf(in.Args[1]), stretch-1, limit))
		}
	}
	return r.If(holds, ir.Give(func() *ir.Value { return p.run(r, stretch) }), ir.Give(func() *ir.Value { return p.runWithin(r, sizes, 2*stretch) }))[0]
}

// run emits the columns that the tables have, and returns the first that they lack.
func (p *resampling) run(r *ir.Rewriter, stretch int64) *ir.Value {
	defer func(visit func(*ir.Instr) bool) { r.Visit = visit }(r.Visit)
	p.eachVector(r, func(start *ir.Value) {
		p.eachLane(r, start, func(self *ir.Instr, place *ir.Value) {
			given := map[*ir.Instr]*ir.Value{}
			for _, c := range p.indices {
				c.steps.greatest = stretch - 1
				given[c.value.Def] = r.Op(ir.Add, r.Load(ir.I64, c.bases, p.basePlace(r, start), 0), c.steps.get(r.Builder, place))
			}
			for _, w := range p.weights {
				given[w.first.Def] = w.get(r.Builder, place)
			}
			r.Visit = func(in *ir.Instr) bool {
				switch {
				case given[in] != nil:
					r.Bind(in.Results, given[in])
				case p.loads[in] != nil:
					near := *in
					if stretch < widestStretch {
						near.Flags |= ir.Near
					}
					r.CopyWith(&near, []*ir.Value{r.Value(in.Args[0]), p.at(r, analysis.AffineOf(in.Args[1]), given[p.loads[in].value.Def])})
				default:
					return slices.Contains(p.settled, in)
				}
				return true
			}
			r.Arm(p.span, 0)(self)
		})
	})
	return r.Op(ir.Add, p.lo, p.count)
}
