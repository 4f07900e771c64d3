package cpu

import (
	"math"
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/lower/blocking"
)

// pair is two contractions that read one matrix, one along its rows and one down its columns, as A*p and Aᵀ*r do.
// The second joins the first's jam, and so the matrix is read once:
//
//	for each part of the rows { for each strip { loop j { the rows' sums; part's sums[j] += ... } } }; for j { add up the parts }
//
// The parts depend on the extents alone, and so do the bits.
type pair struct {
	along jam
	down  *blocking.Contraction
	// isDownFirst tells which For came first.
	isDownFirst bool
	// fed has the loads of down that read what along has stored for the same row, with those stores. down then runs a strip behind.
	fed map[*analysis.Access]*analysis.Access
}

const (
	// A part has partRows or more, so that its sums are a small share of what is read.
	partRows    = 64
	fewestParts = 8
	mostParts   = 64
	// partElements bounds the sums of all parts.
	partElements = 1 << 18
	// A matrix with fewer elements than leastPaired is still in the cache for the second For.
	leastPaired = 1 << 16
)

// pairOf returns nil for any other two contractions.
func pairOf(first, second *blocking.Contraction, forced bool) blocking.Pair {
	for i, both := range [][2]*blocking.Contraction{{first, second}, {second, first}} {
		along, down := both[0], both[1]
		if !isVectorOfSums(along) || !isVectorOfSums(down) || !canJam(along) || len(down.Carries) > 1 || down.Effort(down.Next()) > maxSwept {
			continue
		}
		p, shares, walks := &pair{jam{along, forced}, down, i == 1, map[*analysis.Access]*analysis.Access{}}, false, true
		for _, a := range down.Loads {
			if with := down.Varies(a.Value); with&down.Rounds[0].Bit == 0 {
				continue
			} else if with&down.Last.Bit != 0 {
				walks = walks && down.WalksAlong(a, down.Last) && down.IsLinear(a.Place, 0)
				shares = shares || slices.ContainsFunc(along.Loads, func(b *analysis.Access) bool { return b.Root == a.Root })
				continue
			}
			for _, store := range along.Stores {
				if i == 0 && store.Root == a.Root && store.Size() == a.Size() && along.WalksAlong(store, along.Last) && down.WalksAlong(a, down.Rounds[0]) && down.IsLinear(a.Place, 0) {
					p.fed[a] = store
				}
			}
		}
		if shares && walks {
			return p
		}
	}
	return nil
}

func isVectorOfSums(c *blocking.Contraction) bool {
	return len(c.Outputs) == 1 && len(c.Rounds) == 1 && len(c.Predicates) == 0 && c.IsPlain() && c.Reorders()
}

func (p *pair) String() string { return "in one pass with its neighbour" }

func (p *pair) Emit(along, down *blocking.Conditions) (tiles func()) {
	if p.isDownFirst {
		along, down = down, along
	}
	t := &tiler{Conditions: along}
	rows, columns := along.Extents[p.along.Last.Index], along.Extents[p.along.Rounds[0].Index]
	same := func(x, y *ir.Value) { along.Fits(t.Op(ir.Sub, x, y), 0) }
	same(rows, down.Extents[p.down.Rounds[0].Index])
	same(columns, down.Extents[p.down.Last.Index])
	// All the stores of along come before those of down, and among its loads.
	for _, store := range p.along.Stores {
		for _, load := range p.down.Loads {
			if p.fed[load] == store {
				same(along.Start(store), down.Start(load))
			} else if p.isDownFirst || p.down.Varies(load.Value) == 0 || slices.Contains(p.down.Sources(p.down.Next()), p.down.Resolve(load.Value)) {
				along.ApartFrom(store, down, load)
			}
		}
	}
	for _, store := range p.down.Stores {
		for _, other := range slices.Concat(p.along.Loads, p.along.Stores) {
			if p.isDownFirst {
				down.ApartFrom(store, along, other)
			}
		}
	}
	// A power of two is shared evenly.
	parts := t.Op(ir.SMin, t.clamp(t.Op(ir.UDiv, rows, t.I64(partRows)), t.I64(fewestParts), t.I64(mostParts)), t.Op(ir.UDiv, t.I64(partElements), columns))
	parts = t.Op(ir.LShr, t.I64(math.MinInt64), t.Op(ir.LeadingZeros, parts))
	along.AtLeast(t.I64(partElements/fewestParts), columns)
	if p.along.forced {
		parts = t.Op(ir.SMin, parts, t.ceilDiv(rows, t.I64(3*jammedRows))) // so that small tests have several
	} else {
		along.AtLeast(rows, t.I64(fewestParts*partRows/2))
		along.AtLeast(columns, t.I64(fewestJammed))
		along.AtLeast(t.Op(ir.Mul, rows, columns), t.I64(leastPaired))
	}
	return func() {
		sums := t.newBuffer(p.down.CarryValues(), 1, partElements, 0)
		t.For([]*ir.Value{parts}, func(_ *ir.Instr, part []*ir.Value) {
			p.part(t, down, sums, t.Op(ir.Mul, part[0], columns), t.share(rows, jammedRows, part[0], parts), columns)
		})
		t.For([]*ir.Value{columns}, func(_ *ir.Instr, column []*ir.Value) {
			s, add := down.With(p.down.Last.Index, column[0]), ir.Add
			if sums.types[0].IsFloat() {
				add = ir.FAdd
			}
			s.Carrying(t.carry(parts, s.EvalAll(p.down.Firsts()), func(part *ir.Value, total []*ir.Value) []*ir.Value {
				return []*ir.Value{t.Op(add, total[0], t.get(sums, 0, t.I64(0), t.Op(ir.Add, t.Op(ir.Mul, part, columns), column[0])))}
			})).StoreResults()
		})
	}
}

// part emits some rows, whose sums for the columns lie from start on.
func (p *pair) part(t *tiler, down *blocking.Conditions, sums buffer, start *ir.Value, rows stretch, columns *ir.Value) {
	t.Span(t.I64(0), columns, analysis.SomeLanes, ir.Planned, func(_ *ir.Instr, column *ir.Value) {
		t.put(sums, t.I64(0), t.Op(ir.Add, start, column), []*ir.Value{t.Zero(sums.types[0])})
	})
	behind, end := jammedRows*int64(min(len(p.fed), 1)), t.Op(ir.Add, rows.first, rows.count)
	t.repeat(t.plus(rows.count, behind), t.I64(jammedRows), 0, func(at *ir.Value) {
		var each []blocking.Scope
		var counts []*ir.Value
		for row := range int64(jammedRows) {
			number := t.plus(at, row-behind)
			isThere := t.Op(ir.ULt, number, rows.count)
			s := down.With(p.down.Rounds[0].Index, t.Op(ir.Add, rows.first, t.Op(ir.Select, isThere, number, t.I64(0))))
			for _, v := range p.down.Sources(p.down.Next()) {
				if p.down.Varies(v)&p.down.Last.Bit == 0 {
					s.Eval(v)
				}
			}
			each, counts = append(each, s), append(counts, isThere)
		}
		isThere := t.Op(ir.Or, t.Bool(behind == 0), t.Op(ir.SLt, at, rows.count))
		first := t.Op(ir.Add, rows.first, t.Op(ir.Select, isThere, at, t.plus(at, -jammedRows)))
		store := p.along.strip(t.Inner(), first, end, columns, func(column *ir.Value) {
			place := t.Op(ir.Add, start, column)
			sum := t.getAll(sums, t.I64(0), place)
			for row, s := range each {
				sum[0] = t.Op(ir.Select, counts[row], s.With(p.down.Last.Index, column).Carrying(sum).Eval(p.down.Next()[0]), sum[0])
			}
			t.put(sums, t.I64(0), place, sum)
		})
		t.If(isThere, ir.Do(store), nil)
	})
}
