package cpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
)

// Unfold runs a few iterations of a span as one, where an address has its index divided by that number:
//
//	span -> x { store a, x, load b, x/2 }  =>  span -> k { v = load b, k; store a, 2*k, v; store a, 2*k+1, v }
//
// Addresses are then linear, and the iterations share what they have in common. It gives up on a store under a condition.
func Unfold(u *pass.Unit) {
	periods := map[*ir.Instr]int64{}
	for _, span := range u.Fn.Body.Find(func(in *ir.Instr) bool { return isUsualSpan(in) || isOrderedSpan(in) }) {
		if period := periodOf(span); period > 0 {
			periods[span] = period
		}
	}
	if len(periods) == 0 {
		return
	}
	r := ir.NewRewriter(u.Fn)
	r.Visit = func(span *ir.Instr) bool {
		if periods[span] == 0 {
			return false
		}
		u.Tell(span, "For takes neighbouring iterations together, as it divides its index")
		lo, hi, period := r.Value(span.Args[0]), r.Value(span.Args[1]), r.I64(periods[span])
		end := r.Op(ir.UDiv, r.Op(ir.SMax, hi, r.I64(0)), period)
		first := r.Op(ir.SMin, r.Op(ir.UDiv, r.Op(ir.Add, lo, r.I64(periods[span]-1)), period), end)
		edge := func(before *ir.Value) {
			head := r.Op(ir.SMax, lo, r.Op(ir.Mul, first, period))
			from := r.Op(ir.Select, before, lo, r.Op(ir.SMax, head, r.Op(ir.Mul, end, period)))
			copySpanWith(r, span, from, r.Op(ir.Select, before, r.Op(ir.SMin, head, hi), hi), 1, ir.Edge)
		}
		if isOrderedSpan(span) {
			edge(r.Bool(true))
		}
		var unfolded *ir.Instr
		r.Span(r.Op(ir.SMax, first, r.I64(0)), end, span.Imm, span.Flags, func(self *ir.Instr, k *ir.Value) {
			r.Inherit(k, ir.Range{Max: span.Params[0].Range.Max / periods[span]})
			unfolded = self
			jamPeriod(r, span, k, periods[span])
		})
		if unfolded != nil {
			unfolded.Imm = lanesFor(u.ISA, unfolded.Regions[0], analysis.DivergenceOf(unfolded), unfolded.Params[0].Range.Max, false)
		}
		if isOrderedSpan(span) {
			edge(r.Bool(false))
		} else {
			r.Count(r.I64(0), r.I64(2), func(side *ir.Value) { edge(r.IsZero(side)) })
		}
		return true
	}
	u.Rewrite(r)
}

const (
	maxPeriod   = 4
	maxUnfolded = 1200 // instructions
)

// periodic is a quotient, a remainder, or a rounding down to a multiple, of a span's index plus a natural constant.
type periodic struct {
	period, shift int64
	// It is so many times the quotient, plus so many times the remainder.
	quotients, remainders int64
}

func asPeriodic(in *ir.Instr, index *ir.Value) (p periodic, ok bool) {
	if !in.Op.IsIntArithmetic() || len(in.Args) != 2 || !in.Args[1].IsConst() {
		return p, false
	}
	base, shift := in.Args[0].SplitConst()
	if base != index || shift < 0 || shift > maxPeriod || in.Args[0].Range.Min < 0 {
		return p, false
	}
	switch c := in.Args[1].Int(); {
	case in.Op == ir.UDiv:
		p = periodic{c, shift, 1, 0}
	case in.Op == ir.LShr && c <= maxPeriod:
		p = periodic{1 << c, shift, 1, 0}
	case in.Op == ir.And && (c == -2 || c == -4):
		p = periodic{-c, shift, -c, 0}
	default:
		p = periodic{analysis.Period(in.Result()), shift, 0, 1}
	}
	return p, 1 < p.period && p.period <= maxPeriod
}

// periodOf returns how many iterations to take together, or zero.
func periodOf(span *ir.Instr) (period int64) {
	body, index := span.Regions[0], span.Params[0]
	divided := map[*ir.Value]bool{}
	body.Walk(func(in *ir.Instr) {
		if p, ok := asPeriodic(in, index); ok {
			divided[in.Result()], period = true, max(period, p.period)
		}
	})
	if period == 0 || span.Imm == 1 || len(span.Jumps) != 1 || body.Last().Target != span || int64(body.Size())*period > maxUnfolded {
		return 0
	}
	d, gains := analysis.DivergenceOf(span), false
	if body.Contains(func(in *ir.Instr) bool {
		if !in.Op.Accesses() {
			return in.Op == ir.Local || in.Op == ir.Loop
		}
		terms, _ := analysis.AffineOf(in.Args[1]).Split(func(v *ir.Value) bool { return divided[v] })
		gains = gains || len(terms.Terms) > 0
		stride := d.UsualAddress(in).Stride
		return in.Op != ir.Load && (in.Op != ir.Store || !slices.Contains(body.Instrs, in)) ||
			stride < 0 || stride*period > analysis.MaxInterleave*in.AccessType().Size()
	}) || !gains {
		return 0
	}
	return period
}

// jamPeriod emits each instruction for all the iterations of period k before the next, unless they are ordered.
func jamPeriod(r *ir.Rewriter, span *ir.Instr, k *ir.Value, period int64) {
	index, instrs := span.Params[0], span.Regions[0].Instrs
	copies := make([]map[*ir.Value]*ir.Value, period)
	for phase := range copies {
		copies[phase] = map[*ir.Value]*ir.Value{index: r.Op(ir.Add, r.Op(ir.Mul, k, r.I64(period)), r.I64(int64(phase)))}
	}
	var phase int64
	defer func(visit func(*ir.Instr) bool) { r.Visit = visit }(r.Visit)
	r.Visit = func(in *ir.Instr) bool {
		p, ok := asPeriodic(in, index)
		if ok = ok && period%p.period == 0; ok {
			at := phase + p.shift
			r.Bind(in.Results, r.Op(ir.Add, r.Op(ir.Mul, k, r.I64(period/p.period*p.quotients)), r.I64(at/p.period*p.quotients+at%p.period*p.remainders)))
		}
		return ok
	}
	if isOrderedSpan(span) {
		for phase = range period {
			r.Bind(span.Params, copies[phase][index])
			r.Region(&ir.Region{Instrs: instrs[:len(instrs)-1]})
		}
		return
	}
	for i, in := range instrs[:len(instrs)-1] {
		used := analysis.LiveIn(instrs[i : i+1])
		for phase = range period {
			for j, v := range used {
				if own := copies[phase][v]; own != nil {
					r.Bind(used[j:], own)
				}
			}
			r.Region(&ir.Region{Instrs: instrs[i : i+1]})
			for _, v := range in.Results {
				copies[phase][v] = r.Value(v)
			}
		}
	}
}
