package blocking

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
)

// findWidths reads the counts that the rows of each slice of slices must share.
func (c *Conditions) findWidths(sizes *analysis.SpanSizes) {
	for _, w := range c.nest.Widths {
		c.Known[w.Value] = c.If(c.IsZero(sizes.Of(c.Rewriter, w.Root)), ir.Give(func() *ir.Value { return c.I64(0) }),
			ir.Give(func() *ir.Value { return c.Load(ir.I64, c.Value(w.Root), c.I64(w.Offset), 0) }))[0]
	}
}

// rootsVary returns the axes that select the rows of two accesses.
func (c *Conditions) rootsVary(pair [2]*analysis.Access) analysis.Axes {
	return c.nest.Varies(pair[0].Root) | c.nest.Varies(pair[1].Root)
}

// everywhere tests the conditions that need loops, if the others are met. Each loop leaves out an axis or more of the nest.
func (c *Conditions) everywhere(met *ir.Value) *ir.Value {
	and := func(test func() *ir.Value) {
		met = c.If(met, ir.Give(test), ir.Give(func() *ir.Value { return c.Bool(false) }))[0]
	}
	for left := c.nest.Everywhere; len(left) > 0; {
		with := c.nest.Varies(left[0])
		alike := func(v *ir.Value) bool { return c.nest.Varies(v) == with }
		values := slices.DeleteFunc(slices.Clone(left), func(v *ir.Value) bool { return !alike(v) })
		left = slices.DeleteFunc(slices.Clone(left), alike)
		and(func() *ir.Value {
			return c.forAll(with, values, func(s Scope) *ir.Value {
				all := c.Bool(true)
				for _, v := range s.EvalAll(values) {
					all = c.Op(ir.And, all, v)
				}
				return all
			})
		})
	}
	for _, pair := range c.nest.Apart {
		if with := c.rootsVary(pair); with != 0 {
			and(func() *ir.Value {
				return c.forAll(with, nil, func(s Scope) *ir.Value {
					rows := &Conditions{Scope: s, Extents: c.Extents}
					rows.apart(pair)
					return rows.Met()
				})
			})
		}
	}
	return met
}

// forAll tells whether a test of some values holds at each point of the axes that they vary with.
func (c *Conditions) forAll(with analysis.Axes, values []*ir.Value, test func(Scope) *ir.Value) *ir.Value {
	axes := slices.DeleteFunc(slices.Concat(c.nest.Outputs, c.nest.Rounds), func(a *analysis.Axis) bool { return a.Bit&with == 0 })
	if len(axes) == 0 {
		return test(c.Inner())
	}
	course, s := c.CourseOf(axes, values), c.Inner()
	for _, index := range course.Joined {
		s.Known[index] = c.I64(0)
	}
	var failures func(s Scope, level int, before *ir.Value) *ir.Value
	failures = func(s Scope, level int, before *ir.Value) *ir.Value {
		if level == len(course.Indices) {
			return c.Op(ir.Or, before, c.Convert(ir.ZExt, c.Op(ir.Not, test(s)), ir.I32))
		}
		return c.Loop([]*ir.Value{c.I64(0), before}, func(self *ir.Instr, p []*ir.Value) []*ir.Value {
			c.BreakUnless(c.Op(ir.SLt, p[0], course.Extents[level]), self, p[1])
			return []*ir.Value{c.Op(ir.Add, p[0], c.I64(1)), failures(s.With(course.Indices[level], p[0]), level+1, p[1])}
		})[0]
	}
	return c.IsZero(failures(s, 0, c.I32(0)))
}

// Unguarded tells whether all guards hold, in all the rounds, at the point of the outputs that a scope has.
func (c *Conditions) Unguarded(s Scope) *ir.Value {
	at, signs := &Conditions{Scope: s, Extents: c.Extents}, c.I64(0)
	for _, margin := range c.nest.Margins {
		lo, _ := at.bounds(margin)
		signs = c.Op(ir.Or, signs, lo)
	}
	return c.Op(ir.SLt, c.I64(-1), signs)
}
