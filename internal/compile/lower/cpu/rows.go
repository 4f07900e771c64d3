package cpu

import (
	"math/bits"
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
	"github.com/kiln/kiln/internal/format/abi"
	"github.com/kiln/kiln/internal/target"
)

// row is a serial loop that can be a span. It carries only counters, reductions,
// running totals and searches. A float sum needs fastmath, and the rest are exact.
type row struct {
	countedLoop
	steps      []int64 // by parameter; zero for all but counters
	reductions map[int]abi.Combine
	scans      map[int]analysis.Scan
	searches   []analysis.Search

	lanes, gathers int64
	cost           estimate
}

// overhead is the cost of starting the vector loop and of combining its lanes.
func (r *row) overhead() int64 { return 40 + 20*int64(len(r.searches)) }

func (r *row) isSought(param int) bool {
	return slices.ContainsFunc(r.searches, func(s analysis.Search) bool { return slices.Contains(s.Params, param) })
}

func asRow(u *pass.Unit, loop *ir.Instr) *row {
	counted, ok := asStepping(loop, analysis.MaxInterleave)
	r := &row{countedLoop: counted}
	if !ok || !r.guardsAlone(loop.Inside()) || r.mayWrap() && loop.Params[r.counter].Type != ir.I64 || !r.classify() {
		return nil
	}
	body, last := loop.Regions[0], int64(analysis.MaxWeight)
	if trips, known := analysis.MaxTrips(loop); known {
		last = trips - 1
	} else if gap, fixed := analysis.AffineOf(loop.Args[r.counter]).Gap(analysis.AffineOf(r.Bound)); fixed && gap/r.Step > 0 {
		// A row of a block, whose place varies but whose length does not.
		if last = min(gap/r.Step, last); !r.Inclusive {
			last--
		}
	}
	r.lanes = analysis.SomeLanes
	if r.lanes = lanesFor(u.ISA, body, analyseRow(r), last, len(r.reductions) > 0 && last >= 64); r.lanes == 1 || last < shortestRow {
		return nil
	}
	for _, s := range r.searches {
		if s.Key != nil && last >= 64 {
			// Each comparison waits for the one before, and the indices are narrower than they look.
			r.lanes = max(r.lanes, 2*int64(u.ISA.VectorBytes())/max(s.Key.Type.Size(), 4))
		}
	}
	if last == analysis.MaxWeight && isSparseRow(loop, analyseRow(r), u.ISA) {
		for i := range r.reductions {
			r.lanes = max(8, min(r.lanes, int64(u.ISA.VectorBytes())/max(loop.Params[i].Type.Size(), 4)))
		}
	}
	d := analyseRow(r)
	r.cost, r.gathers = estimateBody(body, d, u.ISA, false), irregular(loop, d)
	for _, in := range body.Instrs {
		if in.Op == ir.Check && in.Args[0].Op() == ir.ULt && !d.Of(in.Args[0].Arg(0)).Varying {
			r.cost.vector -= vectorCost(in, d, u.ISA, false) + vectorCost(in.Args[0].Def, d, u.ISA, false) // partition takes it out
		}
	}
	for i := range r.scans {
		r.cost.vector += 2 * int64(bits.Len64(uint64(r.lanes))) * max(1, r.lanes*loop.Params[i].Type.Size()/int64(u.ISA.VectorBytes()))
	}
	accesses := body.Find(func(in *ir.Instr) bool { return in.Op.Accesses() })
	hinders := func(in *ir.Instr) bool {
		return in.Op == ir.Store && (d.UsualAddress(in).Stride == 0 || feedsBack(in, accesses, d))
	}
	if slices.ContainsFunc(accesses, hinders) || len(accesses) > 0 && int64(len(accesses)) == r.gathers ||
		r.cost.vector >= r.cost.scalar*r.lanes && !u.ForceSIMD {
		return nil
	}
	return r
}

// isSparseRow reports whether a loop gathers what a list names, as in a sparse product. Such rows are short and uneven,
// and a gather takes a mask for next to nothing. So one register suits them, in one loop whose end is the only branch to mispredict.
func isSparseRow(loop *ir.Instr, d *analysis.Divergence, level target.Level) bool {
	gathers := loop.Regions[0].Find(func(in *ir.Instr) bool { return in.Op.Accesses() && isIrregular(in, d) })
	return len(gathers) > 0 && hasMaskedAccess(level, 4) && !slices.ContainsFunc(gathers, func(in *ir.Instr) bool {
		return in.Op != ir.Load || in.AccessType().Size() < 4 || !isScattered(in.Args[1], d)
	}) && !loop.Regions[0].Contains(func(in *ir.Instr) bool {
		return in.Op.Accesses() && !hasMaskedAccess(level, in.AccessType().Size()) && d.Address(in) != analysis.Uniform
	})
}

// feedsBack reports whether a round of the same vector is sure to load what a store writes.
func feedsBack(store *ir.Instr, accesses []*ir.Instr, d *analysis.Divergence) bool {
	form, stride := analysis.AffineOf(store.Args[1]), d.UsualAddress(store).Stride
	return slices.ContainsFunc(accesses[:min(len(accesses), lookAhead)], func(in *ir.Instr) bool {
		if in.Op != ir.Load || in.Args[0] != store.Args[0] {
			return false
		}
		gap, beside := analysis.AffineOf(in.Args[1]).Gap(form)
		return beside && gap%stride == 0 && 0 < gap/stride && gap/stride < d.Lanes
	})
}

func (r *row) classify() bool {
	r.reductions, r.scans = map[int]abi.Combine{}, map[int]analysis.Scan{}
	for i := range r.loop.Params {
		step, _ := r.loop.Step(i)
		if r.steps = append(r.steps, step); step != 0 {
			continue
		}
		if search, ok := analysis.SearchOf(r.loop, r.Guard, i); ok && len(search.Params) > 1 && !r.isSought(i) {
			r.searches = append(r.searches, search)
		}
	}
	for i, step := range r.steps {
		if step != 0 || r.isSought(i) {
			continue
		}
		if combine, ok := analysis.ReductionOf(r.loop, i); ok {
			r.reductions[i] = combine
		} else if scan, ok := analysis.ScanOf(r.loop, r.Guard, i); ok {
			r.scans[i] = scan
		} else if search, ok := analysis.SearchOf(r.loop, r.Guard, i); ok && len(search.Params) == 1 {
			r.searches = append(r.searches, search)
		} else {
			return false
		}
	}
	return true
}

// analyseRow finds the uniformity that a row's values will have in its span.
func analyseRow(r *row) *analysis.Divergence {
	d := analysis.NewDivergence(r.loop, r.lanes)
	d.TrustsWidening = true
	for i, param := range r.loop.Params {
		if d.Known[param] = analysis.Strided(r.steps[i]); r.steps[i] == 0 && !r.isSought(i) {
			d.Known[param] = analysis.Varying
		}
	}
	d.Solve(r.loop)
	return d
}

// endless is more iterations than any loop gets through.
const endless = 1 << 62

// rowWriter emits one row.
type rowWriter struct {
	*row
	b      *ir.Rewriter
	first  []*ir.Value
	totals []ir.Variable // by parameter, of reductions and scans
	// By search: the best key, and the iteration that has it, or -1.
	keys, winners []ir.Variable
}

func (r *row) emit(b *ir.Rewriter) {
	w := rowWriter{row: r, b: b, first: b.Values(r.loop.Args), totals: make([]ir.Variable, len(r.steps))}
	count := r.rounds(b, endless)
	for i, v := range w.first {
		if r.steps[i] == 0 && !r.isSought(i) {
			w.totals[i] = b.Variable(v)
		}
	}
	for _, s := range r.searches {
		var key ir.Variable
		if s.Key != nil {
			key = b.Variable(b.Identity(s.Best, s.Key.Type))
		}
		w.keys, w.winners = append(w.keys, key), append(w.winners, b.Variable(b.I64(-1)))
	}
	b.Span(b.I64(0), count, r.lanes, ir.Ordered|r.loop.Flags, func(_ *ir.Instr, iteration *ir.Value) { w.body(iteration) })
	last := w.paramsAt(count)
	for i, total := range w.totals {
		if total.Builder != nil {
			last[i] = total.Get()
		}
	}
	for k, s := range r.searches {
		for j, v := range w.outcome(k) {
			last[s.Params[j]] = v
		}
	}
	r.finish(b, last)
}

// paramsAt returns the counters after so many iterations, and the first values of the other parameters.
func (w *rowWriter) paramsAt(iterations *ir.Value) []*ir.Value {
	return w.countersAt(w.b.Builder, w.first, iterations)
}

func (w *rowWriter) all(conditions []analysis.Condition, value func(old *ir.Value) *ir.Value) *ir.Value {
	all := w.b.Bool(true)
	for _, c := range conditions {
		all = w.b.Op(ir.And, all, w.b.Op(ir.Xor, value(c.Value), w.b.Bool(!c.Holds)))
	}
	return all
}

func (w *rowWriter) body(iteration *ir.Value) {
	b, params, instrs := w.b, w.paramsAt(iteration), w.loop.Regions[0].Instrs
	for i, v := range params {
		if combine, ok := w.reductions[i]; ok {
			params[i] = b.Identity(combine, v.Type)
		}
	}
	b.Bind(w.loop.Params, params...)
	inside := w.loop.Inside()
	next, done := instrs[len(instrs)-1].Args, map[*ir.Instr]bool{w.Guard: true}
	for at, in := range instrs[:len(instrs)-1] {
		for i := range params {
			if s, ok := w.scans[i]; ok && s.First == in {
				after, term := w.scan(i, s, instrs[at:])
				b.Bind(next[i:], after)
				if done[next[i].Def] = true; s.Combine == abi.Add {
					b.Bind(w.loop.Params[i:], b.Op(ir.Sub, after, term))
				}
			}
		}
		switch {
		case done[in]:
		case in.Op == ir.SExt && in.Args[0] == w.loop.Params[w.counter] && !w.mayWrap():
			// Its guard keeps the counter from wrapping.
			wide := b.Op(ir.Add, b.Resize(w.first[w.counter], ir.I64, true), b.Op(ir.Mul, iteration, b.I64(w.Step)))
			b.Bind(in.Results, wide)
		case in.Op == ir.FDiv && in.Flags&ir.Approx != 0 && !in.Args[1].IsConst() && !inside(in.Args[1]) && inside(in.Args[0]) && in.Args[1].Op() != ir.Sqrt:
			b.Bind(in.Results, timesReciprocal(b.Builder, b.Value(in.Args[0]), b.Value(in.Args[1])))
		default:
			b.Region(&ir.Region{Instrs: []*ir.Instr{in}})
		}
	}
	accumulate := func(combine abi.Combine, into ir.Variable, v *ir.Value) {
		in := ir.Instr{Op: ir.Accumulate, Imm: int64(combine), Args: []*ir.Value{into.Address, v}}
		if (combine == abi.FMin || combine == abi.FMax) && !w.loop.Regions[0].Has(ir.CombineOps[combine]) {
			in.Flags = ir.Approx // it comes from a comparison, which has left NaN out
		}
		b.Effect(in)
	}
	for i := range params {
		if combine, ok := w.reductions[i]; ok {
			accumulate(combine, w.totals[i], b.Value(next[i]))
		}
	}
	for k, s := range w.searches {
		if s.Key == nil {
			accumulate(abi.SMax, w.winners[k], b.Op(ir.Select, w.all(s.When, b.Value), iteration, b.I64(-1)))
			continue
		}
		contest := ir.Instr{Op: ir.Contest, Imm: int64(s.Best), Args: []*ir.Value{w.keys[k].Address, b.Value(s.Key), w.winners[k].Address, iteration}}
		if s.Ties {
			contest.Flags = ir.Ties
		}
		b.If(w.all(s.When, b.Value), ir.Do(func() { b.Effect(contest) }), nil)
	}
}

// timesReciprocal divides by a number that the loop does not change. Scaling keeps the reciprocal of a tiny or huge one in range.
func timesReciprocal(b *ir.Builder, x, y *ir.Value) *ir.Value {
	power, size := func(x float64) *ir.Value { return b.Float(y.Type, x) }, b.Op(ir.FAbs, y)
	scale := b.Op(ir.Select, b.Op(ir.FLt, size, power(0x1p-100)), power(0x1p64), b.Op(ir.Select, b.Op(ir.FLt, power(0x1p100), size), power(0x1p-64), power(1)))
	return b.Op(ir.FMul, b.Op(ir.FMul, x, b.Op(ir.FDiv, power(1), b.Op(ir.FMul, y, scale))), scale)
}

func (w *rowWriter) scan(param int, s analysis.Scan, later []*ir.Instr) (after, term *ir.Value) {
	b := w.b
	early := func(old *ir.Value) *ir.Value {
		return b.Recompute(func(v *ir.Value) bool { return slices.Contains(later, v.Def) }, []*ir.Value{old})[0]
	}
	switch term = early(s.Term); {
	case s.Subtracts && term.Type.IsFloat():
		term = b.Op(ir.FNeg, term)
	case s.Subtracts:
		term = b.Op(ir.Sub, b.Zero(term.Type), term)
	}
	term = b.Op(ir.Select, w.all(s.When, early), term, b.Identity(s.Combine, term.Type))
	return b.Emit(ir.Instr{Op: ir.Scan, Imm: int64(s.Combine), Args: []*ir.Value{w.totals[param].Address, term}}, term.Type), term
}

// outcome returns a search's parameters, from running what they need of the winning iteration once more.
func (w *rowWriter) outcome(k int) []*ir.Value {
	b, s, inside := w.b, w.searches[k], w.loop.Inside()
	var first, next []*ir.Value
	for _, i := range s.Params {
		first, next = append(first, w.first[i]), append(next, w.loop.Regions[0].Last().Args[i])
	}
	winner := w.winners[k].Get()
	return b.If(b.Op(ir.SLt, winner, b.I64(0)), func(*ir.Instr) []*ir.Value { return first }, func(*ir.Instr) []*ir.Value {
		b.Bind(w.loop.Params, w.paramsAt(winner)...)
		if s.Key != nil && inside(s.Key) {
			b.Bind([]*ir.Value{s.Key}, w.keys[k].Get())
		}
		for _, c := range s.When {
			if inside(c.Value) {
				b.Bind([]*ir.Value{c.Value}, b.Bool(c.Holds))
			}
		}
		return b.Recompute(func(v *ir.Value) bool { return inside(v) && !v.Param && !s.Knows(v) }, next)
	})
}
