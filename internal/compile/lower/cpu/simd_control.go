package cpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/format/abi"
)

// meeting is an open construct. In a masked one, lanes that break leave their
// results in variables and wait for the others at its end.
type meeting struct {
	old *ir.Instr
	// exit is the new construct to leave once no lane is on. For a masked if, it is the current arm.
	exit    *ir.Instr
	results []ir.Variable
	arrived ir.Variable // the lanes that wait, kept only if some others may never come
	// written tells that some lanes may have left results already.
	written bool
	// In the current arm of an if, its condition blends as well as its mask, since other lanes have no results.
	armMask, armCond *ir.Value
	counted          []int // the results that have a counterOf
}

func (s *spmd) setMask(mask *ir.Value) {
	s.mask = mask
	s.maskVariable.Set(mask)
}

func (s *spmd) construct(in *ir.Instr) {
	m := &meeting{old: in}
	entry := s.mask
	if s.Masked[in] {
		for i, result := range in.Results {
			t := blendType(result)
			if _, step := counterOf(in, i); step != 0 && result.Range.FitsSigned(16) && t.Size() > 2 && 2*s.Lanes >= int64(s.ISA.VectorBytes()) && s.ISA.HasMasks() {
				t = ir.I16 // one register, for one mask
			}
			m.results = append(m.results, s.Variable(s.Zero(t.Vector(s.width()))))
		}
		m.arrived = s.Variable(s.Zero(entry.Type))
	}
	s.open = append(s.open, m)
	results := s.regions(m, entry)
	s.open = s.open[:len(s.open)-1]
	s.mask = entry

	switch {
	case s.Dead():
		return
	case !s.Masked[in]:
		s.Bind(in.Results, results...)
		if s.Narrows[in] {
			s.mask = s.maskVariable.Get()
		}
		return
	case s.Leaks[in]:
		s.setMask(m.arrived.Get())
		s.BreakUnless(s.Op(ir.Any, s.mask), s.innermostMasked(nil).exit)
	default:
		s.setMask(entry)
	}
	for i, result := range m.results {
		value := result.Get()
		if sum := s.terms[in.Results[i]]; sum != nil {
			value = s.Identity(abi.Combine(sum.Imm), in.Results[i].Type.Like(value.Type))
		} else if value.Type.IsInt() {
			value = s.Resize(value, in.Results[i].Type, true)
		}
		s.Bind(in.Results[i:], value)
	}
}

// blendType returns the type in which lanes collect a result. Half the width takes half the blends.
func blendType(result *ir.Value) ir.Type {
	if result.Type == ir.I64 && result.Range.FitsSigned(32) {
		return ir.I32
	}
	return result.Type
}

func (s *spmd) regions(m *meeting, entry *ir.Value) []*ir.Value {
	in := m.old
	arm := func(region int, mask *ir.Value) ir.Body {
		return func(self *ir.Instr) []*ir.Value {
			if m.exit, s.mask = self, mask; staysInLanes(in.Regions[region]) {
				s.Rare(ir.Seldom) // for LLVM, which then keeps the usual path's values in registers
			}
			if mask != entry {
				s.setMask(mask)
			}
			s.region(in.Regions[region])
			return nil
		}
	}
	switch {
	case in.Op == ir.Loop:
		return s.loop(m)
	case in.Op != ir.If:
		return s.Block(arm(0, entry))
	case !s.Masked[in]:
		for i := range in.Regions {
			if len(in.Results) == 0 && takesTurns(in, in.Regions[i]) {
				arms := [2]ir.Body{arm(0, entry), arm(1, entry)}
				arms[i] = ir.Do(func() {
					s.mask = entry
					s.inTurns(in, i)
				})
				return s.If(s.Value(in.Args[0]), arms[0], arms[1])
			}
		}
		return s.If(s.Value(in.Args[0]), arm(0, entry), arm(1, entry))
	}
	cond := s.vector(in.Args[0])
	takes, order := []*ir.Value{cond, s.Op(ir.Not, cond)}, []int{0, 1}
	if staysInLanes(in.Regions[0]) || len(in.Regions[1].Instrs) == 1 && in.Regions[1].Last().Target == in && in.Regions[0].Last().Target == in {
		slices.Reverse(order) // the second arm is the one that blends
	}
	for _, i := range order {
		mask := s.Op(ir.And, entry, takes[i])
		s.maskVariable.Set(mask)
		m.armMask, m.armCond = mask, takes[i]
		switch {
		case s.isDense(in, i):
			s.Block(arm(i, mask))
		case s.harmless(in.Regions[i]):
			s.mayIdle = true
			s.Block(arm(i, mask))
			s.mayIdle = false
		case takesTurns(in, in.Regions[i]):
			s.mask = mask
			s.If(s.Op(ir.Any, mask), ir.Do(func() { s.arrive(m, s.inTurns(in, i)) }), nil)
		case staysInLanes(in.Regions[i]) && mask != takes[i] && !s.ISA.HasMasks():
			// Lanes that are off seldom meet the condition either, so the usual path spares the mask.
			s.If(s.Op(ir.Any, takes[i]), ir.Do(func() {
				s.Rare(ir.Seldom)
				s.If(s.Op(ir.Any, mask), arm(i, mask), nil)
			}), nil)
		default:
			s.If(s.Op(ir.Any, mask), arm(i, mask), nil)
		}
	}
	return nil
}

// tossUp is the cost of an arm that is as well run always as skipped half of the time.
const tossUp = 128

// harmless reports whether an arm is cheaper to run than to skip, and can run with no lane on.
func (s *spmd) harmless(arm *ir.Region) bool {
	work := arm.Instrs[:len(arm.Instrs)-1]
	// Of the many pairs in a cell list, few are near. Whether any lane has one is a toss-up, which a branch would mispredict.
	if len(s.guesses) > 0 && !arm.IsRare() && arm.Last().Op == ir.Break && !slices.ContainsFunc(work, func(in *ir.Instr) bool { return !in.Op.IsPure() || in.Op == ir.Elect }) {
		var cost int64
		analysis.WalkWeighted(arm, 1, func(in *ir.Instr, _ int64) { cost += analysis.ScalarCost(in) })
		if cost <= tossUp {
			return true
		}
	}
	costly := func(in *ir.Instr) bool {
		if s.isTiled(in) {
			return false
		}
		if in.Op == ir.Store {
			// An update in place has its cache line, so a masked store costs less than a branch on the data.
			return !hasMaskedAccess(s.ISA, in.AccessType().Size()) || s.walking != nil || !s.read[analysis.LocationOf(in)]
		}
		return !in.Op.IsPure() && in.Op != ir.Accumulate && in.Op != ir.Contest || analysis.ScalarCost(in) > 4
	}
	return arm.Last().Op == ir.Break && len(work) <= 8 && !slices.ContainsFunc(work, costly)
}

// isDense reports whether an arm of an if is for a pattern that recurs within a vector, and could run with no lane on.
func (s *spmd) isDense(branch *ir.Instr, region int) bool {
	test, arm := branch.Args[0], branch.Regions[region]
	if test.Op() == ir.Not {
		test = test.Arg(0)
	}
	return test.Op() == ir.Eq && arm.Last().Target == branch && !arm.IsRare() && s.walking == nil &&
		slices.ContainsFunc(test.Def.Args, func(v *ir.Value) bool {
			return 0 < analysis.Period(v) && analysis.Period(v) <= s.Lanes && s.Of(v.Arg(0)).Stride != 0
		}) &&
		!slices.ContainsFunc(arm.Instrs[:len(arm.Instrs)-1], func(in *ir.Instr) bool {
			if in.Op == ir.Load || in.Op == ir.Store {
				size := in.AccessType().Size()
				return s.Address(in).Stride != size || !hasMaskedAccess(s.ISA, size)
			}
			return !in.Op.IsPure()
		})
}

func (s *spmd) loop(m *meeting) []*ir.Value {
	in := m.old
	for _, around := range s.open {
		around.written = true // by an earlier round
	}
	first, walked := s.resumed[in]
	if !walked {
		first = s.shaped(in.Args, in.Params)
	}
	steps := make([]int64, len(m.results))
	for i, result := range m.results {
		var param int
		if param, steps[i] = counterOf(in, i); steps[i] != 0 && !walked {
			result.Set(s.Convert(ir.Trunc, s.vector(in.Args[param]), result.Type))
			m.counted = append(m.counted, i)
		}
	}
	return s.Loop(first, func(self *ir.Instr, params []*ir.Value) []*ir.Value {
		m.exit, self.Flags = self, in.Flags
		for i, param := range in.Params {
			if s.Of(param) == analysis.Uniform {
				s.Inherit(params[i], in.ParamRange(i))
			}
		}
		s.Bind(in.Params, params...)
		if s.Masked[in] || s.Narrows[in] {
			s.mask = s.maskVariable.Get()
		}
		if s.region(in.Regions[0]); s.Dead() {
			return nil
		}
		for _, i := range m.counted {
			s.count(m.results[i], steps[i])
		}
		return s.shaped(in.Regions[0].Last().Args, in.Params)
	})
}

// shaped returns old values in the form of the results or parameters that they flow into.
func (s *spmd) shaped(old, into []*ir.Value) []*ir.Value {
	values := make([]*ir.Value, len(old))
	for i, v := range old {
		if s.Of(into[i]).Varying {
			values[i] = s.vector(v)
		} else {
			values[i] = s.Value(v)
		}
	}
	return values
}

// innermostMasked returns the innermost open masked construct, looking no further out than limit.
func (s *spmd) innermostMasked(limit *ir.Instr) *meeting {
	for _, m := range slices.Backward(s.open) {
		if s.Masked[m.old] || m.old == limit {
			return m
		}
	}
	return nil
}

func (s *spmd) leave(jump *ir.Instr) {
	nearest := s.innermostMasked(jump.Target)
	if !s.Masked[jump.Target] {
		s.Break(nearest.exit, s.shaped(jump.Args, jump.Target.Results)...)
		return
	}
	target := s.open[slices.IndexFunc(s.open, func(m *meeting) bool { return m.old == jump.Target })]
	values := make([]*ir.Value, len(jump.Args))
	for i, v := range jump.Args {
		if _, ahead := v.SplitConst(); slices.Contains(target.counted, i) {
			s.count(target.results[i], ahead)
		} else {
			values[i] = s.vector(v)
		}
	}
	s.arrive(target, values)
	s.Break(nearest.exit)
}

// arrive leaves the results of the lanes that are on at the end of a masked construct.
func (s *spmd) arrive(target *meeting, values []*ir.Value) {
	for i, result := range target.results {
		value := values[i]
		if value == nil {
			continue
		}
		if sum := s.terms[target.old.Results[i]]; sum != nil {
			s.addTerm(sum, value)
			continue
		}
		if value.Type.IsInt() {
			value = s.Convert(ir.Trunc, value, result.Type)
		}
		if target.written && s.mask == target.armMask {
			value = s.Op(ir.Select, target.armCond, value, result.Get())
		} else if target.written {
			value = s.Op(ir.Select, s.mask, value, result.Get())
		}
		result.Set(value)
	}
	target.written = true
	target.arrived.Set(s.Op(ir.Or, target.arrived.Get(), s.mask))
}

// elect tries its guess first. As that branch is predicted, what follows need not wait for the lanes.
func (s *spmd) elect(in *ir.Instr) *ir.Value {
	x, guess := s.vector(in.Args[0]), s.guesses[in].Get()
	elected := s.If(s.Op(ir.Any, s.Op(ir.And, s.mask, s.Op(ir.Eq, x, s.Splat(guess, s.width())))), ir.Give(func() *ir.Value { return guess }), ir.Give(func() *ir.Value {
		s.Rare(ir.Seldom)
		return acrossLanes(s.Builder, ir.SMin, s.Op(ir.Select, s.mask, x, s.Int(x.Type, in.Args[0].Range.Max)))
	}))[0]
	s.guesses[in].Set(s.Op(ir.Add, elected, s.Int(elected.Type, 1)))
	return elected
}

// counterOf returns the parameter of a loop that is its result on every way out, but for a constant, if that counts.
// Lanes then count their own rounds, which is cheaper than blending the counter in as they leave.
func counterOf(loop *ir.Instr, result int) (param int, step int64) {
	if loop.Op != ir.Loop || !loop.Results[result].Type.IsInt() {
		return -1, 0
	}
	counter, _ := loop.Jumps[0].Args[result].SplitConst()
	if param = slices.Index(loop.Params, counter); param < 0 || slices.ContainsFunc(loop.Jumps, func(jump *ir.Instr) bool {
		other, _ := jump.Args[result].SplitConst()
		return other != counter
	}) {
		return -1, 0
	}
	step, _ = loop.Step(param)
	return param, step
}

// count adds a constant to a result, in the lanes that are on.
func (s *spmd) count(result ir.Variable, step int64) {
	result.Set(s.Op(ir.Add, result.Get(), s.Op(ir.Mul, s.Convert(ir.ZExt, s.mask, result.Type), s.Int(result.Type, step))))
}

// leaveTogether takes the uniform half out of a guard's condition, such as a limit on a loop's rounds, and branches on that.
func (s *spmd) leaveTogether(guard *ir.Instr, before []*ir.Instr) {
	exit, stay, ok := guard.Guard()
	if !ok || len(exit.Instrs) != 1 || exit.Last().Op != ir.Break || !s.Masked[guard] {
		return
	}
	cond := guard.Args[0]
	if cond.Op() != ir.And && stay || cond.Op() != ir.Or && !stay || !slices.Contains(before, cond.Def) {
		return
	}
	for i, half := range cond.Def.Args {
		if other := cond.Arg(1 - i); s.Of(half) == analysis.Uniform && s.Of(other).Varying {
			s.If(s.Op(ir.Xor, s.Value(half), s.Bool(stay)), ir.Do(func() { s.leave(exit.Last()) }), nil)
			s.Bind(cond.Def.Results, s.vector(other))
		}
	}
}
