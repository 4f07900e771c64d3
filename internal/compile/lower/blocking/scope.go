package blocking

import (
	"maps"
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
)

// Scope computes a nest's values at one place, where some of them are given.
type Scope struct {
	*ir.Rewriter
	nest  *Contraction
	Known map[*ir.Value]*ir.Value
}

// Inner returns a scope for a place that this one's dominates.
func (s Scope) Inner() Scope { return Scope{s.Rewriter, s.nest, maps.Clone(s.Known)} }

// With returns an inner scope in which a value is given.
func (s Scope) With(old, v *ir.Value) Scope {
	s = s.Inner()
	s.Known[old] = v
	return s
}

// Eval computes one of the nest's values, unless it is known here.
func (s Scope) Eval(old *ir.Value) *ir.Value {
	if old = s.nest.Resolve(old); s.nest.IsOutside(old) {
		return s.Value(old)
	}
	if v := s.Known[old]; v != nil {
		return v
	}
	in, operands := old.Def, analysis.Operands(old)
	args := s.EvalAll(operands)
	if len(in.Regions) > 0 {
		s.Bind(operands, args...)
		s.Copy(in)
		for _, result := range in.Results {
			s.Known[result] = s.Value(result)
		}
		return s.Known[old]
	}
	like := ir.Instr{Op: in.Op, Flags: in.Flags, Imm: in.Imm, Args: args}
	if in.Op == ir.Load && s.nest.Varies(old) == 0 {
		like.Flags |= ir.Guarded
	}
	emit := func() *ir.Value { return s.Emit(like, old.Type) }
	if when := s.nest.When(old); when != nil {
		s.Known[old] = s.If(s.Eval(when), ir.Give(emit), ir.Give(func() *ir.Value { return s.Zero(old.Type) }))[0]
	} else {
		s.Known[old] = emit()
	}
	return s.Known[old]
}

// EvalAll is Eval for each.
func (s Scope) EvalAll(old []*ir.Value) (values []*ir.Value) {
	for _, v := range old {
		values = append(values, s.Eval(v))
	}
	return values
}

// Polynomial computes one.
func (s Scope) Polynomial(p analysis.Polynomial) *ir.Value {
	sum := s.I64(0)
	for _, m := range slices.Backward(p.Monomials()) {
		product := s.I64(1)
		for _, factor := range s.nest.Factors(m) {
			product = s.Op(ir.Mul, product, s.Eval(factor))
		}
		sum = s.Op(ir.Add, sum, s.Op(ir.Mul, product, s.I64(p[m])))
	}
	return sum
}

// Carrying returns a scope in which the carries are the first of sums.
func (s Scope) Carrying(sums []*ir.Value) Scope {
	s = s.Inner()
	for i, carry := range s.nest.Carries {
		s.Known[carry.Value] = sums[i]
	}
	return s
}

// StoreResults makes the nest's stores.
func (s Scope) StoreResults() {
	values, _ := s.nest.Results()
	for i, v := range s.EvalAll(values) {
		s.Store(s.Eval(s.nest.Stores[i].Root), s.Eval(s.nest.Stores[i].Offset), v)
	}
}

// At returns the scope of a course's point.
func (s Scope) At(c Course, indices []*ir.Value) Scope {
	s = s.Inner()
	for _, index := range c.Joined {
		s.Known[index] = s.I64(0)
	}
	for i, index := range indices {
		s.Known[c.Indices[i]] = index
	}
	return s
}

// Holds tells whether all predicates do.
func (s Scope) Holds() *ir.Value {
	holds := s.Bool(true)
	for _, p := range s.nest.Predicates {
		holds = s.Op(ir.And, holds, s.Op(ir.SLt, s.I64(-1), s.Polynomial(p)))
	}
	return holds
}

// MayHold is false where some predicate fails at all four corners of a rectangle, given its first and last row and column.
func (s Scope) MayHold(rows, columns [2]*ir.Value) *ir.Value {
	signs := s.I64(0)
	for _, p := range s.nest.Predicates {
		all := s.I64(-1)
		for _, row := range rows {
			for _, column := range columns {
				all = s.Op(ir.And, all, s.With(s.nest.Rows.Axes[0].Index, row).With(s.nest.Columns.Axes[0].Index, column).Polynomial(p))
			}
		}
		signs = s.Op(ir.Or, signs, all)
	}
	return s.Op(ir.SLt, s.I64(-1), signs)
}
