package analysis

import (
	"maps"
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
)

// Within these numbers of bits, no sum of a nest's strides times its indices overflows.
const (
	IndexBits  = 26
	StrideBits = 32
	StartBits  = 60
)

// interval has the least and the greatest value, as values of the round. Where code does not run it may have any.
type interval struct{ lo, hi *ir.Value }

// box has the intervals of the indices and counters at one place.
type box map[*ir.Value]interval

func arithmetic(op ir.Op, x, y *ir.Value) *ir.Value { return made(op, ir.I64, x, y) }

func plus(x *ir.Value, n int64) *ir.Value { return arithmetic(ir.Add, x, number(n)) }

func (i interval) union(other interval) interval {
	return interval{arithmetic(ir.SMin, i.lo, other.lo), arithmetic(ir.SMax, i.hi, other.hi)}
}

// Sum returns the value of a polynomial.
func (s *Series) Sum(p Polynomial) *ir.Value {
	sum := number(0)
	for _, m := range slices.Backward(p.Monomials()) {
		product := number(1)
		for _, factor := range s.Factors(m) {
			product = arithmetic(ir.Mul, product, factor)
		}
		sum = arithmetic(ir.Add, sum, arithmetic(ir.Mul, product, number(p[m])))
	}
	return sum
}

func (s *Series) fits(v *ir.Value, bits int) *ir.Value {
	s.Limits = append(s.Limits, Limit{v, bits})
	return v
}

func (s *Series) natural(v *ir.Value) { s.fits(v, 63) }

// small requires a number to be under 2^bits, and at least minus that.
func (s *Series) small(v *ir.Value, bits int) *ir.Value {
	s.fits(plus(v, 1<<bits), bits+1)
	return v
}

func (s *Series) index(i interval) interval {
	return interval{s.small(i.lo, IndexBits), s.small(i.hi, IndexBits)}
}

// bounded runs a function that calls bounds, and reports whether all that those met was known. If not, it forgets their limits.
func (s *Series) bounded(find func()) bool {
	limits, outer := len(s.Limits), s.unbounded
	defer func() { s.unbounded = outer }()
	s.unbounded = false
	if find(); s.unbounded {
		s.Limits = s.Limits[:limits]
	}
	return !s.unbounded
}

// maxClamps bounds the clamps and selects that lie one in another.
const maxClamps = 4

// bounds returns the interval of a polynomial in a box, or with an index of its distance from that index times its stride.
func (s *Series) bounds(p Polynomial, b box, index *ir.Value, depth int) interval {
	constant, _ := p.Int()
	rest, variables := p.Plus(Constant(constant), -1), s.Variables(p) // so that neighbours share the rest
	lo, hi := number(0), number(0)
	for _, v := range variables {
		var factor Polynomial
		factor, rest = s.Divide(rest, v)
		if !s.isFixed(factor) || len(variables) > maxAxes || depth > maxClamps {
			s.unbounded = true
		}
		if s.unbounded || v == index {
			continue
		}
		reach, op := s.reach(v, b, index, depth+1), ir.Add
		if slices.Max(slices.Collect(maps.Values(factor))) < 0 {
			reach, op, factor = interval{reach.hi, reach.lo}, ir.Sub, Constant(0).Plus(factor, -1)
		}
		stride := s.fits(s.Sum(factor), StrideBits)
		lo, hi = arithmetic(op, lo, arithmetic(ir.Mul, reach.lo, stride)), arithmetic(op, hi, arithmetic(ir.Mul, reach.hi, stride))
	}
	s.unbounded = s.unbounded || constant < -maxModest || constant > maxModest
	start := s.small(s.Sum(rest), StartBits)
	return interval{plus(arithmetic(ir.Add, lo, start), constant), plus(arithmetic(ir.Add, hi, start), constant)}
}

// stride returns what a step of an index adds to a polynomial, where no clamp holds it back.
func (s *Series) stride(p Polynomial, index *ir.Value) Polynomial {
	stride := Polynomial{}
	for _, v := range s.Variables(p) {
		if factor, _ := s.Divide(p, v); v == index || s.follows(v, index) {
			stride = stride.Plus(factor, 1)
		}
	}
	return stride
}

// arms returns the values among which a clamp or a select chooses.
func arms(v *ir.Value) []*ir.Value {
	if op := v.Op(); op == ir.SMin || op == ir.SMax || op == ir.Select {
		return v.Def.Args[len(v.Def.Args)-2:]
	}
	return nil
}

// follows reports whether a value is a clamp or a select with an arm that steps as an index does.
func (s *Series) follows(v, index *ir.Value) bool {
	follows, known := s.followers[[2]*ir.Value{v, index}]
	if !known {
		follows = index != nil && slices.ContainsFunc(arms(v), func(arm *ir.Value) bool { return maps.Equal(s.stride(s.Of(arm), index), Constant(1)) })
		s.followers[[2]*ir.Value{v, index}] = follows
	}
	return follows
}

// reach bounds an atom, less the index if it follows that.
func (s *Series) reach(v *ir.Value, b box, index *ir.Value, depth int) interval {
	if known, ok := b[v]; ok {
		return known
	}
	follows := s.follows(v, index)
	arm := func(arm *ir.Value, b box) interval {
		switch p := s.Of(arm); {
		case !follows:
			return s.bounds(p, b, nil, depth)
		case maps.Equal(s.stride(p, index), Constant(1)):
			return s.bounds(p, b, index, depth)
		default:
			return s.bounds(p.Plus(s.Of(index), -1), b, nil, depth)
		}
	}
	var found interval
	if s.bounded(func() {
		switch op := v.Op(); {
		case op == ir.SMin, op == ir.SMax:
			x, y := arm(v.Arg(0), b), arm(v.Arg(1), b)
			found = interval{arithmetic(op, x.lo, y.lo), arithmetic(op, x.hi, y.hi)}
		case op == ir.Select:
			found = arm(v.Arg(1), s.refine(b, v.Arg(0), true)).union(arm(v.Arg(2), s.refine(b, v.Arg(0), false)))
		case (op == ir.SRem || op == ir.URem) && s.Varies(v.Arg(1)) == 0:
			most := s.fits(plus(v.Arg(1), -1), IndexBits)
			if found = (interval{number(0), most}); op == ir.SRem {
				found.lo = made(ir.Select, ir.I64, made(ir.SLt, ir.Bool, arm(v.Arg(0), b).lo, found.lo), arithmetic(ir.Sub, found.lo, most), found.lo)
			}
		default:
			s.unbounded = true
		}
	}) {
		return s.index(found)
	}
	s.unbounded = s.unbounded || follows || !v.Range.FitsSigned(IndexBits)
	return interval{number(v.Range.Min), number(v.Range.Max)}
}

// prove adds what makes a condition have the given value throughout a box, if it can.
func (s *Series) prove(cond *ir.Value, holds bool, b box) bool {
	switch op := cond.Op(); {
	case s.Varies(cond) == 0:
		if !holds {
			cond = made(ir.Not, ir.Bool, cond)
		}
		s.Tests = append(s.Tests, cond)
		return true
	case op == ir.Not:
		return s.prove(cond.Arg(0), !holds, b)
	case op != ir.ULt && op != ir.SLt || cond.Arg(0).Type != ir.I64:
		return false
	}
	lower := cond.Arg(1)
	if holds {
		lower = cond.Arg(0)
	}
	return s.bounded(func() {
		s.natural(s.bounds(s.Of(lower), b, nil, 0).lo)
		s.natural(s.bounds(s.margin(cond, holds), b, nil, 0).lo)
	})
}

// refine returns the part of a box where a condition has the given value, or more.
func (s *Series) refine(b box, cond *ir.Value, holds bool) box {
	ir.Implied(cond, holds, func(test *ir.Value, holds bool) {
		op := test.Op()
		if op != ir.SLt && op != ir.Eq && (op != ir.ULt || !holds) || test.Arg(0).Type != ir.I64 {
			return
		}
		x, y := s.Of(test.Arg(0)), s.Of(test.Arg(1))
		variables := s.Variables(x)
		if variables = append(variables, s.Variables(y)...); len(variables) != 1 || b[variables[0]].lo == nil {
			return
		}
		v, within := variables[0], b[variables[0]]
		factor, _ := s.Divide(y.Plus(x, -1), v)
		step, isInt := factor.Int()
		if !isInt || step*step != 1 || !s.bounded(func() { _, _ = s.bounds(x, b, nil, 0), s.bounds(y, b, nil, 0) }) {
			return
		}
		// zero returns the sign of v in a polynomial, and the value of v at which that is zero.
		zero := func(p Polynomial) (sign int64, at *ir.Value) {
			factor, rest := s.Divide(p, v)
			sign, _ = factor.Int()
			return sign, s.Sum(Constant(0).Plus(rest, -sign))
		}
		natural := func(p Polynomial) {
			if sign, at := zero(p); sign > 0 {
				within.lo = arithmetic(ir.SMax, within.lo, at)
			} else if sign < 0 {
				within.hi = arithmetic(ir.SMin, within.hi, at)
			}
		}
		switch _, at := zero(y.Plus(x, -1)); {
		case op == ir.Eq && holds:
			within = interval{at, at}
		case op == ir.Eq:
			meets := func(end *ir.Value) *ir.Value { return made(ir.ZExt, ir.I64, made(ir.Eq, ir.Bool, end, at)) }
			within = interval{arithmetic(ir.Add, within.lo, meets(within.lo)), arithmetic(ir.Sub, within.hi, meets(within.hi))}
		case op == ir.ULt:
			s.natural(s.bounds(y, b, nil, 0).lo)
			natural(x)
			fallthrough
		default:
			natural(s.margin(test, holds))
		}
		b = maps.Clone(b)
		b[v] = s.index(within)
	})
	return b
}

// withCounters returns the box of a loop's body, unless that does something before it tests them.
func (s *Series) withCounters(b box, loop *ir.Instr) box {
	inner, body := maps.Clone(b), loop.Regions[0].Instrs
	for i, param := range loop.Params {
		c, ok := Counter(loop, i)
		if !ok || param.Type != ir.I64 || !isSmall(c.Step) || slices.ContainsFunc(body[:slices.Index(body, c.Guard)], func(in *ir.Instr) bool {
			return !in.Op.IsPure() && (in.Op != ir.Load || s.Varies(in.Result()) != 0)
		}) {
			continue
		}
		if exit, _, _ := c.Guard.Guard(); len(exit.Instrs) > 1 {
			continue
		}
		last := s.Of(c.Bound)
		if !c.Inclusive {
			last = last.Plus(Constant(1), -max(-1, min(c.Step, 1)))
		}
		var from, to interval
		if !s.bounded(func() { from, to = s.bounds(s.Of(loop.Args[i]), b, nil, 0), s.bounds(last, b, nil, 0) }) {
			continue
		}
		if c.Step < 0 {
			from, to = to, from
		}
		inner[param] = s.index(interval{from.lo, to.hi})
	}
	return inner
}
