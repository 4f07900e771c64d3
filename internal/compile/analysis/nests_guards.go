package analysis

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
)

// guard is a branch that skips some of the rounds, as at the border of an image, or one step of the fold.
// What it skips becomes a select. A load that it keeps within bounds needs it, and any other is made everywhere.
type guard struct {
	// when tells that it and the guards of the rounds around it hold.
	when *ir.Value
	// margins are natural where it holds. One of the fold has none.
	margins []*ir.Value
	// signs is an i32 that is natural where when holds.
	signs    *ir.Value
	confines bool
}

// skip is the way out of a construct where a guard fails.
type skip struct {
	*guard
	values []*ir.Value
}

// maxMargin keeps margins within 32 bits, in which lanes compare them.
const maxMargin = 1 << 30

// IsGuard reports whether a value is the condition of one in the rounds.
func (n *Nest) IsGuard(v *ir.Value) bool { return slices.Contains(n.Guards, v) }

// When returns the guard that a load needs, or nil.
func (n *Nest) When(load *ir.Value) *ir.Value { return n.needs[load] }

// walkGuard follows a branch that skips all that it holds, or else returns how it leaves owner.
func (n *Nest) walkGuard(in, owner *ir.Instr) (leaves *skip, whyNot string) {
	for i, arm := range in.Regions {
		jump, other := arm.Instrs[0], in.Regions[1-i].Instrs
		switch {
		case jump.Op != ir.Break:
		case jump.Target == owner && owner.Op != ir.Loop && len(other) == 1 && other[0].Target == in && len(in.Results) == 0:
			if g := n.enterGuard(in.Args[0], i == 1); g != nil {
				return &skip{g, jump.Args}, ""
			}
		case jump.Target == in && len(other) > 1:
			defer func(open int) { n.open = n.open[:open] }(len(n.open))
			if g := n.enterGuard(in.Args[0], i == 1); g != nil {
				return nil, n.walk(other, in, skip{g, jump.Args})
			}
		}
	}
	return nil, hasBranch
}

func (n *Nest) enterGuard(cond *ir.Value, holds bool) *guard {
	g := &guard{}
	if n.roundDepth == 0 {
		// Before the rounds, as where a point is not its own neighbour. Another test could skip most of the work.
		for cond.Op() == ir.Not {
			cond, holds = cond.Arg(0), !holds
		}
		if len(n.Rounds) == 0 && (cond.Op() != ir.Eq || holds || n.Varies(cond) >= Memory) {
			return nil
		}
		if g.when, g.confines = cond, true; !holds {
			g.when = made(ir.Not, ir.Bool, cond)
		}
	} else {
		if !n.addMargins(g, cond, holds) {
			return nil
		}
		if outer := n.innermost(); outer != nil {
			g.signs = outer.signs
		}
		for _, m := range g.margins {
			n.Natural = append(n.Natural, n.Of(m).Plus(Constant(maxMargin), 1), Constant(maxMargin).Plus(n.Of(m), -1))
			n.Margins = append(n.Margins, n.Of(m))
			if low := made(ir.Trunc, ir.I32, m); g.signs == nil {
				g.signs = low
			} else {
				g.signs = made(ir.Or, ir.I32, g.signs, low)
			}
		}
		g.when = made(ir.Not, ir.Bool, made(ir.SLt, ir.Bool, g.signs, constant(ir.I32, 0)))
		n.Guards = append(n.Guards, g.when)
	}
	n.open, n.entered = append(n.open, g), append(n.entered, g)
	return g
}

func (n *Nest) addMargins(g *guard, cond *ir.Value, holds bool) bool {
	switch op := cond.Op(); {
	case op == ir.Not:
		return n.addMargins(g, cond.Arg(0), !holds)
	case op == ir.And && holds, op == ir.Or && !holds:
		return len(g.margins) < 2*maxAxes && n.addMargins(g, cond.Arg(0), holds) && n.addMargins(g, cond.Arg(1), holds)
	case op != ir.SLt && (op != ir.ULt || !holds) || cond.Arg(0).Type != ir.I64:
		return false
	}
	x, y := cond.Arg(0), cond.Arg(1)
	n.modest(x)
	n.modest(y)
	if cond.Op() == ir.ULt {
		g.margins, n.Natural = append(g.margins, x), append(n.Natural, n.Of(y))
	}
	margin := made(ir.Sub, ir.I64, x, y)
	if holds {
		margin = made(ir.Sub, ir.I64, made(ir.Sub, ir.I64, y, x), number(1))
	}
	g.margins = append(g.margins, margin)
	return n.IsLinear(n.Of(x), 0) && n.IsLinear(n.Of(y), 0)
}

// innermost returns the guard of the rounds that the walk is in, or nil.
func (n *Nest) innermost() *guard {
	if len(n.open) == 0 || n.open[len(n.open)-1].signs == nil {
		return nil
	}
	return n.open[len(n.open)-1]
}

// join gives a construct its results, from those at its end and where guards fail.
func (n *Nest) join(construct *ir.Instr, values []*ir.Value, skips []skip) bool {
	for i, result := range construct.Results {
		v := values[i]
		if passed, ok := n.passed[v]; ok && n.roundDepth > 0 {
			// The innermost loop does the skipping, so all else must hand the carry on.
			if slices.ContainsFunc(skips, func(s skip) bool { return s.values[i] != passed.from || !slices.Contains(passed.open, s.guard) }) {
				return false
			}
			n.passed[result] = passed
			continue
		}
		for _, s := range slices.Backward(skips) {
			v = made(ir.Select, v.Type, s.when, v, s.values[i])
		}
		n.same[result] = v
	}
	return true
}

// confine returns a polynomial that equals p where the open guards hold, and the guards that give it a smaller range.
// It clamps each margin that p has a multiple of, as src[(y+dy)*w+x] has of y+dy.
func (n *Nest) confine(p Polynomial) (confined Polynomial, by []*guard) {
	var margins []*ir.Value
	for _, g := range n.open {
		margins = append(margins, g.margins...)
	}
	confined = p
	for _, g := range n.open {
		for _, m := range g.margins {
			if _, ok := n.multiple(p, n.Of(m)); ok {
				by = append(by, g)
			}
			times, ok := n.multiple(confined, n.Of(m))
			if !ok {
				continue
			}
			clamp := made(ir.SMax, ir.I64, m, number(0))
			if i := slices.IndexFunc(margins, func(other *ir.Value) bool { return n.isFixed(n.Of(m).Plus(n.Of(other), 1)) }); i >= 0 {
				clamp = made(ir.SMin, ir.I64, clamp, made(ir.Add, ir.I64, m, margins[i]))
			}
			if change, ok := times.Times(n.Of(clamp).Plus(n.Of(m), -1)); ok {
				confined = confined.Plus(change, 1)
			}
		}
	}
	return confined, by
}

// multiple finds the fixed factor that a form has in p, which is otherwise free of the form's variables.
func (n *Nest) multiple(p, form Polynomial) (times Polynomial, ok bool) {
	variables := n.Variables(form)
	for _, v := range variables {
		stride, _ := n.Divide(form, v)
		if step, ok := stride.Int(); ok && (step == 1 || step == -1) {
			times, _ = n.Divide(p, v)
			times = Constant(0).Plus(times, step)
			part, ok := times.Times(form)
			return times, ok && len(times) > 0 && n.isFixed(times) &&
				!slices.ContainsFunc(n.Variables(p.Plus(part, -1)), func(v *ir.Value) bool { return slices.Contains(variables, v) })
		}
	}
	return nil, false
}

// guardAccess notes what the open guards mean for an access.
func (n *Nest) guardAccess(a *Access) {
	g := n.innermost()
	if g == nil {
		return
	}
	if a.in.Op == ir.Store {
		a.When = g.when
		return
	}
	var by []*guard
	if a.Reach, by = n.confine(a.Place); len(by) > 0 {
		a.When, n.needs[a.Value] = g.when, g.when
	}
	for _, g := range by {
		g.confines = true
	}
}

// Pad turns the selects of guards into zeros among the operands, and reports whether every carry is a sum that allows it:
//
//	select g, s + w*x, s  =>  s + w * select g, x, 0
//
// For floats it adds the conditions that w is finite, and that s does not start as minus zero.
func (n *Nest) Pad() bool {
	p := padder{Nest: n}
	next := make([]*ir.Value, len(n.Carries))
	for i, c := range n.Carries {
		p.signed = false
		if next[i] = p.chain(n.Resolve(c.Next), c.Value, nil); next[i] == nil {
			return false
		}
		if first, bits := n.Resolve(c.First), ir.IntType(c.Value.Type.Bits()); p.signed && (!first.IsConst() || first.Bits != 0) {
			minusZero := constant(bits, ir.FullRange(bits).Min)
			p.conditions = append(p.conditions, made(ir.Not, ir.Bool, made(ir.Eq, ir.Bool, made(ir.Bitcast, bits, first), minusZero)))
		}
	}
	for i := range n.Carries {
		n.Carries[i].Next = next[i]
	}
	n.Everywhere = append(n.Everywhere, p.conditions...)
	return true
}

type padder struct {
	*Nest
	conditions []*ir.Value
	signed     bool // the sign of a sum of zeros matters
}

// chain pads the steps that lead from a carry to v. around has the selects that v lies in the first arm of.
func (p *padder) chain(v, carry *ir.Value, around []*ir.Value) *ir.Value {
	for len(around) > 0 && p.Resolve(around[len(around)-1].Arg(2)) == v {
		around = around[:len(around)-1]
	}
	switch {
	case v == carry && len(around) == 0:
		return v
	case v.Op() == ir.Select && p.IsGuard(v.Arg(0)):
		return p.chain(p.Resolve(v.Arg(1)), carry, append(slices.Clone(around), v))
	}
	before, term := p.Addition(v)
	if term == nil {
		return nil
	}
	if len(around) > 0 {
		term, p.signed = p.term(term, around[len(around)-1].Arg(0)), p.signed || v.Type.IsFloat() && v.Def.Flags&ir.Approx == 0
	}
	if before = p.chain(before, carry, around); before == nil || term == nil {
		return nil
	}
	return remade(v, before, term)
}

// term returns a product that is zero where a guard fails.
func (p *padder) term(v, when *ir.Value) *ir.Value {
	switch v.Op() {
	case ir.SExt, ir.ZExt:
		if inner := p.term(p.Resolve(v.Arg(0)), when); inner != nil {
			return remade(v, inner)
		}
	case ir.Mul, ir.FMul:
		for i := range 2 {
			x, other := p.Resolve(v.Arg(i)), p.Resolve(v.Arg(1-i))
			if p.Varies(when)&^p.Varies(x) != 0 {
				continue
			}
			padded := made(ir.Select, x.Type, when, x, constant(x.Type, 0))
			if padded.Range = x.Range.Union(ir.Range{}); v.Type.IsFloat() {
				zero := made(ir.FSub, v.Type, other, other)
				p.conditions = append(p.conditions, made(ir.FEq, ir.Bool, zero, zero))
			}
			return remade(v, padded, other)
		}
	}
	return nil
}

// remade is made, for an operation like v's.
func remade(v *ir.Value, args ...*ir.Value) *ir.Value {
	like := made(v.Op(), v.Type, args...)
	like.Def.Flags = v.Def.Flags
	return like
}
