package cpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/target"
)

// maxLapPairs bounds the tests for overlap that laps are worth.
const maxLapPairs = 16

// lapPlanner finds whether the middle's vectors may overlap. Then an iteration must only load and
// store, and its stores must be able to wait until all its loads are done.
type lapPlanner struct {
	*partitioner
	numbering *analysis.Numbering
	pairs     []accessPair
	bytes     int64 // that an iteration stores
}

func (p *partitioner) planLaps(level target.Level) {
	l := lapPlanner{partitioner: p, numbering: analysis.NewNumbering()}
	_, ok := l.region(p.span.Regions[0], nil, false)
	if ok && p.span.Imm > 1 && 0 < l.bytes && l.bytes*p.span.Imm <= int64(level.VectorRegisters()*level.VectorBytes()) {
		p.lapped, p.pairs = true, l.pairs
	}
}

// region returns the stores that may have been made at the end of r, given those before it.
func (l *lapPlanner) region(r *ir.Region, stores []*ir.Instr, rare bool) (after []*ir.Instr, ok bool) {
	rare = rare || r.IsRare()
	for _, in := range r.Instrs {
		switch in.Op {
		case ir.If, ir.Block:
			before := slices.Clip(stores)
			for _, arm := range in.Regions {
				made, ok := l.region(arm, before, rare)
				if !ok {
					return nil, false
				}
				stores = append(slices.Clip(stores), made[len(before):]...)
			}
		case ir.Store:
			at := analysis.LocationOf(in)
			if stride := l.address(at).Stride; rare || max(stride, -stride) < at.Size {
				return nil, false
			}
			stores, l.bytes = append(stores, in), l.bytes+at.Size
		case ir.Load:
			if in.Flags&ir.Volatile != 0 || in.Flags&ir.Fixed == 0 && slices.ContainsFunc(stores, func(store *ir.Instr) bool { return !l.mayPass(store, in) }) {
				return nil, false
			}
		case ir.Check, ir.Break, ir.Rare, ir.Unreachable:
		default:
			if !in.Op.IsPure() {
				return nil, false
			}
		}
	}
	return stores, true
}

// mayPass reports whether a store can wait for a later load, if need be after a test.
func (l *lapPlanner) mayPass(store, load *ir.Instr) bool {
	stored, loaded := analysis.LocationOf(store), analysis.LocationOf(load)
	if !l.aliasing.MayShare(stored.Root, loaded.Root) {
		return true
	}
	if l.address(loaded).Varying {
		return false
	}
	if stored.Root == loaded.Root {
		if gap, ok := l.numbering.Affine(store.Args[1]).Gap(l.numbering.Affine(load.Args[1])); ok {
			return gap >= stored.Size || -gap >= loaded.Size
		}
		if l.address(stored) != l.address(loaded) {
			return false // the test would often fail
		}
	}
	for i, pair := range l.pairs {
		if pair.stored.IsBeside(stored) && pair.other.IsBeside(loaded) && max(pair.stored.Union(stored).Size, pair.other.Union(loaded).Size) <= maxReach {
			l.pairs[i] = accessPair{pair.stored.Union(stored), pair.other.Union(loaded), true}
			return true
		}
	}
	l.pairs = append(l.pairs, accessPair{stored, loaded, true})
	return len(l.pairs) <= maxLapPairs
}

func updatesInPlace(body *ir.Region) bool {
	stored := map[*ir.Value]bool{}
	for _, in := range body.Find(func(in *ir.Instr) bool { return in.Op == ir.Store }) {
		stored[in.Args[0]] = true
	}
	return body.Contains(func(in *ir.Instr) bool { return in.Op == ir.Load && stored[in.Args[0]] })
}
