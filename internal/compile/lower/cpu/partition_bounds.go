package cpu

import (
	"math"
	"math/bits"
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
)

// With these limits, and MaxStride, no arithmetic on the bounds of a middle overflows.
const (
	maxMiddle = 1 << 32
	maxLinear = 1 << 60
)

// shortestRow is the least number of iterations that one masked vector is faster for.
const shortestRow = 6

// line is the integer at lo, and what each step of the index adds to it.
type line struct {
	start  *ir.Value
	stride int64
}

// findMiddle emits the code that finds where all assumptions hold. If that is
// too little, the code leaves block with an empty middle.
func (p *partitioner) findMiddle(block *ir.Instr) (first, end *ir.Value, flags ir.Flags) {
	p.first, p.end = p.I64(0), p.Op(ir.SMin, p.Op(ir.Sub, p.hi, p.lo), p.I64(maxMiddle))
	if p.span.Regions[0].Has(ir.Contest) {
		p.end = p.Op(ir.SMin, p.end, p.I64(math.MaxInt32)) // for the ranks of its lanes
	}
	least := p.span.Imm
	if p.ordered {
		least = min(least, shortestRow)
	}
	p.holds = p.Bool(true)
	enough := func() {
		p.require(p.Op(ir.Not, p.Op(ir.SLt, p.Op(ir.Sub, p.end, p.first), p.I64(least))))
		p.BreakUnless(p.holds, block, p.lo, p.lo)
		p.holds = p.Bool(true)
	}
	enough()
	var checks []assumption
	for _, a := range p.assumptions {
		switch in := a.in; in.Op {
		case ir.Load:
			// Some iteration makes this load, so it is safe.
			p.verify(checks)
			checks = nil
			enough()
			args := []*ir.Value{p.at(in.Args[0]), p.at(in.Args[1])}
			p.atLo[in.Result()] = p.Emit(ir.Instr{Op: ir.Load, Flags: in.Flags, Imm: in.Imm, Args: args}, in.Result().Type)
		case ir.Check:
			checks = append(checks, a)
		case ir.Mul:
			_, factor := p.sides(in)
			p.require(p.Op(ir.Eq, p.at(factor), p.modest(in, p.at(factor))))
		default:
			if outcome, ok := p.innerRows(in); ok {
				p.require(p.Op(ir.Eq, p.at(in.Result()), p.Bool(outcome)))
				p.atLo[in.Result()] = p.Bool(outcome)
			} else if p.of(in.Result()).Varying {
				p.require(p.Op(ir.SLt, p.I64(-1), p.line(in.Args[0], true).start)) // a pattern
			} else {
				p.atLo[in.Result()] = p.bound(in)
			}
		}
	}
	p.verify(checks)
	p.boundOverlaps()
	if p.ordered && !p.trims {
		p.require(p.IsZero(p.first))
	}
	enough()
	if !p.ordered && !p.reshapes && !p.lapped {
		p.align()
	}
	first, flags = p.Op(ir.Add, p.lo, p.first), ir.Long
	length := p.Op(ir.Sub, p.end, p.first)
	if p.ordered {
		flags = 0
	} else if !p.reshapes && !p.lapped {
		// The edges' code is as good for the last few iterations as a masked copy of the middle's.
		length, flags = p.Op(ir.And, length, p.I64(-p.span.Imm)), ir.Whole
	}
	if p.isFilter() {
		flags |= ir.Loose
	}
	if p.lapped {
		flags |= ir.Lapped
	}
	return first, p.Op(ir.Add, first, length), flags
}

// at returns what the middle's formula for a value gives at lo.
func (p *partitioner) at(old *ir.Value) *ir.Value {
	if !p.inside(old) {
		return p.Value(old)
	}
	if p.atLo[old] == nil {
		args := make([]*ir.Value, len(old.Def.Args))
		for i, arg := range old.Def.Args {
			args[i] = p.at(arg)
		}
		p.atLo[old] = p.Emit(ir.Instr{Op: old.Op(), Flags: old.Def.Flags, Imm: old.Def.Imm, Args: args}, old.Type)
	}
	return p.atLo[old]
}

// require empties the middle unless cond holds.
func (p *partitioner) require(cond *ir.Value) { p.holds = p.Op(ir.And, p.holds, cond) }

func (p *partitioner) constant(n int64) line { return line{start: p.I64(n)} }

// line returns an old integer as a line, and keeps the middle to where it does not wrap.
func (p *partitioner) line(old *ir.Value, signed bool) line {
	l := line{p.Resize(p.at(old), ir.I64, signed), p.of(old).Stride}
	room := ir.FullRange(old.Type)
	switch {
	case old.Type == ir.I64:
		p.require(p.Op(ir.And, p.Op(ir.SLt, l.start, p.I64(maxLinear)), p.Op(ir.SLt, p.I64(-maxLinear), l.start)))
		return l
	case !signed:
		room = ir.Range{Min: 0, Max: 2*room.Max + 1}
	}
	p.atLeast(l, p.constant(room.Min), 0)
	p.atLeast(p.constant(room.Max), l, 0)
	return l
}

// atLeast keeps the middle to where x >= y + margin.
func (p *partitioner) atLeast(x, y line, margin int64) {
	slack := p.Op(ir.Sub, p.Op(ir.Sub, x.start, y.start), p.I64(margin))
	// Division rounds a negative quotient up, which is harmless: counts below zero all mean the same.
	switch step := x.stride - y.stride; {
	case step > 0:
		p.first = p.Op(ir.SMax, p.first, p.Op(ir.SDiv, p.Op(ir.Sub, p.I64(step-1), slack), p.I64(step)))
		p.first = p.Op(ir.SMin, p.first, p.I64(maxMiddle))
	case step < 0:
		p.end = p.Op(ir.SMin, p.end, p.Op(ir.SDiv, p.Op(ir.Sub, slack, p.I64(step)), p.I64(-step)))
		p.end = p.Op(ir.SMax, p.end, p.I64(0))
	default:
		p.require(p.Op(ir.SLt, p.I64(-1), slack))
	}
}

// verify requires checks to pass throughout the middle. A linear index that is in bounds at both ends is so between them.
func (p *partitioner) verify(checks []assumption) {
	type neighbours struct {
		base, limit *ir.Value
		path        *condition
	}
	var order []neighbours
	reaches := map[neighbours]ir.Range{}
	for _, a := range checks {
		cond := a.in.Args[0]
		switch {
		case p.of(cond) == analysis.Uniform && !isBoundsTest(cond):
			p.requireOn(a.path, p.at(cond))
		case cond.Op() == ir.Not:
			limit, index := cond.Arg(0).Arg(0), cond.Arg(0).Arg(1)
			for _, step := range p.ends() {
				at := p.after(limit, step)
				p.requireOn(a.path, p.Op(ir.Not, p.Op(ir.Or, p.Op(ir.SLt, at, p.I64(0)), p.Op(ir.ULt, at, p.after(index, step)))))
			}
		case p.smallIndex(cond):
			p.requireOn(a.path, p.Op(ir.ULt, p.I64(cond.Arg(0).Range.Max), p.at(cond.Arg(1))))
		default:
			base, c := cond.Arg(0).SplitConst()
			if base == nil || c < -maxMiddle || c > maxMiddle || p.of(cond.Arg(1)) != analysis.Uniform {
				base, c = cond.Arg(0), 0
			}
			key, reach := neighbours{base, cond.Arg(1), a.path}, ir.Range{Min: c, Max: c}
			if earlier, ok := reaches[key]; ok {
				reach = reach.Union(earlier)
			} else {
				order = append(order, key)
			}
			reaches[key] = reach
		}
	}
	for _, key := range order {
		shifts := [2]int64{reaches[key].Min, reaches[key].Max}
		if p.of(key.base).Stride < 0 {
			shifts[0], shifts[1] = shifts[1], shifts[0]
		}
		for i, step := range p.ends() {
			index, limit := p.Op(ir.Add, p.after(key.base, step), p.I64(shifts[i])), p.after(key.limit, step)
			p.requireOn(key.path, p.Op(ir.And, p.Op(ir.ULt, index, limit), p.Op(ir.SLt, p.I64(-1), limit)))
		}
	}
}

func isBoundsTest(cond *ir.Value) bool {
	return cond.Op() == ir.ULt && cond.Arg(0).Type == ir.I64 && cond.Arg(1).Range.Min >= 0
}

// ends returns the middle's first and last step from lo.
func (p *partitioner) ends() [2]*ir.Value {
	return [2]*ir.Value{p.first, p.Op(ir.Add, p.end, p.I64(-1))}
}

// after returns a linear i64 so many steps from lo.
func (p *partitioner) after(old, steps *ir.Value) *ir.Value {
	return p.Op(ir.Add, p.at(old), p.Op(ir.Mul, steps, p.I64(p.of(old).Stride)))
}

// requireOn requires cond where a path is taken. Leaving some of its conditions out only requires more.
func (p *partitioner) requireOn(path *condition, cond *ir.Value) {
	for n := 0; path != nil && n < 8; path, n = path.outer, n+1 {
		cond = p.Op(ir.Or, cond, p.Op(ir.Xor, p.at(path.cond), p.Bool(path.holds)))
	}
	p.require(cond)
}

// modest returns a product's uniform factor, cut down to the bits that keep the product within 32.
func (p *partitioner) modest(product *ir.Instr, factor *ir.Value) *ir.Value {
	other, _ := p.sides(product)
	limit := int64(1) << (30 - bits.Len64(uint64(max(other.Range.Max, -other.Range.Min))))
	return p.Op(ir.SMin, p.Op(ir.SMax, factor, p.I64(-limit)), p.I64(limit))
}

// align starts a long middle where its first store starts a cache line. It
// leaves a reduction alone, whose rounding must not depend on addresses.
func (p *partitioner) align() {
	i := slices.IndexFunc(p.accesses, func(in *ir.Instr) bool {
		return in.Op == ir.Store && p.address(analysis.LocationOf(in)).Stride == in.AccessType().Size()
	})
	if i < 0 || p.span.Regions[0].Has(ir.Accumulate) {
		return
	}
	store := analysis.LocationOf(p.accesses[i])
	element := p.Op(ir.Add, p.Op(ir.UDiv, p.start(store), p.I64(store.Size)), p.first)
	skip := p.Op(ir.And, p.Op(ir.Sub, p.I64(0), element), p.I64(min(pass.CacheLine/store.Size, p.span.Imm)-1))
	long := p.Op(ir.SLt, p.I64(8*p.span.Imm), p.Op(ir.Sub, p.end, p.first))
	p.first = p.Op(ir.Add, p.first, p.Op(ir.Select, long, skip, p.I64(0)))
}

// bound keeps the middle to where an operation has its usual outcome, and returns that at lo.
func (p *partitioner) bound(in *ir.Instr) *ir.Value {
	if in.Op.IsConversion() {
		return p.line(in.Args[0], in.Op == ir.SExt).start
	}
	movingValue, fixedValue := p.sides(in)
	moving, fixed := p.line(movingValue, true), p.line(fixedValue, true)
	// A wrap-around stays in the period that holds the centre.
	centre := p.Op(ir.Add, moving.start, p.Op(ir.AShr, p.Op(ir.Add, p.first, p.end), p.I64(1)))
	switch in.Op {
	case ir.SMax:
		p.atLeast(moving, fixed, 0)
	case ir.SMin:
		p.atLeast(fixed, moving, 0)
	case ir.SRem, ir.URem:
		p.require(p.Op(ir.And, p.Op(ir.SLt, p.I64(0), fixed.start), p.Op(ir.SLt, p.I64(-1), centre)))
		moving.start = p.Op(ir.Sub, moving.start, p.Op(ir.Sub, centre, p.Op(ir.SRem, centre, fixed.start)))
		p.atLeast(moving, p.constant(0), 0)
		p.atLeast(fixed, moving, 1)
		return moving.start
	case ir.And:
		moving.start = p.Op(ir.Sub, moving.start, p.Op(ir.And, centre, p.I64(^fixedValue.Int())))
		p.atLeast(moving, p.constant(0), 0)
		p.atLeast(fixed, moving, 0)
		return moving.start
	default:
		outcome, margin := p.outcome(in), int64(0)
		if in.Op == ir.Eq || outcome.IsTrue() {
			margin = 1
		}
		if p.staysAbove(in) {
			p.atLeast(moving, fixed, margin)
		} else {
			p.atLeast(fixed, moving, margin)
		}
		return outcome
	}
	return p.at(movingValue)
}
