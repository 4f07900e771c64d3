package analysis

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
)

// Middle is a form that a value is sure to have away from the edges of a For, where Space.Usual only guesses.
// It holds in the iterations where no Margin is negative, if no term of a margin is beyond MaxMarginTerm.
type Middle struct {
	Affine
	// Margins each have one index of the For, and terms that are the same in all iterations.
	Margins []Affine
	// Edges has the clamps, wrap-arounds and selects that it sees through.
	Edges []Edge
}

// Edge is a value, and its form in a Middle.
type Edge struct {
	Value *ir.Value
	Affine
}

// With these limits no margin overflows.
const (
	MaxMarginTerm  = 1 << 40
	maxMarginCoeff = 1 << 10
	maxMarginTerms = 8
)

// Middle sees through the edges of an i64. Those that depend on data, or on two indices, stay terms.
func (s Space) Middle(index *ir.Value) Middle { return s.middle(index, 6) }

func (s Space) middle(v *ir.Value, depth int) Middle {
	a := s.Numbers.Affine(v)
	m := Middle{Affine: a}
	for i, t := range a.Terms {
		if depth == 0 || s.IsInvariant(t.Value) || max(t.Coeff, -t.Coeff) > maxMarginCoeff {
			continue
		}
		inner, ok := s.beneath(t.Value, depth-1)
		if ok && s.IndexOf(inner.Affine) >= 0 && !slices.ContainsFunc(inner.Margins, func(margin Affine) bool { return s.IndexOf(margin) < 0 }) {
			m.Affine = m.Plus(Affine{Terms: a.Terms[i : i+1]}, -1).Plus(inner.Affine, t.Coeff)
			m = m.with(inner, Middle{Edges: []Edge{{t.Value, inner.Affine}}})
		}
	}
	return m
}

// IndexOf returns the axis of the For along which a modest form moves, or -1 unless that is all that it varies with.
func (s Space) IndexOf(a Affine) int {
	_, moving := a.Split(s.IsInvariant)
	large := func(t Term) bool { return max(t.Coeff, -t.Coeff) > maxMarginCoeff }
	if len(moving.Terms) != 1 || len(a.Terms) > maxMarginTerms || !isSmall(a.Const) || slices.ContainsFunc(a.Terms, large) {
		return -1
	}
	return slices.Index(s.For.Params, moving.Terms[0].Value)
}

// with adds what others rely on.
func (m Middle) with(others ...Middle) Middle {
	for _, other := range others {
		m.Margins, m.Edges = slices.Concat(m.Margins, other.Margins), slices.Concat(m.Edges, other.Edges)
	}
	return m
}

// atLeast requires x >= y + gap. Neither side may wrap, so a term that cancels makes a margin that no client takes.
func atLeast(x, y Middle, gap int64) Middle {
	margin := x.Plus(y.Affine, -1).Plus(Affine{Const: gap}, -1)
	cancels := func(t Term) bool {
		return t.Value.Op() != ir.Origin && !slices.ContainsFunc(margin.Terms, func(u Term) bool { return u.Number == t.Number })
	}
	if slices.ContainsFunc(x.Terms, cancels) {
		margin = Affine{}
	}
	return Middle{Margins: []Affine{margin}}.with(x, y)
}

func (s Space) moves(m Middle) bool {
	return slices.ContainsFunc(m.Terms, func(t Term) bool { return !s.IsInvariant(t.Value) })
}

func (s Space) beneath(edge *ir.Value, depth int) (m Middle, ok bool) {
	op := edge.Op()
	if !slices.Contains([]ir.Op{ir.SMin, ir.SMax, ir.Select, ir.SRem, ir.URem, ir.And}, op) {
		return m, false
	}
	args := edge.Def.Args
	x, y := s.middle(args[len(args)-2], depth), s.middle(args[len(args)-1], depth)
	var forX, forY Middle // what makes it the one or the other
	switch op {
	case ir.SMax:
		forX, forY = atLeast(x, y, 0), atLeast(y, x, 0)
	case ir.SMin:
		forX, forY = atLeast(y, x, 0), atLeast(x, y, 0)
	case ir.Select:
		if x.Equal(y.Affine) {
			return x.with(y), true
		}
		forX, forY = s.decide(args[0], true, depth), s.decide(args[0], false, depth)
	default:
		return s.unwrap(edge, x, y)
	}
	if !s.moves(y) || s.moves(x) && !slices.ContainsFunc(forX.Margins, s.isNarrow) {
		return x.with(forX), true
	}
	return y.with(forY), true
}

// decide returns the margins that give a condition a value.
func (s Space) decide(cond *ir.Value, holds bool, depth int) Middle {
	switch op := cond.Op(); {
	case depth == 0:
	case op == ir.Not:
		return s.decide(cond.Arg(0), !holds, depth)
	case op == ir.And && holds, op == ir.Or && !holds:
		return s.decide(cond.Arg(0), holds, depth-1).with(s.decide(cond.Arg(1), holds, depth-1))
	case (op == ir.SLt || op == ir.ULt && holds || op == ir.Eq && !holds) && cond.Arg(0).Type == ir.I64:
		x, y := s.middle(cond.Arg(0), depth), s.middle(cond.Arg(1), depth)
		switch less := atLeast(y, x, 1); {
		case op == ir.ULt:
			return less.with(atLeast(x, Middle{}, 0))
		case op == ir.SLt && !holds:
			return atLeast(x, y, 0)
		case op == ir.Eq && s.isNarrow(less.Margins[0]):
			return atLeast(x, y, 1)
		default:
			return less
		}
	}
	return Middle{Margins: []Affine{{}}}
}

// isNarrow guesses whether a margin is negative in most iterations. It takes origins to be small, and other invariants large.
func (s Space) isNarrow(margin Affine) bool {
	axis := s.IndexOf(margin)
	if axis < 0 {
		return true
	}
	index := s.For.Params[axis]
	if sizes, _ := margin.Split(func(v *ir.Value) bool { return v != index && v.Op() != ir.Origin }); len(sizes.Terms) > 0 {
		return sizes.Terms[0].Coeff < 0
	}
	centre := int64(64)
	if isSmall(index.Range.Max) {
		centre = index.Range.Max / 2
	}
	return margin.Coeff(index)*centre+margin.Const < 0
}

// unwrap takes whole periods out of what a remainder is taken of, and keeps the rest within one.
func (s Space) unwrap(edge *ir.Value, x, period Middle) (m Middle, ok bool) {
	var periods int64
	switch n := Period(edge); {
	case n > 0 && isSmall(n) && isSmall(x.Const):
		period.Affine, periods = Affine{Const: n}, max(0, (x.Const+n/2)/n)
	case edge.Op() == ir.And, len(period.Terms) == 0, s.moves(period):
		return m, false
	default:
		if i := slices.IndexFunc(x.Terms, func(t Term) bool { return t.Number == period.Terms[0].Number }); i >= 0 {
			periods = min(max(0, x.Terms[i].Coeff/period.Terms[0].Coeff), maxMarginCoeff)
		}
	}
	x.Affine = x.Plus(period.Affine, -periods)
	return x.with(atLeast(x, Middle{}, 0), atLeast(period, x, 1)), true
}
