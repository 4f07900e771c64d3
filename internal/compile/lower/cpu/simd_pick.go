package cpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
)

// pieceBytes is the part of a register within which every level shuffles bytes cheaply.
const pieceBytes = 16

// picksBytes reports whether members of that size are best picked from the pieces of memory that hold them.
func (s *spmd) picksBytes(size int64) bool {
	return size < 4 && s.ISA.HasByteShuffles() && s.Lanes*size >= pieceBytes
}

// widenedLoads returns the loads of bytes that have no other use than to be extended with zeros.
func widenedLoads(body *ir.Region) map[*ir.Instr]bool {
	widened := map[*ir.Instr]bool{}
	body.Walk(func(in *ir.Instr) {
		if in.Op == ir.Load && in.Result().Type == ir.I8 {
			widened[in] = true
		}
		for _, v := range in.Args {
			if in.Op != ir.ZExt {
				delete(widened, v.Def)
			}
		}
	})
	return widened
}

// isPickable reports whether a stride is that of structs which are small enough to be shuffled, forwards or backwards.
func isPickable(stride, size int64) bool {
	return stride != 0 && stride%size == 0 && max(stride, -stride) <= analysis.MaxInterleave*max(size, 4)
}

// picks reports whether pickMembers is the best way for a load.
func (s *spmd) picks(stride, size int64, mask *ir.Value) bool {
	deinterleaves := 0 < stride && stride <= analysis.MaxInterleave*size
	if size >= 4 {
		return isPickable(stride, size) && mask.IsTrue() && stride < 0 && -stride <= 4*size
	}
	return isPickable(stride, size) && s.picksBytes(size) && (mask.IsTrue() || !deinterleaves || !s.ISA.HasMasks())
}

// pickMembers reads the members of consecutive structs that instrs starts with.
func (s *spmd) pickMembers(instrs []*ir.Instr, stride int64, mask *ir.Value) {
	group, offsets := s.membersOf(instrs, max(stride, -stride))
	lowest := slices.Min(offsets)
	from := s.stretchOf(group[0], lowest, slices.Max(offsets), stride)
	if !mask.IsTrue() {
		from.copyLanes(mask, stride)
	}
	for i, in := range group {
		from.slack = int(offsets[i] - lowest)
		s.loaded(in, from.pick(sequence(from.first+from.slack, int(stride), s.width()), s.stored(in.AccessType()), s.widened[in]))
		s.done[in] = true
	}
}

// copyLanes moves a source to a copy of what the lanes that are on want of it, unless they all are.
func (m *source) copyLanes(mask *ir.Value, stride int64) {
	start := m.Op(ir.PtrAdd, m.pointer, m.offset)
	m.pointer = m.If(m.Op(ir.Any, m.Op(ir.Not, mask)), ir.Give(func() *ir.Value {
		buffer, t := m.Root(ir.Local, int64(m.size)), ir.I8.Vector(m.size-int((m.Lanes-1)*max(stride, -stride)))
		eachLane(m.Builder, mask, func(lane *ir.Value) {
			at := m.Op(ir.Add, m.Op(ir.Mul, lane, m.I64(stride)), m.I64(int64(m.first)))
			m.Store(buffer, at, m.Load(t, start, at, 0))
		})
		return buffer
	}), ir.Give(func() *ir.Value { return start }))[0]
	m.offset = m.I64(0)
}

// source is memory that can all be read.
type source struct {
	*spmd
	pointer, offset *ir.Value
	size            int
	first           int // where lane 0 starts
	// slack is how far before its first element a window should start, for other members to share it.
	slack int
}

// stretchOf returns all that the lanes cover, from the lowest to the highest offset from a load.
func (s *spmd) stretchOf(load *ir.Instr, lowest, highest, stride int64) source {
	size, first := (s.Lanes-1)*max(stride, -stride)+highest-lowest+load.AccessType().Size(), (s.Lanes-1)*max(0, -stride)
	offset := s.Op(ir.Add, s.Value(load.Args[1]), s.I64(lowest-first))
	return source{spmd: s, pointer: s.Value(load.Args[0]), offset: offset, size: int(size), first: int(first)}
}

// pick returns the elements that start at some places. Each piece of the result is shuffled out of the windows of memory that hold it.
// Bytes that are to be widened are spread by the same shuffle.
func (m source) pick(places []int, t ir.Type, widen bool) *ir.Value {
	size := int(t.Size())
	if t = t.Vector(len(places)); slices.Equal(places, sequence(places[0], size, len(places))) {
		return m.window(t, places[0])
	}
	lane := size
	if widen {
		lane = 2 * size
	}
	register := min(m.ISA.VectorBytes(), len(places)*lane)
	piece := pieceBytes
	if size >= 4 || m.ISA.HasBytePermutes() {
		piece = register
	}
	for piece > m.size {
		piece /= 2
	}
	piece = min(piece, register)
	var registers []*ir.Value
	for part := range slices.Chunk(places, register/lane) {
		registers = append(registers, m.pickRegister(part, size, lane, piece))
	}
	picked := concatenate(m.Builder, registers)
	if widen {
		picked = m.Recast(picked, ir.I16)
		return m.Convert(ir.Trunc, m.Op(ir.And, picked, m.Int(picked.Type, 255)), t)
	}
	return m.Convert(ir.Bitcast, m.Recast(picked, ir.IntType(t.Bits())), t)
}

func (m source) window(t ir.Type, start int) *ir.Value {
	return m.Load(t, m.pointer, m.Op(ir.Add, m.offset, m.I64(int64(start))), 0)
}

// pickRegister puts elements of a size at the starts of its lanes. The result has bytes, or integers of that size if it is large.
func (m source) pickRegister(places []int, size, lane, piece int) (picked *ir.Value) {
	unit := 1
	if size >= 4 {
		unit = size
	}
	var starts [][]int // by piece
	rounds := 0
	for part := range slices.Chunk(places, piece/lane) {
		own := m.cover(part, size, piece, 0)
		if shared := m.cover(part, size, piece, m.slack); len(shared) <= len(own) {
			own = shared
		}
		starts, rounds = append(starts, own), max(rounds, len(own))
	}
	units, taken := len(places)*lane/unit, make([]bool, len(places))
	for round := range rounds {
		var windows []*ir.Value
		picks := sequence(units, 1, units)
		for p, own := range starts {
			start := own[min(round, len(own)-1)]
			windows = append(windows, m.window(ir.IntType(8*unit).Vector(piece/unit), start))
			for i := p * piece / lane; i < (p+1)*piece/lane; i++ {
				if at := places[i] - start; !taken[i] && 0 <= at && at+size <= piece {
					taken[i] = true
					copy(picks[i*lane/unit:], sequence((p*piece+at)/unit, 1, size/unit))
				}
			}
		}
		switch from := concatenate(m.Builder, windows); {
		case picked == nil && piece > pieceBytes:
			picked = m.Shuffle(picks, from, from) // a second source would make it slower
		case picked == nil:
			picked = m.Shuffle(picks, from, m.Zero(from.Type))
		case piece > pieceBytes || unit > 1:
			picked = m.Shuffle(picks, from, picked)
		default:
			picked = m.Op(ir.Or, picked, m.Shuffle(picks, from, m.Zero(from.Type)))
		}
	}
	return picked
}

// cover returns the starts of windows that hold the elements at all places.
func (m source) cover(places []int, size, window, slack int) (starts []int) {
	for _, at := range slices.Sorted(slices.Values(places)) {
		switch last := len(starts) - 1; {
		case last >= 0 && at+size <= starts[last]+window:
		case last >= 0 && slack > 0 && at+size <= starts[last]+2*window:
			starts = append(starts, min(starts[last]+window, m.size-window))
		default:
			starts = append(starts, min(max(at-slack, at+size-window), m.size-window))
		}
	}
	return starts
}
