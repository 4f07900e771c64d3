package cpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
)

// countedLoop is an innermost loop that counts up or down, and leaves at its guard alone.
type countedLoop struct {
	loop    *ir.Instr
	counter int
	ir.Induction
}

// asCounted takes the loops that count by one.
func asCounted(loop *ir.Instr) (countedLoop, bool) { return asStepping(loop, 1) }

func asStepping(loop *ir.Instr, longestStep int64) (countedLoop, bool) {
	counted, ok := counterOfAny(loop, longestStep)
	return counted, ok && isPlainBody(loop)
}

// counterOfAny is asStepping for any body.
func counterOfAny(loop *ir.Instr, longestStep int64) (countedLoop, bool) {
	if loop.Op != ir.Loop || len(loop.Jumps) != 1 || loop.Regions[0].Last().Op != ir.Continue {
		return countedLoop{}, false
	}
	for i, param := range loop.Params {
		if counter, ok := analysis.Counter(loop, i); ok && -longestStep <= counter.Step && counter.Step <= longestStep && param.Type.Size() >= 4 {
			return countedLoop{loop, i, counter}, true
		}
	}
	return countedLoop{}, false
}

// isPlainBody reports whether a loop has no loop, variable or atomic, and no break past it.
func isPlainBody(loop *ir.Instr) bool { return hasOnly(loop, isPlain) }

// hasOnly reports whether all instructions in a loop match, and none breaks past it.
func hasOnly(loop *ir.Instr, match func(*ir.Instr) bool) bool {
	own := map[*ir.Instr]bool{loop: true}
	return !loop.Regions[0].Contains(func(in *ir.Instr) bool {
		own[in] = true
		return !match(in) || in.Op == ir.Break && !own[in.Target]
	})
}

func isPlain(in *ir.Instr) bool {
	switch in.Op {
	case ir.Load, ir.Store, ir.Check, ir.If, ir.Block, ir.Accumulate, ir.Break, ir.Continue, ir.Unreachable, ir.Rare:
		return true
	}
	return in.Op.IsPure()
}

// countersAt returns a loop's counters after so many rounds, and the first values of its other parameters.
func (c countedLoop) countersAt(b *ir.Builder, first []*ir.Value, rounds *ir.Value) []*ir.Value {
	params := slices.Clone(first)
	for i, v := range first {
		if step, _ := c.loop.Step(i); step != 0 {
			params[i] = b.Op(ir.Add, v, b.Op(ir.Mul, b.Resize(rounds, v.Type, true), b.Int(v.Type, step)))
		}
	}
	return params
}

// runTo emits the loop with another bound, and returns its last parameters. settled gives the values that are known in those rounds.
func (c countedLoop) runTo(r *ir.Rewriter, first []*ir.Value, bound *ir.Value, inclusive bool, settled func(*ir.Instr) *ir.Value) []*ir.Value {
	defer func(visit func(*ir.Instr) bool) { r.Visit = visit }(r.Visit)
	r.Visit = func(in *ir.Instr) bool {
		v := settled(in)
		if v != nil {
			r.Bind(in.Results, v)
		}
		return v != nil || in == c.Guard
	}
	return r.Loop(first, func(self *ir.Instr, params []*ir.Value) []*ir.Value {
		r.BindParams(c.loop, params)
		low, high := params[c.counter], bound
		if c.Step < 0 {
			low, high = high, low
		}
		stay := r.Op(ir.SLt, low, high)
		if inclusive {
			stay = r.Op(ir.Not, r.Op(ir.SLt, high, low))
		}
		r.BreakUnless(stay, self, params...)
		return r.Arm(c.loop, 0)(self)
	})
}

// rounds emits how often the counter passes the guard before it could wrap, but at most one more than limit.
func (c countedLoop) rounds(b *ir.Rewriter, limit int64) *ir.Value {
	lo, hi := b.Resize(b.Value(c.loop.Args[c.counter]), ir.I64, true), b.Resize(b.Value(c.Bound), ir.I64, true)
	if c.Step < 0 {
		lo, hi = hi, lo
	}
	count, runs := b.Op(ir.Sub, hi, lo), b.Op(ir.SLt, lo, hi)
	if !c.Inclusive && max(c.Step, -c.Step) == 1 && lo.Range.FitsSigned(32) && hi.Range.FitsSigned(32) {
		return b.Op(ir.SMin, b.Op(ir.SMax, count, b.I64(0)), b.I64(limit))
	}
	if c.Inclusive {
		runs = b.Op(ir.Not, b.Op(ir.SLt, hi, lo))
	}
	step := max(c.Step, -c.Step)
	if step > 1 {
		if !c.Inclusive {
			count = b.Op(ir.Add, count, b.I64(-1))
		}
		count = b.Op(ir.UDiv, count, b.I64(step))
	}
	if count = b.Op(ir.UMin, count, b.I64(limit)); c.Inclusive || step > 1 {
		count = b.Op(ir.Add, count, b.I64(1))
	}
	return b.Op(ir.Select, runs, count, b.I64(0))
}

// finish gives the loop its results, from its parameters after all those rounds.
// A long step may have wrapped past the bound, and then the loop goes on as it was written.
func (c countedLoop) finish(b *ir.Rewriter, params []*ir.Value) {
	low, high, room := params[c.counter], b.Value(c.Bound), ir.FullRange(c.Bound.Type)
	mayWrap := c.Step > 1 && c.Bound.Range.Max > room.Max-c.Step
	if c.Step < 0 {
		low, high, mayWrap = high, low, c.Step < -1 && c.Bound.Range.Min < room.Min-c.Step
	}
	wrapped := b.Bool(false)
	if mayWrap {
		wrapped = b.Op(ir.Not, b.Op(ir.SLt, high, low))
		if !c.Inclusive {
			wrapped = b.Op(ir.SLt, low, high)
		}
	}
	b.Bind(c.loop.Results, b.If(wrapped, func(*ir.Instr) []*ir.Value {
		b.Rare(ir.HardlyEver)
		return b.Loop(params, func(self *ir.Instr, params []*ir.Value) []*ir.Value {
			b.Bind(c.loop.Params, params...)
			return b.Arm(c.loop, 0)(self)
		})
	}, func(*ir.Instr) []*ir.Value {
		b.Bind(c.loop.Params, params...)
		return b.Values(c.loop.Jumps[0].Args)
	})...)
}

// guardsAlone reports whether the guard comes before any effect, has a fixed bound, and hands out the parameters as they are.
func (c countedLoop) guardsAlone(inside func(*ir.Value) bool) bool {
	instrs := c.loop.Regions[0].Instrs
	exit, _, _ := c.Guard.Guard()
	return !inside(c.Bound) && exit.Instrs[0] == c.loop.Jumps[0] &&
		!slices.ContainsFunc(instrs[:slices.Index(instrs, c.Guard)], func(in *ir.Instr) bool { return !in.Op.IsPure() }) &&
		!slices.ContainsFunc(exit.Last().Args, func(v *ir.Value) bool { return inside(v) && !v.Param })
}

// mayWrap reports whether the bound could be one that the counter never passes.
func (c countedLoop) mayWrap() bool {
	room := ir.FullRange(c.Bound.Type)
	return c.Inclusive && (c.Step > 0 && c.Bound.Range.Max == room.Max || c.Step < 0 && c.Bound.Range.Min == room.Min)
}
