package autodiff

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
)

// A filter's load is shifted by the counters of its loops. Each cell gathers from the iterations that a round brings to it:
//
//	for i { loop k { s += x[i+k] * w[k] }; y[i] = s }  =>  for c { loop k { if c-k is an iteration { s += dy[c-k] * w[k] } }; dx[c] += s }; ...
//
// Where indices are clamped or wrapped, that covers the middle of the For, and the iterations around it add with atomics.

const (
	// maxDilation is the most cells by which a round may move a load.
	maxDilation = 1 << 10
	// A scatter costs as much as scatterLoads sums across the lanes.
	scatterLoads = 6
	// pieceLength is how many iterations of a For with one axis share an atomic for the gradient of a weight.
	pieceLength = 1 << 10
)

// shiftedIndex is one axis of the box, plus multiples of counters, plus a base that is the same in all of it.
type shiftedIndex struct {
	own   int     // or -1
	steps []int64 // by axis
	base  analysis.Affine
}

func (s shiftedIndex) movesLike(t shiftedIndex) bool {
	return s.own == t.own && slices.Equal(s.steps, t.steps)
}

func (s shiftedIndex) isShifted() bool {
	return slices.ContainsFunc(s.steps, func(step int64) bool { return step != 0 })
}

// shift adds a load to a group, if it is a filter's.
func (r *reverser) shift(c *contraction, a *access) {
	if r.trees || !a.Args[1].IsConst() || !r.isInvariant(a.field, c.loop) || slices.ContainsFunc(r.rivals(a, isWrite), func(w *access) bool { return w.active }) {
		return
	}
	space := r.space(c.loop)
	space.IsInvariant = func(v *ir.Value) bool {
		return r.isInvariant(v, c.loop) || slices.Contains(c.axes[len(c.loop.Params):], v)
	}
	var middles []analysis.Middle
	var indices []shiftedIndex
	var own []int
	for _, index := range a.Args[0].Def.Args[1:] {
		m := space.Middle(index)
		s, ok := r.shiftOf(c, m.Affine)
		if !ok || slices.Contains(own, s.own) || slices.ContainsFunc(m.Margins, func(margin analysis.Affine) bool { return !r.isOnAxes(c, margin) }) {
			return
		}
		if middles, indices = append(middles, m), append(indices, s); s.own >= 0 {
			own = append(own, s.own)
		}
	}
	if !slices.ContainsFunc(indices, shiftedIndex.isShifted) ||
		slices.ContainsFunc(indices, func(s shiftedIndex) bool {
			return slices.ContainsFunc(own, func(axis int) bool { return s.steps[axis] != 0 })
		}) {
		return
	}
	if slices.ContainsFunc(middles, func(m analysis.Middle) bool { return len(m.Edges) > 0 }) {
		if c.middle == nil {
			c.middle = newMiddle(space)
		}
		c.middle.add(a, middles, nil)
	}
	depth := r.depthOf(c, a.Instr)
	for _, g := range c.groups {
		if g.depth == depth && slices.EqualFunc(g.shifts[g.loads[0]], indices, shiftedIndex.movesLike) && !slices.ContainsFunc(g.loads, func(b *access) bool {
			return r.overlap(a, b) && !slices.EqualFunc(g.shifts[b], indices, func(s, t shiftedIndex) bool { return s.base.Equal(t.base) })
		}) {
			g.loads, g.shifts[a] = append(g.loads, a), indices
			return
		}
	}
	c.groups = append(c.groups, &transposed{loads: []*access{a}, own: own, depth: depth, shifts: map[*access][]shiftedIndex{a: indices}})
}

func (k *kernel) isFixedIn(v *ir.Value, loop *ir.Instr) bool {
	return k.isInvariant(v, loop) && k.isForeseen(v, loop)
}

// isOnAxes reports whether a form has only axes, and terms that can be computed before the For.
func (r *reverser) isOnAxes(c *contraction, form analysis.Affine) bool {
	return !slices.ContainsFunc(form.Terms, func(t analysis.Term) bool { return !slices.Contains(c.axes, t.Value) && !r.isFixedIn(t.Value, c.loop) })
}

// shiftOf gives an index to its first axis, which must step by one. Only counters may shift it, and only if it is the For's.
func (r *reverser) shiftOf(c *contraction, form analysis.Affine) (s shiftedIndex, ok bool) {
	_, s.base = form.Split(func(v *ir.Value) bool { return slices.Contains(c.axes, v) })
	s.own, s.steps = -1, make([]int64, len(c.axes))
	for axis, index := range c.axes {
		switch step := form.Coeff(index); {
		case step == 0:
		case s.own < 0 && step == 1:
			s.own = axis
		case 0 <= s.own && s.own < len(c.loop.Params) && axis >= len(c.loop.Params) && abs(step) <= maxDilation:
			s.steps[axis] = step
		default:
			return s, false
		}
	}
	return s, !slices.ContainsFunc(s.base.Terms, func(t analysis.Term) bool { return !r.isInvariant(t.Value, c.loop) })
}

// spread returns the least and the greatest shift from the first rounds, in a box that has some point.
func (r *reverser) spread(c *contraction, s shiftedIndex) (lowest, highest *ir.Value) {
	lowest, highest = r.I64(0), r.I64(0)
	for axis, step := range s.steps {
		last := r.Op(ir.Add, c.extents[axis], r.I64(-1))
		lowest, highest = r.Op(ir.Add, lowest, r.Op(ir.Mul, last, r.I64(min(step, 0)))), r.Op(ir.Add, highest, r.Op(ir.Mul, last, r.I64(max(step, 0))))
	}
	return lowest, highest
}

// isNarrow tells whether a filter's shifts leave its For over cells about as long as the original.
func (r *reverser) isNarrow(c *contraction, g *transposed) *ir.Value {
	narrow := r.Bool(true)
	for _, s := range g.shifts[g.loads[0]] {
		if lowest, highest := r.spread(c, s); s.isShifted() {
			narrow = r.Op(ir.And, narrow, r.Op(ir.SLt, r.Op(ir.Sub, r.Op(ir.Sub, highest, lowest), r.I64(familyWidth)), c.extents[s.own]))
		}
	}
	return narrow
}

// gatherShifted emits the For of a filter's group.
func (r *reverser) gatherShifted(c *contraction, g *transposed, captured []*ir.Value) {
	first, indices := r.firstWord(c.loop), slices.DeleteFunc(slices.Clone(g.shifts[g.loads[0]]), func(s shiftedIndex) bool { return s.own < 0 })
	var lowests, extents []*ir.Value
	for _, s := range indices {
		lowest, highest := r.spread(c, s)
		lowests, extents = append(lowests, lowest), append(extents, r.Op(ir.Add, c.extents[s.own], r.Op(ir.Sub, highest, lowest)))
	}
	r.For(extents, func(_ *ir.Instr, cell []*ir.Value) {
		defer r.openGroup(c, g)()
		// point has each axis's index from zero, once that is known. An own axis waits for the counters that shift it.
		point := make([]*ir.Value, len(c.loop.Params)+g.depth)
		var rest func()
		place := func(axis int, index *ir.Value) {
			point[axis] = index
			r.placeAt(c, axis, index)
			rest()
		}
		rest = func() {
			for i, s := range indices {
				if point[s.own] != nil || s.awaits(point) {
					continue
				}
				index, exists := r.Op(ir.Add, cell[i], lowests[i]), r.Bool(true)
				for axis, round := range point {
					if s.steps[axis] != 0 {
						index = r.Op(ir.Sub, index, r.Op(ir.Mul, round, r.I64(s.steps[axis])))
					}
				}
				if s.isShifted() {
					exists = r.Op(ir.And, r.Op(ir.Not, r.Op(ir.SLt, index, r.I64(0))), r.Op(ir.SLt, index, c.extents[s.own]))
				}
				r.If(exists, ir.Do(func() { place(s.own, index) }), nil)
				return
			}
			for axis := range point {
				if point[axis] == nil && !slices.Contains(g.own, axis) {
					r.Count(r.I64(0), c.extents[axis], func(round *ir.Value) { place(axis, round) })
					return
				}
			}
			r.inFrame(c.loop, first, func() { r.undoIteration(c.loop, captured) })
		}
		rest()
		for _, a := range g.loads {
			r.addToShifted(c, g, a, func(own int) *ir.Value {
				i := slices.Index(g.own, own)
				return r.Op(ir.Add, cell[i], lowests[i])
			})
		}
	})
}

// awaits reports whether a counter that shifts the index is not known yet.
func (s shiftedIndex) awaits(point []*ir.Value) bool {
	for axis, index := range point {
		if index == nil && s.steps[axis] != 0 {
			return true
		}
	}
	return false
}

// addToShifted adds a load's sum to its cell, which lies so far along each own axis. Only a load that all points make is sure to have that cell.
func (r *reverser) addToShifted(c *contraction, g *transposed, a *access, past func(own int) *ir.Value) {
	sum, exists := r.stencils.sums[a.Instr], r.Bool(true)
	if !r.isCertain(a.Instr) {
		exists = sum.touched.Get()
	}
	r.Pos = a.Pos
	r.If(exists, ir.Do(func() {
		emitted := map[*ir.Value]bool{}
		fixed := func(v *ir.Value) *ir.Value { return r.outside(c.loop, v, emitted) }
		var indices []*ir.Value
		for _, s := range g.shifts[a] {
			index := addTerms(r.Builder, r.I64(s.base.Const), s.base, fixed)
			if s.own >= 0 {
				index = r.Op(ir.Add, index, r.Op(ir.Add, c.starts[s.own], past(s.own)))
			}
			for axis, step := range s.steps {
				index = r.Op(ir.Add, index, r.Op(ir.Mul, c.starts[axis], r.I64(step)))
			}
			indices = append(indices, index)
		}
		fixed(a.field)
		r.addToCell(sum, indices)
	}), nil)
}
