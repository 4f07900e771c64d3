package blocking

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
)

// joins reports whether, for some values, a step along one axis is the same as going on past the end of the next.
func (c *Contraction) joins(values []*ir.Value, places []analysis.Polynomial, outer, inner *analysis.Axis) bool {
	for _, v := range c.Sources(values) {
		if v.Op() == ir.Load {
			places = append(places, c.Of(v.Arg(1)))
		} else if c.Varies(v)&(outer.Bit|inner.Bit) != 0 {
			return false
		}
	}
	return len(c.Predicates) == 0 && len(c.Widths) == 0 && !c.IsJagged() && !slices.ContainsFunc(places, func(p analysis.Polynomial) bool {
		long, _ := c.Divide(p, outer.Index)
		short, _ := c.Divide(p, inner.Index)
		whole, ok := short.Times(c.Of(inner.End))
		return !ok || !c.IsLinear(p, 0) || len(long.Plus(whole, -1)) > 0
	})
}

// Course is a box that is walked in row-major order.
type Course struct {
	Indices, Extents []*ir.Value
	Joined           []*ir.Value // indices that stay at zero, as the last one goes on for them
}

// CourseOf joins as many of the last axes as it can, for values and the places of stores.
func (c *Conditions) CourseOf(axes []*analysis.Axis, values []*ir.Value, places ...analysis.Polynomial) (walk Course) {
	last, n := axes[len(axes)-1], len(axes)-1
	extent := c.Extents[last.Index]
	for ; n > 0 && c.nest.joins(values, places, axes[n-1], axes[n]); n-- {
		walk.Joined, extent = append(walk.Joined, axes[n-1].Index), c.Op(ir.Mul, extent, c.Extents[axes[n-1].Index])
	}
	for _, a := range axes[:n] {
		walk.Indices = append(walk.Indices, a.Index)
	}
	walk.Indices, walk.Extents = append(walk.Indices, last.Index), append(c.ExtentsOf(axes[:n]), extent)
	return walk
}

// ExtentsOf returns the extent of each axis.
func (c *Conditions) ExtentsOf(axes []*analysis.Axis) (extents []*ir.Value) {
	for _, a := range axes {
		extents = append(extents, c.Extents[a.Index])
	}
	return extents
}
