package cpu

import (
	"math"
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
)

// structBytes is what one lane loads at a time, for a transposition. Every level shuffles well within so many bytes.
const structBytes = 16

// gatherNeighbours reads the members of a struct, or the channels of a pixel, several at once: a gather's time goes by its lanes.
// It takes the first load and those that one wider load holds with it.
func (s *spmd) gatherNeighbours(instrs []*ir.Instr, pointer, indices *ir.Value, scale int64) bool {
	size := instrs[0].AccessType().Size()
	group, offsets := s.companions(instrs, 4*structBytes)
	if len(group) < 2 || !instrs[0].AccessType().IsInt() && !instrs[0].AccessType().IsFloat() {
		return false
	}
	start, end := readableAround(instrs[0], offsets)
	for _, word := range []int64{structBytes, 8, 4, 2} {
		if word > end-start || word <= size || word > 4*size || word == structBytes && (pointer.Type.IsVector() || s.Lanes*size < 2*word) {
			continue
		}
		// The word starts with the lowest neighbour that it can hold.
		from := min(slices.Min(slices.DeleteFunc(slices.Clone(offsets), func(c int64) bool { return c < size-word })), end-word)
		held := func(c int64) bool { return from <= c && c+size <= from+word && (c-from)%size == 0 }
		count := len(slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(offsets))), func(c int64) bool { return !held(c) }))
		if !held(0) || count < 2 || word == structBytes && 2*int64(count)*size <= word {
			continue
		}
		shift := s.I64(from)
		if pointer.Type.IsVector() {
			shift = s.Splat(shift, s.width())
		}
		members := s.gatherWords(instrs[0], s.Op(ir.PtrAdd, pointer, shift), indices, scale, word)
		for i, in := range group {
			if held(offsets[i]) {
				s.Bind(in.Results, s.Convert(ir.Bitcast, members[(offsets[i]-from)/size], in.Result().Type))
				s.done[in] = true
			}
		}
		return true
	}
	return false
}

// transposes reports whether consecutive structs are better read like gathered ones. With an odd number of members, the blends grow as its square.
func (s *spmd) transposes(instrs []*ir.Instr, stride int64) bool {
	if members := stride / 4; s.ISA.HasMasks() || s.Lanes < 8 || instrs[0].AccessType().Size() != 4 || stride%8 != 4 || members < 7 {
		return false
	}
	group, _ := s.membersOf(instrs, stride)
	return len(group) >= 4
}

// sharedGathers has the offset of the last gather from each struct, for estimates.
type sharedGathers map[analysis.Location]int64

// rides reports whether gatherNeighbours is likely to make a load with an earlier one, or an updateRun an update.
func (g sharedGathers) rides(in *ir.Instr, d *analysis.Divergence) bool {
	if in.Op == ir.Store {
		clear(g)
	}
	if in.Op != ir.Load && in.Op != ir.Update || !d.UsualAddress(in).Varying {
		return false
	}
	at := analysis.LocationOf(in)
	first, ok := g[structOf(in)]
	if ok && max(at.Constant-first, first-at.Constant) < min(4*at.Size, structBytes) {
		return true
	}
	g[structOf(in)] = at.Constant
	return false
}

// readableAround returns the bytes around a load that can be read, given the offsets of others: those between them,
// and the rest of their slice's elements.
func readableAround(load *ir.Instr, offsets []int64) (start, end int64) {
	start, end = slices.Min(offsets), slices.Max(offsets)+load.AccessType().Size()
	at := analysis.LocationOf(load)
	if at.Root.Op() != ir.Load || at.Root.Def.Flags&ir.Elements == 0 || at.Offset == nil {
		return start, end
	}
	element, form := at.Root.Def.Imm, analysis.AffineOf(at.Offset)
	if element == 0 || form.Const != 0 || slices.ContainsFunc(form.Terms, func(t analysis.Term) bool { return t.Coeff%element != 0 }) ||
		at.Constant+start < 0 {
		return start, end
	}
	return start - (at.Constant+start)%element, end + (element-(at.Constant+end)%element)%element
}

// gatherWords loads so many bytes for each lane, and returns a vector for each of their parts that is as large as a load's result.
func (s *spmd) gatherWords(load *ir.Instr, pointer, indices *ir.Value, scale, word int64) (members []*ir.Value) {
	t := load.AccessType()
	if word == structBytes {
		s.remark(load, "a load for each lane, transposed")
		return s.transposed(t, pointer, indices, scale)
	}
	s.remark(load, "gather")
	words := s.gather(ir.IntType(8*int(word)), pointer, indices, scale)
	for at := int64(0); at < word; at += t.Size() {
		members = append(members, s.Convert(ir.Trunc, s.Op(ir.LShr, words, s.Int(words.Type, 8*at)), ir.IntType(t.Bits())))
	}
	return members
}

// gather loads a scalar for each lane that is on.
func (s *spmd) gather(t ir.Type, pointer, indices *ir.Value, scale int64) *ir.Value {
	if hasGather(s.ISA, t.Size()) || t.Size() < 4 || t.IsPtr() || s.Lanes > maxUnrolledLanes || pointer.Type.IsVector() {
		return s.Emit(ir.Instr{Op: ir.Gather, Imm: scale, Args: []*ir.Value{pointer, indices, s.mask}}, t.Vector(s.width()))
	}
	offsetOf := s.laneOffsets(pointer, indices, scale)
	var join func(first, count int) *ir.Value
	join = func(first, count int) *ir.Value {
		if count > 2 {
			return s.Shuffle(sequence(0, 1, count), join(first, count/2), join(first+count/2, count/2))
		}
		return s.Shuffle([]int{0, 2}, s.Splat(s.Load(t, pointer, offsetOf(first), 0), 2), s.Splat(s.Load(t, pointer, offsetOf(first+1), 0), 2))
	}
	return join(0, s.width())
}

// laneOffsets returns where each lane of a gather can read, even if it is off. The indices pass through
// memory, in as few bits as will do, since a load costs less than taking a lane out of a register.
func (s *spmd) laneOffsets(pointer, indices *ir.Value, scale int64) func(lane int) *ir.Value {
	if s.mask.IsTrue() && indices.Op() == ir.Mul && indices.Arg(0).Op() == ir.Iota && indices.Arg(1).IsConst() {
		return func(lane int) *ir.Value { return s.I64(int64(lane) * indices.Arg(1).Int() * scale) }
	}
	factor := int64(1)
	if indices.Op() == ir.Mul && indices.Arg(1).IsConst() && indices.Type.Size() == 8 && indices.Arg(1).Int() > 0 && indices.Arg(1).Int() <= analysis.MaxStride {
		indices, factor = indices.Arg(0), indices.Arg(1).Int()
	}
	natural := countsFromStart(pointer, indices, scale*factor)
	if indices.Range.FitsSigned(32) {
		indices = s.Resize(indices, ir.I32, true)
	}
	if !s.mask.IsTrue() {
		spare := s.Zero(indices.Type)
		if !natural {
			spare = s.Splat(s.Op(ir.Extract, indices, firstLane(s.Builder, s.mask)), s.width())
		}
		indices = s.Op(ir.Select, s.mask, indices, spare)
	}
	// One multiplication for all lanes is cheapest, if the products fit.
	unsigned := natural && factor == 2
	if unsigned || indices.Type.Size() == 8 || indices.Range.Within(ir.Range{Min: math.MinInt32 / factor, Max: math.MaxInt32 / factor}) {
		indices, factor = s.Op(ir.Mul, indices, s.Int(indices.Type, factor)), 1
	}
	// The gaps keep LLVM from joining the stores.
	size, part := indices.Type.Size(), min(s.width(), forwardedBytes/int(indices.Type.Size()))
	memory, place := s.Root(ir.Local, 2*indices.Type.VectorSize()), func(lane int) *ir.Value { return s.I64(int64(lane+lane/part*part) * size) }
	for first := 0; first < s.width(); first += part {
		s.Store(memory, place(first), s.Shuffle(sequence(first, 1, part), indices))
	}
	return func(lane int) *ir.Value {
		return s.Op(ir.Mul, s.Resize(s.Load(indices.Type.Scalar(), memory, place(lane), 0), ir.I64, !unsigned), s.I64(scale*factor))
	}
}

// forwardedBytes is the largest store whose parts can all be loaded without waiting for it to reach the cache.
const forwardedBytes = 32

// countsFromStart reports whether a gather's index 0 lies in the first step of a slice.
// Then no lane that is on has a negative index, and index 0 can be read if any can.
func countsFromStart(pointer, indices *ir.Value, step int64) bool {
	root, within := pointer.Root(), int64(0)
	if pointer != root {
		if !pointer.Arg(1).IsConst() {
			return false
		}
		within = pointer.Arg(1).Int()
	}
	return root.Op() == ir.Load && root.Def.Flags&ir.Elements != 0 && 0 <= within && within < step &&
		(step == root.Def.Imm || step <= analysis.MaxStride && indices.Range.FitsSigned(32))
}

func (s *spmd) transposed(t ir.Type, pointer, indices *ir.Value, scale int64) []*ir.Value {
	n, offsetOf := int(structBytes/t.Size()), s.laneOffsets(pointer, indices, scale)
	// Row r has the structs of lanes r, r+n and so on.
	rows := make([]*ir.Value, n)
	for r := range rows {
		var join func(first, count int) *ir.Value
		join = func(first, count int) *ir.Value {
			if count == 1 {
				return s.Load(t.Vector(n), pointer, offsetOf(first), 0)
			}
			return s.Shuffle(sequence(0, 1, count*n), join(first, count/2), join(first+count/2*n, count/2))
		}
		rows[r] = join(r, s.width()/n)
	}
	return s.transposeParts(rows)
}

// transposeParts transposes n vectors within each n lanes.
func (s *spmd) transposeParts(rows []*ir.Value) []*ir.Value {
	n := len(rows)
	for step := 1; step < n; step *= 2 {
		before := slices.Clone(rows)
		for r := range rows {
			picks := make([]int, s.width())
			for lane := range picks {
				picks[lane] = lane - lane%n + (r%2*n+lane%n)/2 + lane%2*s.width()
			}
			rows[r] = s.Shuffle(picks, before[r/2], before[r/2+n/2])
		}
	}
	return rows
}
