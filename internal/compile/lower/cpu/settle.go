package cpu

import (
	"math/bits"
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
)

// SettleChecks tests the checks of a box of serial loops once, at its corners, and loads before it what does not change in it:
//
//	loop k { check i; x = load a, i; check k; ... }  =>  if one may fail { loop k { check i; check k } }; x = load a, i; loop k { ... }
//
// The rehearsal finds the fault that Go would. It takes a box in a span, where lanes would repeat loads of their own, or that has a window.
func SettleChecks(u *pass.Unit) {
	plans, aliasing := map[*ir.Instr]*settlement{}, analysis.AliasingOf(u.Fn.Body)
	for _, span := range u.Fn.Body.Find(func(in *ir.Instr) bool { return isUsualSpan(in) && in.Regions[0].Has(ir.Loop) }) {
		d := analysis.DivergenceOf(span)
		var search func(r *ir.Region)
		search = func(r *ir.Region) {
			for _, in := range r.Instrs {
				if plans[in] = planSettlement(in, aliasing, d); plans[in] != nil {
					continue
				}
				delete(plans, in)
				for _, inner := range in.Regions {
					if !inner.IsRare() {
						search(inner)
					}
				}
			}
		}
		search(span.Regions[0])
	}
	pass.Replace(u, plans, "loop's checks and fixed loads are made before it", (*settlement).emit)
}

const (
	maxSettledBody   = 600
	maxSettledChecks = 96
	// maxSettledLoads is about what the registers hold.
	maxSettledLoads = 16
)

type settlement struct {
	*analysis.Box
	loop          *ir.Instr
	checks, loads []*ir.Instr
	sideOf        map[*ir.Instr]*analysis.Side // of those
	written       *analysis.WriteSet
	// guarded tells that something which stays may be what makes a later load safe.
	guarded bool
}

func planSettlement(loop *ir.Instr, aliasing analysis.Aliasing, d *analysis.Divergence) *settlement {
	if loop.Op != ir.Loop || loop.Regions[0].Size() > maxSettledBody {
		return nil
	}
	s := &settlement{Box: analysis.BoxOf(loop), loop: loop, sideOf: map[*ir.Instr]*analysis.Side{}, written: aliasing.NewWriteSet()}
	if s.Box == nil {
		return nil
	}
	s.written.Add(loop)
	s.survey(s.Sides[loop])
	gains := slices.ContainsFunc(s.loads, func(in *ir.Instr) bool { return d.Address(in) != analysis.Uniform })
	for _, side := range s.Sides {
		gains = gains || len(s.checks) > 0 && side.Outer != nil && windowOf(side.Outer, side, d) != nil
	}
	if !gains || !s.canRehearse() {
		return nil
	}
	return s
}

func (s *settlement) survey(side *analysis.Side) {
	for _, in := range side.Body {
		switch {
		case s.Sides[in] != nil:
			s.survey(s.Sides[in])
		case in.Op == ir.Check && s.settles(in.Args[0]) && len(s.checks) < maxSettledChecks:
			s.checks, s.sideOf[in] = append(s.checks, in), side
		case in.Op == ir.Load && !s.guarded && side.Outer == nil && in.Flags&ir.Volatile == 0 && !s.written.Changes(in) && len(s.loads) < maxSettledLoads &&
			s.Form(in.Args[0]) == analysis.Fixed && s.Form(in.Args[1]) == analysis.Fixed && !in.Result().Type.IsPtr():
			s.loads, s.sideOf[in] = append(s.loads, in), side
		default:
			s.guarded = s.guarded || (&ir.Region{Instrs: []*ir.Instr{in}}).Contains(func(in *ir.Instr) bool {
				return in.Op == ir.Check || in.Op == ir.Unreachable || in.Op == ir.Loop
			})
		}
	}
}

// ordered returns the i64 that a check needs to be the lesser, and by how much.
func ordered(cond *ir.Value) (low, high *ir.Value, margin int64, ok bool) {
	if low, high = boundsOf(cond); cond.Op() == ir.ULt {
		margin = 1
	}
	return low, high, margin, low != nil
}

func (s *settlement) settles(cond *ir.Value) bool {
	low, high, _, ok := ordered(cond)
	return !cond.IsConst() && s.Form(cond) == analysis.Fixed || ok && s.Form(low) != analysis.Irregular && s.Form(high) != analysis.Irregular
}

// canRehearse reports whether the box, without its writes, meets the same faults and leaves by its end.
func (s *settlement) canRehearse() bool {
	own, writes, others := map[*ir.Instr]bool{s.loop: true}, false, false
	return !s.loop.Regions[0].Contains(func(in *ir.Instr) bool {
		switch own[in] = true; in.Op {
		case ir.Store:
			writes = true
		case ir.Check, ir.Loop, ir.Unreachable:
			others = others || s.sideOf[in] == nil && s.Sides[in] == nil
		case ir.Break:
			return !own[in.Target]
		case ir.Load, ir.If, ir.Block, ir.Continue, ir.Rare, ir.Accumulate:
		default:
			return !in.Op.IsPure()
		}
		return writes && others
	})
}

// isBetween reports whether two other checks of a side pass only if one does, as its index lies between theirs.
func (s *settlement) isBetween(check *ir.Instr) bool {
	var below, above bool
	for _, other := range s.checks {
		if x, y := check.Args[0], other.Args[0]; x.Op() == ir.ULt && y.Op() == ir.ULt && x.Arg(1) == y.Arg(1) && s.sideOf[check] == s.sideOf[other] {
			gap, beside := analysis.AffineOf(x.Arg(0)).Gap(analysis.AffineOf(y.Arg(0)))
			beside = beside && s.Form(x) != analysis.Fixed && x.Arg(0).Type == ir.I64
			below, above = below || beside && gap < 0, above || beside && gap > 0
		}
	}
	return below && above
}

func (s *settlement) emit(r *ir.Rewriter) {
	t := cornerTest{Rewriter: r, Corner: s.Corner(r)}
	mayFail := r.Bool(false)
	for _, check := range s.checks {
		if s.isBetween(check) {
			continue
		}
		side := s.sideOf[check]
		mayFail = r.Op(ir.Or, mayFail, r.Op(ir.And, t.runs(side), r.Op(ir.Not, t.passes(check.Args[0], s.Box, side))))
	}
	hoisted := map[*ir.Instr]*ir.Value{}
	defer func(visit func(*ir.Instr) bool) { r.Visit = visit }(r.Visit)
	r.Visit = func(in *ir.Instr) bool { return in.Op.Changes() }
	r.If(mayFail, ir.Do(func() {
		r.Rare(ir.HardlyEver)
		r.Copy(s.loop)
	}), nil)
	for i, v := range t.load(s.loads, s.Sides[s.loop]) {
		hoisted[s.loads[i]] = v
	}
	r.Visit = func(in *ir.Instr) bool {
		if v := hoisted[in]; v != nil {
			r.Bind(in.Results, v)
		}
		return s.sideOf[in] != nil
	}
	r.Copy(s.loop)
}

type cornerTest struct {
	*ir.Rewriter
	analysis.Corner
}

// last returns the number of a side's last round, if it has any.
func (t cornerTest) last(side *analysis.Side) *ir.Value {
	if rounds, ok := side.Length(); ok {
		return t.I64(rounds - 1)
	}
	last := t.Op(ir.Sub, t.Corner.Value(side.Bound), t.Corner.Value(side.First()))
	if side.Inclusive {
		return last
	}
	return t.Op(ir.Add, last, t.I64(-1))
}

// runs tells whether a side has a round. For one that moves, it tells whether it may.
func (t cornerTest) runs(side *analysis.Side) *ir.Value {
	if side == nil {
		return t.Bool(true)
	}
	first, bound := t.Corner.Value(side.First()), t.Corner.Value(side.Bound)
	own := t.Op(ir.SLt, first, bound)
	if side.Inclusive {
		own = t.Op(ir.Not, t.Op(ir.SLt, bound, first))
	}
	if side.Moves {
		own = t.Bool(true)
	}
	return t.Op(ir.And, t.runs(side.Outer), own)
}

func (t cornerTest) load(loads []*ir.Instr, side *analysis.Side) []*ir.Value {
	var args [][]*ir.Value
	var zeros []*ir.Value
	for _, in := range loads {
		args, zeros = append(args, []*ir.Value{t.Corner.Value(in.Args[0]), t.Corner.Value(in.Args[1])}), append(zeros, t.Zero(in.Result().Type))
	}
	return t.If(t.runs(side), func(*ir.Instr) (values []*ir.Value) {
		for i, in := range loads {
			t.CopyWith(in, args[i])
			values = append(values, t.Rewriter.Value(in.Result()))
		}
		return values
	}, func(*ir.Instr) []*ir.Value { return zeros })
}

// A side moves a number by less than 2^travelBits, so no sum of a box's overflows.
const travelBits = 58

// passes is true only if a condition holds in all rounds.
func (t cornerTest) passes(cond *ir.Value, box *analysis.Box, side *analysis.Side) *ir.Value {
	if box.Form(cond) == analysis.Fixed {
		return t.Corner.Value(cond)
	}
	low, high, margin, _ := ordered(cond)
	ok := t.Bool(true)
	// Both low and the gap must be natural, where each is least.
	least := [2]*ir.Value{t.Corner.Value(low), t.Op(ir.Sub, t.Corner.Value(high), t.Op(ir.Add, t.Corner.Value(low), t.I64(margin)))}
	for ; side != nil; side = side.Outer {
		for i, stride := range [2]*ir.Value{t.Stride(low, side), t.Op(ir.Sub, t.Stride(high, side), t.Stride(low, side))} {
			if stride.IsInt(0) {
				continue
			}
			strideBits := travelBits / 2
			if stride.IsConst() && stride.Range.FitsSigned(16) {
				strideBits = bits.Len64(uint64(max(stride.Int(), -stride.Int())))
			}
			ok = t.Op(ir.And, ok, t.Op(ir.ULt, t.Op(ir.Add, stride, t.I64(1<<strideBits)), t.I64(2<<strideBits)))
			ok = t.Op(ir.And, ok, t.Op(ir.ULt, t.last(side), t.I64(1<<(travelBits-strideBits))))
			least[i] = t.Op(ir.Add, least[i], t.Op(ir.Mul, t.Op(ir.SMin, stride, t.I64(0)), t.last(side)))
		}
	}
	return t.Op(ir.And, ok, t.Op(ir.ULt, t.Op(ir.Or, least[0], least[1]), t.I64(1<<travelBits)))
}
