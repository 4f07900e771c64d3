package cpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
)

// splitting takes the middle out of a loop along a row, where its clamps and tests of the counter are any way from the ends:
//
//	loop i < n { s += a[min(i+r, n-1)]; if i >= r { s -= a[i-r] } }
//	=>  twice { as it was, up to r and then to n; loop i < n-r { s += a[i+r]; s -= a[i-r] } }
type splitting struct {
	countedLoop
	inside func(*ir.Value) bool
	// steps has the values that are linear in the middle.
	steps map[*ir.Value]analysis.Uniformity
	// orders has what the middle assumes of the instructions that it settles, which are listed in settled.
	orders  map[*ir.Instr]assumedOrder
	settled []*ir.Instr
}

// assumedOrder says that high is at least low + margin.
type assumedOrder struct {
	low, high *ir.Value
	margin    int64
}

func (s *splitting) step(v *ir.Value) analysis.Uniformity {
	if step, ok := s.steps[v]; ok || !s.inside(v) {
		return step
	}
	return analysis.Varying
}

// findSplitting returns nil unless a loop writes a row, and an edge decides about some access to one.
func findSplitting(loop *ir.Instr, across func() *analysis.Divergence) *splitting {
	counted, ok := asCounted(loop)
	body := loop.Regions[0]
	if trips, known := analysis.MaxTrips(loop); !ok || known && trips < longRow/4 || loop.Params[counted.counter].Type != ir.I64 ||
		!body.Has(ir.Store) || body.Size() > maxPeeledBody || !counted.guardsAlone(loop.Inside()) || counted.mayWrap() {
		return nil
	}
	s := &splitting{countedLoop: counted, inside: loop.Inside(), orders: map[*ir.Instr]assumedOrder{}}
	s.steps = map[*ir.Value]analysis.Uniformity{loop.Params[s.counter]: analysis.Strided(s.Step)}
	indexes, wanted := map[*ir.Value]bool{}, map[*ir.Value]bool{}
	var index func(v *ir.Value)
	index = func(v *ir.Value) {
		for _, t := range analysis.AffineOf(v).Terms {
			if op := t.Value.Op(); (op == ir.SMin || op == ir.SMax) && !indexes[t.Value] {
				indexes[t.Value] = true
				index(t.Value.Arg(0))
				index(t.Value.Arg(1))
			}
		}
	}
	accesses := func(in *ir.Instr) bool { return in.Op.Accesses() }
	body.Walk(func(in *ir.Instr) {
		if in.Op.Accesses() {
			index(in.Args[1])
		} else if in.Op == ir.If && in.Regions[0].Contains(accesses) != in.Regions[1].Contains(accesses) {
			ir.Implied(in.Args[0], in.Regions[0].Contains(accesses), func(cond *ir.Value, holds bool) { wanted[cond] = holds })
		}
	})
	body.Walk(func(in *ir.Instr) {
		if in.Op.IsPure() && in.Op != ir.Any && in.Op != ir.Elect {
			s.classify(in, indexes, wanted)
		}
	})
	if len(s.settled) == 0 || !body.Contains(func(in *ir.Instr) bool {
		return in.Op == ir.Store && s.step(in.Args[1]).Stride != 0 && isIrregular(in, across())
	}) {
		return nil
	}
	return s
}

// classify takes the clamps of indices to change nothing, and the tests for accesses to want them.
func (s *splitting) classify(in *ir.Instr, indexes, wanted map[*ir.Value]bool) {
	v := in.Result()
	if slices.ContainsFunc(in.Args, func(arg *ir.Value) bool { return s.step(arg).Varying }) {
		return
	}
	s.steps[v] = analysis.LinearUniformity(in, s.step)
	holds, isWanted := wanted[v]
	if !s.steps[v].Varying || !indexes[v] && (!isWanted || in.Op != ir.SLt) || in.Args[0].Type != ir.I64 {
		return
	}
	moving, fixed := in.Args[0], in.Args[1]
	if s.step(moving) == analysis.Uniform {
		moving, fixed = fixed, moving
	}
	switch {
	case s.step(fixed) != analysis.Uniform:
		return
	case in.Op == ir.SMin:
		s.orders[in], s.steps[v] = assumedOrder{moving, fixed, 0}, s.step(moving)
	case in.Op == ir.SMax:
		s.orders[in], s.steps[v] = assumedOrder{fixed, moving, 0}, s.step(moving)
	case holds:
		s.orders[in], s.steps[v] = assumedOrder{in.Args[0], in.Args[1], 1}, analysis.Uniform
	default:
		s.orders[in], s.steps[v] = assumedOrder{in.Args[1], in.Args[0], 0}, analysis.Uniform
	}
	s.settled = append(s.settled, in)
}

// usual returns what a settled instruction gives in the middle.
func (s *splitting) usual(r *ir.Rewriter, in *ir.Instr, value func(old *ir.Value) *ir.Value) *ir.Value {
	switch o := s.orders[in]; in.Op {
	case ir.SMin:
		return value(o.low)
	case ir.SMax:
		return value(o.high)
	default:
		return r.Bool(o.margin > 0)
	}
}

// middle returns the first round in which all orders hold, and the first after those.
func (s *splitting) middle(r *ir.Rewriter) (from, to *ir.Value) {
	made := map[*ir.Value]*ir.Value{s.loop.Params[s.counter]: r.Value(s.loop.Args[s.counter])}
	var atFirst func(old *ir.Value) *ir.Value
	atFirst = func(old *ir.Value) *ir.Value {
		switch {
		case !s.inside(old):
			return r.Value(old)
		case made[old] != nil:
		case slices.Contains(s.settled, old.Def):
			made[old] = s.usual(r, old.Def, atFirst)
		default:
			var args []*ir.Value
			for _, arg := range old.Def.Args {
				args = append(args, atFirst(arg))
			}
			made[old] = r.Emit(ir.Instr{Op: old.Op(), Flags: old.Def.Flags, Imm: old.Def.Imm, Args: args}, old.Type)
		}
		return made[old]
	}
	from, to = r.I64(0), s.rounds(r, maxMiddle)
	modest := r.Bool(true)
	for _, in := range s.settled {
		o := s.orders[in]
		for _, v := range []*ir.Value{o.low, o.high} {
			modest = r.Op(ir.And, modest, r.Op(ir.ULt, r.Op(ir.Add, atFirst(v), r.I64(maxLinear)), r.I64(2*maxLinear)))
		}
		// Division rounds a negative quotient up, which is harmless: rounds below zero all mean the same.
		slack := r.Op(ir.Sub, r.Op(ir.Sub, atFirst(o.high), atFirst(o.low)), r.I64(o.margin))
		if step := s.step(o.high).Stride - s.step(o.low).Stride; step > 0 {
			from = r.Op(ir.SMax, from, r.Op(ir.SDiv, r.Op(ir.Sub, r.I64(step-1), slack), r.I64(step)))
		} else {
			to = r.Op(ir.SMin, to, r.Op(ir.SDiv, r.Op(ir.Sub, slack, r.I64(step)), r.I64(-step)))
		}
	}
	some := r.Op(ir.And, modest, r.Op(ir.SLt, from, to))
	return r.Op(ir.Select, some, from, r.I64(0)), r.Op(ir.Select, some, to, r.I64(0))
}

func (s *splitting) emit(r *ir.Rewriter) {
	first, end := r.Values(s.loop.Args), r.Value(s.Bound)
	if s.Inclusive {
		end = r.Op(ir.Add, end, r.I64(s.Step))
	}
	from, to := s.middle(r)
	from, to = s.countersAt(r.Builder, first, from)[s.counter], s.countersAt(r.Builder, first, to)[s.counter]
	r.Bind(s.loop.Params, r.Loop(append([]*ir.Value{r.I64(0)}, first...), func(self *ir.Instr, params []*ir.Value) []*ir.Value {
		side := params[0]
		r.BreakUnless(r.Op(ir.SLt, side, r.I64(2)), self, params[1:]...)
		params = s.runTo(r, params[1:], r.Op(ir.Select, r.IsZero(side), from, end), false, func(*ir.Instr) *ir.Value { return nil })
		params = s.runTo(r, params, to, false, func(in *ir.Instr) *ir.Value {
			if !slices.Contains(s.settled, in) {
				return nil
			}
			return s.usual(r, in, r.Value)
		})
		return append([]*ir.Value{r.Op(ir.Add, side, r.I64(1))}, params...)
	})...)
	r.Bind(s.loop.Results, r.Values(s.loop.Jumps[0].Args)...)
}
