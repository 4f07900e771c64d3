package cpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
)

// lookAhead bounds the search for accesses that can be made together.
const lookAhead = 512

// companions returns the first instruction and later ones of its kind, which
// differ from it by a constant offset, and which nothing keeps from joining it.
// Each comes with that constant.
func (s *spmd) companions(instrs []*ir.Instr, reach int64) (group []*ir.Instr, offsets []int64) {
	first, origin := instrs[0], analysis.LocationOf(instrs[0])
	for _, in := range instrs[:min(len(instrs), lookAhead)] {
		// A write can wait for a check, since a fault leaves outputs unspecified.
		if in.Op.IsPure() || s.done[in] || in.Op == ir.Check && first.Op.Writes() {
			continue
		}
		if in.Op != first.Op || in != first && s.isWindowed(in) {
			break
		}
		at := analysis.LocationOf(in)
		if c := at.Constant - origin.Constant; at.IsBeside(origin) && sameKind(in, first) && -reach < c && c < reach {
			group, offsets = append(group, in), append(offsets, c)
		} else if in.Op.Writes() {
			break
		}
	}
	return group, offsets
}

// membersOf returns as many of the first companions as lie within one struct.
func (s *spmd) membersOf(instrs []*ir.Instr, stride int64) (group []*ir.Instr, offsets []int64) {
	group, offsets = s.companions(instrs, stride)
	var extent ir.Range
	for i, c := range offsets {
		if extent = extent.Union(ir.Range{Min: c, Max: c}); extent.Max-extent.Min >= stride || c%instrs[0].AccessType().Size() != 0 {
			return group[:i], offsets[:i]
		}
	}
	return group, offsets
}

func sameKind(a, b *ir.Instr) bool {
	s, t := a.AccessType(), b.AccessType()
	return s.Size() == t.Size() && (s == t || s.IsInt() && t.IsFloat() || s.IsFloat() && t.IsInt())
}

// catchUp emits what stands between the members of a group of writes, which it hands to member.
func (s *spmd) catchUp(instrs, group []*ir.Instr, member func(*ir.Instr)) {
	for i := 0; len(group) > 0; i++ {
		switch in := instrs[i]; {
		case in == group[0]:
			member(in)
			group = group[1:]
		case s.done[in]:
		case in.Op == ir.Check:
			s.readable = false
			s.check(instrs[i:])
		default:
			s.compute(in)
		}
		s.done[instrs[i]] = true
	}
}

// loadStructs reads members of consecutive structs with whole vectors and shuffles.
func (s *spmd) loadStructs(instrs []*ir.Instr, stride int64, mask *ir.Value) bool {
	group, offsets := s.membersOf(instrs, stride)
	first, t := instrs[0], s.stored(instrs[0].AccessType())
	size, lowest := t.Size(), slices.Min(offsets)
	members := int(stride / size)
	if members > 4 && 2*len(group) < members {
		return false
	}
	// The last vector ends with the last scalar that is wanted, so that nothing past it is read.
	total := (s.width()-1)*members + int((slices.Max(offsets)-lowest)/size) + 1
	var vectors []*ir.Value
	var starts []int
	for start := 0; start < total; start += s.width() {
		start := min(start, total-s.width())
		offset := s.Op(ir.Add, s.Value(first.Args[1]), s.I64(lowest+int64(start)*size))
		wanted := mask
		if !mask.IsTrue() {
			wanted = s.spread(mask, start, members, func(member int) bool { return slices.Contains(offsets, lowest+int64(member)*size) })
		}
		vectors, starts = append(vectors, loadMasked(s.Builder, t, s.Value(first.Args[0]), offset, wanted)), append(starts, start)
	}
	// The last vector is moved to where it would be in a whole array of structs.
	for len(vectors) < members {
		vectors, starts = append(vectors, vectors[len(vectors)-1]), append(starts, starts[len(starts)-1])
	}
	for i, v := range vectors {
		if shift := i*s.width() - starts[i]; 0 < shift && shift < s.width() {
			vectors[i] = s.Shuffle(sequence(shift, 1, s.width()), v, v)
		}
	}
	vectors = deinterleave(s.Builder, vectors)
	for i, in := range group {
		s.loaded(in, s.Convert(ir.Bitcast, vectors[(offsets[i]-lowest)/size], s.stored(in.Result().Type)))
		s.done[in] = true
	}
	return true
}

// storeStructs writes members of consecutive structs with shuffles and whole
// vectors. Members that are not stored are masked, since others may be writing them.
func (s *spmd) storeStructs(instrs []*ir.Instr, stride int64) bool {
	group, offsets := s.membersOf(instrs, stride)
	first, t := instrs[0], s.stored(instrs[0].AccessType())
	size, lowest := t.Size(), slices.Min(offsets)
	members, stored := int(stride/size), len(slices.Compact(slices.Sorted(slices.Values(offsets))))
	if stored < members && 3*stored < members || !hasMaskedAccess(s.ISA, size) && (size >= 4 || 2*stored <= members) && (stored < members || !s.mask.IsTrue()) {
		return false
	}
	vectors, values := make([]*ir.Value, members), make([]*ir.Value, members)
	s.catchUp(instrs, group, func(in *ir.Instr) {
		member := (offsets[slices.Index(group, in)] - lowest) / size
		vectors[member], values[member] = s.Convert(ir.Bitcast, s.toStore(in), t), in.Args[2]
	})
	start := s.Op(ir.Add, s.Value(first.Args[1]), s.I64(lowest))
	if stored == members && s.mask.IsTrue() {
		whole := s.reroll(values)
		if whole != nil {
			s.remark(first, "a struct's members are computed side by side")
		} else {
			whole = s.interleaveWhole(pairBytes(s.Builder, vectors))
		}
		s.storeWhole(first, start, whole...)
		return true
	}
	filled := slices.Clone(vectors)
	for i, v := range filled {
		if v == nil {
			filled[i] = vectors[0] // masked off
		}
	}
	for i, value := range interleave(s.Builder, filled) {
		mask := s.spread(s.mask, i*s.width(), members, func(member int) bool { return vectors[member] != nil })
		storeMasked(s.Builder, s.Value(first.Args[0]), s.Op(ir.Add, start, s.I64(int64(i)*t.VectorSize())), value, mask)
	}
	return true
}

// spread turns a mask of structs into one of their wanted members, for the vector of scalars from start.
func (s *spmd) spread(mask *ir.Value, start, members int, wanted func(member int) bool) *ir.Value {
	picks := make([]int, s.width())
	for lane := range picks {
		if picks[lane] = (start + lane) / members; !wanted((start + lane) % members) {
			picks[lane] = s.width()
		}
	}
	return s.Shuffle(picks, mask, s.Zero(mask.Type))
}
