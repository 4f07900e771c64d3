package cpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
)

// foreseenLoop starts with a guard on an int that counts by one, so that its rounds are known before the first.
type foreseenLoop struct {
	countedLoop
	analysis.Rounds
}

func foresee(loop *ir.Instr) (foreseenLoop, bool) {
	for i, param := range loop.Params {
		c, ok := analysis.Counter(loop, i)
		if !ok || c.Step != 1 && c.Step != -1 || param.Type != ir.I64 {
			continue
		}
		f, body := foreseenLoop{countedLoop{loop, i, c}, analysis.RoundsOf(loop)}, loop.Regions[0].Instrs
		exit, _, _ := c.Guard.Guard()
		return f, f.Of(c.Bound) == analysis.Uniform && len(exit.Instrs) == 1 &&
			!slices.ContainsFunc(body[:slices.Index(body, c.Guard)], func(in *ir.Instr) bool { return !in.Op.IsPure() })
	}
	return foreseenLoop{}, false
}

func (f foreseenLoop) afterGuard() []*ir.Instr {
	body := f.loop.Regions[0].Instrs
	return body[slices.Index(body, f.Guard)+1:]
}

// addressOf returns what each round adds to the address of a load.
func (f foreseenLoop) addressOf(in *ir.Instr) analysis.Uniformity {
	if in.Op != ir.Load || f.Of(in.Args[0]) != analysis.Uniform {
		return analysis.Varying
	}
	return f.Of(in.Args[1])
}

// boundsOf takes apart a test that an int is below a limit, or at most that.
func boundsOf(cond *ir.Value) (index, limit *ir.Value) {
	switch {
	case cond.Op() == ir.ULt && cond.Arg(0).Type == ir.I64:
		return cond.Arg(0), cond.Arg(1)
	case cond.Op() == ir.Not && cond.Arg(0).Op() == ir.ULt:
		limit, index = boundsOf(cond.Arg(0))
	}
	return index, limit
}

// settles reports whether a condition holds in all rounds if it does in the first and the last, and its limit is not negative there.
func (f foreseenLoop) settles(cond *ir.Value) bool {
	index, limit := boundsOf(cond)
	return !cond.IsConst() && f.Of(cond) == analysis.Uniform || index != nil && !f.Of(index).Varying && !f.Of(limit).Varying
}

// round returns the number of the round in which the counter has a value.
func (f foreseenLoop) round(b *ir.Rewriter, counter *ir.Value) *ir.Value {
	return b.Op(ir.Mul, b.Op(ir.Sub, counter, b.Value(f.loop.Args[f.counter])), b.I64(f.Step))
}

// inRound returns what emits the values that f Foresees for one round.
func (f foreseenLoop) inRound(b *ir.Rewriter, round *ir.Value) func(*ir.Value) *ir.Value {
	return f.At(b, f.loop, f.countersAt(b.Builder, b.Values(f.loop.Args), round))
}

// holdThroughout tells whether the loop has one to most rounds, and conditions that it settles hold in all. It returns the number of the last too.
func (f foreseenLoop) holdThroughout(b *ir.Rewriter, conditions []*ir.Value, most int64) (ok, last *ir.Value) {
	atFirst := f.inRound(b, b.I64(0))
	bound := atFirst(f.Bound)
	if last = f.round(b, bound); !f.Inclusive {
		last = b.Op(ir.Add, last, b.I64(-1))
	}
	ok = b.Op(ir.ULt, last, b.I64(most))
	require := func(cond *ir.Value) { ok = b.Op(ir.And, ok, cond) }
	require(b.Op(ir.ULt, b.Op(ir.Add, bound, b.I64(maxLinear)), b.I64(2*maxLinear))) // the counter does not wrap
	for _, at := range []func(*ir.Value) *ir.Value{atFirst, f.inRound(b, last)} {
		for _, cond := range conditions {
			if require(at(cond)); f.Of(cond).Varying {
				_, limit := boundsOf(cond)
				require(b.Op(ir.SLt, b.I64(-1), at(limit)))
			}
		}
	}
	return ok, last
}

func loadAt(b *ir.Rewriter, load *ir.Instr, at func(*ir.Value) *ir.Value) *ir.Value {
	b.CopyWith(load, []*ir.Value{at(load.Args[0]), at(load.Args[1])})
	return b.Value(load.Result())
}

// copyRounds fills a variable with what a load reads in so many rounds, from the first on.
func (f foreseenLoop) copyRounds(b *ir.Rewriter, load *ir.Instr, into, first, count *ir.Value) {
	b.Count(b.I64(0), count, func(i *ir.Value) {
		b.Store(into, b.Op(ir.Mul, i, b.I64(load.AccessType().Size())), loadAt(b, load, f.inRound(b, b.Op(ir.Add, first, i))))
	})
}
