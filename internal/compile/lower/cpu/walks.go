package cpu

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/target"
)

// walk is a counted loop in a span, in which each lane steps along rows of its own. Its
// rows go through tiles, transposed, so that a round reads and writes whole vectors:
//
//	loop j { s += gather a[i*n+j]; scatter b[i*n+j], s }
//	=>  loop { in = transpose a; loop k { s += in[k]; out[k] = s }; b = transpose out }
//
// What earlier rounds loaded or stored is kept in registers. Each lane's bounds checks and
// overlaps are tested once, and the loop as it was runs whatever rounds that leaves.
// Stores under a condition leave a tile of masks too. It gives up on a loop with a second way out or a panic, and on one inside it that gathers.
type walk struct {
	foreseenLoop
	// prelude computes the linear values, and has the guard and the checks that they settle.
	prelude  []*ir.Instr
	trails   []*trail
	trailOf  map[*ir.Instr]*trail
	chances  map[*ir.Instr]chance // of accesses
	overlaps [][2]*trail          // a written one, and one that it must not disturb

	// costs replace those of the loop and of some instructions in it.
	costs map[*ir.Instr]int64
	// The costs of a round, for all lanes and for one.
	roundCost, scalarCost int64
	// With fewer rounds or lanes than these, the loop is better as it was.
	fewestRounds, fewestLanes int64
	// scalarRest tells that it is then better as scalar code than with gathers.
	scalarRest bool
}

// chance tells what decides whether a round runs an instruction.
type chance uint8

const (
	byData  chance = iota // or nothing; so all rounds are taken to pass its checks
	byPlace               // a test of the counter, or one that is the same in all rounds
	aside                 // it is in a rare arm or in a loop, which may not go through the windows
)

// trail is the accesses of a walk that stay a few elements apart.
type trail struct {
	accesses []*ir.Instr
	form     analysis.Affine
	step     analysis.Uniformity
	// gaps has each access's bytes from the first one's, and reach all that they cover.
	gaps   map[*ir.Instr]int64
	reach  ir.Range
	stores []*ir.Instr
	// assumed tells that a load of it is taken to be the same in all rounds.
	assumed bool

	// A trail that is windowed keeps its elements in registers, from place tail to place head.
	// The rows of one that is tiled are read at the head, and written at the place of its stores.
	windowed, tiled bool
	tail, head      int64
	// Of a tiled one: some store is under a condition; a round may leave an element alone; it may read what no round does.
	branches, partial, overreads bool
}

const (
	// maxWindow is the most elements from one end of a trail to the other.
	maxWindow = 12
	// maxMembers is the most elements that a round steps over.
	maxMembers = 4
	// maxTrails bounds the tests for overlap, and keeps the tiles within the first cache.
	maxTrails = 16
	// maxWalk keeps arithmetic on the rounds of a walk from overflowing.
	maxWalk = 1 << 32
)

func (t *trail) root() *ir.Value  { return t.accesses[0].Args[0] }
func (t *trail) element() ir.Type { return t.accesses[0].AccessType() }

// members counts the elements that a round steps over, as in a row of structs. It is one for a trail that stays where it is.
func (t *trail) members() int64 { return max(1, max(t.step.Stride, -t.step.Stride)/t.element().Size()) }

// place counts the elements by which an access is ahead of the trail's first.
func (t *trail) place(in *ir.Instr) int64 {
	if t.step.Stride == 0 {
		return 0
	}
	return t.gaps[in] * t.members() / t.step.Stride
}

// bytes is the inverse of place.
func (t *trail) bytes(place int64) int64 { return place * t.step.Stride / t.members() }

// front returns the first of the places that a round stores, or else of those that are new in it.
func (t *trail) front(stored bool) int64 {
	if !stored {
		return t.head - t.members() + 1
	}
	return t.place(slices.MinFunc(t.stores, func(x, y *ir.Instr) int { return cmp.Compare(t.place(x), t.place(y)) }))
}

// startsWithStore reports whether a round stores to a place before it loads from there.
func (t *trail) startsWithStore(place int64) bool {
	i := slices.IndexFunc(t.accesses, func(in *ir.Instr) bool { return t.place(in) == place })
	return i >= 0 && t.accesses[i].Op == ir.Store
}

// isRead reports whether a round needs its new elements from memory.
func (t *trail) isRead() bool {
	if t.branches {
		return len(t.accesses) > len(t.stores)
	}
	for place := t.front(false); place <= t.head; place++ {
		if !t.startsWithStore(place) {
			return true
		}
	}
	return false
}

// fillsRows reports whether the stores, if there are any, write each element once.
func (t *trail) fillsRows() bool {
	places := map[int64]bool{}
	for _, in := range t.stores {
		if places[t.place(in)] = true; t.place(in) >= t.front(true)+t.members() {
			return false
		}
	}
	return len(places) == 0 || int64(len(places)) == t.members()
}

// findWalks returns the loops of a span's body that are faster as walks.
func findWalks(body *ir.Region, d *analysis.Divergence, level target.Level) map[*ir.Instr]*walk {
	walks := map[*ir.Instr]*walk{}
	if d.Lanes < 4 || !body.Has(ir.Loop) {
		return walks
	}
	aliasing := analysis.AliasingOf(body)
	analysis.WalkWeighted(body, 1, func(in *ir.Instr, weight int64) {
		counted, ok := counterOfAny(in, 1)
		if !ok || weight == 0 || !isWalkable(in, d) ||
			slices.ContainsFunc(in.Results, func(v *ir.Value) bool { return d.Of(v).Stride != 0 }) {
			return
		}
		w := &walk{foreseenLoop: foreseenLoop{countedLoop: counted}, trailOf: map[*ir.Instr]*trail{}, chances: map[*ir.Instr]chance{}}
		if w.survey() && w.chooseWindows(d, level) && w.findOverlaps(aliasing) && w.price(d, level) {
			walks[in] = w
		}
	})
	return walks
}

// isWalkable takes loops inside a loop only if that writes a row. Otherwise they are its work, as in a table's recurrence.
func isWalkable(loop *ir.Instr, d *analysis.Divergence) bool {
	body := loop.Regions[0]
	if body.Has(ir.Loop) && !slices.ContainsFunc(body.Instrs, func(in *ir.Instr) bool { return in.Op == ir.Store && isIrregular(in, d) }) {
		return false
	}
	return hasOnly(loop, func(in *ir.Instr) bool {
		return isPlain(in) && in.Op != ir.Unreachable || in.Op == ir.Loop && irregular(in, d) == 0
	})
}

func (w *walk) isLinear(v *ir.Value) bool { return !w.Of(v).Varying }

func (w *walk) isTop(in *ir.Instr) bool { return slices.Contains(w.loop.Regions[0].Instrs, in) }

// survey finds the prelude and the trails. It fails if something but the prelude could keep a round from a linear access.
func (w *walk) survey() bool {
	body := w.loop.Regions[0]
	written := map[*ir.Value]bool{}
	for _, in := range body.Find(func(in *ir.Instr) bool { return in.Op == ir.Store }) {
		written[in.Args[0]] = true
	}
	w.Rounds = analysis.RoundsAssuming(w.loop, func(in *ir.Instr, r analysis.Rounds) bool {
		return in.Op == ir.SExt && in.Args[0].Type == ir.I32 ||
			in.Op == ir.Load && r.Of(in.Args[0]) == analysis.Uniform && r.Of(in.Args[1]) == analysis.Uniform && !written[in.Args[0]] && w.isTop(in)
	})
	guarded := false
	for _, top := range body.Instrs {
		switch {
		case top == w.Guard:
			w.prelude, guarded = append(w.prelude, top), true
		case top.Op == ir.Check && (w.Of(top.Args[0]) == analysis.Uniform || guarded && w.settles(top.Args[0])):
			w.prelude = append(w.prelude, top)
		case top.Op == ir.Load && w.isLinear(top.Result()):
			w.prelude = append(w.prelude, top)
			if top.Flags&ir.Fixed == 0 && !w.follow(top) {
				return false
			}
		case !guarded && !top.Op.IsPure(), top.Op == ir.Check && w.mayGuardLinear(top.Args[0]):
			return false
		case !w.note(top, byData):
			return false
		}
	}
	return w.Of(w.Bound) == analysis.Uniform
}

func (w *walk) note(in *ir.Instr, c chance) bool {
	switch {
	case in.Op.Accesses() && in.Flags&ir.Fixed == 0:
		w.chances[in] = c
		return w.follow(in)
	case in.Op.IsPure() && w.isLinear(in.Result()), in.Op == ir.Check && c == byData && w.settles(in.Args[0]):
		w.prelude = append(w.prelude, in)
	case in.Op == ir.If && w.Foresees(in.Args[0]):
		c = max(c, byPlace)
	}
	for _, r := range in.Regions {
		c := c
		if in.Op == ir.Loop || r.IsRare() {
			c = aside
		}
		for _, inner := range r.Instrs {
			if !w.note(inner, c) {
				return false
			}
			if _, _, isGuard := inner.Guard(); isGuard && w.Foresees(inner.Args[0]) {
				c = max(c, byPlace)
			}
		}
	}
	return true
}

// mayGuardLinear is false for the check of an index, divisor or count that comes from the data.
func (w *walk) mayGuardLinear(cond *ir.Value) bool {
	if cond.Op() == ir.ULt {
		return w.isLinear(cond.Arg(0))
	}
	return cond.Op() != ir.Not || cond.Arg(0).Op() != ir.Eq && cond.Arg(0).Op() != ir.SLt || cond.Arg(0).Arg(0).Type.IsPtr()
}

// follow adds an access to its trail, and reports whether those are still few.
func (w *walk) follow(in *ir.Instr) bool {
	form, size := analysis.AffineOf(in.Args[1]), in.AccessType().Size()
	step := w.Of(in.Args[0]).Plus(w.Of(in.Args[1]), 1)
	i := slices.IndexFunc(w.trails, func(t *trail) bool {
		gap, beside := t.form.Gap(form)
		if step.Varying && t.step.Varying && t.root() == in.Args[0] && !t.isInTable() {
			return true // all of the slice is tested
		}
		return beside && t.root() == in.Args[0] && t.step == step && t.element() == in.AccessType() &&
			(gap == 0 || t.assumed && w.isAssumed(in) && max(gap, -gap) <= maxReach || step.Stride != 0 && gap%size == 0 && max(t.reach.Max, gap+size)-min(t.reach.Min, gap) <= maxWindow*size)
	})
	if i < 0 {
		i, w.trails = len(w.trails), append(w.trails, &trail{form: form, step: step, gaps: map[*ir.Instr]int64{}})
	}
	t := w.trails[i]
	gap, _ := t.form.Gap(form)
	t.accesses, t.gaps[in], t.reach = append(t.accesses, in), gap, t.reach.Union(ir.Range{Min: gap, Max: gap + size})
	if w.trailOf[in] = t; in.Op == ir.Store {
		t.stores = append(t.stores, in)
	} else if w.isAssumed(in) {
		t.assumed = true
	}
	return len(w.trails) <= maxTrails
}

func (w *walk) isAssumed(in *ir.Instr) bool { return in.Op == ir.Load && w.isLinear(in.Result()) }

// chooseWindows reports whether some trail is tiled.
func (w *walk) chooseWindows(d *analysis.Divergence, level target.Level) (found bool) {
	for _, t := range w.trails {
		first, size := t.accesses[0], t.element().Size()
		if t.step.Varying || t.step.Stride%size != 0 || t.step.Stride == 0 && t.reach.Max-t.reach.Min > size || t.members() > maxMembers ||
			d.Address(first) == analysis.Uniform || !t.element().IsInt() && !t.element().IsFloat() {
			continue
		}
		mayTile := t.step.Stride != 0 && isIrregular(first, d) && !d.Interleaved[t.root()] && t.fillsRows()
		if speculates := mayTile && w.openWindow(t, d, true) && w.mayBranch(t, d, level); !speculates && !w.openWindow(t, d, false) {
			continue
		}
		if d.Interleaved[t.root()] {
			t.windowed = t.members() == 1 && !slices.ContainsFunc(w.trails, func(u *trail) bool { return u != t && u.root() == t.root() && len(u.stores) > 0 })
			continue
		}
		t.tiled = mayTile
		t.windowed, found = t.tiled || t.step.Stride == 0, found || t.tiled
	}
	return found
}

// openWindow spans a trail's window over the accesses that all rounds make, or that the data may make too. It reports whether all others can use that.
func (w *walk) openWindow(t *trail, d *analysis.Divergence, speculates bool) bool {
	counts := func(in *ir.Instr) bool { return w.isTop(in) || speculates && w.chances[in] == byData }
	sure := slices.DeleteFunc(slices.Clone(t.accesses), func(in *ir.Instr) bool { return !counts(in) })
	if len(sure) == 0 {
		return false
	}
	t.tail, t.head = t.place(sure[0]), t.place(sure[0])
	for _, in := range sure {
		t.tail, t.head = min(t.tail, t.place(in)), max(t.head, t.place(in))
	}
	return t.front(false) >= t.tail && !slices.ContainsFunc(t.accesses, func(in *ir.Instr) bool {
		return t.place(in) < t.tail || t.place(in) > t.head || in.Op == ir.Store && !counts(in) || in.Op == ir.Load && !d.Of(in.Result()).Varying ||
			w.chances[in] == aside && len(t.stores) > 0
	})
}

// mayBranch reports whether the target can store only some elements of a tile, and the slice's size be tested, if a trail needs that.
func (w *walk) mayBranch(t *trail, d *analysis.Divergence, level target.Level) bool {
	isReached := func(place int64) bool {
		return slices.ContainsFunc(t.accesses, func(in *ir.Instr) bool { return w.isTop(in) && t.place(in) == place })
	}
	overreads := len(t.accesses) > len(t.stores) && (!isReached(t.tail) || !isReached(t.head))
	partial := slices.ContainsFunc(t.stores, func(in *ir.Instr) bool { return !w.alwaysStores(w.loop.Regions[0], t, t.place(in), d) })
	if root := t.root(); partial && !hasMaskedAccess(level, t.element().Size()) || overreads && (root.Op() != ir.Load ||
		root.Def.Flags&(ir.Elements|ir.Fixed) != ir.Elements|ir.Fixed || w.loop.Inside()(root) || d.Address(root.Def) != analysis.Uniform) {
		return false
	}
	t.branches, t.partial, t.overreads = slices.ContainsFunc(t.stores, func(in *ir.Instr) bool { return !w.isTop(in) }), partial, overreads
	return true
}

// alwaysStores reports whether every way through a region of a round stores to a place.
func (w *walk) alwaysStores(r *ir.Region, t *trail, place int64, d *analysis.Divergence) bool {
	for _, in := range r.Instrs {
		switch {
		case in == w.Guard:
		case in.Op == ir.Store && w.trailOf[in] == t && t.place(in) == place,
			(in.Op == ir.If || in.Op == ir.Block) && !slices.ContainsFunc(in.Regions, func(arm *ir.Region) bool { return !w.alwaysStores(arm, t, place, d) }):
			return true
		case d.Leaks[in]:
			return false
		}
	}
	return false
}

// findOverlaps lists the pairs that must be tested, and fails if one cannot be.
func (w *walk) findOverlaps(aliasing analysis.Aliasing) bool {
	moved := func(t *trail) bool { return t.windowed || t.assumed }
	for i, t := range w.trails {
		for j, u := range w.trails {
			if len(t.stores) == 0 || j == i || j < i && len(u.stores) > 0 || !moved(t) && !moved(u) || !aliasing.MayShare(t.root(), u.root()) {
				continue
			}
			if !w.isBounded(t) || !w.isBounded(u) {
				return false
			}
			w.overlaps = append(w.overlaps, [2]*trail{t, u})
		}
	}
	return true
}

// isBounded reports whether the prelude can tell what a trail covers, as it can for a table that a byte indexes, or all of a slice.
func (w *walk) isBounded(t *trail) bool {
	return !t.step.Varying || w.Of(t.root()) == analysis.Uniform && (t.isInTable() || isArgumentSlice(t.root()))
}

func (t *trail) isInTable() bool { return t.accesses[0].Args[1].Range.FitsSigned(32) }

// isArgumentSlice reports whether a root is the pointer of a slice that the kernel was passed.
func isArgumentSlice(root *ir.Value) bool {
	return root.Op() == ir.Load && root.Def.Flags&ir.Elements != 0 && root.Arg(0).Op() == ir.Args && root.Arg(1).IsConst()
}

// The costs of a walk's parts, for each lane.
const (
	walkOverhead = 16
	trailSetup   = 16
	overlapTest  = 8
)

// price reports whether the walk beats the loop as it was.
func (w *walk) price(d *analysis.Divergence, level target.Level) bool {
	body := w.loop.Regions[0]
	setup := d.Lanes * (walkOverhead + trailSetup*int64(len(w.trails)) + overlapTest*int64(len(w.overlaps)))
	w.costs = map[*ir.Instr]int64{w.loop: setup}
	for _, in := range w.prelude {
		w.costs[in] = 0
	}
	for _, t := range w.trails {
		if !t.windowed {
			continue
		}
		for _, in := range t.accesses {
			if in.Op == ir.Load || t.tiled {
				w.costs[in] = 1
			}
			if in.Op == ir.Store && t.branches {
				w.costs[in] = 4
			}
		}
		if !t.tiled {
			continue
		}
		// A column takes an access for each piece, some shuffles, and a way into and out of the tile.
		b := blockOf(level, d.Lanes, t.element().Size())
		column := t.members() * (2*d.Lanes/b.columns + d.Lanes/b.rows*int64(2+2*bits.Len64(uint64(b.columns))))
		w.fewestRounds = max(w.fewestRounds, b.columns)
		if t.isRead() {
			w.costs[t.accesses[0]] += column
		}
		if len(t.stores) > 0 {
			w.costs[t.stores[0]] += column
		}
		if t.partial {
			w.costs[t.stores[0]] += 2 * column
		}
	}
	analysis.WalkWeighted(body, 1, func(in *ir.Instr, weight int64) { w.roundCost += weight * w.cost(in, d, level) })
	before := estimateBody(body, d, level, true)
	if w.scalarCost = before.scalar; d.Masked[w.loop] {
		before.vector *= 2
	}
	saving := min(before.vector, before.scalar*d.Lanes) - w.roundCost
	if saving <= 0 {
		return false
	}
	if w.scalarRest = before.scalar*d.Lanes <= before.vector; w.scalarRest {
		w.fewestLanes = w.roundCost/before.scalar + 1
	}
	w.fewestRounds = max(w.fewestRounds, setup/saving)
	trips, _ := analysis.GuessTrips(w.loop)
	return trips >= w.fewestRounds
}

func (w *walk) cost(in *ir.Instr, d *analysis.Divergence, level target.Level) int64 {
	if cost, ok := w.costs[in]; ok {
		return cost
	}
	return vectorCost(in, d, level, true)
}

// walkLanes returns the lanes that suit a span with walks: two registers, which hide each other's latency.
// More than 16 rows evict one another from the cache, and leave threads idle, so only a long chain gets them.
func walkLanes(walks map[*ir.Instr]*walk, level target.Level) int64 {
	const longChain = 8
	size, most := int64(4), int64(16)
	for _, w := range walks {
		if analysis.ChainsOf(&ir.Region{Instrs: []*ir.Instr{w.loop}}).Latency(w.loop) > longChain {
			most = 32
		}
		for _, t := range w.trails {
			if t.tiled {
				size = max(size, t.element().Size())
			}
		}
	}
	return min(most, 2*int64(level.VectorBytes())/size)
}
