package analysis

import (
	"fmt"
	"maps"
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
)

// Wavefront is a Series seen as rows of a grid: each stage is a range of rows, and each row touches memory near its own.
// How near is known only at run time, from the Bands of all rounds.
type Wavefront struct {
	*Series
	Rows  map[*Stage]Rows // none for a stage that only loads
	Bands []Band          // those that are stored come first
	// Stored counts those. Every Period rounds they lie in the same places again, by a guess.
	Stored, Period int
	// Weight is about the bytes of a row of all grids, and Pitch those of one.
	Weight, Pitch *ir.Value
	// Unmasked has the loads under branches that all lanes may make, if their roots have so many bytes.
	Unmasked []Unmasked
}

// Unmasked is a load, and the offset after the last byte that it could read.
type Unmasked struct {
	*Touch
	End *ir.Value
}

// Rows places a stage in the grid. Unless it runs AsOne, its rows are the first axis of its For.
type Rows struct {
	First, Count *ir.Value
	AsOne        bool
}

// Band bounds the addresses of some of a stage's accesses: from Start up to End, and in row r from Lo up to Hi, each plus r*Stride.
// With a Stride of zero it must meet no store.
type Band struct{ Start, End, Lo, Hi, Stride *ir.Value }

const (
	maxBands = 32
	// A stage is taken to start within nearRows of the grid's first row.
	nearRows = 8
)

// WavefrontOf returns nil if the stages cannot be rows of a grid, or would lose by running a few rows at a time.
func WavefrontOf(s *Series) *Wavefront {
	w := &Wavefront{Series: s, Rows: map[*Stage]Rows{}, Period: s.period(), Weight: number(0)}
	pitch, size := s.pitch()
	if size == 0 {
		return nil
	}
	w.Pitch = s.Sum(pitch)
	stores, loads := bandSet{Wavefront: w}, bandSet{Wavefront: w}
	weighed := map[*ir.Value]bool{}
	if !s.bounded(func() {
		for _, t := range s.Steady {
			loads.add(nil, t, nil, Constant(0), number(0))
		}
		for _, stage := range s.Stages {
			index := w.place(stage, pitch, size)
			for _, t := range stage.Touches {
				rows, isPlaced := w.Rows[stage]
				stride, set := Constant(0), &loads
				switch {
				case index != nil:
					if stride = s.stride(t.Place, index); len(stride) > 0 && !weighed[t.Root] {
						w.Weight, weighed[t.Root] = arithmetic(ir.Add, w.Weight, s.Sum(stride)), true
					}
				case isPlaced:
					stride = scaled(pitch, t.AccessType().Size(), size)
				default:
					rows.First = number(0)
				}
				if t.Op == ir.Store {
					set = &stores
				} else if w.suitsAllLanes(stage, t) {
					all := s.bounds(t.Place, t.box, nil, 0)
					s.natural(all.lo)
					w.Unmasked = append(w.Unmasked, Unmasked{t, plus(all.hi, t.AccessType().Size())})
				}
				set.add(stage, t, index, stride, rows.First)
			}
		}
	}) || len(stores.bands)+len(loads.bands) > maxBands || slices.ContainsFunc(s.Stages, w.resists) {
		return nil
	}
	w.Bands, w.Stored = append(stores.bands, loads.bands...), len(stores.bands)
	return w
}

// suitsAllLanes reports whether the box of a load under a branch holds every lane, whichever loop gets them.
func (w *Wavefront) suitsAllLanes(stage *Stage, t *Touch) bool {
	if !t.isLate || !HasSize(t.Root) || !w.IsOutside(t.Root) || slices.ContainsFunc(stage.Loops, func(loop *ir.Instr) bool {
		return slices.ContainsFunc(loop.Args, func(first *ir.Value) bool { return w.Varies(first) != 0 })
	}) {
		return false
	}
	for v, within := range t.box {
		if isRow := len(stage.Loops) == 0 && v != stage.For.Params[len(stage.For.Params)-1]; !isRow && within != stage.full[v] {
			return false
		}
	}
	return !slices.ContainsFunc(w.Variables(t.Place), func(v *ir.Value) bool { return t.box[v].lo == nil })
}

// period returns 3 if three grids take turns, and otherwise 2.
func (s *Series) period() int {
	next := s.Loop.Regions[0].Last().Args
	for i := range next {
		if j := slices.Index(s.Loop.Params, next[i]); j >= 0 && next[j] != s.Loop.Params[i] {
			return 3
		}
	}
	return 2
}

func (stage *Stage) firstStore() *Touch {
	if i := slices.IndexFunc(stage.Touches, func(t *Touch) bool { return t.Op == ir.Store }); i >= 0 {
		return stage.Touches[i]
	}
	return nil
}

// rank orders strides by their likely size: the most atoms in a monomial, and then the greatest factor.
func rank(p Polynomial) (degree int, factor int64) {
	for m, c := range p {
		degree, factor = max(degree, len(m.atoms())), max(factor, c)
	}
	return degree, factor
}

// pitch returns the longest stride that a For's first axis gives its first store, and the size of what that stores.
func (s *Series) pitch() (pitch Polynomial, size int64) {
	for _, stage := range s.Stages {
		if store := stage.firstStore(); store != nil && stage.For != nil {
			stride := s.stride(store.Place, stage.For.Params[0])
			degree, factor := rank(stride)
			if most, greatest := rank(pitch); degree > most || degree == most && factor > greatest {
				pitch, size = stride, store.AccessType().Size()
			}
		}
	}
	return pitch, size
}

// scaled returns about p*times/by.
func scaled(p Polynomial, times, by int64) Polynomial {
	result := Polynomial{}
	for m, c := range p {
		result.add(m, c*times/by)
	}
	return result
}

// place finds a stage's Rows, and returns the index that counts them. One that is no range of rows lies where it first stores.
func (w *Wavefront) place(stage *Stage, pitch Polynomial, size int64) (index *ir.Value) {
	store := stage.firstStore()
	if store == nil {
		return nil
	}
	pitch = scaled(pitch, store.AccessType().Size(), size)
	if stage.For != nil {
		index = stage.For.Params[0]
		stride := w.stride(store.Place, index)
		degree, factor := rank(stride)
		if most, greatest := rank(pitch); degree == most && factor > 0 && (degree > 0 || 2*factor > greatest) {
			lead := stride.Monomials()[len(stride)-1]
			first := store.Place[lead] / stride[lead]
			if first < 0 || first > nearRows {
				first = 0
			}
			w.Rows[stage] = Rows{First: number(first), Count: stage.For.Args[0]}
			return index
		}
	}
	first := arithmetic(ir.UDiv, w.bounds(store.Place, store.box, nil, 0).lo, w.Sum(pitch))
	w.Rows[stage] = Rows{w.fits(first, IndexBits), number(1), true}
	return nil
}

// resists reports whether a stage cannot run by rows, is sure to reach far, or needs many rows to fill its lanes.
func (w *Wavefront) resists(stage *Stage) bool {
	rows, isPlaced := w.Rows[stage]
	if stage.For == nil {
		return isPlaced && slices.ContainsFunc(w.Stages, func(other *Stage) bool {
			return slices.ContainsFunc(LiveIn(other.Instrs), func(v *ir.Value) bool { return w.stageOf[v.Def] == stage })
		})
	}
	if !isPlaced || slices.ContainsFunc(stage.Loops, func(loop *ir.Instr) bool { return len(loop.Params) != 1 || !movesStore(loop, loop.Params[0]) }) {
		return true
	}
	for _, t := range stage.Touches {
		for _, store := range stage.Touches {
			if store.Op == ir.Store && store.Root == t.Root && !rows.AsOne && !maps.Equal(w.stride(t.Place, stage.For.Params[0]), w.stride(store.Place, stage.For.Params[0])) {
				return true
			}
			gap, beside := store.Place.Gap(t.Place)
			if store.Op == ir.Store && store.Root == t.Root && beside && gap != 0 && slices.ContainsFunc(stage.Loops, func(loop *ir.Instr) bool {
				step, _ := loop.Step(0)
				return step == 0 || gap%(step*t.AccessType().Size()) == 0 && gap*step < 0 // a recurrence
			}) {
				return true
			}
		}
		wraps := func(v *ir.Value) bool {
			return (v.Op() == ir.SRem || v.Op() == ir.URem || v.Op() == ir.And) && Period(v) != 2 && len(w.stride(w.Of(v.Arg(0)), stage.For.Params[0])) > 0
		}
		if t.Op == ir.Store && !rows.AsOne && len(w.stride(t.Place, stage.For.Params[0])) == 0 || slices.ContainsFunc(w.Variables(t.Place), wraps) {
			return true
		}
	}
	return false
}

// bandSet gives one band to the accesses of a stage that are likely to lie near one another.
type bandSet struct {
	*Wavefront
	bands []Band
	keys  []bandKey
}

type bandKey struct {
	stage       *Stage
	root        *ir.Value
	stride, far string
}

func (set *bandSet) add(stage *Stage, t *Touch, index *ir.Value, stride Polynomial, first *ir.Value) {
	degree, _ := rank(stride)
	far := maps.Clone(t.Place)
	maps.DeleteFunc(far, func(m Monomial, _ int64) bool {
		return stride[m] != 0 || len(m.atoms()) < max(degree, 1) || !set.isFixed(Polynomial{m: 1})
	})
	root, size := made(ir.Bitcast, ir.I64, t.Root), t.AccessType().Size()
	b := Band{Stride: set.small(set.Sum(stride), StrideBits)}
	all, row := set.bounds(t.Place, t.box, nil, 0), set.bounds(t.Place, t.box, index, 0)
	origin := arithmetic(ir.Sub, root, arithmetic(ir.Mul, b.Stride, first))
	b.Start, b.End, b.Lo, b.Hi = arithmetic(ir.Add, root, all.lo), arithmetic(ir.Add, root, plus(all.hi, size)), arithmetic(ir.Add, origin, row.lo), arithmetic(ir.Add, origin, plus(row.hi, size))
	key := bandKey{stage, t.Root, fmt.Sprint(stride), fmt.Sprint(far)}
	i := slices.Index(set.keys, key)
	if i < 0 {
		set.bands, set.keys = append(set.bands, b), append(set.keys, key)
		return
	}
	old := set.bands[i]
	all, row = interval{old.Start, old.End}.union(interval{b.Start, b.End}), interval{old.Lo, old.Hi}.union(interval{b.Lo, b.Hi})
	set.bands[i] = Band{all.lo, all.hi, row.lo, row.hi, b.Stride}
}
