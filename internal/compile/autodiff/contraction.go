package autodiff

import (
	"math"
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/format/abi"
)

// A For whose loops only sum is a box of points, which can be gone back through in any order. A load that many points share
// gets a For over its own axes, which sums along the others. So the gradient of a contraction is contractions:
//
//	for i, j { loop k { s += a[i,k] * b[k,j] }; c[i,j] = s }  =>  for i, k { loop j { s += dc[i,j] * b[k,j] }; da[i,k] += s }; ...
//
// It gives up on loops side by side, on variables in memory, and on a load under a condition, unless that is a filter's.
// The For is gone back through as any other if the sums would be few and long, or if a factor is not finite.

const (
	// A cell sums up to shortSum terms, or up to longSum if there are enough cells to share the work.
	// Atomics are better for more, since they keep all threads busy, and sum accurately.
	shortSum = 1 << 10
	longSum  = 1 << 16
	// Each For repeats a round's arithmetic. For a load, so much of it costs what a sum across the lanes does.
	workPerLoad = 12
)

// contraction is a For, and the loops in it, which lie one inside another.
type contraction struct {
	loop  *ir.Instr
	loops []*ir.Instr
	// axes has the For's indices, and then the loops' counters.
	axes []*ir.Value
	// Once they have been emitted: the box's first point, and its size.
	starts, extents []*ir.Value
	// middle, if there is one, is all of the For that the box covers.
	middle *middle
	groups []*transposed
	// factors are multiplied by adjoints in the loops, and do not vary along all axes.
	factors []*ir.Value
}

// transposed is the loads that one For gathers for.
type transposed struct {
	tap
	loads []*access
	// own has the axes of their cells, and depth the number of loops around them.
	own   []int
	depth int
	// shifts has the indices of a filter's loads.
	shifts map[*access][]shiftedIndex
	// inPieces marks a filter's weights, which are too few to share the work. The For's first axis is cut up instead.
	inPieces bool
}

// findContraction returns nil unless some load gains.
func (r *reverser) findContraction(loop *ir.Instr) *contraction {
	body := loop.Regions[0]
	if overOf(loop) != nil || body.Has(ir.Local) || r.plan.hasSegments(loop) {
		return nil
	}
	c, uses := &contraction{loop: loop, axes: slices.Clone(loop.Params)}, usesIn(body)
	usesActive := func(in *ir.Instr) bool { return slices.ContainsFunc(in.Args, r.isActive) }
	around := loop
	for _, inner := range body.Find(func(in *ir.Instr) bool { return in.Op == ir.Loop && in.Regions[0].Contains(usesActive) }) {
		if r.Parent[inner.ID] != around || !r.isAxis(inner, uses) {
			return nil
		}
		c.loops, c.axes, around = append(c.loops, inner), append(c.axes, inner.Params[r.plan.counted[inner].param]), inner
	}
	for _, a := range r.accesses {
		if r.parallel[a.ID] == loop && a.active && a.writes && !r.keepsShadow(c, a) {
			return nil
		}
	}
	for _, a := range r.accesses {
		if r.parallel[a.ID] == loop && isActiveLoad(a) && a.isCell() {
			r.transpose(c, a)
		}
	}
	var work, loads int64
	around.Regions[0].Walk(func(in *ir.Instr) {
		if in.Op.IsFloatArithmetic() {
			work += analysis.ScalarCost(in)
		}
	})
	filters := slices.ContainsFunc(c.groups, func(g *transposed) bool { return g.shifts != nil })
	for _, g := range c.groups {
		loads += int64(len(g.loads) + (scatterLoads-1)*len(g.shifts))
		g.inPieces = filters && g.shifts == nil && slices.Min(g.own) >= len(loop.Params)
	}
	if loads == 0 || work > loads*workPerLoad {
		return nil
	}
	r.findFactors(c)
	return c
}

// isAxis reports whether a loop runs alike in all iterations, and any of its rounds can be gone back through alone.
func (r *reverser) isAxis(loop *ir.Instr, uses map[*ir.Value]int) bool {
	around, counted, f := r.parallel[loop.ID], r.plan.counted[loop], r.plan.frames[loop]
	if counted == nil || counted.Step != 1 || counted.Bound.Type != ir.I64 || !r.isCertain(loop) || f != nil && f.linked {
		return false
	}
	// What precedes the test runs once more than the rest.
	if slices.ContainsFunc(counted.last, func(in *ir.Instr) bool { return len(in.Regions) > 0 || in.Op.Accesses() && !in.IsRepeatable() }) {
		return false
	}
	for _, v := range []*ir.Value{loop.Args[counted.param], counted.Bound} {
		if !r.isInvariant(v, around) || !r.isForeseen(v, around) {
			return false
		}
	}
	return !slices.ContainsFunc(loop.Params, func(p *ir.Value) bool { return r.isActive(p) && !r.onlySums(p, uses) })
}

// onlySums reports whether a loop does nothing with a parameter but add to it, and give it. Its adjoint is then the same in all rounds.
func (r *reverser) onlySums(param *ir.Value, uses map[*ir.Value]int) bool {
	loop, earlier := param.Def, map[*ir.Value][]*ir.Value{}
	var extends func(v *ir.Value) bool
	extends = func(v *ir.Value) bool {
		if _, known := earlier[v]; !known && !v.IsConst() && !v.Param && r.scope(v.Def) == loop {
			earlier[v] = r.sumBefore(v, extends)
		}
		return v == param || earlier[v] != nil
	}
	back := loop.Regions[0].Last()
	if back.Op != ir.Continue || !extends(back.Args[r.Position[param.ID]]) {
		return false
	}
	// The links of that chain must be all the uses of its values.
	links := map[*ir.Value]int{}
	var link func(v *ir.Value)
	link = func(v *ir.Value) {
		if links[v]++; links[v] == 1 {
			for _, before := range earlier[v] {
				link(before)
			}
		}
	}
	link(back.Args[r.Position[param.ID]])
	for _, given := range loop.Jumps[0].Args {
		if given == param {
			links[param]++
		}
	}
	for v, count := range links {
		if uses[v] != count {
			return false
		}
	}
	return true
}

// sumBefore returns the sum that a value adds to, or those that it chooses among, or nil.
func (r *reverser) sumBefore(v *ir.Value, isSum func(*ir.Value) bool) (before []*ir.Value) {
	switch in := v.Def; {
	case in.Op == ir.FAdd && !isSum(in.Args[0]):
		before = in.Args[1:]
	case in.Op == ir.FAdd, in.Op == ir.FSub:
		before = in.Args[:1]
	case in.Op == ir.FMA:
		before = in.Args[2:]
	case in.Op == ir.Select:
		before = in.Args[1:]
	case in.Op == ir.If, in.Op == ir.Block:
		for _, jump := range in.Jumps {
			before = append(before, jump.Args[r.Position[v.ID]])
		}
	case in.Op == ir.Loop && len(in.Jumps) == 1:
		given := in.Jumps[0].Args
		inner := given[r.Position[v.ID]]
		if once := slices.Index(given, inner) == r.Position[v.ID] && !slices.Contains(given[r.Position[v.ID]+1:], inner); once && inner.Def == in && inner.Param {
			before = []*ir.Value{in.Args[r.Position[inner.ID]]}
		}
	}
	if slices.ContainsFunc(before, func(v *ir.Value) bool { return !isSum(v) }) {
		return nil
	}
	return before
}

// depthOf returns how many of the loops lie around an instruction.
func (r *reverser) depthOf(c *contraction, in *ir.Instr) int {
	return slices.Index(c.loops, r.scope(in)) + 1
}

// keepsShadow reports whether the adjoint of a write can read its shadow as that is before the For, any number of times.
func (r *reverser) keepsShadow(c *contraction, w *access) bool {
	if !w.Op.Accesses() || !r.isActive(w.Args[2]) {
		return w.Op.Accesses()
	}
	if w.Op == ir.Store && !r.owns(w, isWrite) {
		return false
	}
	return !slices.ContainsFunc(r.rivals(w, anyAccess), func(a *access) bool {
		if !a.active || a.Op != ir.Load && a.Op != ir.Store || !a.follows(w) {
			return false
		}
		// It follows only in another round, and that has another cell.
		own := r.ownAxes(c, a)
		return a.number > w.number || r.numbers.Of(a.Args[0]) != r.numbers.Of(w.Args[0]) || len(own) < len(c.loop.Params)+r.depthOf(c, a.Instr)
	})
}

// axesOf lists the axes that a value varies along, with those that step through memory last.
// It fails unless the value can be computed from them alone, at any point of the box.
func (r *reverser) axesOf(c *contraction, v *ir.Value, loads bool) (axes []int, ok bool) {
	seen := map[*ir.Value]bool{}
	var walk func(v *ir.Value) bool
	walk = func(v *ir.Value) bool {
		if axis := slices.Index(c.axes, v); axis >= 0 {
			axes = append(slices.DeleteFunc(axes, func(other int) bool { return other == axis }), axis)
			return true
		}
		if seen[v] || !r.isInside(v, c.loop) {
			return true
		}
		seen[v] = true
		in, args := v.Def, primalArgs(v.Def)
		if in.Op == ir.Add {
			args = nil
			direct, rest := r.numbers.Affine(v).Split(func(v *ir.Value) bool { return slices.Contains(c.axes, v) })
			for _, t := range slices.Concat(rest.Terms, direct.Terms) {
				args = append(args, t.Value)
			}
			args = slices.Concat(in.Args, args)
		}
		a := r.accessOf[in.ID]
		readable := in.IsRepeatable() || loads && in.Op == ir.Load && !r.plan.isSpoilt(a)
		return !v.Param && (in.Op.IsPure() || in.Op.IsMark() || readable && r.isCertain(in)) && !slices.ContainsFunc(args, func(v *ir.Value) bool { return !walk(v) })
	}
	ok = walk(v)
	return axes, ok
}

// ownAxes returns the axes of an access's cell, if no two of their points have the same cell.
func (r *reverser) ownAxes(c *contraction, a *access) []int {
	own, ok := r.axesOf(c, a.Args[0], false)
	if !ok || !a.isCell() || len(own) == 0 || !a.Args[1].IsConst() || !r.isInvariant(a.field, c.loop) || r.slabsAlong(c, own, a) == nil {
		return nil
	}
	return own
}

func (r *reverser) slabsAlong(c *contraction, axes []int, a *access) []analysis.Slab {
	space := r.space(c.loop)
	space.For = &ir.Instr{}
	for _, axis := range axes {
		extent := r.I64(math.MaxInt64) // as no row is that long, a counter that starts late is not row-major
		if depth := axis - len(c.loop.Params); depth < 0 {
			extent = c.loop.Args[axis]
		} else if counted := r.plan.counted[c.loops[depth]]; c.loops[depth].Args[counted.param].IsInt(0) && !counted.Inclusive {
			extent = counted.Bound
		}
		space.For.Params, space.For.Args = append(space.For.Params, c.axes[axis]), append(space.For.Args, extent)
	}
	indices, _ := r.coordinates(a)
	return space.Slabs(indices, 1)
}

// transpose adds a load to a group, if points share it.
func (r *reverser) transpose(c *contraction, a *access) {
	own, depth := r.ownAxes(c, a), r.depthOf(c, a.Instr)
	if own == nil && depth > 0 {
		r.shift(c, a)
	}
	if own == nil || depth == 0 || len(own) > 4 || len(own) == len(c.axes) || !r.isCertain(a.Instr) ||
		slices.ContainsFunc(r.rivals(a, isWrite), func(w *access) bool { return w.active }) {
		return
	}
	meets := func(b *access) bool {
		return r.overlap(a, b) && !slices.EqualFunc(r.slabsAlong(c, own, a), r.slabsAlong(c, own, b), analysis.Slab.Separates)
	}
	for _, g := range c.groups {
		if g.shifts == nil && g.depth == depth && slices.Equal(g.own, own) && !slices.ContainsFunc(g.loads, meets) {
			g.loads = append(g.loads, a)
			return
		}
	}
	c.groups = append(c.groups, &transposed{loads: []*access{a}, own: own, depth: depth})
}

// findFactors looks for the slopes that are cheap to test beforehand. Zero times a finite one needs no test of its own.
func (r *reverser) findFactors(c *contraction) {
	c.loops[0].Regions[0].Walk(func(in *ir.Instr) {
		if in.Op != ir.FMul && in.Op != ir.FMA || !r.isActive(in.Result()) || !r.isCertain(in) {
			return
		}
		for i, v := range in.Args[:2] {
			axes, ok := r.axesOf(c, v, true)
			if ok && !v.IsConst() && r.isActive(in.Args[1-i]) && len(axes) <= 4 && len(axes) < len(c.loop.Params)+r.depthOf(c, in) && !slices.Contains(c.factors, v) {
				c.factors = append(c.factors, v)
			}
		}
	})
}

// undoContraction calls otherwise to emit the way back that is always right.
func (r *reverser) undoContraction(c *contraction, captured []*ir.Value, otherwise func()) {
	suits := r.If(r.AllPositive(r.Values(c.loop.Args)), ir.Give(func() *ir.Value {
		r.measureAxes(c)
		return r.If(r.isShort(c), ir.Give(func() *ir.Value { return r.areFinite(c) }), ir.Give(func() *ir.Value { return r.Bool(false) }))[0]
	}), ir.Give(func() *ir.Value { return r.Bool(false) }))
	if r.Dead() {
		return
	}
	r.If(suits[0], ir.Do(func() {
		r.measureAxes(c)
		r.stencils, r.finite, r.middle = &stencils{taps: map[*ir.Instr]*tap{}}, c.factors, c.middle
		for _, g := range c.groups {
			for _, a := range g.loads {
				r.stencils.taps[a.Instr] = &g.tap
			}
		}
		for _, g := range c.groups {
			if g.shifts != nil {
				r.gatherShifted(c, g, captured)
			} else {
				r.sumAlong(c, g, captured)
			}
		}
		r.eachIteration(c.loop, func() { r.undoIteration(c.loop, captured) })
		if r.stencils, r.finite, r.middle = nil, nil, nil; c.middle != nil {
			r.undoAround(c.middle, captured)
		}
	}), ir.Do(func() {
		r.Rare(ir.Seldom)
		otherwise()
	}))
}

func (r *reverser) measureAxes(c *contraction) {
	c.starts, c.extents = r.box(c.loop)
	emitted := map[*ir.Value]bool{}
	for _, loop := range c.loops {
		counted := r.plan.counted[loop]
		first, bound := r.outside(c.loop, loop.Args[counted.param], emitted), r.outside(c.loop, counted.Bound, emitted)
		c.starts, c.extents = append(c.starts, first), append(c.extents, counted.rounds(r.Builder, first, bound))
	}
	if m := c.middle; m != nil {
		m.rounds = map[*ir.Value][2]*ir.Value{}
		for axis := len(c.loop.Params); axis < len(c.axes); axis++ {
			m.rounds[c.axes[axis]] = [2]*ir.Value{c.starts[axis], r.Op(ir.Add, c.starts[axis], r.Op(ir.Add, c.extents[axis], r.I64(-1)))}
		}
		r.measure(m)
		copy(c.starts, m.first)
		copy(c.extents, m.size)
	}
}

// isShort tells whether the box has some point, and each group's sums are short enough.
func (r *reverser) isShort(c *contraction) *ir.Value {
	short := r.AllPositive(c.extents)
	for _, g := range c.groups {
		cells, terms := r.I64(1), r.I64(1)
		for axis, n := range c.extents {
			product := &terms
			if slices.Contains(g.own, axis) {
				product = &cells
			}
			if g.inPieces && axis == 0 {
				cells, n = r.I64(longSum), r.Op(ir.SMin, n, r.I64(c.piece()))
			}
			*product = r.Op(ir.SMin, r.Op(ir.Mul, *product, r.Op(ir.SMin, n, r.I64(longSum+1))), r.I64(longSum+1))
		}
		most := r.Op(ir.SMin, r.Op(ir.SMax, r.Op(ir.Mul, cells, r.I64(4)), r.I64(shortSum)), r.I64(longSum))
		short = r.Op(ir.And, r.Op(ir.And, short, r.isNarrow(c, g)), r.Op(ir.Not, r.Op(ir.SLt, most, terms)))
	}
	return short
}

// piece returns how much of the For's first axis one iteration sums, for a group that is inPieces.
func (c *contraction) piece() int64 {
	if len(c.loop.Params) == 1 {
		return pieceLength
	}
	return 1
}

// along emits a For over some axes, or with none its body alone. That gets their indices from zero.
func (r *reverser) along(c *contraction, axes []int, body func(indices []*ir.Value)) {
	if len(axes) == 0 {
		body(nil)
		return
	}
	var extents []*ir.Value
	for _, axis := range axes {
		extents = append(extents, c.extents[axis])
	}
	r.For(extents, func(_ *ir.Instr, indices []*ir.Value) { body(indices) })
}

// valueAt emits a value at the point that has those indices along some axes.
func (r *reverser) valueAt(c *contraction, v *ir.Value, axes []int, indices []*ir.Value) *ir.Value {
	emitted := map[*ir.Value]bool{}
	for i, axis := range axes {
		r.Bind(c.axes[axis:], r.Op(ir.Add, indices[i], c.starts[axis]))
		emitted[c.axes[axis]] = true
	}
	return r.outside(c.loop, v, emitted)
}

func (r *reverser) areFinite(c *contraction) *ir.Value {
	wild := r.Variable(r.I32(0))
	for _, factor := range c.factors {
		axes, _ := r.axesOf(c, factor, true)
		r.along(c, axes, func(indices []*ir.Value) {
			v := r.valueAt(c, factor, axes, indices)
			wild.Reduce(abi.Or, r.Convert(ir.ZExt, isNonZero(r.Builder, r.Op(ir.FSub, v, v)), ir.I32))
		})
	}
	return r.IsZero(wild.Get())
}

// openGroup starts the sums of one cell, and returns what ends the group's turn.
func (r *reverser) openGroup(c *contraction, g *transposed) (end func()) {
	r.tap, r.pinned, r.stencils.sums = &g.tap, map[*ir.Instr]*ir.Value{}, map[*ir.Instr]*cellSum{}
	for _, loop := range c.loops {
		r.pinned[loop] = nil
	}
	for _, a := range g.loads {
		sum := r.Variable(r.nothing(a.AccessType()))
		r.stencils.sums[a.Instr] = &cellSum{a, r.Variable(r.Bool(false)), map[int64]ir.Variable{a.Args[1].Int(): sum}}
	}
	return func() { r.tap, r.pinned, r.stencils.sums = nil, nil, nil }
}

// placeAt chooses the iteration or the round, counted from the box's first, that is gone back through.
func (r *reverser) placeAt(c *contraction, axis int, index *ir.Value) {
	if depth := axis - len(c.loop.Params); depth >= 0 {
		r.pinned[c.loops[depth]] = index
	} else {
		r.Bind(c.axes[axis:], r.Op(ir.Add, index, c.starts[axis]))
	}
}

// sumAlong emits the For of a group.
func (r *reverser) sumAlong(c *contraction, g *transposed, captured []*ir.Value) {
	first := r.firstWord(c.loop)
	// cell sums along the first axis from lo up to hi, unless that is its own.
	cell := func(indices []*ir.Value, lo, hi *ir.Value) {
		defer r.openGroup(c, g)()
		var from func(axis int)
		from = func(axis int) {
			place := func(index *ir.Value) {
				r.placeAt(c, axis, index)
				from(axis + 1)
			}
			switch i := slices.Index(g.own, axis); {
			case axis == len(c.loop.Params)+g.depth:
				r.inFrame(c.loop, first, func() { r.undoIteration(c.loop, captured) })
			case i >= 0:
				place(indices[i])
			case axis > 0:
				r.Count(r.I64(0), c.extents[axis], place)
			case g.inPieces && c.piece() == 1:
				place(lo)
			default:
				r.Count(lo, hi, place)
			}
		}
		from(0)
		for _, a := range g.loads {
			r.Pos = a.Pos
			r.valueAt(c, a.Args[0], g.own, indices)
			r.blameShadow(a.Instr)
			if sum := r.stencils.sums[a.Instr].members[a.Args[1].Int()].Get(); g.inPieces {
				r.write(ir.Reduce, int64(abi.FAdd), a.Instr, sum)
			} else {
				r.write(ir.Store, 0, a.Instr, r.sum(r.load(a.Instr), sum))
			}
		}
	}
	if !g.inPieces {
		r.along(c, g.own, func(indices []*ir.Value) { cell(indices, r.I64(0), c.extents[0]) })
		return
	}
	piece := r.I64(c.piece())
	r.For([]*ir.Value{r.Op(ir.SDiv, r.Op(ir.Add, c.extents[0], r.I64(c.piece()-1)), piece)}, func(_ *ir.Instr, number []*ir.Value) {
		lo := r.Op(ir.Mul, number[0], piece)
		var each func(indices []*ir.Value)
		each = func(indices []*ir.Value) {
			if len(indices) == len(g.own) {
				cell(indices, lo, r.Op(ir.SMin, r.Op(ir.Add, lo, piece), c.extents[0]))
			} else {
				r.Count(r.I64(0), c.extents[g.own[len(indices)]], func(i *ir.Value) { each(append(indices, i)) })
			}
		}
		each(nil)
	})
}
