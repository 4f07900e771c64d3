package opt

import (
	"slices"
	"sync"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
)

const (
	maxUnrolledTrips = 32
	// A longer walk through the caller's memory may be better as a vector of its own.
	maxUnrolledRow = analysis.MaxInterleave
	// A loop that indexes memory is worth unrolling up to unrollLimit instructions,
	// since its arrays can become values and its addresses constant steps. Any other only saves branches.
	unrollLimit      = 1500
	plainUnrollLimit = 96
	// An array of largeArray bytes that stays in memory gains little from more than arrayUnrollLimit.
	largeArray       = 512
	arrayUnrollLimit = 300
)

// unroll writes out loops that run a few times, known at compile time. It
// adds about budget instructions at most, and takes those from it.
func unroll(u *pass.Unit, budget *int) {
	stuck, windows := arraysInMemory(u.Fn), windowsOf(u)
	worthy := func(in *ir.Instr) bool {
		if in.Op != ir.Loop || windows[in] {
			return false
		}
		size := unrolledSize(in)
		if size <= arrayUnrollLimit {
			return size > 0
		}
		arrays := in.Regions[0].Find(func(in *ir.Instr) bool { return in.Op.Accesses() && in.Args[0].IsLocal() && !in.Args[1].IsConst() })
		return len(arrays) == 0 || slices.ContainsFunc(arrays, func(in *ir.Instr) bool { return !stuck[in.Args[0]] })
	}
	if *budget <= 0 || !u.Fn.Body.Contains(worthy) {
		return
	}
	r := ir.NewRewriter(u.Fn)
	r.Visit = func(in *ir.Instr) bool {
		if *budget <= 0 || !worthy(in) {
			return false
		}
		trips, _ := analysis.MaxTrips(in)
		*budget -= int(trips) * in.Regions[0].Size()
		r.Bind(in.Results, r.Block(func(self *ir.Instr) []*ir.Value {
			next := r.Values(in.Args)
			for range trips + 1 {
				r.Bind(in.Params, next...)
				next = r.Arm(in, 0)(self)
			}
			r.Unreachable()
			return nil
		})...)
		return true
	}
	u.Rewrite(r)
}

// windowsOf returns the pairs of loops that sum over blocks of bytes or shorts from two places, where neighbouring iterations
// of the For have blocks of their own. On a CPU a row of those is a vector, which its copies could not be.
func windowsOf(u *pass.Unit) map[*ir.Instr]bool {
	windows := map[*ir.Instr]bool{}
	if u.IsGPU() {
		return windows
	}
	for _, parallel := range u.Fn.Body.Find(func(in *ir.Instr) bool { return in.Op == ir.For }) {
		across := sync.OnceValue(func() *analysis.Divergence {
			return analysis.DivergenceAlong(parallel, parallel.Params[len(parallel.Params)-1], analysis.SomeLanes)
		})
		for _, rows := range parallel.Regions[0].Find(func(in *ir.Instr) bool { return in.Op == ir.Loop && len(in.Params) == 2 }) {
			for _, columns := range rows.Regions[0].Instrs {
				if columns.Op == ir.Loop && len(columns.Params) == 2 && sumsBlocks(columns, across) {
					windows[rows], windows[columns] = true, true
				}
			}
		}
	}
	return windows
}

func sumsBlocks(loop *ir.Instr, across func() *analysis.Divergence) bool {
	const shortestRow = 8
	trips, _ := analysis.MaxTrips(loop)
	if trips < shortestRow || trips > maxUnrolledRow || loop.Params[0].Type.IsFloat() || loop.Params[1].Type.IsFloat() {
		return false
	}
	accesses, along := loop.Regions[0].Find(func(in *ir.Instr) bool { return in.Op.Accesses() && in.Flags&ir.Fixed == 0 }), analysis.RoundsOf(loop)
	_, sumsFirst := analysis.ReductionOf(loop, 0)
	_, sumsSecond := analysis.ReductionOf(loop, 1)
	return (sumsFirst || sumsSecond) && len(accesses) == 2 && !slices.ContainsFunc(accesses, func(in *ir.Instr) bool {
		size := in.AccessType().Size()
		return in.Op != ir.Load || size > 2 || !in.Args[0].IsExternal() || along.Of(in.Args[1]).Stride != size
	}) && slices.ContainsFunc(accesses, func(in *ir.Instr) bool {
		address := across().UsualAddress(in)
		return address.Varying || address.Stride >= trips*in.AccessType().Size()
	})
}

// arraysInMemory returns the large variables that are indexed by a loop which stays one.
func arraysInMemory(f *ir.Func) map[*ir.Value]bool {
	stuck, stays := map[*ir.Value]bool{}, map[*ir.Instr]bool{}
	f.Body.Walk(func(in *ir.Instr) {
		if !in.Op.Accesses() || !in.Args[0].IsLocal() || in.Args[0].Def.Imm < largeArray {
			return
		}
		for _, t := range analysis.AffineOf(in.Args[1]).Terms {
			if loop := t.Value.Def; t.Value.Param && loop.Op == ir.Loop {
				if _, known := stays[loop]; !known {
					stays[loop] = unrolledSize(loop) == 0
				}
				stuck[in.Args[0]] = stuck[in.Args[0]] || stays[loop]
			}
		}
	})
	return stuck
}

// unrolledSize returns a loop's size when unrolled, or zero if it should stay a loop.
func unrolledSize(loop *ir.Instr) int {
	trips, ok := analysis.MaxTrips(loop)
	if !ok || trips > maxUnrolledTrips || onlyHandsOn(loop) || visitsBuckets(loop) {
		return 0
	}
	size, limit := max(1, int(trips))*expandedSize(loop.Regions[0]), plainUnrollLimit
	indexes := func(in *ir.Instr) bool { return in.Op.Accesses() && !in.Args[1].IsConst() || in.Op == ir.Cell }
	indexesLocal := func(in *ir.Instr) bool { return indexes(in) && in.Args[0].IsLocal() }
	if loop.Regions[0].Contains(indexes) {
		if limit = unrollLimit; trips > maxUnrolledRow && !loop.Regions[0].Contains(indexesLocal) {
			return 0
		}
	}
	if size > limit {
		return 0
	}
	return size
}

// onlyHandsOn reports whether a loop's sums are made by a long loop inside it, whose length is fixed.
// Together they can be the rounds of a contraction, which copies of the inner one cannot.
func onlyHandsOn(loop *ir.Instr) bool {
	body, isFixed := loop.Regions[0], analysis.Invariants(loop.Inside(), func(in *ir.Instr) bool { return in.Op.IsPure() || in.Flags&ir.Member != 0 || in.Op == ir.Extent })
	return len(loop.Params) > 1 && !body.Contains(func(in *ir.Instr) bool { return in.Op.Writes() || in.Op.Accesses() && in.Args[0].IsLocal() }) &&
		body.Contains(func(inner *ir.Instr) bool {
			if inner.Op != ir.Loop || len(inner.Params) != len(loop.Params) {
				return false
			}
			if trips, known := analysis.MaxTrips(inner); known && trips <= maxUnrolledTrips {
				return false
			}
			for i, first := range inner.Args {
				if counter, ok := analysis.Counter(inner, i); ok {
					return isFixed(first) && isFixed(counter.Bound)
				}
			}
			return false
		})
}

func expandedSize(r *ir.Region) int {
	size := 0
	for _, in := range r.Instrs {
		size++
		switch in.Op {
		case ir.For:
			size += unrollLimit // each copy would be a task of its own
		case ir.Local:
			size += int(in.Imm / 64)
		case ir.Loop:
			if trips, ok := analysis.MaxTrips(in); ok && trips <= maxUnrolledTrips {
				size += max(1, int(trips)) * expandedSize(in.Regions[0])
			} else {
				size += 4 * expandedSize(in.Regions[0]) // copies of a real loop gain little
			}
		default:
			for _, inner := range in.Regions {
				size += expandedSize(inner)
			}
		}
		if size > unrollLimit {
			return unrollLimit + 1
		}
	}
	return size
}

// visitsBuckets reports whether each round looks up where a loop inside it ends, as for the cells around a particle.
// The work is in that loop, and lanes can wait for one another only in rounds that stay rounds.
func visitsBuckets(loop *ir.Instr) bool {
	return loop.Regions[0].Contains(func(inner *ir.Instr) bool {
		for i := range inner.Params {
			if inner.Op != ir.Loop {
				break
			}
			counter, ok := inner.Induction(i)
			if !ok {
				continue
			}
			for _, t := range analysis.AffineOf(counter.Bound).Terms {
				end := t.Value
				if end.Op().IsResize() {
					end = end.Arg(0)
				}
				if end.Op() == ir.Load && !end.Arg(0).IsLocal() && !analysis.Invariants(loop.Inside(), func(in *ir.Instr) bool { return in.Op.IsPure() || in.Op == ir.Load || in.Op == ir.Cell })(end) {
					return true
				}
			}
		}
		return false
	})
}
