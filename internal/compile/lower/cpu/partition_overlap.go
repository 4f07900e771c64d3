package cpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
)

// maxPairs bounds the tests for overlap that a middle starts with.
const maxPairs = 48

// maxReach is the most bytes that are tested as one.
const maxReach = 1024

// overlaps is what a middle assumes of pairs of accesses.
type overlaps struct {
	pairs []accessPair
	// delayed holds the stores that wait, and waiting lists them by the store that they precede.
	delayed map[*ir.Instr]bool
	waiting map[*ir.Instr][]*ir.Instr
}

// widen adds an access to a list, as a part of a location that it is near if there is one.
func widen(list []analysis.Location, in *ir.Instr) []analysis.Location {
	r := analysis.LocationOf(in)
	for i, s := range list {
		if s.IsBeside(r) && s.Union(r).Size <= maxReach {
			list[i] = s.Union(r)
			return list
		}
	}
	return append(list, r)
}

// accessPair is two locations that must not meet: within an iteration, or else across the iterations of a vector.
type accessPair struct {
	stored, other analysis.Location
	within        bool
}

func (p *partitioner) address(r analysis.Location) analysis.Uniformity {
	if r.Offset == nil {
		return p.of(r.Root)
	}
	return p.of(r.Root).Plus(p.of(r.Offset), 1)
}

// separateIterations assumes that an ordered span's iterations are independent, or reports that it cannot.
func (p *partitioner) separateIterations() bool {
	var stores, loads []analysis.Location
	for _, in := range p.accesses {
		if in.Op == ir.Store {
			stores = widen(stores, in)
		} else {
			loads = widen(loads, in)
		}
		if len(stores)+len(loads) > maxPairs {
			return false
		}
	}
	for i, stored := range stores {
		if stride := p.address(stored).Stride; max(stride, -stride) < stored.Size {
			return false
		}
		for _, other := range slices.Concat(stores[i+1:], loads) {
			if !p.aliasing.MayShare(stored.Root, other.Root) {
				continue
			}
			if p.address(other).Varying || len(p.pairs) >= maxPairs {
				return false
			}
			p.pairs = append(p.pairs, accessPair{stored, other, false})
		}
	}
	return true
}

// delayStores brings together the stores to a struct's members, so that whole
// vectors can be written. The loads that they pass come together too.
func (p *partitioner) delayStores() {
	p.delayed, p.waiting = map[*ir.Instr]bool{}, map[*ir.Instr][]*ir.Instr{}
	instrs := p.span.Regions[0].Instrs
	for i := 0; i < len(instrs) && len(p.pairs) < maxPairs; i++ {
		if instrs[i].Op != ir.Store {
			continue
		}
		if first := analysis.LocationOf(instrs[i]); p.address(first).Stride > first.Size && p.address(first).Stride <= analysis.MaxInterleave*first.Size {
			i += p.gatherStores(instrs[i:min(len(instrs), i+lookAhead)])
		}
	}
}

// gatherStores delays the store that instrs starts with to the last of its neighbours, whose index it returns.
func (p *partitioner) gatherStores(instrs []*ir.Instr) (last int) {
	group, stored := []*ir.Instr{instrs[0]}, analysis.LocationOf(instrs[0])
	var passed, pending []analysis.Location
search:
	for i, in := range instrs {
		var at analysis.Location
		if in.Op.Accesses() {
			at = analysis.LocationOf(in)
		}
		switch {
		case i == 0, in.Op.IsPure(), in.Op == ir.Check, in.Op == ir.Accumulate:
		case in.Op == ir.Store && at.IsBeside(stored) && stored.Union(at).Size <= p.address(stored).Stride:
			group, stored, last, passed = append(group, in), stored.Union(at), i, slices.Clone(pending)
		case in.Op != ir.Load:
			break search
		case in.Flags&ir.Fixed != 0, !p.aliasing.MayShare(in.Args[0], stored.Root):
		case at.IsBeside(stored):
			if slices.ContainsFunc(group, func(store *ir.Instr) bool { return p.aliasing.MayAlias(analysis.LocationOf(store), at) }) {
				break search
			}
		case p.address(at).Varying || len(pending) == maxPairs:
			break search
		default:
			pending = widen(pending, in)
		}
	}
	for _, other := range passed {
		p.pairs = append(p.pairs, accessPair{stored, other, true})
	}
	p.waiting[instrs[last]] = group[:len(group)-1]
	for _, store := range group[:len(group)-1] {
		p.delayed[store] = true
	}
	return last
}

// placeStore emits a store of the middle, unless it waits, after those that waited for it.
func (p *partitioner) placeStore(in *ir.Instr) bool {
	for _, earlier := range p.waiting[in] {
		p.Copy(earlier)
	}
	return p.delayed[in]
}

// start returns a location's address at lo.
func (p *partitioner) start(r analysis.Location) *ir.Value {
	address := p.Op(ir.Add, p.Convert(ir.Bitcast, p.at(r.Root), ir.I64), p.I64(r.Constant))
	if r.Offset == nil {
		return address
	}
	return p.Op(ir.Add, address, p.at(r.Offset))
}

// stopsShort reports whether a pair may be a row that is updated in place and one of its elements, such as a pivot.
// They meet in one iteration, so a middle ends before that, and another starts after it.
func (p *partitioner) stopsShort(pair accessPair) bool {
	return p.ordered && pair.stored.Root == pair.other.Root && p.address(pair.stored).Stride > 0 && p.address(pair.other) == analysis.Uniform
}

// resume emits middles and edges in turn. The edges grow, in case there is no middle to be found.
func (p *partitioner) resume(split func() []*ir.Value, edge func(lo, hi *ir.Value)) {
	p.Loop([]*ir.Value{p.lo, p.I64(1)}, func(self *ir.Instr, params []*ir.Value) []*ir.Value {
		p.Inherit(params[0], p.lo.Range.Union(p.hi.Range))
		p.lo, p.atLo[p.span.Params[0]] = params[0], params[0]
		bounds := split()
		if p.Dead() {
			return nil
		}
		left := p.Op(ir.Sub, p.hi, bounds[1])
		length := p.Op(ir.Select, p.Op(ir.Eq, bounds[1], p.lo), p.Op(ir.UMax, params[1], p.I64(shortestRow)), params[1])
		end := p.Op(ir.Add, bounds[1], p.Op(ir.UMin, length, left))
		edge(bounds[1], end)
		p.BreakUnless(p.Op(ir.SLt, end, p.hi), self)
		return []*ir.Value{end, p.Op(ir.Mul, length, p.I64(2))}
	})
}

// isFilter reports whether an ordered span reads neighbours in several rows, and writes elsewhere. Its iterations may be able to share work.
func (p *partitioner) isFilter() bool {
	reads := map[*ir.Value]int{}
	for _, in := range p.accesses {
		if in.Op == ir.Load {
			reads[in.Args[0]]++
		}
	}
	return p.ordered && !updatesInPlace(p.span.Regions[0]) && slices.ContainsFunc(p.accesses, func(in *ir.Instr) bool { return reads[in.Args[0]] >= fewestTaps })
}

// boundOverlaps keeps the middle to where no pair meets.
func (p *partitioner) boundOverlaps() {
	loose := p.isFilter()
	for _, pair := range p.pairs {
		gap := p.Op(ir.Sub, p.start(pair.other), p.start(pair.stored))
		size, otherSize := pair.stored.Size, pair.other.Size
		stride, otherStride := p.address(pair.stored).Stride, p.address(pair.other).Stride
		// between reports whether gap lies strictly between two bounds.
		between := func(low, high *ir.Value) *ir.Value {
			return p.Op(ir.ULt, p.Op(ir.Sub, gap, p.Op(ir.Add, low, p.I64(1))), p.Op(ir.Sub, p.Op(ir.Sub, high, low), p.I64(1)))
		}
		var meets *ir.Value
		switch step := max(stride, -stride); {
		case p.stopsShort(pair):
			isAhead := p.Op(ir.SLt, p.I64(-otherSize), gap)
			p.end = p.Op(ir.Select, isAhead, p.Op(ir.SMin, p.end, p.Op(ir.UDiv, p.Op(ir.SMax, gap, p.I64(0)), p.I64(stride))), p.end)
			continue
		case stride != otherStride:
			// Compare all that each covers.
			travel := func(perStep int64) *ir.Value { return p.Op(ir.Mul, p.Op(ir.Add, p.end, p.I64(-1)), p.I64(perStep)) }
			low := p.Op(ir.Add, travel(min(stride, 0)-max(otherStride, 0)), p.I64(-otherSize))
			meets = between(low, p.Op(ir.Add, travel(max(stride, 0)-min(otherStride, 0)), p.I64(size)))
		case pair.within:
			meets = between(p.I64(-otherSize), p.I64(size))
		default:
			together := p.I64(p.span.Imm)
			if p.lapped {
				together = p.Op(ir.SMin, p.end, p.I64(2*p.span.Imm))
			}
			if loose {
				together = p.end
			}
			travel := p.Op(ir.Mul, p.Op(ir.Add, together, p.I64(-1)), p.I64(step))
			meets = between(p.Op(ir.Sub, p.I64(-otherSize), travel), p.Op(ir.Add, travel, p.I64(size)))
			if size+otherSize <= 2*step && !loose {
				// Both may stay within their own iteration's struct.
				meets = p.Op(ir.And, meets, p.Op(ir.Not, between(p.I64(size-step-1), p.I64(step-otherSize+1))))
			}
		}
		p.require(p.Op(ir.Not, meets))
	}
}
