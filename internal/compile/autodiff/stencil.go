package autodiff

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
)

// In a stencil several iterations load one cell, so their adjoints would all add to it. Instead a
// For over the cells gathers: for each tap it goes back through the iteration that loaded the cell there.
//
//	for i { y[i] = f(x[i-1], x[i+1]) }  =>  for c { dx[c] += tap 1 of iteration c+1; dx[c] += tap 2 of iteration c-1 }; for i { dy[i] = 0 }
//
// A tap that is not a shift of the For's indices, such as x[2*i+1] or x[(y-1)*w+x], has a For like the original to itself.
// An index with an edge that findMiddle cannot cut off is gathered wherever that changes nothing, and scattered elsewhere.

const (
	// familyWidth is the span of the offsets that one For gathers, and so the most by which it is longer.
	familyWidth = 64
	// maxGathered bounds the instructions that a For's taps add up to.
	maxGathered = 200_000
)

// tap is the loads at one distance from the iteration.
type tap struct {
	// slabs has one for each index of the For. Those of each load are in own, and may differ by the origins of fields.
	slabs []analysis.Slab
	own   map[*ir.Instr][]analysis.Slab
	// usual has each load's indices, as they are away from the edges.
	usual map[*ir.Instr][]analysis.Affine
	// doubtful has the axes along which a load's index may be another.
	doubtful map[*ir.Instr][]int
}

type stencils struct {
	// families are the taps that one For can gather.
	families [][]*tap
	taps     map[*ir.Instr]*tap
	// middle, if there is one, is all that the families cover.
	middle *middle
	// sums is set while a family is gathered.
	sums map[*ir.Instr]*cellSum
}

func (s *stencils) tapOf(load *ir.Instr) *tap {
	if s == nil {
		return nil
	}
	return s.taps[load]
}

// remains reports whether the last For adds to the shadow of a load.
func (s *stencils) remains(a *access) bool {
	t := s.tapOf(a.Instr)
	return isActiveLoad(a) && (t == nil || !t.isExact(a.Instr))
}

func isActiveLoad(a *access) bool { return a.active && a.Op == ir.Load }

func (r *reverser) findStencils(loop *ir.Instr) *stencils {
	s := &stencils{taps: map[*ir.Instr]*tap{}}
	var shared []*access
	for _, a := range r.accesses {
		if r.parallel[a.ID] == loop && a.active && !r.isPrivate(a) {
			shared = append(shared, a)
		}
	}
	// Going back through a loop in segments uses its log up, so it cannot be done for each tap.
	if !r.readsShadowsFirst(shared) || r.plan.hasSegments(loop) {
		return s
	}
	loads := slices.DeleteFunc(shared, func(a *access) bool { return !isActiveLoad(a) || !a.isCell() || r.owns(a, isActiveLoad) })
	s.middle = r.findMiddle(loop, loads)
	count := 0
	for _, a := range loads {
		usual, slabs := r.tapSlabs(a, s.middle)
		scattered := func(b *access) bool { _, slabs := r.tapSlabs(b, s.middle); return slabs == nil }
		// The gradient of a cell that the iteration goes on to overwrite must be cleared before it is added to.
		overwrites := func(w *access) bool { return w.active && !r.differs(usual, w) }
		if slices.ContainsFunc(r.rivals(a, isActiveLoad), scattered) || slices.ContainsFunc(r.rivals(a, isWrite), overwrites) {
			continue
		}
		t := r.tapAt(s, a, slabs)
		if len(t.usual) == 0 {
			count++
		}
		t.usual[a.Instr], t.own[a.Instr], s.taps[a.Instr] = usual, slabs, t
		actual, _ := r.coordinates(a)
		for axis, index := range actual {
			if !index.Equal(usual[axis]) && !s.middle.has(a.Instr) {
				t.doubtful[a.Instr] = append(t.doubtful[a.Instr], axis)
			}
		}
	}
	if count*loop.Regions[0].Size() > maxGathered {
		return &stencils{}
	}
	return s
}

// readsShadowsFirst reports whether the adjoints of a For's writes can read their shadows as they are at its start, any number of times.
func (r *reverser) readsShadowsFirst(shared []*access) bool {
	for _, w := range shared {
		switch {
		case !w.writes:
		case !w.Op.Accesses(), w.Op == ir.Store && r.isActive(w.Args[2]) && !r.owns(w, isWrite):
			return false
		default:
			changes := func(a *access) bool { return (a.Op == ir.Load || a.Op == ir.Store) && a.follows(w) && r.overlap(a, w) }
			if slices.ContainsFunc(shared, changes) {
				return false
			}
		}
	}
	return true
}

// differs reports whether a cell with those indices is sure not to be the one that w writes in the same iteration.
func (r *reverser) differs(indices []analysis.Affine, w *access) bool {
	loop := r.parallel[w.ID]
	written, _ := r.coordinates(w)
	for axis, index := range indices {
		_, unsteady := index.Split(func(v *ir.Value) bool { return v.Def == loop || r.isInvariant(v, loop) })
		if gap, ok := index.Gap(written[axis]); ok && gap != 0 && len(unsteady.Terms) == 0 {
			return true
		}
	}
	return false
}

// tapSlabs returns the usual indices of a load, and slabs if no two iterations have the same.
func (r *reverser) tapSlabs(a *access, m *middle) (usual []analysis.Affine, slabs []analysis.Slab) {
	space := r.space(r.parallel[a.ID])
	if m.has(a.Instr) {
		return m.loads[a.Instr], space.Slabs(m.loads[a.Instr], 1)
	}
	for _, index := range a.Args[0].Def.Args[1:] {
		for likeliest := range space.Usual(index, 0) {
			usual = append(usual, likeliest)
			break
		}
	}
	return usual, space.Slabs(usual, 1)
}

// tapAt returns the tap with those slabs. Unless the For can be shifted, each is a family of its own.
func (r *reverser) tapAt(s *stencils, a *access, slabs []analysis.Slab) *tap {
	loop := r.parallel[a.ID]
	shifts := overOf(loop) == nil && !slices.ContainsFunc(slabs, func(s analysis.Slab) bool { return !r.space(loop).IsShift(s) })
	isOrigin := func(v *ir.Value) bool { return v.Op() == ir.Origin }
	near := func(x, y analysis.Slab) bool {
		_, x.Base = x.Base.Split(isOrigin)
		_, y.Base = y.Base.Split(isOrigin)
		return x.Parallel(y) && x.Hi-x.Lo == y.Hi-y.Lo && (x.Lo == y.Lo || shifts && abs(x.Lo-y.Lo) <= familyWidth/2)
	}
	rivals := r.rivals(a, isActiveLoad)
	clashes := func(t *tap) bool {
		return slices.ContainsFunc(rivals, func(b *access) bool {
			return t.own[b.Instr] != nil && !slices.EqualFunc(t.own[b.Instr], slabs, analysis.Slab.Parallel)
		})
	}
	t := &tap{slabs: slabs, own: map[*ir.Instr][]analysis.Slab{}, usual: map[*ir.Instr][]analysis.Affine{}, doubtful: map[*ir.Instr][]int{}}
	for i, family := range s.families {
		if !slices.EqualFunc(family[0].slabs, slabs, near) || slices.ContainsFunc(family, clashes) {
			continue
		}
		for _, known := range family {
			if slices.EqualFunc(known.slabs, slabs, func(x, y analysis.Slab) bool { return x.Lo == y.Lo }) {
				return known
			}
		}
		s.families[i] = append(family, t)
		return t
	}
	s.families = append(s.families, []*tap{t})
	return t
}

func (t *tap) isExact(load *ir.Instr) bool { return t.doubtful[load] == nil }

// hits tells whether a load's indices are the usual ones.
func (t *tap) hits(r *reverser, load *ir.Instr) *ir.Value {
	all := r.Bool(true)
	for _, axis := range t.doubtful[load] {
		usual := t.usual[load][axis]
		index := addTerms(r.Builder, r.I64(usual.Const), usual, r.Value)
		all = r.Op(ir.And, all, r.Op(ir.Eq, r.Value(load.Args[0].Arg(1+axis)), index))
	}
	return all
}

// gather emits a For over the cells that a family's taps load.
func (r *reverser) gather(loop *ir.Instr, taps []*tap, captured []*ir.Value) {
	corner, extents := r.box(loop)
	first := r.firstWord(loop)
	lowest, wider := make([]int64, len(extents)), make([]*ir.Value, len(extents))
	for i, n := range extents {
		lo, hi := taps[0].slabs[i].Lo, taps[0].slabs[i].Lo
		for _, t := range taps {
			lo, hi = min(lo, t.slabs[i].Lo), max(hi, t.slabs[i].Lo)
		}
		lowest[i], wider[i] = lo, r.Op(ir.Add, n, r.I64(hi-lo))
	}
	r.For(wider, func(_ *ir.Instr, cell []*ir.Value) {
		var sums []*cellSum
		r.stencils.sums, sums = r.openSums(loop, taps)
		for _, t := range taps {
			r.tap = t
			exists := r.Bool(true)
			for i, n := range extents {
				index := r.Op(ir.Add, cell[i], r.I64(lowest[i]-t.slabs[i].Lo))
				exists = r.Op(ir.And, exists, r.Op(ir.And, r.Op(ir.Not, r.Op(ir.SLt, index, r.I64(0))), r.Op(ir.SLt, index, n)))
				r.Bind(loop.Params[i:], r.Op(ir.Add, index, corner[i]))
			}
			r.If(exists, ir.Do(func() { r.inFrame(loop, first, func() { r.undoIteration(loop, captured) }) }), nil)
		}
		r.stencils.sums = nil
		past := make([]*ir.Value, len(cell))
		for i := range cell {
			past[i] = r.Op(ir.Add, r.Op(ir.Add, cell[i], corner[i]), r.I64(lowest[i]))
		}
		for _, s := range sums {
			r.closeSum(s, loop, r.stencils.tapOf(s.load.Instr).own[s.load.Instr], past)
		}
	})
}
