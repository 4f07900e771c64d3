package cpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
)

// walker emits one walk.
type walker struct {
	*spmd
	*walk
	loop     *ir.Instr
	shuttles []*shuttle
	// longest is the most rounds in a tile. The last takes the few that would be left.
	longest int64
	// seeds hold each lane's elements before the first round, and windows those of the current one, by place from the tail.
	seeds, windows map[*trail][]ir.Variable
	// written has, for a partial trail, the lanes that have stored to each place in the current round.
	written map[*trail][]ir.Variable
	// spacing is a guess at the bytes between rows, by their step.
	spacing map[int64]*ir.Value
	// column and breadth are the round's place in its tile, and that tile's rounds.
	column, breadth *ir.Value
}

func (s *spmd) walkRows(found *walk) {
	loop := found.loop
	s.remark(loop, "loop's rows are transposed in blocks")
	for _, t := range found.trails {
		if t.partial {
			s.remark(t.stores[0], "a tile of masks lets only some elements be stored")
		}
	}
	w := &walker{spmd: s, walk: found, loop: loop, seeds: map[*trail][]ir.Variable{}, windows: map[*trail][]ir.Variable{}}
	first, turns := s.shaped(loop.Args, loop.Params), s.takeTurns([]*ir.Instr{loop})
	resumed := s.Block(func(self *ir.Instr) []*ir.Value {
		require := func(cond *ir.Value) { s.BreakUnless(cond, self, first...) }
		if w.fewestLanes > 1 {
			require(s.Op(ir.SLt, s.I64(w.fewestLanes-1), s.Op(ir.PopCount, s.Op(ir.MaskBits, s.mask))))
		}
		w.allocate()
		rounds := s.Variable(s.I64(maxWalk))
		turns.each(func(lane *ir.Value) { rounds.Set(s.Op(ir.SMin, rounds.Get(), w.prepare(lane, require))) })
		if s.Dead() {
			return nil
		}
		return w.tiles(first, rounds.Get())
	})
	if s.Dead() {
		return
	}
	defer func(quiet bool) { s.quiet = quiet }(s.quiet)
	if s.quiet = true; w.scalarRest {
		w.finishInTurns(resumed, turns)
		return
	}
	s.resumed[loop] = resumed
	s.construct(loop)
}

func (w *walker) allocate() {
	for _, t := range w.trails {
		if !t.windowed {
			continue
		}
		zero := w.Zero(w.stored(t.element()))
		for place := t.tail; place <= t.head; place++ {
			w.windows[t] = append(w.windows[t], w.Variable(zero))
			if place < t.front(false) || t.step.Stride == 0 && t.isRead() {
				w.seeds[t] = append(w.seeds[t], w.Variable(zero))
			}
		}
		for i, needed := range []bool{t.isRead(), len(t.stores) > 0} {
			if t.tiled && needed {
				sh := w.shuttleFor(t, i == 1)
				sh.trails = append(sh.trails, t)
			}
		}
	}
	for _, sh := range w.shuttles {
		w.longest = max(w.longest, tileRounds+sh.columns-1)
	}
	for _, sh := range w.shuttles {
		sh.allocate()
	}
}

// prepare emits one lane's prelude, notes where its rows start, and returns its rounds.
func (w *walker) prepare(lane *ir.Value, require func(cond *ir.Value)) (rounds *ir.Value) {
	w.Bind(w.loop.Params, w.Values(w.loop.Args)...)
	holds := w.Bool(true)
	need := func(cond *ir.Value) { holds = w.Op(ir.And, holds, cond) }
	settle := func() {
		require(holds)
		holds = w.Bool(true)
	}
	last := func(first *ir.Value, step analysis.Uniformity) *ir.Value {
		return w.Op(ir.Add, first, w.Op(ir.Mul, w.Op(ir.Add, rounds, w.I64(-1)), w.I64(step.Stride)))
	}
	var widenings []*ir.Value
	for _, in := range w.prelude {
		switch {
		case in == w.Guard:
			rounds = w.rounds(w.Rewriter, maxWalk)
			need(w.Op(ir.SLt, w.I64(w.fewestRounds-1), rounds))
			settle()
		case in.Op == ir.Check && w.walk.Of(in.Args[0]) == analysis.Uniform:
			need(w.Value(in.Args[0]))
		case in.Op == ir.Check:
			index, limit := boundsOf(in.Args[0])
			x, y := w.Value(index), w.Value(limit)
			for _, at := range [][2]*ir.Value{{x, y}, {last(x, w.walk.Of(index)), last(y, w.walk.Of(limit))}} {
				inBounds := w.Op(ir.ULt, at[0], at[1])
				if in.Args[0].Op() == ir.Not {
					inBounds = w.Op(ir.Not, w.Op(ir.ULt, at[1], at[0]))
				}
				need(w.Op(ir.And, inBounds, w.Op(ir.SLt, w.I64(-1), at[1])))
			}
		case in.Op == ir.Load:
			settle()
			w.Region(&ir.Region{Instrs: []*ir.Instr{in}})
		default:
			if w.Copy(in); in.Op == ir.SExt && w.walk.Of(in.Result()).Stride != 0 {
				widenings = append(widenings, in.Result())
			}
		}
	}
	for _, v := range widenings {
		end := last(w.Value(v), w.walk.Of(v))
		need(w.Op(ir.Eq, end, w.Convert(ir.SExt, w.Convert(ir.Trunc, end, ir.I32), ir.I64)))
	}
	for _, t := range w.trails {
		if t.overreads {
			w.sizes.Note(w.Rewriter, t.root().Def)
			root, size := w.Convert(ir.Bitcast, w.Value(t.root()), ir.I64), w.sizes.Of(w.Rewriter, t.root())
			low, high := w.extent(t, rounds)
			need(w.Op(ir.Not, w.Op(ir.ULt, size, w.Op(ir.UMax, w.Op(ir.Sub, low, root), w.Op(ir.Sub, high, root)))))
		}
	}
	for _, pair := range w.overlaps {
		if !w.Interleaved[pair[0].root()] {
			need(w.leavesAlone(pair[0], pair[1], rounds))
		}
	}
	settle()
	for _, t := range w.trails {
		for i, seed := range w.seeds[t] {
			root, offset := t.root(), w.Op(ir.Add, w.Value(t.accesses[0].Args[1]), w.I64(t.bytes(t.tail+int64(i))))
			value := w.Load(t.element(), w.Value(root), w.laneOffset(root, offset, lane, t.element()), 0)
			w.Store(seed.Address, w.Op(ir.Mul, lane, w.I64(value.Type.Size())), value)
		}
	}
	for _, sh := range w.shuttles {
		sh.noteRows(lane)
	}
	return rounds
}

// start returns, as an integer, the address that is so many bytes past a trail's first access in the first round.
func (w *walker) start(t *trail, bytes int64) *ir.Value {
	root := w.Convert(ir.Bitcast, w.Value(t.root()), ir.I64)
	return w.Op(ir.Add, w.Op(ir.Add, root, w.Value(t.accesses[0].Args[1])), w.I64(bytes))
}

// extent returns the addresses that a trail covers, of which the second is past its end.
func (w *walker) extent(t *trail, rounds *ir.Value) (low, high *ir.Value) {
	if t.step.Varying {
		root, offsets := w.Convert(ir.Bitcast, w.Value(t.root()), ir.I64), t.accesses[0].Args[1].Range
		if !t.isInTable() {
			w.sizes.Note(w.Rewriter, t.root().Def)
			return root, w.Op(ir.Add, root, w.sizes.Of(w.Rewriter, t.root()))
		}
		return w.Op(ir.Add, root, w.I64(offsets.Min+t.reach.Min)), w.Op(ir.Add, root, w.I64(offsets.Max+t.reach.Max))
	}
	travel := func(step int64) *ir.Value { return w.Op(ir.Mul, w.Op(ir.Add, rounds, w.I64(-1)), w.I64(step)) }
	return w.Op(ir.Add, w.start(t, t.reach.Min), travel(min(t.step.Stride, 0))), w.Op(ir.Add, w.start(t, t.reach.Max), travel(max(t.step.Stride, 0)))
}

// leavesAlone tells whether another trail can be read early, and a written one be written late.
func (w *walker) leavesAlone(written, other *trail, rounds *ir.Value) *ir.Value {
	low, high := w.extent(written, rounds)
	otherLow, otherHigh := w.extent(other, rounds)
	apart := w.Op(ir.Not, w.Op(ir.And, w.Op(ir.SLt, low, otherHigh), w.Op(ir.SLt, otherLow, high)))
	if !written.tiled || !other.tiled || len(other.stores) > 0 || written.step != other.step || written.members() != other.members() {
		return apart
	}
	// A row may also be filtered in place, or be read a whole tile after it was written.
	step := written.step.Stride
	round := max(step, -step)
	lead := func(place int64) *ir.Value {
		return w.Op(ir.Mul, w.Op(ir.Sub, w.start(other, other.bytes(place)), w.start(written, written.bytes(written.front(true)))), w.I64(step/round))
	}
	margin := round
	if other.accesses[len(other.accesses)-1].ID < written.stores[0].ID {
		margin = 0
	}
	early, late := w.Op(ir.SLt, w.I64(margin-1), lead(other.tail)), w.Op(ir.SLt, lead(other.head), w.I64(-w.longest*round))
	return w.Op(ir.Or, apart, w.Op(ir.Or, early, late))
}

// tiles runs so many rounds, and returns the loop's parameters after them.
func (w *walker) tiles(first []*ir.Value, rounds *ir.Value) []*ir.Value {
	carried := make([]ir.Variable, len(first))
	for i, v := range first {
		carried[i] = w.Variable(v)
	}
	after := func(done *ir.Value) []*ir.Value {
		params := make([]*ir.Value, len(first))
		for i, v := range first {
			params[i] = carried[i].Get()
			if step := w.walk.Of(w.loop.Params[i]); step.Stride != 0 {
				travel := w.Resize(w.Op(ir.Mul, done, w.I64(step.Stride)), v.Type, true)
				if v.Type.IsVector() {
					travel = w.Splat(travel, int(w.Lanes))
				}
				params[i] = w.Op(ir.Add, v, travel)
			}
		}
		return params
	}
	for _, t := range w.trails {
		for i, seed := range w.seeds[t] {
			w.windows[t][i].Set(seed.Get())
		}
	}
	w.spacing = map[int64]*ir.Value{}
	for _, sh := range w.shuttles {
		w.spacing[sh.step] = w.Op(ir.Sub, sh.startOf(0, 1), sh.startOf(0, 0))
	}
	w.Loop([]*ir.Value{w.I64(0)}, func(self *ir.Instr, params []*ir.Value) []*ir.Value {
		self.Flags = w.loop.Flags
		done := params[0]
		left := w.Op(ir.Sub, rounds, done)
		w.breadth = w.Op(ir.Select, w.Op(ir.SLt, w.I64(w.longest), left), w.I64(tileRounds), left)
		move := func(out bool) {
			for _, sh := range w.shuttles {
				if sh.out == out {
					sh.move(done)
				}
			}
		}
		move(false)
		var prefetchers []func(column *ir.Value)
		for _, sh := range w.shuttles {
			prefetchers = append(prefetchers, sh.prefetcher(done, rounds))
		}
		w.repeat(w.breadth, func(column *ir.Value) {
			for _, prefetch := range prefetchers {
				prefetch(column)
			}
			w.column = column
			w.Bind(w.loop.Params, after(w.Op(ir.Add, done, column))...)
			for i, next := range w.round() {
				carried[i].Set(next)
			}
		})
		move(true)
		next := w.Op(ir.Add, done, w.breadth)
		w.BreakUnless(w.Op(ir.SLt, next, rounds), self)
		return []*ir.Value{next}
	})
	return after(rounds)
}

// repeat emits a short loop that runs at least once.
func (s *spmd) repeat(count *ir.Value, body func(i *ir.Value)) {
	if count.IsInt(1) {
		body(s.I64(0))
		return
	}
	s.Loop([]*ir.Value{s.I64(0)}, func(self *ir.Instr, params []*ir.Value) []*ir.Value {
		self.Flags = ir.Brief
		body(params[0])
		next := s.Op(ir.Add, params[0], s.I64(1))
		s.BreakUnless(s.Op(ir.SLt, next, count), self)
		return []*ir.Value{next}
	})
}

// round emits the body, and returns the next parameters.
func (w *walker) round() []*ir.Value {
	body, done := w.loop.Regions[0], w.done
	w.done, w.walking = map[*ir.Instr]bool{}, w
	defer func() { w.done, w.walking = done, nil }()
	for _, in := range w.prelude {
		w.done[in] = in == w.Guard || in.Op == ir.Check
	}
	for _, t := range w.trails {
		for place := t.front(false); t.tiled && t.isRead() && place <= t.head; place++ {
			tile, offset := w.cell(t, place, false)
			w.windows[t][place-t.tail].Set(w.Load(w.stored(t.element()), tile, offset, 0))
		}
	}
	w.openBranches()
	if w.region(body); w.Dead() {
		return nil
	}
	for _, t := range w.trails {
		if t.branches {
			w.closeBranches(t)
		}
		for i := t.members(); i < int64(len(w.windows[t])); i++ {
			w.windows[t][i-t.members()].Set(w.windows[t][i].Get())
		}
	}
	return w.shaped(body.Last().Args, w.loop.Params)
}

// openBranches readies the windows in which a round's stores under conditions are blended.
func (w *walker) openBranches() {
	w.written = map[*trail][]ir.Variable{}
	for _, t := range w.trails {
		for _, element := range w.windows[t] {
			if t.branches && !t.isRead() {
				element.Set(w.Zero(element.Type)) // so that the round does not wait for the last
			}
			if t.partial {
				w.written[t] = append(w.written[t], w.Variable(w.Zero(w.mask.Type)))
			}
		}
	}
}

// closeBranches puts what they leave in the tiles. A mask is a sign there.
func (w *walker) closeBranches(t *trail) {
	for place := t.front(true); place < t.front(true)+t.members(); place++ {
		tile, offset := w.cell(t, place, true)
		w.Store(tile, offset, w.windows[t][place-t.tail].Get())
		if signs := ir.IntType(t.element().Bits()).Like(w.mask.Type); t.partial {
			mask := w.Op(ir.Select, w.written[t][place-t.tail].Get(), w.Int(signs, ir.FullRange(signs).Min), w.Zero(signs))
			w.Store(tile, w.Op(ir.Add, offset, w.I64(w.shuttleFor(t, true).tileBytes())), mask)
		}
	}
}

// isTiled reports whether an access of a walk touches only registers, or a check has been settled.
func (s *spmd) isTiled(in *ir.Instr) bool {
	return s.isWindowed(in) && s.walking.trailOf[in].tiled || s.walking != nil && in.Op == ir.Check && s.done[in]
}

func (s *spmd) isWindowed(in *ir.Instr) bool {
	return s.walking != nil && s.walking.trailOf[in] != nil && s.walking.trailOf[in].windowed
}

// accessWindow emits a load or store of a round.
func (w *walker) accessWindow(in *ir.Instr) {
	t := w.trailOf[in]
	element := w.windows[t][t.place(in)-t.tail]
	switch {
	case in.Op == ir.Store && t.branches:
		element.Set(w.Op(ir.Select, w.mask, w.vector(in.Args[2]), element.Get()))
		if t.partial {
			written := w.written[t][t.place(in)-t.tail]
			written.Set(w.Op(ir.Or, written.Get(), w.mask))
		}
		return
	case in.Op == ir.Store && t.tiled:
		tile, offset := w.cell(t, t.place(in), true)
		w.Store(tile, offset, w.vector(in.Args[2]))
	case in.Op == ir.Store:
		w.accessMemory([]*ir.Instr{in})
	case !t.tiled && t.step.Stride != 0 && t.place(in) == t.head:
		if w.accessMemory([]*ir.Instr{in}); w.isTop(in) {
			element.Set(w.Value(in.Result()))
		}
	default:
		w.Bind(in.Results, element.Get())
	}
	if in.Op == ir.Store {
		element.Set(w.vector(in.Args[2]))
	}
}

// finishInTurns runs what is left of the loop as scalar code, for one lane after another.
func (w *walker) finishInTurns(resumed []*ir.Value, turns *turns) {
	loop := w.loop
	var params []func(lane *ir.Value) *ir.Value
	for i, v := range resumed {
		w.Bind(loop.Params[i:], v)
		params = append(params, w.stageValue(loop.Params[i]))
	}
	results := turns.collect(loop.Results, func(lane *ir.Value) []*ir.Value {
		first := make([]*ir.Value, len(params))
		for i, param := range params {
			first[i] = param(lane)
		}
		return w.Loop(first, func(self *ir.Instr, params []*ir.Value) []*ir.Value {
			w.BindParams(loop, params)
			return w.Arm(loop, 0)(self)
		})
	})
	for i, v := range results {
		if !w.Of(loop.Results[i]).Varying {
			v = w.Op(ir.Extract, v, firstLane(w.Builder, w.mask))
		}
		w.Bind(loop.Results[i:], v)
	}
}

// shuttleFor returns the shuttle that moves a trail's rows one way.
func (w *walker) shuttleFor(t *trail, out bool) *shuttle {
	for _, sh := range w.shuttles {
		if sh.out == out && sh.step == t.step.Stride && sh.members == t.members() && sh.partial == (out && t.partial) {
			return sh
		}
	}
	sh := &shuttle{w: w, block: blockOf(w.ISA, w.Lanes, t.element().Size()), step: t.step.Stride, members: t.members(), out: out, partial: out && t.partial}
	w.shuttles = append(w.shuttles, sh)
	return sh
}

// cell returns where a trail's tile has the current round's vector for a place.
func (w *walker) cell(t *trail, place int64, out bool) (tiles, offset *ir.Value) {
	sh := w.shuttleFor(t, out)
	column := w.Op(ir.Add, w.Op(ir.Mul, w.column, w.I64(sh.members)), w.I64(place-t.front(out)))
	if sh.step < 0 {
		column = w.Op(ir.Sub, w.Op(ir.Add, sh.breadth(), w.I64(-1)), column)
	}
	return sh.tiles, sh.offset(w.I64(int64(slices.Index(sh.trails, t))), column)
}
