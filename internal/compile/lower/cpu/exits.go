package cpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
)

// DeferExits puts a run-up before a loop that could be a walk, but for its other ways out. The run-up takes the rounds that do not leave:
//
//	loop i < n { s += a[i]; if s > t { leave } }
//	=>  loop strips { loop i in the strip { if going && !(s+a[i] > t) { s += a[i] } else { going = false } } }; the loop as it was, from there
//
// The round that leaves is thus begun twice, so it gives up on a store before an exit, unless that store can wait.
func DeferExits(u *pass.Unit) {
	runUps := map[*ir.Instr]*runUp{}
	for _, span := range u.Fn.Body.Find(isUsualSpan) {
		var d *analysis.Divergence
		for _, loop := range span.Regions[0].Find(func(in *ir.Instr) bool { return in.Op == ir.Loop }) {
			p := findRunUp(loop)
			if p != nil && d == nil {
				d = analysis.DivergenceOf(span)
			}
			if p != nil && p.stepsAlongRows(d) {
				runUps[loop] = p
			}
		}
	}
	if len(runUps) == 0 {
		return
	}
	before, remark := u.Fn, u.Remark
	u.Remark = nil
	pass.Replace(u, runUps, "", (*runUp).emit)
	u.Remark = remark
	walks := map[*ir.Instr]bool{}
	for _, span := range u.Fn.Body.Find(isUsualSpan) {
		for loop := range findWalks(span.Regions[0], analysis.DivergenceOf(span), u.ISA) {
			walks[loop] = true
		}
	}
	loops := before.Body.Find(func(in *ir.Instr) bool { return runUps[in] != nil })
	if slices.ContainsFunc(loops, func(loop *ir.Instr) bool { return !walks[runUps[loop].strip] }) {
		u.Fn = before
		return
	}
	for _, loop := range loops {
		u.Tell(loop, "loop's early exits wait for the end of a strip")
	}
}

// Strips grow fourfold, so a row that leaves early wastes little.
const (
	firstStrip   = 4
	longestStrip = 256
)

type runUp struct {
	countedLoop
	carried []int // the parameters that are not counters
	// exits has the first instruction of each arm that leaves, and lastExit is the last in the body that has one.
	exits    map[*ir.Instr]bool
	lastExit *ir.Instr
	delayed  []*ir.Instr // stores, until after that
	// onlyCounts tells that the guard tests nothing else.
	onlyCounts bool
	strip      *ir.Instr // the new inner loop
}

func findRunUp(loop *ir.Instr) *runUp {
	body := loop.Regions[0]
	if trips, known := analysis.MaxTrips(loop); known && trips < longRow/4 || body.Last().Op != ir.Continue || body.Contains(func(in *ir.Instr) bool {
		return !isPlain(in) || in.Op == ir.Unreachable
	}) || body.Size() > maxPeeledBody {
		return nil
	}
	p, inside := &runUp{exits: map[*ir.Instr]bool{}}, loop.Inside()
	for i, param := range loop.Params {
		if step, _ := loop.Step(i); step == 0 {
			p.carried = append(p.carried, i)
		} else if c, ok := loop.Induction(i); ok && (step == 1 || step == -1) && param.Type.Size() >= 4 && !inside(c.Bound) {
			p.countedLoop = countedLoop{loop, i, c}
		}
	}
	if p.loop == nil || len(p.carried) == 0 || p.mayWrap() {
		return nil
	}
	if end := unextended(p.Bound); end.Op() == ir.Load && end.Def.Flags&(ir.Fixed|ir.Header) == 0 {
		return nil // a bucket, which is short
	}
	test := p.Guard.Args[0]
	p.onlyCounts = test.Op() == ir.SLt || test.Op() == ir.Not && test.Arg(0).Op() == ir.SLt
	if !p.findExits() {
		return nil
	}
	return p
}

// findExits reports whether the loop has another way out than by its count, and nothing before that which could not be done again.
func (p *runUp) findExits() bool {
	own, body := map[*ir.Instr]bool{}, p.loop.Regions[0].Instrs
	p.loop.Regions[0].Walk(func(in *ir.Instr) { own[in] = true })
	var accesses []*ir.Instr
	var search func(top, in *ir.Instr)
	search = func(top, in *ir.Instr) {
		if in.Op.Accesses() || in.Op == ir.Accumulate {
			accesses = append(accesses, in)
		}
		for _, r := range in.Regions {
			if last := r.Last(); last.Op == ir.Break && !own[last.Target] {
				p.exits[r.Instrs[0]], p.lastExit = true, top
				continue
			}
			for _, inner := range r.Instrs {
				search(top, inner)
			}
		}
	}
	early := 0
	for _, top := range body {
		if top != p.Guard || !p.onlyCounts {
			search(top, top)
		}
		if top == p.lastExit {
			early = len(accesses)
		}
	}
	for _, in := range accesses[:early] {
		if in.Op == ir.Store && slices.Contains(body, in) {
			p.delayed = append(p.delayed, in)
		} else if in.Op != ir.Load || len(p.delayed) > 0 && in.Flags&ir.Fixed == 0 {
			return false
		}
	}
	return p.lastExit != nil
}

func (p *runUp) stepsAlongRows(d *analysis.Divergence) bool {
	along := analysis.RoundsAssuming(p.loop, func(in *ir.Instr, _ analysis.Rounds) bool { return in.Op == ir.SExt })
	return p.loop.Regions[0].Contains(func(in *ir.Instr) bool {
		return in.Op == ir.Load && isIrregular(in, d) && along.Of(in.Args[1]).Stride != 0
	})
}

func (p *runUp) emit(r *ir.Rewriter) {
	first, rounds := r.Values(p.loop.Args), p.rounds(r, endless)
	paramsAt := func(round *ir.Value, carried []*ir.Value) []*ir.Value {
		params := p.countersAt(r.Builder, first, round)
		for k, i := range p.carried {
			params[i] = carried[k]
		}
		return params
	}
	reached := r.Loop(append([]*ir.Value{r.I64(0), r.I64(firstStrip)}, p.carriedOf(first)...), func(strips *ir.Instr, outer []*ir.Value) []*ir.Value {
		done, most := outer[0], outer[1]
		r.Inherit(most, ir.Range{Min: firstStrip, Max: longestStrip})
		length := r.Op(ir.SMin, r.Op(ir.Sub, rounds, done), most)
		// The state is how many rounds have passed, and what they carry.
		state := r.Loop(append([]*ir.Value{r.I64(0), r.I32(0)}, outer[2:]...), func(self *ir.Instr, inner []*ir.Value) []*ir.Value {
			p.strip, self.Flags = self, p.loop.Flags
			k, state := inner[0], inner[1:]
			r.BreakUnless(r.Op(ir.SLt, k, length), self, state...)
			return append([]*ir.Value{r.Op(ir.Add, k, r.I64(1))}, r.Block(func(round *ir.Instr) []*ir.Value {
				r.BreakUnless(r.Op(ir.Eq, state[0], r.Convert(ir.Trunc, k, ir.I32)), round, state...)
				r.Bind(p.loop.Params, paramsAt(r.Op(ir.Add, done, k), state[1:])...)
				next := p.round(r, func() { r.Break(round, state...) })
				return append([]*ir.Value{r.Op(ir.Add, state[0], r.I32(1))}, next...)
			})...)
		})
		passed := r.Convert(ir.SExt, state[0], ir.I64)
		r.BreakUnless(r.Op(ir.Eq, passed, most), strips, append([]*ir.Value{r.Op(ir.Add, done, passed)}, state[1:]...)...)
		return append([]*ir.Value{r.Op(ir.Add, done, most), r.Op(ir.SMin, r.Op(ir.Mul, most, r.I64(4)), r.I64(longestStrip))}, state[1:]...)
	})
	r.Bind(p.loop.Results, r.Loop(paramsAt(reached[0], reached[1:]), func(self *ir.Instr, params []*ir.Value) []*ir.Value {
		r.Bind(p.loop.Params, params...)
		return r.Arm(p.loop, 0)(self)
	})...)
}

func (p *runUp) carriedOf(params []*ir.Value) (carried []*ir.Value) {
	for _, i := range p.carried {
		carried = append(carried, params[i])
	}
	return carried
}

// round emits the body with stop in place of each exit, and returns what it carries on.
func (p *runUp) round(r *ir.Rewriter, stop func()) []*ir.Value {
	defer func(visit func(*ir.Instr) bool) { r.Visit = visit }(r.Visit)
	r.Visit = func(in *ir.Instr) bool {
		switch {
		case p.exits[in]:
			stop()
		case in == p.lastExit:
			r.Copy(in)
			for _, store := range p.delayed {
				r.Pos = store.Pos
				r.Copy(store)
			}
		default:
			return in == p.Guard && p.onlyCounts || slices.Contains(p.delayed, in)
		}
		return true
	}
	if next := r.Region(p.loop.Regions[0]); !r.Dead() {
		return p.carriedOf(next)
	}
	return nil
}
