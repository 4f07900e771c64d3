package blocking

import (
	"maps"
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
)

// GroupBits bounds the rows, the columns, the rounds and the batch.
const GroupBits = 31

// Conditions emits the test of a nest's conditions. Each is that some number is natural, and fits so many bits.
type Conditions struct {
	Scope
	Extents map[*ir.Value]*ir.Value // by index
	fitting [64][]*ir.Value
}

// NewConditions starts with none, for a nest's values.
func NewConditions(r *ir.Rewriter, nest *analysis.Nest) *Conditions {
	return &Conditions{Scope: Scope{r, &Contraction{Nest: nest}, map[*ir.Value]*ir.Value{}}}
}

// Fits requires a number to be natural and to fit so many bits, and returns it.
func (c *Conditions) Fits(v *ir.Value, bits int) *ir.Value {
	if !v.Range.FitsUnsigned(bits) && !slices.Contains(c.fitting[bits], v) {
		c.fitting[bits] = append(c.fitting[bits], v)
	}
	return v
}

func (c *Conditions) natural(v *ir.Value) { c.Fits(v, 63) }

// AtLeast requires x to be at least y.
func (c *Conditions) AtLeast(x, y *ir.Value) { c.natural(c.Op(ir.Sub, x, y)) }

// small requires a number to be under 2^bits, and at least minus that.
func (c *Conditions) small(v *ir.Value, bits int) *ir.Value {
	c.Fits(c.Op(ir.Add, v, c.I64(1<<bits)), bits+1)
	return v
}

// Met tells whether all numbers so far fit.
func (c *Conditions) Met() *ir.Value {
	excess := c.I64(0)
	for bits, values := range c.fitting {
		all := c.I64(0)
		for _, v := range values {
			all = c.Op(ir.Or, all, v)
		}
		excess = c.Op(ir.Or, excess, c.Op(ir.LShr, all, c.I64(int64(bits))))
	}
	return c.IsZero(excess)
}

// magnitude returns the size of a stride, and requires it to have the sign that it is written with.
func (c *Conditions) magnitude(stride analysis.Polynomial) (size *ir.Value, negative bool) {
	if negative = len(stride) > 0 && slices.Max(slices.Collect(maps.Values(stride))) < 0; negative {
		stride = analysis.Constant(0).Plus(stride, -1)
	}
	return c.Fits(c.Polynomial(stride), analysis.StrideBits), negative
}

// bounds returns the least and the greatest value that a linear polynomial has in the box.
func (c *Conditions) bounds(p analysis.Polynomial) (lo, hi *ir.Value) {
	constant, _ := p.Int()
	rest := p.Plus(analysis.Constant(constant), -1) // so that neighbours share the rest
	lo, hi = c.I64(0), c.I64(0)
	for _, v := range c.nest.Variables(p) {
		var factor analysis.Polynomial
		factor, rest = c.nest.Divide(rest, v)
		stride, negative := c.magnitude(factor)
		first, last := c.reach(v)
		op := ir.Add
		if negative {
			op, first, last = ir.Sub, last, first
		}
		lo, hi = c.Op(op, lo, c.Op(ir.Mul, first, stride)), c.Op(op, hi, c.Op(ir.Mul, last, stride))
	}
	start := c.Op(ir.Add, c.small(c.Polynomial(rest), analysis.StartBits), c.I64(constant))
	return c.Op(ir.Add, lo, start), c.Op(ir.Add, hi, start)
}

// reach bounds an index or a clamp.
func (c *Conditions) reach(v *ir.Value) (first, last *ir.Value) {
	if extent := c.Extents[v]; extent != nil {
		if at := c.Known[v]; at != nil {
			return at, at
		}
		return c.I64(0), c.Op(ir.Add, extent, c.I64(-1))
	}
	xLo, xHi := c.bounds(c.nest.Of(v.Arg(0)))
	yLo, yHi := c.bounds(c.nest.Of(v.Arg(1)))
	return c.small(c.Op(v.Op(), xLo, yLo), analysis.IndexBits), c.small(c.Op(v.Op(), xHi, yHi), analysis.IndexBits)
}

// memory returns the first address of an access in the box, and the one after its last.
func (c *Conditions) memory(a *analysis.Access) (start, end *ir.Value) {
	lo, hi := c.bounds(a.Reach)
	root := c.Convert(ir.Bitcast, c.Eval(a.Root), ir.I64)
	return c.Op(ir.Add, root, lo), c.Op(ir.Add, c.Op(ir.Add, root, hi), c.I64(a.Size()))
}

// apart requires two accesses to have no byte in common.
func (c *Conditions) apart(pair [2]*analysis.Access) { c.ApartFrom(pair[0], c, pair[1]) }

// Start returns the first address of an access in the box.
func (c *Conditions) Start(a *analysis.Access) *ir.Value {
	start, _ := c.memory(a)
	return start
}

// ApartFrom is apart, for a second access that may be of another nest.
func (c *Conditions) ApartFrom(a *analysis.Access, other *Conditions, b *analysis.Access) {
	start, end := c.memory(a)
	otherStart, otherEnd := other.memory(b)
	c.natural(c.Op(ir.SMax, c.Op(ir.Sub, start, otherEnd), c.Op(ir.Sub, otherStart, end)))
}

// spread requires each axis to step over all that the axes with shorter strides cover.
func (c *Conditions) spread(s analysis.Spread) {
	var strides, covers []*ir.Value
	for _, a := range s.Axes {
		factor, _ := c.nest.Divide(s.Place, a.Index)
		stride, _ := c.magnitude(factor)
		extent := c.Extents[a.Index]
		if slices.Contains(s.Mirrored, a) {
			extent = c.Op(ir.SMax, c.Extents[s.Mirrored[0].Index], c.Extents[s.Mirrored[1].Index])
		}
		strides, covers = append(strides, stride), append(covers, c.Op(ir.Mul, stride, c.Op(ir.Add, extent, c.I64(-1))))
	}
	for i, stride := range strides {
		covered := c.I64(s.Width)
		for j, other := range strides {
			if j != i {
				covered = c.Op(ir.Add, covered, c.Op(ir.Select, c.Op(ir.SLt, stride, other), c.I64(0), covers[j]))
			}
		}
		c.AtLeast(stride, covered)
	}
}

// require finds the extents, adds the nest's conditions on numbers, and tells whether its others hold.
func (c *Conditions) require(sizes *analysis.SpanSizes) *ir.Value {
	n, all := c.nest, c.Bool(true)
	c.findWidths(sizes)
	for _, a := range slices.Concat(n.Outputs, n.Rounds) {
		end := n.Of(a.End)
		if len(n.Variables(end)) == 0 {
			c.Extents[a.Index] = c.Polynomial(end)
		} else {
			_, c.Extents[a.Index] = c.bounds(end)
		}
		c.Fits(c.Op(ir.Add, c.Extents[a.Index], c.I64(-1)), analysis.IndexBits)
	}
	for _, test := range n.Tests {
		all = c.Op(ir.And, all, c.Eval(test))
	}
	for i, p := range n.Natural {
		implied := false
		for j, q := range n.Natural {
			gap, ok := q.Gap(p)
			if implied = ok && (gap > 0 || gap == 0 && j < i); implied {
				break
			}
		}
		if !implied {
			lo, _ := c.bounds(p)
			c.natural(lo)
		}
	}
	for _, p := range n.Predicates {
		c.bounds(p)
	}
	for _, pair := range n.Apart {
		if c.rootsVary(pair) == 0 {
			c.apart(pair)
		}
	}
	for _, s := range n.Spread {
		c.spread(s)
	}
	for _, a := range n.Within {
		lo, hi := c.bounds(a.Reach)
		c.natural(lo)
		c.AtLeast(sizes.Of(c.Rewriter, a.Root), c.Op(ir.Add, hi, c.I64(a.Size())))
	}
	return all
}

// Count returns how many points some axes have together.
func (c *Conditions) Count(axes []*analysis.Axis) *ir.Value {
	count := c.I64(1)
	for _, a := range axes {
		count = c.Fits(c.Op(ir.Mul, count, c.Extents[a.Index]), GroupBits)
	}
	return count
}
