package cpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/format/abi"
)

// atomicPlan says which atomics of a For, among those whose results are unused, need not be atomic.
type atomicPlan struct {
	// reductions has one atomic for each scalar variable that the For uses in no other way.
	reductions  []*ir.Instr
	reductionOf map[*ir.Instr]int

	scatters  []scatterTarget
	scatterOf map[*ir.Value]int
	// touched must not overlap a scatter target, or an iteration could miss its own update.
	touched []*ir.Value
	// dense tells that the updates are a large part of the work.
	dense bool
}

type scatterTarget struct {
	root     *ir.Value
	combiner abi.Combiner
	updates  int64
}

// instrsPerUpdate is about the work that an atomic takes as long as.
const instrsPerUpdate = 60

func planAtomics(loop *ir.Instr, aliasing analysis.Aliasing) atomicPlan {
	plan := atomicPlan{reductionOf: map[*ir.Instr]int{}, scatterOf: map[*ir.Value]int{}}
	inside := loop.Inside()
	accesses := loop.Regions[0].Find(func(in *ir.Instr) bool { return analysis.IsShared(in, inside) || in.Op == ir.Call })
	plan.findReductions(accesses, aliasing)
	accesses = slices.DeleteFunc(accesses, func(in *ir.Instr) bool {
		_, reduces := plan.reductionOf[in]
		return reduces
	})
	if !plan.findScatters(loop, accesses, inside) {
		plan.scatters, plan.scatterOf, plan.touched = nil, nil, nil
	}
	return plan
}

// placeOf returns an access's root and offset. A call has only a root, which may lead anywhere.
func placeOf(in *ir.Instr) (at [2]*ir.Value) {
	copy(at[:], in.Args)
	return at
}

func (p *atomicPlan) findReductions(accesses []*ir.Instr, aliasing analysis.Aliasing) {
	// Each place in a variable is judged alone, and the other accesses by their roots.
	first, spoilt, others := map[[2]*ir.Value]*ir.Instr{}, map[[2]*ir.Value]bool{}, aliasing.NewRootSet()
	for _, in := range accesses {
		switch at := placeOf(in); {
		case !in.Args[0].IsLocal() || !in.Args[1].IsConst():
			others.Add(in.Args[0])
		case in.Op != ir.Reduce || first[at] != nil && !analysis.Commute(first[at], in):
			spoilt[at] = true
		case first[at] == nil:
			first[at] = in
		}
	}
	for _, in := range accesses {
		switch at := placeOf(in); {
		case first[at] == nil || spoilt[at] || others.MayShare(in.Args[0]):
		case in.Args[1].Uint() >= uint64(in.Args[0].Def.Imm):
		case first[at] == in:
			p.reductionOf[in] = len(p.reductions)
			p.reductions = append(p.reductions, in)
		default:
			p.reductionOf[in] = p.reductionOf[first[at]]
		}
	}
}

// findScatters reports whether it could bound all the memory that matters.
func (p *atomicPlan) findScatters(loop *ir.Instr, accesses []*ir.Instr, inside func(*ir.Value) bool) bool {
	bounded := func(root *ir.Value) bool { return !inside(root) && analysis.HasSize(root) }
	// What an iteration does before its first update cannot depend on when updates arrive,
	// unless it waits there for another iteration's, as for a lock.
	weights, late := analysis.AfterFirst(loop, func(in *ir.Instr) bool {
		_, isScalar := p.reductionOf[in]
		return in.Op == ir.Reduce && !isScalar
	})
	accesses = slices.DeleteFunc(accesses, func(in *ir.Instr) bool {
		return !late[in] && !analysis.Synchronises(in) || in.Args[0].Op() == ir.Args
	})

	combiners, mixed, usual := map[*ir.Value]abi.Combiner{}, map[*ir.Value]bool{}, map[*ir.Value]bool{}
	for _, in := range accesses {
		root := in.Args[0]
		usual[root] = usual[root] || weights[in] > 0
		if earlier, ok := combiners[root]; in.Op != ir.Reduce || ok && earlier != in.Combiner() {
			mixed[root] = true
		} else {
			combiners[root] = in.Combiner()
		}
	}
	var total int64
	unbounded, seen := false, map[*ir.Value]bool{}
	for _, in := range accesses {
		root := in.Args[0]
		switch {
		case seen[root]:
		case !bounded(root):
			if !root.IsExternal() {
				return false
			}
			unbounded = true
		case mixed[root] || !usual[root] || len(p.scatters) == abi.MaxScatters:
			p.touched = append(p.touched, root)
		default:
			p.scatterOf[root] = len(p.scatters)
			p.scatters = append(p.scatters, scatterTarget{root: root, combiner: combiners[root]})
		}
		seen[root] = true
		if i, ok := p.scatterOf[root]; ok {
			p.scatters[i].updates += weights[in]
			total++
		}
	}
	p.dense = total*instrsPerUpdate >= int64(loop.Regions[0].Size())
	outside := func(s scatterTarget) bool { return !s.root.IsLocal() }
	return len(p.scatters) > 0 && (!unbounded || !slices.ContainsFunc(p.scatters, outside))
}
