package cpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
)

// leap counts a short scan's first rounds without a branch, so that its end is no longer mispredicted:
//
//	loop i <= j { if !(a[i] < p) { break } }
//	=>  if i+3 <= j and the checks pass { s0 = a[i] < p; s1 = s0 & a[i+1] < p; ...; i += s0+s1+s2+s3 }; loop from i { as before }
//
// It takes the scans of a loop that rearranges what they read, as a partition does. They end at random, where others often keep a rhythm.
func leap(u *pass.Unit) {
	scans := map[*ir.Instr]*leaping{}
	for _, outer := range u.Fn.Body.Find(isLoop) {
		instrs := outer.Regions[0].Instrs
		for _, loop := range instrs {
			if loop.Op != ir.Loop || len(loop.Args) != 1 || !slices.Contains(outer.Params, loop.Args[0]) {
				continue
			}
			if l := asLeaping(loop); l != nil && slices.ContainsFunc(instrs, func(in *ir.Instr) bool { return in.Op == ir.Store && in.Args[0] == l.root }) {
				scans[loop] = l
			}
		}
	}
	pass.Replace(u, scans, "scan takes its first rounds without branches", (*leaping).emit)
}

// leapRounds are all the rounds of 15 in 16 scans that a coin's toss ends.
const leapRounds = 4

// leaping is a loop whose rounds only load and compute, until one meets a condition.
type leaping struct {
	analysis.Rounds
	loop *ir.Instr
	step int64
	root *ir.Value // that it steps along
	// The loads are safe where the foreseen conditions hold. A round goes on if the others hold too.
	foreseen, others []analysis.Condition
	// work has the instructions to copy, and the ifs that stand for their arm with the loads.
	work []*ir.Instr
	// bounded tells that a check keeps the counter far from wrapping.
	bounded bool
}

func asLeaping(loop *ir.Instr) *leaping {
	body := loop.Regions[0]
	step, _ := loop.Step(0)
	if step != 1 && step != -1 || loop.Params[0].Type != ir.I64 || body.Size() > lightBody {
		return nil
	}
	l := &leaping{Rounds: analysis.RoundsOf(loop), loop: loop, step: step}
	if !l.survey(body) || l.root == nil || !l.bounded || len(l.others) == 0 {
		return nil
	}
	return l
}

func (l *leaping) survey(r *ir.Region) bool {
	for _, in := range r.Instrs[:len(r.Instrs)-1] {
		_, stay, isGuard := in.Guard()
		switch {
		case slices.ContainsFunc(in.Results, func(v *ir.Value) bool { return v.Type.IsVector() }):
			return false
		case in.Op.IsPure():
			l.work = append(l.work, in)
		case in.Op == ir.Load && len(l.others) == 0 && in.Flags&ir.Volatile == 0 && l.Of(in.Args[0]) == analysis.Uniform && !l.Of(in.Args[1]).Varying:
			if l.work = append(l.work, in); l.Of(in.Args[1]) != analysis.Uniform {
				l.root = in.Args[0]
			}
		case in.Op == ir.Check && l.foresee(in.Args[0], true):
		case isGuard && !l.Foresees(in.Args[0]):
			l.others = append(l.others, analysis.Condition{Value: in.Args[0], Holds: stay})
		case isGuard:
			if !l.foresee(in.Args[0], stay) {
				return false
			}
		case in.Op == ir.If && len(in.Jumps) == 2 && in.Regions[0].Last() == in.Jumps[0] && in.Regions[1].Last() == in.Jumps[1]:
			arm := longerArm(in)
			if !l.foresee(in.Args[0], arm == 0) || !l.survey(in.Regions[arm]) {
				return false
			}
			l.work = append(l.work, in)
		default:
			return false
		}
	}
	return true
}

func longerArm(branch *ir.Instr) int {
	if len(branch.Regions[1].Instrs) > len(branch.Regions[0].Instrs) {
		return 1
	}
	return 0
}

// foresee notes a condition if it holds in all of a leap's rounds once it does in the first and the last.
func (l *leaping) foresee(cond *ir.Value, holds bool) bool {
	l.foreseen = append(l.foreseen, analysis.Condition{Value: cond, Holds: holds})
	if cond.Op() == ir.Not {
		cond, holds = cond.Arg(0), !holds
	}
	if l.Of(cond) == analysis.Uniform {
		return true
	}
	compares := func(side int) bool {
		base, c := cond.Arg(side).SplitConst()
		return base == l.loop.Params[0] && !analysis.Strided(c).Varying && l.Of(cond.Arg(1-side)) == analysis.Uniform
	}
	if cond.Op() == ir.ULt && holds && compares(0) && cond.Arg(1).Range.Within(ir.Range{Max: ir.MaxLength}) {
		l.bounded = true
		return true
	}
	return cond.Op() == ir.SLt && (compares(0) || compares(1))
}

func (l *leaping) emit(r *ir.Rewriter) {
	first := r.Value(l.loop.Args[0])
	counter := func(round int64) *ir.Value { return r.Op(ir.Add, first, r.I64(round*l.step)) }
	all := func(so *ir.Value, conditions []analysis.Condition, value func(*ir.Value) *ir.Value) *ir.Value {
		for _, c := range conditions {
			so = r.Op(ir.And, so, r.Op(ir.Xor, value(c.Value), r.Bool(!c.Holds)))
		}
		return so
	}
	safe := r.Bool(true)
	for _, round := range []int64{0, leapRounds - 1} {
		safe = all(safe, l.foreseen, l.At(r, l.loop, []*ir.Value{counter(round)}))
	}
	start := r.If(safe, ir.Give(func() *ir.Value {
		stays, count := r.Bool(true), r.I64(0)
		for round := range int64(leapRounds) {
			r.Bind(l.loop.Params, counter(round))
			for _, in := range l.work {
				if in.Op == ir.If {
					r.Bind(in.Results, r.Values(in.Jumps[longerArm(in)].Args)...)
				} else {
					r.Copy(in)
				}
			}
			stays = all(stays, l.others, r.Value)
			count = r.Op(ir.Add, count, r.Convert(ir.ZExt, stays, ir.I64))
		}
		return r.Op(ir.Add, first, r.Op(ir.Mul, count, r.I64(l.step)))
	}), ir.Give(func() *ir.Value { return first }))
	r.Bind(l.loop.Results, r.Loop(start, func(self *ir.Instr, params []*ir.Value) []*ir.Value {
		r.BindParams(l.loop, params)
		return r.Arm(l.loop, 0)(self)
	})...)
}
