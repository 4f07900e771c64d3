package passes

import "github.com/kiln/kiln/internal/ir"

// With these limits, and maxStride, no arithmetic on the bounds of a middle overflows.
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
	least := p.span.Imm
	if p.ordered {
		least = min(least, shortestRow)
	}
	enough := func() {
		p.BreakUnless(p.Op(ir.Not, p.Op(ir.SLt, p.Op(ir.Sub, p.end, p.first), p.I64(least))), block, p.lo, p.lo)
	}
	enough()
	for _, a := range p.assumptions {
		switch in := a.in; in.Op {
		case ir.Load:
			// Some iteration makes this load, so it is safe.
			enough()
			args := []*ir.Value{p.at(in.Args[0]), p.at(in.Args[1])}
			p.atLo[in.Result()] = p.Emit(ir.Instr{Op: ir.Load, Flags: in.Flags, Imm: in.Imm, Args: args}, in.Result().Type)
		case ir.Check:
			first, end := p.first, p.end
			p.boundCheck(in.Args[0])
			reached := p.Bool(true)
			// Leaving conditions out makes the middle no larger.
			for c, n := a.path, 0; c != nil && n < 8; c, n = c.outer, n+1 {
				reached = p.Op(ir.And, reached, p.Op(ir.Eq, p.at(c.cond), p.Bool(c.holds)))
			}
			p.first, p.end = p.Op(ir.Select, reached, p.first, first), p.Op(ir.Select, reached, p.end, end)
		default:
			p.atLo[in.Result()] = p.bound(in)
		}
	}
	p.boundOverlaps()
	if p.ordered && !p.trims {
		p.require(p.Op(ir.Eq, p.first, p.I64(0)))
	}
	enough()
	first, flags = p.Op(ir.Add, p.lo, p.first), ir.Long
	length := p.Op(ir.Sub, p.end, p.first)
	if p.ordered {
		flags = 0
	} else if !p.reshapes {
		// The edges' code is as good for the last few iterations as a masked copy of the middle's.
		length, flags = p.Op(ir.And, length, p.I64(-p.span.Imm)), ir.Whole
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
func (p *partitioner) require(cond *ir.Value) { p.end = p.Op(ir.Select, cond, p.end, p.I64(0)) }

func (p *partitioner) constant(n int64) line { return line{start: p.I64(n)} }

// line returns an old integer as a line, and keeps the middle to where it does not wrap.
func (p *partitioner) line(old *ir.Value, signed bool) line {
	l := line{p.Resize(p.at(old), ir.I64, signed), p.of(old).stride}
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

func (p *partitioner) boundCheck(cond *ir.Value) {
	if p.of(cond) == uniform {
		p.require(p.at(cond))
		return
	}
	var index, limit *ir.Value
	margin := int64(1)
	switch {
	case cond.Op() == ir.Not:
		index, limit, margin = cond.Arg(0).Arg(1), cond.Arg(0).Arg(0), 0
	case p.smallIndex(cond):
		p.require(p.Op(ir.ULt, p.Int(cond.Arg(0).Type, cond.Arg(0).Range.Max), p.at(cond.Arg(1))))
		return
	default:
		index, limit = cond.Arg(0), cond.Arg(1)
	}
	indices := p.line(index, true)
	p.atLeast(indices, p.constant(0), 0)
	p.atLeast(p.line(limit, true), indices, margin)
}

// bound keeps the middle to where an operation has its usual outcome, and returns that at lo.
func (p *partitioner) bound(in *ir.Instr) *ir.Value {
	if in.Op.IsConversion() {
		return p.line(in.Args[0], in.Op == ir.SExt).start
	}
	movingValue, fixedValue := p.sides(in)
	moving, fixed := p.line(movingValue, true), p.line(fixedValue, true)
	switch in.Op {
	case ir.SMax:
		p.atLeast(moving, fixed, 0)
	case ir.SMin:
		p.atLeast(fixed, moving, 0)
	case ir.SRem, ir.URem:
		// Stay in the period that holds the centre of the span.
		centre := p.Op(ir.Add, moving.start, p.Op(ir.AShr, p.Op(ir.Add, p.first, p.end), p.I64(1)))
		p.require(p.Op(ir.And, p.Op(ir.SLt, p.I64(0), fixed.start), p.Op(ir.SLt, p.I64(-1), centre)))
		moving.start = p.Op(ir.Sub, moving.start, p.Op(ir.Sub, centre, p.Op(ir.SRem, centre, fixed.start)))
		p.atLeast(moving, p.constant(0), 0)
		p.atLeast(fixed, moving, 1)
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
