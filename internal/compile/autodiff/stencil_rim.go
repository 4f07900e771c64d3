package autodiff

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
)

// Where indices are clamped, wrapped or mirrored, a For is cut in two. In its middle, a box, they are plain shifts, and are gathered.
// The iterations of the rim around that add to their cells, in phases in which no two threads meet. Along each axis a thread
// has either both ends, or a block of the middle that is wider than the stencil, while the blocks beside it wait for another phase.
// A flat index, y*w + x, is taken apart. Nothing keeps its edges within their rows, so its rim adds with atomics.

// middle is the box of a For's iterations in which some loads are taps.
type middle struct {
	space analysis.Space
	// loads has their indices there.
	loads   map[*ir.Instr][]analysis.Affine
	edges   map[*ir.Value]analysis.Affine
	margins [][]analysis.Affine // by axis
	// reach is, by axis, the most by which the taps on one field lie apart.
	reach []int64
	// pitches has the lengths of the rows of flat indices, and limits has them by the axis that runs along those rows.
	pitches map[*ir.Instr][]*ir.Value
	limits  [][]*ir.Value
	// rounds has the first and last values of the counters that margins may have.
	rounds map[*ir.Value][2]*ir.Value

	// first and size are the box, once it has been emitted.
	first, size []*ir.Value
}

func (m *middle) has(load *ir.Instr) bool { return m != nil && m.loads[load] != nil }

func (m *middle) pitchesOf(load *ir.Instr) []*ir.Value {
	if m == nil {
		return nil
	}
	return m.pitches[load]
}

func newMiddle(space analysis.Space) *middle {
	axes := len(space.For.Params)
	return &middle{
		space: space, loads: map[*ir.Instr][]analysis.Affine{}, edges: map[*ir.Value]analysis.Affine{}, pitches: map[*ir.Instr][]*ir.Value{},
		margins: make([][]analysis.Affine, axes), reach: make([]int64, axes), limits: make([][]*ir.Value, axes),
	}
}

// findMiddle returns nil if a For has no edges that it can cut off.
func (r *reverser) findMiddle(loop *ir.Instr, loads []*access) *middle {
	if overOf(loop) != nil {
		return nil
	}
	axes, m := len(loop.Params), newMiddle(r.space(loop))
	indices, slabs, pitches := map[*access][]analysis.Middle{}, map[*access][]analysis.Slab{}, map[*access][]*ir.Value{}
	for _, a := range loads {
		indices[a], pitches[a] = r.middleOf(a)
		slabs[a] = r.slabsInMiddle(loop, indices[a], pitches[a] != nil)
	}
	same := func(v, w *ir.Value) bool { return r.numbers.Of(v) == r.numbers.Of(w) }
	reaches := map[*access][]int64{}
	for _, a := range loads {
		reaches[a] = make([]int64, axes)
		for _, b := range r.rivals(a, isActiveLoad) {
			if slabs[a] == nil || !slices.EqualFunc(slabs[a], slabs[b], analysis.Slab.Parallel) || !slices.EqualFunc(pitches[a], pitches[b], same) {
				reaches[a] = nil
				break
			}
			for axis, s := range slabs[a] {
				reaches[a][axis] = max(reaches[a][axis], s.Hi-slabs[b][axis].Lo, slabs[b][axis].Hi-s.Lo)
			}
		}
	}
	// Where the middle may be small, as in x[i%n], the rim would leave all the work to one thread.
	unfit := func(a *access) bool {
		return reaches[a] == nil || slices.Max(reaches[a]) > familyWidth || slices.ContainsFunc(indices[a], func(index analysis.Middle) bool {
			return slices.ContainsFunc(index.Margins, func(margin analysis.Affine) bool {
				return reaches[a][m.space.IndexOf(margin)] == 0 && !m.isAtAnEnd(margin)
			})
		})
	}
	// What an unfit load adds may land on any thread's cells, so its rivals are unfit too.
	left := slices.DeleteFunc(slices.Clone(loads), func(a *access) bool { return !unfit(a) })
	for i := 0; i < len(left); i++ {
		left = append(left, r.rivals(left[i], func(b *access) bool { return isActiveLoad(b) && !slices.Contains(left, b) })...)
	}
	for _, a := range loads {
		if slices.Contains(left, a) {
			continue
		}
		m.add(a, indices[a], reaches[a])
		for axis, s := range slabs[a] {
			if pitches[a] != nil && s.Axis > 0 {
				m.pitches[a.Instr], m.limits[axis] = pitches[a], append(m.limits[axis], pitches[a][s.Axis-1])
			}
		}
	}
	if len(m.edges) == 0 {
		return nil
	}
	return m
}

// maxPitch keeps the products of a flat index from wrapping.
const maxPitch = 1 << 30

// middleOf returns a load's indices. Those of a flat one have pitches between them.
func (r *reverser) middleOf(a *access) (indices []analysis.Middle, pitches []*ir.Value) {
	loop, written := r.parallel[a.ID], a.Args[0].Def.Args[1:]
	if len(written) == 1 && !slices.ContainsFunc(r.rivals(a, isWrite), func(w *access) bool { return w.active }) {
		return r.takeApart(loop, written[0], len(loop.Params))
	}
	for _, index := range written {
		indices = append(indices, r.space(loop).Middle(index))
	}
	return indices, nil
}

// takeApart returns up to so many indices that make a flat one, as row*pitch + column.
func (r *reverser) takeApart(loop *ir.Instr, index *ir.Value, axes int) (indices []analysis.Middle, pitches []*ir.Value) {
	m := r.space(loop).Middle(index)
	for i, t := range m.Terms {
		if axes == 1 || t.Coeff != 1 || t.Value.Op() != ir.Mul || r.isInvariant(t.Value, loop) {
			continue
		}
		if side := slices.IndexFunc(t.Value.Def.Args, func(v *ir.Value) bool { return r.isFixedIn(v, loop) }); side >= 0 {
			indices, pitches = r.takeApart(loop, t.Value.Arg(1-side), axes-1)
			m.Affine = m.Plus(analysis.Affine{Terms: m.Terms[i : i+1]}, -1)
			return append(indices, m), append(pitches, t.Value.Arg(side))
		}
	}
	return []analysis.Middle{m}, nil
}

// slabsInMiddle returns the slabs of some indices if each depends on its own axis alone. Those of a flat one must be shifts.
func (r *reverser) slabsInMiddle(loop *ir.Instr, indices []analysis.Middle, flat bool) []analysis.Slab {
	space := r.space(loop)
	var forms []analysis.Affine
	for _, m := range indices {
		forms = append(forms, m.Affine)
		for _, margin := range m.Margins {
			if slices.ContainsFunc(margin.Terms, func(t analysis.Term) bool { return !r.isForeseen(t.Value, loop) }) {
				return nil
			}
		}
	}
	slabs := space.Slabs(forms, 1)
	for axis, s := range slabs {
		_, varying := s.Base.Split(space.IsInvariant)
		if len(varying.Terms) > 0 || flat && (s.Stride != 1 || len(indices) != len(slabs)) ||
			slices.ContainsFunc(indices[s.Axis].Margins, func(margin analysis.Affine) bool { return space.IndexOf(margin) != axis }) {
			return nil
		}
	}
	return slabs
}

// isAtAnEnd reports whether a margin cuts off only a few of the For's iterations.
func (m *middle) isAtAnEnd(margin analysis.Affine) bool {
	axis := m.space.IndexOf(margin)
	index := m.space.For.Params[axis]
	_, least := margin.Split(func(v *ir.Value) bool { return v == index || v.Op() == ir.Origin })
	if step := margin.Coeff(index); step < 0 {
		least = least.Plus(m.space.Numbers.Affine(m.space.For.Args[axis]), step)
	}
	return len(least.Terms) == 0 && least.Const >= -familyWidth
}

func (m *middle) add(a *access, indices []analysis.Middle, reach []int64) {
	for _, index := range indices {
		m.loads[a.Instr] = append(m.loads[a.Instr], index.Affine)
		for _, edge := range index.Edges {
			m.edges[edge.Value] = edge.Affine
		}
		for _, margin := range index.Margins {
			if axis := m.space.IndexOf(margin); !slices.ContainsFunc(m.margins[axis], margin.Equal) {
				m.margins[axis] = append(m.margins[axis], margin)
			}
		}
	}
	for axis, n := range reach {
		m.reach[axis] = max(m.reach[axis], n)
	}
}

// measure emits the box, in a For that has some iteration.
func (r *reverser) measure(m *middle) {
	loop, emitted := m.space.For, map[*ir.Value]bool{}
	m.first, m.size = nil, nil
	for axis, margins := range m.margins {
		n, modest := r.Value(loop.Args[axis]), r.Bool(true)
		first, end := r.I64(0), n
		for _, margin := range margins {
			_, rest := margin.Split(func(v *ir.Value) bool { return v == loop.Params[axis] })
			start := addTerms(r.Builder, r.I64(rest.Const), rest, func(v *ir.Value) *ir.Value {
				switch ends, isCounter := m.rounds[v]; {
				case !isCounter:
					v = r.outside(loop, v, emitted)
				case rest.Coeff(v) > 0:
					v = ends[0]
				default:
					v = ends[1]
				}
				modest = r.Op(ir.And, modest, r.Op(ir.And, r.Op(ir.SLt, r.I64(-analysis.MaxMarginTerm), v), r.Op(ir.SLt, v, r.I64(analysis.MaxMarginTerm))))
				return v
			})
			if step := margin.Coeff(loop.Params[axis]); step > 0 {
				first = r.Op(ir.SMax, first, r.Op(ir.SDiv, r.Op(ir.Sub, r.I64(step-1), start), r.I64(step)))
			} else {
				end = r.Op(ir.SMin, end, r.Op(ir.SDiv, r.Op(ir.Sub, start, r.I64(step)), r.I64(-step)))
			}
		}
		size := r.Op(ir.SMax, r.Op(ir.Sub, r.Op(ir.SMax, end, r.I64(0)), first), r.I64(0))
		for _, pitch := range m.limits[axis] {
			// The taps of one row must not reach into the next.
			pitch = r.outside(loop, pitch, emitted)
			modest = r.Op(ir.And, modest, r.Op(ir.And, r.Op(ir.ULt, pitch, r.I64(maxPitch)), r.Op(ir.SLt, size, r.Op(ir.Add, pitch, r.I64(1-m.reach[axis])))))
		}
		m.first, m.size = append(m.first, first), append(m.size, r.Op(ir.Select, modest, size, r.I64(0)))
	}
}

// box returns the iterations that are being gone back through: all of a For's, or its middle.
func (r *reverser) box(loop *ir.Instr) (first, size []*ir.Value) {
	if r.middle != nil {
		return r.middle.first, r.middle.size
	}
	return slices.Repeat([]*ir.Value{r.I64(0)}, len(loop.Args)), r.Values(loop.Args)
}

// undoAround goes back through the iterations that are not in the middle, with atomics.
func (r *reverser) undoAround(m *middle, captured []*ir.Value) {
	loop := m.space.For
	frames := r.firstWord(loop)
	r.For(r.Values(loop.Args), func(_ *ir.Instr, indices []*ir.Value) {
		inside := r.Bool(true)
		for axis, index := range indices {
			inside = r.Op(ir.And, inside, r.Op(ir.ULt, r.Op(ir.Sub, index, m.first[axis]), m.size[axis]))
		}
		r.Bind(loop.Params, indices...)
		r.If(inside, nil, ir.Do(func() {
			r.Rare(ir.Seldom) // so few are not worth a private copy of the field
			r.inFrame(loop, frames, func() { r.undoIteration(loop, captured) })
		}))
	})
}

// classes returns how many kinds of share a thread can have along an axis. The first, if the axis has margins, is its ends.
func (m *middle) classes(axis int) (ends, colours int64) {
	return min(int64(len(m.margins[axis])), 1), min(m.reach[axis], 1) + 1
}

// undoRim goes back through the iterations that are not in the middle.
func (r *reverser) undoRim(m *middle, captured []*ir.Value) {
	loop, phases := m.space.For, int64(1)
	for axis := range loop.Params {
		ends, colours := m.classes(axis)
		phases *= ends + colours
	}
	frames := r.firstWord(loop)
	r.Count(r.I64(0), r.I64(phases), func(phase *ir.Value) {
		var shares []share
		threads, onRim := r.I64(1), r.Bool(false)
		for axis := range loop.Params {
			var s share
			s, phase = r.shareOf(m, axis, phase)
			shares, threads, onRim = append(shares, s), r.Op(ir.Mul, threads, s.count), r.Op(ir.Or, onRim, s.isEnds)
		}
		r.For([]*ir.Value{r.Op(ir.Select, onRim, threads, r.I64(0))}, func(_ *ir.Instr, thread []*ir.Value) {
			// That is always so, in a form that no pass sees through. The rare arm keeps this code, whose lanes would lie far apart, scalar.
			r.If(r.Op(ir.ULt, thread[0], threads), ir.Do(func() {
				r.Rare(ir.Seldom)
				r.eachInShares(m, shares, thread[0], func() { r.inFrame(loop, frames, func() { r.undoIteration(loop, captured) }) })
			}), nil)
		})
	})
}

// share says what the threads of a phase have along one axis: count of them have a block each, or one has the ends.
type share struct {
	isEnds, count, colour *ir.Value
	width, step           int64
}

// shareOf takes one digit from the number of a phase.
func (r *reverser) shareOf(m *middle, axis int, phase *ir.Value) (s share, rest *ir.Value) {
	ends, colours := m.classes(axis)
	class := r.Op(ir.URem, phase, r.I64(ends+colours))
	s.width = max(m.reach[axis], 1)
	s.isEnds, s.colour, s.step = r.Op(ir.SLt, class, r.I64(ends)), r.Op(ir.Sub, class, r.I64(ends)), colours*s.width
	blocks := r.Op(ir.SDiv, r.Op(ir.Add, r.Op(ir.Sub, m.size[axis], r.Op(ir.Mul, s.colour, r.I64(s.width))), r.I64(s.step-1)), r.I64(s.step))
	s.count = r.Op(ir.Select, s.isEnds, r.Op(ir.SMin, r.Op(ir.Sub, r.Value(m.space.For.Args[axis]), m.size[axis]), r.I64(1)), blocks)
	return s, r.Op(ir.UDiv, phase, r.I64(ends+colours))
}

// eachInShares binds the For's indices to each iteration of a thread's shares, which are of the first axes.
func (r *reverser) eachInShares(m *middle, shares []share, thread *ir.Value, body func()) {
	if len(shares) == 0 {
		body()
		return
	}
	axis, loop := len(shares)-1, m.space.For
	s, first, size := shares[axis], m.first[axis], m.size[axis]
	block, others := thread, thread
	if axis > 0 {
		block, others = r.Op(ir.URem, thread, s.count), r.Op(ir.UDiv, thread, s.count)
	}
	start := r.Op(ir.Add, r.Op(ir.Mul, block, r.I64(s.step)), r.Op(ir.Mul, s.colour, r.I64(s.width)))
	length := r.Op(ir.Select, s.isEnds, r.Op(ir.Sub, r.Value(loop.Args[axis]), size), r.Op(ir.SMin, r.Op(ir.Sub, size, start), r.I64(s.width)))
	r.Count(r.I64(0), length, func(i *ir.Value) {
		atEnds := r.Op(ir.Select, r.Op(ir.SLt, i, first), i, r.Op(ir.Add, i, size))
		r.Bind(loop.Params[axis:], r.Op(ir.Select, s.isEnds, atEnds, r.Op(ir.Add, r.Op(ir.Add, first, start), i)))
		r.eachInShares(m, shares[:axis], others, body)
	})
}
