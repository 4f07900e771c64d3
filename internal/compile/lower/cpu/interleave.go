package cpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
)

// deinterleave takes k vectors that hold structs of k members, end to end, and returns a vector for each member.
//
// An even k is halved by taking odd and even lanes apart. For an odd k each lane
// position holds a member in exactly one of the vectors, so blends collect the
// member, and one permutation puts it in order.
func deinterleave(b *ir.Builder, vectors []*ir.Value) []*ir.Value {
	k, lanes := len(vectors), int(vectors[0].Type.Lanes)
	members := slices.Clone(vectors)
	switch {
	case k%2 == 0:
		for parity := range 2 {
			var half []*ir.Value
			for pair := range slices.Chunk(vectors, 2) {
				half = append(half, b.Shuffle(sequence(parity, 2, lanes), pair...))
			}
			for i, member := range deinterleave(b, half) {
				members[2*i+parity] = member
			}
		}
	case k > 1:
		for m := range members {
			mixed := blend(b, vectors, func(vector, lane int) bool { return (vector*lanes+lane)%k == m })
			picks := make([]int, lanes)
			for i := range picks {
				picks[i] = (i*k + m) % lanes
			}
			members[m] = b.Shuffle(picks, mixed)
		}
	}
	return members
}

// interleave undoes deinterleave.
func interleave(b *ir.Builder, members []*ir.Value) []*ir.Value {
	k, lanes := len(members), int(members[0].Type.Lanes)
	if k == 1 {
		return members
	}
	var vectors []*ir.Value
	if k%2 == 0 {
		var halves [2][]*ir.Value
		for m, member := range members {
			halves[m%2] = append(halves[m%2], member)
		}
		even, odd := interleave(b, halves[0]), interleave(b, halves[1])
		for i := range k {
			picks := make([]int, lanes)
			for lane := range picks {
				picks[lane] = (i%2*lanes+lane)/2 + lane%2*lanes
			}
			vectors = append(vectors, b.Shuffle(picks, even[i/2], odd[i/2]))
		}
		return vectors
	}
	mixed := make([]*ir.Value, k)
	for m, member := range members {
		picks := make([]int, lanes)
		for i := range picks {
			picks[(i*k+m)%lanes] = i
		}
		mixed[m] = b.Shuffle(picks, member)
	}
	for i := range k {
		vectors = append(vectors, blend(b, mixed, func(m, lane int) bool { return (i*lanes+lane)%k == m }))
	}
	return vectors
}

// pairBytes makes a short of each two bytes, if those were computed in wider lanes. They then need no packing, and half the shuffles.
func pairBytes(b *ir.Builder, members []*ir.Value) (pairs []*ir.Value) {
	if members[0].Type.Size() > 1 || len(members)%2 != 0 || !slices.ContainsFunc(members, func(v *ir.Value) bool { return v.Op() == ir.Trunc }) {
		return members
	}
	for pair := range slices.Chunk(members, 2) {
		pairs = append(pairs, joinBytes(b, pair[0], pair[1]))
	}
	return pairs
}

func joinBytes(b *ir.Builder, low, high *ir.Value) *ir.Value {
	low, high = b.Convert(ir.ZExt, low, ir.I16), b.Convert(ir.ZExt, high, ir.I16)
	return b.Op(ir.Or, low, b.Op(ir.Shl, high, b.Int(high.Type, 8)))
}

// interleaveWhole is interleave for vectors that are only stored, so it may give any lanes.
// Small members are zipped within each piece of a register, into ever larger ones, and the pieces are put in order last.
func (s *spmd) interleaveWhole(members []*ir.Value) (whole []*ir.Value) {
	k, t := len(members), members[0].Type
	if t.Size() >= 4 || k&(k-1) != 0 || k == 1 || t.VectorSize() < pieceBytes {
		return interleave(s.Builder, members)
	}
	lanes := min(int(t.Lanes), s.ISA.VectorBytes()/int(t.Size()))
	pieces := lanes * int(t.Size()) / pieceBytes
	for start := 0; start < int(t.Lanes); start += lanes {
		var registers []*ir.Value
		for _, member := range members {
			registers = append(registers, s.Shuffle(sequence(start, 1, lanes), member))
		}
		zipped := zipPieces(s.Builder, registers)
		for first := 0; first < k*pieces; first += pieces {
			var parts []*ir.Value
			for q := first; q < first+pieces; q++ {
				parts = append(parts, s.Shuffle(sequence(q/k*2, 1, 2), s.Recast(zipped[q%k], ir.I64)))
			}
			whole = append(whole, concatenate(s.Builder, parts))
		}
	}
	return whole
}

// zipPieces interleaves each piece of the members by itself.
func zipPieces(b *ir.Builder, members []*ir.Value) []*ir.Value {
	if len(members) == 1 {
		return members
	}
	t := members[0].Type
	lanes, side := int(t.Lanes), pieceBytes/int(t.Size())
	var halves [2][]*ir.Value
	for half := range halves {
		picks := make([]int, lanes)
		for lane := range picks {
			picks[lane] = lane/side*side + (half*side+lane%side)/2 + lane%2*lanes
		}
		for pair := range slices.Chunk(members, 2) {
			halves[half] = append(halves[half], b.Recast(b.Shuffle(picks, pair...), ir.IntType(2*t.Bits())))
		}
	}
	return append(zipPieces(b, halves[0]), zipPieces(b, halves[1])...)
}

// blend takes each lane from the source that gives it.
func blend(b *ir.Builder, sources []*ir.Value, gives func(source, lane int) bool) *ir.Value {
	result := sources[0]
	for i := 1; i < len(sources); i++ {
		picks := sequence(0, 1, int(result.Type.Lanes))
		for lane := range picks {
			if gives(i, lane) {
				picks[lane] += len(picks)
			}
		}
		result = b.Shuffle(picks, result, sources[i])
	}
	return result
}
