package passes

import (
	"slices"

	"github.com/kiln/kiln/internal/ir"
)

// maxPairs bounds the tests for overlap that a middle starts with.
const maxPairs = 48

// overlaps is what a middle assumes of pairs of accesses.
type overlaps struct {
	pairs []accessPair
	// delayed holds the stores that wait, and waiting lists them by the store that they precede.
	delayed map[*ir.Instr]bool
	waiting map[*ir.Instr][]*ir.Instr
}

// accessPair is two accesses that must not meet: within an iteration, or else across the iterations of a vector.
type accessPair struct {
	store, other *ir.Instr
	within       bool
}

func (p *partitioner) address(in *ir.Instr) shape { return p.of(in.Args[0]).plus(p.of(in.Args[1]), 1) }

// separateIterations assumes that an ordered span's iterations are independent, or reports that it cannot.
func (p *partitioner) separateIterations() bool {
	for i, store := range p.accesses {
		if store.Op != ir.Store {
			continue
		}
		if stride := p.address(store).stride; max(stride, -stride) < accessType(store).Size() {
			return false
		}
		for j, other := range p.accesses {
			if other.Op == ir.Store && j <= i || !mayOverlap(store.Args[0], other.Args[0]) {
				continue
			}
			if p.address(other).varying || len(p.pairs) >= maxPairs {
				return false
			}
			p.pairs = append(p.pairs, accessPair{store, other, false})
		}
	}
	return true
}

// delayStores brings together the stores to a struct's members, so that whole
// vectors can be written. The loads that they pass come together too.
func (p *partitioner) delayStores() {
	p.delayed, p.waiting = map[*ir.Instr]bool{}, map[*ir.Instr][]*ir.Instr{}
	instrs := p.span.Regions[0].Instrs
	for i := 0; i < len(instrs); i++ {
		first := instrs[i]
		if first.Op != ir.Store {
			continue
		}
		if size, stride := accessType(first).Size(), p.address(first).stride; stride <= size || stride > maxInterleave*size {
			continue
		}
		group, at := []*ir.Instr{first}, placeOf(first, 0)
		var pending []accessPair
	search:
		for j := i + 1; j < min(len(instrs), i+lookAhead); j++ {
			switch in := instrs[j]; {
			case in.Op.IsPure(), in.Op == ir.Check, in.Op == ir.Accumulate:
			case in.Op == ir.Load && (in.Flags&ir.Fixed != 0 || !mayOverlap(in.Args[0], at.root)):
			case in.Op == ir.Load && !p.address(in).varying:
				for _, store := range group {
					pending = append(pending, accessPair{store, in, true})
				}
			case in.Op == ir.Store && in.Args[0] == at.root && placeOf(in, 0).offset == at.offset:
				if pending = slices.DeleteFunc(pending, p.neverMeet); len(p.pairs)+len(pending) > maxPairs {
					break search
				}
				if slices.ContainsFunc(pending, func(pair accessPair) bool { return placeOf(pair.store, 0) == placeOf(pair.other, 0) }) {
					break search
				}
				p.pairs, pending = append(p.pairs, pending...), nil
				group, i = append(group, in), j
			default:
				break search
			}
		}
		last := len(group) - 1
		p.waiting[group[last]] = group[:last]
		for _, store := range group[:last] {
			p.delayed[store] = true
		}
	}
}

// neverMeet reports whether two accesses of one iteration are to different members of one struct.
func (p *partitioner) neverMeet(pair accessPair) bool {
	a, b := placeOf(pair.store, 0), placeOf(pair.other, 0)
	gap := b.constant - a.constant
	return a.root == b.root && a.offset == b.offset && (gap >= accessType(pair.store).Size() || gap <= -accessType(pair.other).Size())
}

// placeStore emits a store of the middle, unless it waits, after those that waited for it.
func (p *partitioner) placeStore(in *ir.Instr) bool {
	for _, earlier := range p.waiting[in] {
		p.Copy(earlier)
	}
	return p.delayed[in]
}

// boundOverlaps empties the middle if any pair meets in it.
func (p *partitioner) boundOverlaps() {
	for _, pair := range p.pairs {
		start := func(in *ir.Instr) *ir.Value {
			at := placeOf(in, 0)
			address := p.Convert(ir.Bitcast, p.at(at.root), ir.I64)
			return p.Op(ir.Add, address, p.at(in.Args[1]))
		}
		gap := p.Op(ir.Sub, start(pair.other), start(pair.store))
		size, otherSize := accessType(pair.store).Size(), accessType(pair.other).Size()
		stride, otherStride := p.address(pair.store).stride, p.address(pair.other).stride
		// between reports whether gap lies strictly between two bounds.
		between := func(low, high *ir.Value) *ir.Value {
			return p.Op(ir.ULt, p.Op(ir.Sub, gap, p.Op(ir.Add, low, p.I64(1))), p.Op(ir.Sub, p.Op(ir.Sub, high, low), p.I64(1)))
		}
		var meets *ir.Value
		switch step := max(stride, -stride); {
		case stride != otherStride:
			// Compare all that each covers.
			travel := func(perStep int64) *ir.Value { return p.Op(ir.Mul, p.Op(ir.Add, p.end, p.I64(-1)), p.I64(perStep)) }
			low := p.Op(ir.Add, travel(min(stride, 0)-max(otherStride, 0)), p.I64(-otherSize))
			meets = between(low, p.Op(ir.Add, travel(max(stride, 0)-min(otherStride, 0)), p.I64(size)))
		case pair.within:
			meets = between(p.I64(-otherSize), p.I64(size))
		default:
			reach := step * (p.span.Imm - 1)
			meets = between(p.I64(-reach-otherSize), p.I64(reach+size))
			if size+otherSize <= 2*step {
				// Both may stay within their own iteration's struct.
				meets = p.Op(ir.And, meets, p.Op(ir.Not, between(p.I64(size-step-1), p.I64(step-otherSize+1))))
			}
		}
		p.require(p.Op(ir.Not, meets))
	}
}
