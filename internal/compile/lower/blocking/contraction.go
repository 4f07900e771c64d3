package blocking

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
)

// Contraction is a nest whose outputs are in three groups. Operands vary along rows or along columns, and the core combines them.
// Where no load is shared along each of two axes, it has no rows, no operands and no core.
type Contraction struct {
	*analysis.Nest
	Last          *analysis.Axis // of the columns: the one that stores walk along, if any does
	Batch         []*analysis.Axis
	Rows, Columns Side
	Core          []*ir.Value // in order
	Fixed         []*ir.Value // what the core uses that does not vary
}

// Side is the rows or the columns.
type Side struct {
	Axes     []*analysis.Axis
	Bits     analysis.Axes
	Operands []*ir.Value
	Bytes    int64 // of one of each operand
}

// Add appends an operand.
func (s *Side) Add(operand *ir.Value) {
	s.Operands, s.Bytes = append(s.Operands, operand), s.Bytes+operand.Type.Size()
}

// contractionOf returns nil for a nest that does not resemble one.
func contractionOf(nest *analysis.Nest) *Contraction {
	if len(nest.Rounds) == 0 || len(nest.Carries) == 0 {
		return nil
	}
	c := &Contraction{Nest: nest}
	for _, a := range c.Outputs {
		// As in a row's mean and then its centring: the nest would find the same sum again for each element.
		if a.Serial && !slices.ContainsFunc(c.Next(), func(v *ir.Value) bool { return c.Varies(v)&a.Bit != 0 }) {
			return nil
		}
		if a != c.onlyRows() && (c.Last == nil || c.WalksAlong(c.Stores[0], a) || !c.WalksAlong(c.Stores[0], c.Last)) {
			c.Last = a
		}
	}
	if c.Last == nil {
		return nil
	}
	if !c.group(c.Last) || len(c.Guards) > 0 && !c.Pad() {
		return &Contraction{Nest: nest, Last: c.Last}
	}
	seen := map[*ir.Value]bool{}
	for _, v := range c.Next() {
		c.cut(v, seen)
	}
	return c
}

// onlyRows returns the axis that a triangle or a fold must have for its rows, or nil.
func (c *Contraction) onlyRows() *analysis.Axis {
	switch {
	case c.Triangle != nil:
		return c.Triangle.Rows
	case c.Fold != nil:
		return c.Fold.Rows
	}
	return nil
}

// OfFolds returns a part of each value that a fold carries.
func (c *Contraction) OfFolds(part func(analysis.Carry) *ir.Value) (values []*ir.Value) {
	for _, carry := range c.Fold.Folds {
		values = append(values, part(carry))
	}
	return values
}

// Reorders reports whether the rounds may run in any order.
func (c *Contraction) Reorders() bool {
	return !slices.ContainsFunc(c.Carries, func(carry analysis.Carry) bool {
		for v := c.Resolve(carry.Next); v != carry.Value; {
			before, term := c.Addition(v)
			if term == nil || v.Type.IsFloat() && v.Def.Flags&ir.Approx == 0 {
				return true
			}
			v = before
		}
		return false
	})
}

func (c *Contraction) ofCarries(part func(analysis.Carry) *ir.Value) (values []*ir.Value) {
	for _, carry := range c.Carries {
		values = append(values, part(carry))
	}
	return values
}

// CarryValues returns what stands for the carries.
func (c *Contraction) CarryValues() []*ir.Value {
	return c.ofCarries(func(c analysis.Carry) *ir.Value { return c.Value })
}

// Firsts returns the carries before the rounds.
func (c *Contraction) Firsts() []*ir.Value {
	return c.ofCarries(func(c analysis.Carry) *ir.Value { return c.First })
}

// Next returns the carries after a round.
func (c *Contraction) Next() []*ir.Value {
	return c.ofCarries(func(c analysis.Carry) *ir.Value { return c.Next })
}

// Results returns what is stored, and where.
func (c *Contraction) Results() (values []*ir.Value, places []analysis.Polynomial) {
	for _, store := range c.Stores {
		values, places = append(values, store.Value), append(places, store.Place)
	}
	return values, places
}

// Ends returns what is computed before the rounds and after them.
func (c *Contraction) Ends() []*ir.Value {
	results, _ := c.Results()
	return append(c.Firsts(), results...)
}

// trace visits what varies among all that values are computed from, but for carries and the addresses of loads.
func (c *Contraction) trace(values []*ir.Value, visit func(v *ir.Value, isSource bool)) {
	seen := map[*ir.Value]bool{}
	var walk func(values []*ir.Value)
	walk = func(values []*ir.Value) {
		for _, v := range values {
			v = c.Resolve(v)
			if with := c.Varies(v); seen[v] || with == 0 || with >= analysis.Carried && v.Op() == ir.Invalid {
				continue
			}
			isSource := v.Op() == ir.Load || v.Op() == ir.Invalid || c.IsGuard(v)
			if seen[v] = true; !isSource {
				walk(analysis.Operands(v))
			} else if when := c.When(v); when != nil {
				walk([]*ir.Value{when})
			}
			visit(v, isSource)
		}
	}
	walk(values)
}

// Sources returns the loads, the indices and the guards that values are computed from.
func (c *Contraction) Sources(values []*ir.Value) (sources []*ir.Value) {
	c.trace(values, func(v *ir.Value, isSource bool) {
		if isSource {
			sources = append(sources, v)
		}
	})
	return sources
}

// Effort counts the instructions that compute values.
func (c *Contraction) Effort(values []*ir.Value) (instrs int) {
	c.trace(values, func(v *ir.Value, _ bool) { instrs += (&ir.Region{Instrs: []*ir.Instr{v.Def}}).Size() })
	return instrs
}

// group finds the columns, given their last axis, and the rows.
func (c *Contraction) group(last *analysis.Axis) bool {
	var inRows, inColumns analysis.Axes
	for _, v := range c.Sources(c.Next()) {
		switch with := c.Varies(v); {
		case c.IsGuard(v): // it goes with an operand
		case with&last.Bit != 0:
			inColumns |= with
		default:
			inRows |= with
		}
	}
	for _, a := range slices.Backward(c.Outputs) {
		// Predicates are tested at the corners of a rectangle.
		switch free, only := len(c.Predicates) == 0 && c.Triangle == nil, c.onlyRows(); {
		case a == last:
		case a.Bit&inRows&^inColumns != 0 && (a == only || only == nil && (free || len(c.Rows.Axes) == 0)):
			c.Rows.Axes, c.Rows.Bits = slices.Insert(c.Rows.Axes, 0, a), c.Rows.Bits|a.Bit
		case a.Bit&inColumns&^inRows != 0 && free:
			c.Columns.Axes, c.Columns.Bits = slices.Insert(c.Columns.Axes, 0, a), c.Columns.Bits|a.Bit
		default:
			c.Batch = slices.Insert(c.Batch, 0, a)
		}
	}
	c.Columns.Axes, c.Columns.Bits = append(c.Columns.Axes, last), c.Columns.Bits|last.Bit
	return len(c.Rows.Axes) > 0 && inColumns != 0
}

// cut divides what a value is computed from into operands and the core.
func (c *Contraction) cut(v *ir.Value, seen map[*ir.Value]bool) {
	v = c.Resolve(v)
	with := c.Varies(v)
	if seen[v] || with == analysis.Carried && v.Op() == ir.Invalid {
		return
	}
	switch seen[v] = true; {
	case with == 0:
		c.Fixed = append(c.Fixed, v)
	case with&(analysis.Carried|c.Columns.Bits) == 0:
		c.Rows.Add(v)
	case with&(analysis.Carried|c.Rows.Bits) == 0:
		c.Columns.Add(v)
	default:
		for _, arg := range analysis.Operands(v) {
			c.cut(arg, seen)
		}
		c.Core = append(c.Core, v)
	}
}

// Stride returns the bytes that a step along an axis moves a place by, if that is a constant.
func (c *Contraction) Stride(place analysis.Polynomial, a *analysis.Axis) (bytes int64, ok bool) {
	stride, _ := c.Divide(place, a.Index)
	return stride.Int()
}

// WalksAlong reports whether a step along an axis moves an access to the next element.
func (c *Contraction) WalksAlong(store *analysis.Access, a *analysis.Axis) bool {
	bytes, ok := c.Stride(store.Place, a)
	return ok && bytes == store.Size() && c.Varies(store.Root)&a.Bit == 0
}

// Follows reports whether a step along an axis moves each load in values by at most so many of its elements.
func (c *Contraction) Follows(values []*ir.Value, a *analysis.Axis, elements int64) bool {
	return !slices.ContainsFunc(c.Sources(values), func(v *ir.Value) bool {
		if v.Op() != ir.Load {
			return false
		}
		bytes, ok := c.Stride(c.Of(v.Arg(1)), a)
		return !ok || max(bytes, -bytes) > elements*v.Type.Size() || c.Varies(v.Arg(0))&a.Bit != 0
	})
}
