package analysis

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
)

// Box is a serial loop that counts up by one, and those inside it that run in every round and always equally often.
// An inner counter may start at any place that is linear in the outer ones.
type Box struct {
	Sides  map[*ir.Instr]*Side // by loop
	inside func(*ir.Value) bool
	forms  map[*ir.Value]Form
}

// Side is one of a Box's loops.
type Side struct {
	Loop    *ir.Instr
	Outer   *Side
	Counter int
	ir.Induction
	// Moves tells that its start is linear in an outer counter. It then has fewer rounds wherever its bound wraps.
	Moves bool
	// Body has neither the guard nor the last instruction.
	Body []*ir.Instr
}

// Form tells how a value depends on the rounds of a Box.
type Form uint8

// Values of the first two forms are made by pure operations, and so can be computed before the Box.
const (
	Fixed Form = iota + 1
	Linear
	Irregular
)

// maxSides keeps the sums of strides times rounds from overflowing.
const maxSides = 4

// BoxOf returns nil for any other instruction than such a loop.
func BoxOf(loop *ir.Instr) *Box {
	if loop.Op != ir.Loop {
		return nil
	}
	b := &Box{Sides: map[*ir.Instr]*Side{}, inside: loop.Inside(), forms: map[*ir.Value]Form{}}
	if b.add(loop, nil, 1); len(b.Sides) == 0 {
		return nil
	}
	return b
}

func (b *Box) add(loop *ir.Instr, outer *Side, depth int) {
	body := loop.Regions[0].Instrs
	for i, param := range loop.Params {
		c, ok := Counter(loop, i)
		if !ok || c.Step != 1 || param.Type != ir.I64 || body[len(body)-1].Op != ir.Continue ||
			c.Inclusive && c.Bound.Range.Max == ir.FullRange(ir.I64).Max {
			continue
		}
		exit, _, _ := c.Guard.Guard()
		guard, first := slices.Index(body, c.Guard), loop.Args[i]
		gap, isConstant := AffineOf(first).Gap(AffineOf(c.Bound))
		follows := isConstant && gap > 0 && b.Form(first) == Linear && b.Form(c.Bound) == Linear
		if len(exit.Instrs) > 1 || slices.ContainsFunc(body[:guard], func(in *ir.Instr) bool { return !in.Op.IsPure() }) ||
			!follows && (b.Form(first) != Fixed || b.Form(c.Bound) != Fixed) {
			return
		}
		side := &Side{loop, outer, i, c, follows, slices.Concat(body[:guard], body[guard+1:len(body)-1])}
		b.Sides[loop], b.forms[param] = side, Linear
		for _, in := range side.Body {
			if in.Op == ir.Loop && depth < maxSides {
				b.add(in, side, depth+1)
			}
		}
		return
	}
}

// First returns the counter's first value.
func (s *Side) First() *ir.Value { return s.Loop.Args[s.Counter] }

// Length returns how many rounds there are, if that is a constant and the counter does not wrap.
func (s *Side) Length() (rounds int64, ok bool) {
	if rounds, ok = AffineOf(s.First()).Gap(AffineOf(s.Bound)); s.Inclusive {
		rounds++
	}
	return rounds, ok
}

// Form classifies a value.
func (b *Box) Form(v *ir.Value) Form {
	if !b.inside(v) {
		return Fixed
	}
	if b.forms[v] == 0 {
		b.forms[v] = b.classify(v)
	}
	return b.forms[v]
}

func (b *Box) classify(v *ir.Value) Form {
	op := v.Op()
	if !op.IsPure() || op == ir.Any {
		return Irregular
	}
	var counts [Irregular + 1]int
	for _, arg := range v.Def.Args {
		counts[b.Form(arg)]++
	}
	switch {
	case counts[Irregular] > 0:
	case counts[Linear] == 0:
		return Fixed
	case v.Type == ir.I64 && (op == ir.Add || op == ir.Sub || op == ir.Mul && counts[Linear] == 1):
		return Linear
	}
	return Irregular
}

// Corner emits, before a Box, what its values are in the first round and how they move from there.
type Corner struct {
	box     *Box
	r       *ir.Rewriter
	values  map[*ir.Value]*ir.Value
	strides map[*Side]map[*ir.Value]*ir.Value
}

// Corner starts at the place that r has reached.
func (b *Box) Corner(r *ir.Rewriter) Corner {
	return Corner{b, r, map[*ir.Value]*ir.Value{}, map[*Side]map[*ir.Value]*ir.Value{}}
}

// Value takes an old one that is not Irregular.
func (c Corner) Value(v *ir.Value) *ir.Value {
	switch {
	case !c.box.inside(v):
		return c.r.Value(v)
	case v.Param:
		return c.Value(c.box.Sides[v.Def].First())
	case c.values[v] == nil:
		args := make([]*ir.Value, len(v.Def.Args))
		for i, arg := range v.Def.Args {
			args[i] = c.Value(arg)
		}
		c.values[v] = c.r.Emit(ir.Instr{Op: v.Op(), Flags: v.Def.Flags, Imm: v.Def.Imm, Args: args}, v.Type)
	}
	return c.values[v]
}

// Stride returns what a round of one side adds to an i64.
func (c Corner) Stride(v *ir.Value, side *Side) *ir.Value {
	if c.strides[side] == nil {
		c.strides[side] = map[*ir.Value]*ir.Value{}
	}
	stride := c.strides[side][v]
	switch {
	case stride != nil:
	case c.box.Form(v) == Fixed:
		stride = c.r.I64(0)
	case v.Param && v.Def == side.Loop:
		stride = c.r.I64(1)
	case v.Param:
		stride = c.Stride(c.box.Sides[v.Def].First(), side)
	case v.Op() != ir.Mul:
		stride = c.r.Op(v.Op(), c.Stride(v.Arg(0), side), c.Stride(v.Arg(1), side))
	case c.box.Form(v.Arg(0)) == Fixed:
		stride = c.r.Op(ir.Mul, c.Value(v.Arg(0)), c.Stride(v.Arg(1), side))
	default:
		stride = c.r.Op(ir.Mul, c.Stride(v.Arg(0), side), c.Value(v.Arg(1)))
	}
	c.strides[side][v] = stride
	return stride
}
