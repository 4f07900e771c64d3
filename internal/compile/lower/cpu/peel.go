package cpu

import (
	"slices"
	"sync"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
)

// Peel takes the first and last rounds out of a loop that could be a walk, but for what it does at the ends of its row:
//
//	loop i < n { if i > 0 { a }; if i < n-1 { b } }  =>  round 0; loop i < n-1 { a; b }; round n-1
//
// It takes tests of the counter against a place that is a round or two from an end. For others, and for clamps, there is a splitting.
func Peel(u *pass.Unit) {
	emitters := map[*ir.Instr]func(*ir.Rewriter){}
	for _, span := range u.Fn.Body.Find(func(in *ir.Instr) bool { return isSpan(in) && in.Imm > 1 && in.Flags&(ir.Edge|ir.Planned) == 0 }) {
		across := sync.OnceValue(func() *analysis.Divergence { return analysis.DivergenceOf(span) })
		for _, loop := range span.Regions[0].Find(func(in *ir.Instr) bool { return in.Op == ir.Loop }) {
			p, accesses := findPeeling(loop)
			if slices.ContainsFunc(accesses, func(in *ir.Instr) bool { return isIrregular(in, across()) }) {
				emitters[loop] = p.emit
			} else if s := findSplitting(loop, across); s != nil {
				emitters[loop] = s.emit
			}
			if emitters[loop] != nil && asRow(u, loop) != nil {
				delete(emitters, loop)
			}
		}
	}
	pass.Replace(u, emitters, "loop's first or last rounds are peeled", func(emit func(*ir.Rewriter), r *ir.Rewriter) { emit(r) })
}

const (
	maxPeeledRounds = 2
	maxPeeledBody   = 200
)

type peeling struct {
	countedLoop
	first int64 // rounds
	last  bool
	// settled has the outcomes of tests in the rounds between.
	settled map[*ir.Instr]bool
}

// findPeeling also returns the accesses that the tests decide about.
func findPeeling(loop *ir.Instr) (p *peeling, accesses []*ir.Instr) {
	counted, ok := asCounted(loop)
	if !ok || loop.Regions[0].Size() > maxPeeledBody || !counted.guardsAlone(loop.Inside()) || counted.mayWrap() {
		return nil, nil
	}
	p = &peeling{countedLoop: counted, settled: map[*ir.Instr]bool{}}
	for _, branch := range loop.Regions[0].Find(func(in *ir.Instr) bool { return in.Op == ir.If && in != p.Guard }) {
		test, found := branch.Args[0], (&ir.Region{Instrs: []*ir.Instr{branch}}).Find(func(in *ir.Instr) bool { return in.Op.Accesses() })
		if test.Op() == ir.Not {
			test = test.Arg(0)
		}
		if len(found) > 0 && (test.Op() == ir.Eq || test.Op() == ir.SLt) && (p.settle(test.Def, 0) || p.settle(test.Def, 1)) {
			accesses = append(accesses, found...)
		}
	}
	return p, accesses
}

// settle tries a test with the counter on one side. Only numbers that the counter passes are compared, so none wraps.
func (p *peeling) settle(test *ir.Instr, side int) bool {
	counter, shift := test.Args[side].SplitConst()
	if counter != p.loop.Params[p.counter] {
		return false
	}
	mark := analysis.AffineOf(test.Args[1-side])
	// An order tests either whether the counter is short of the mark, or whether it is past it.
	short := test.Op == ir.SLt && (side == 0) == (p.Step > 0)
	shift *= p.Step
	if gap, ok := analysis.AffineOf(p.loop.Args[p.counter]).Gap(mark); ok && gap*p.Step >= 0 && -maxPeeledRounds <= shift && shift <= 0 {
		rounds := gap*p.Step - shift
		if !short {
			rounds++
		}
		if rounds <= maxPeeledRounds {
			p.first, p.settled[test] = max(p.first, rounds), test.Op == ir.SLt && !short
			return true
		}
	}
	beyond := int64(1) // the bound's rounds past the last
	if p.Inclusive {
		beyond = 0
	}
	gap, ok := analysis.AffineOf(p.Bound).Gap(mark)
	if !ok || shift < 0 || shift > beyond || gap*p.Step != shift-beyond {
		return false
	}
	p.last, p.settled[test] = true, short
	return true
}

func (p *peeling) emit(r *ir.Rewriter) {
	loop := p.loop
	r.Bind(loop.Results, r.Block(func(self *ir.Instr) []*ir.Value {
		leave := func(params []*ir.Value) []*ir.Value {
			r.Bind(loop.Params, params...)
			return r.Values(loop.Jumps[0].Args)
		}
		round := func(params []*ir.Value) []*ir.Value {
			r.Bind(loop.Params, params...)
			return r.Arm(loop, 0)(self)
		}
		params := r.Values(loop.Args)
		for range p.first {
			params = round(params)
		}
		if params = p.middle(r, params); p.last {
			params = round(params)
		}
		return leave(params)
	})...)
}

// middle emits the loop between the peeled rounds, and returns its last parameters.
func (p *peeling) middle(r *ir.Rewriter, first []*ir.Value) []*ir.Value {
	if r.Dead() {
		return nil
	}
	bound, inclusive := r.Value(p.Bound), p.Inclusive && !p.last
	if room := ir.FullRange(bound.Type); p.last && !p.Inclusive {
		if p.Step > 0 {
			bound = r.Op(ir.SMax, bound, r.Int(bound.Type, room.Min+1))
		} else {
			bound = r.Op(ir.SMin, bound, r.Int(bound.Type, room.Max-1))
		}
		bound = r.Op(ir.Sub, bound, r.Int(bound.Type, p.Step))
	}
	return p.runTo(r, first, bound, inclusive, func(in *ir.Instr) *ir.Value {
		if outcome, ok := p.settled[in]; ok {
			return r.Bool(outcome)
		}
		return nil
	})
}
