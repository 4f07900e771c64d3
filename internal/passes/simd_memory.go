package passes

import (
	"slices"

	"github.com/kiln/kiln/internal/ir"
)

// maxInterleave is the most scalars in a struct that is still read or written with shuffles.
const maxInterleave = 12

// stored returns the vector type in memory of an old value's type. Booleans are bytes there.
func (s *spmd) stored(t ir.Type) ir.Type {
	if t.IsBool() {
		t = ir.I8
	}
	return t.Vector(s.width())
}

func (s *spmd) toStore(in *ir.Instr) *ir.Value {
	value := s.vector(in.Args[2])
	return s.Convert(ir.ZExt, value, s.stored(value.Type))
}

func (s *spmd) loaded(in *ir.Instr, value *ir.Value) {
	if in.Result().Type.IsBool() {
		value = s.Op(ir.Not, s.Op(ir.Eq, value, s.Zero(value.Type)))
	}
	s.Bind(in.Results, value)
}

// access emits the memory operation that instrs starts with, and maybe some after it.
func (s *spmd) access(instrs []*ir.Instr) {
	in := instrs[0]
	if in.Op != ir.Load && in.Op != ir.Store {
		s.atomic(instrs)
		return
	}
	if s.interleaved[in.Args[0]] {
		s.accessInterleaved(in)
		return
	}
	address, size := s.address(in), accessType(in).Size()
	mask := s.mask
	if in.Op == ir.Load && s.readable {
		mask = s.Const(mask.Type, 1)
	}
	switch stride := address.stride; {
	case address.varying:
	case stride == 0:
		args := s.Values(in.Args[:2])
		if in.Op == ir.Store {
			args = append(args, s.lane(in.Args[2], firstLane(s.Builder, s.mask)))
		}
		s.CopyWith(in, args)
		return
	case stride == size || stride == -size:
		s.accessContiguous(in, mask, stride < 0)
		return
	case stride > 0 && stride%size == 0 && stride/size <= maxInterleave && mask.IsTrue():
		if in.Op == ir.Load && s.loadStructs(instrs, stride) || in.Op == ir.Store && s.storeStructs(instrs, stride) {
			return
		}
	}
	pointer, indices, scale := s.indexed(in.Args[0], in.Args[1])
	s.accessScattered(in, pointer, indices, scale)
}

func (s *spmd) accessContiguous(in *ir.Instr, mask *ir.Value, backwards bool) {
	pointer, offset, t := s.Value(in.Args[0]), s.Value(in.Args[1]), s.stored(accessType(in))
	order := func(v *ir.Value) *ir.Value {
		if !backwards || v.IsConst() {
			return v
		}
		return s.Shuffle(sequence(s.width()-1, -1, s.width()), v)
	}
	if backwards {
		offset = s.Op(ir.Sub, offset, s.I64((s.lanes-1)*t.Size()))
	}
	if in.Op == ir.Load {
		s.loaded(in, order(loadMasked(s.Builder, t, pointer, offset, order(mask))))
	} else {
		storeMasked(s.Builder, pointer, offset, order(s.toStore(in)), order(mask))
	}
}

func loadMasked(b *ir.Builder, t ir.Type, pointer, offset, mask *ir.Value) *ir.Value {
	if mask.IsTrue() {
		return b.Load(t, pointer, offset, 0)
	}
	return b.Emit(ir.Instr{Op: ir.MaskedLoad, Args: []*ir.Value{pointer, offset, mask}}, t)
}

func storeMasked(b *ir.Builder, pointer, offset, value, mask *ir.Value) {
	if mask.IsTrue() {
		b.Store(pointer, offset, value)
		return
	}
	b.Effect(ir.Instr{Op: ir.MaskedStore, Args: []*ir.Value{pointer, offset, value, mask}})
}

func (s *spmd) accessScattered(in *ir.Instr, pointer, indices *ir.Value, scale int64) {
	if in.Op == ir.Store {
		s.Effect(ir.Instr{Op: ir.Scatter, Imm: scale, Args: []*ir.Value{pointer, indices, s.toStore(in), s.mask}})
		return
	}
	s.loaded(in, s.Emit(ir.Instr{Op: ir.Gather, Imm: scale, Args: []*ir.Value{pointer, indices, s.mask}}, s.stored(accessType(in))))
}

// accessInterleaved finds lane k of the scalar at offset o, of size z, at o*lanes + k*z.
func (s *spmd) accessInterleaved(in *ir.Instr) {
	pointer, t := s.Value(in.Args[0]), s.stored(accessType(in))
	if s.of(in.Args[1]) != uniform {
		// Variables are small, so 32 bits hold the offset of any lane that is on.
		offsets := s.Convert(ir.Trunc, s.vector(in.Args[1]), ir.I32)
		indices := s.Op(ir.Add, s.Op(ir.Mul, offsets, s.Int(offsets.Type, s.lanes)), s.laneSteps(ir.I32, t.Size()))
		s.accessScattered(in, pointer, indices, 1)
		return
	}
	offset := s.Op(ir.Mul, s.Value(in.Args[1]), s.I64(s.lanes))
	old := s.Load(t, pointer, offset, 0)
	if in.Op == ir.Load {
		s.loaded(in, old)
	} else {
		s.Store(pointer, offset, s.Op(ir.Select, s.mask, s.toStore(in), old))
	}
}

// indexed splits an old address into a pointer, as uniform as can be, plus scale times an index for each lane.
func (s *spmd) indexed(root, offset *ir.Value) (pointer, indices *ir.Value, scale int64) {
	if address := s.of(root).plus(s.of(offset), 1); !address.varying {
		return s.Op(ir.PtrAdd, s.Value(root), s.Value(offset)), s.laneSteps(ir.I32, address.stride), 1
	}
	if s.of(root) != uniform {
		return s.vector(root), s.vector(offset), 1
	}
	pointer, scale = s.Value(root), 1
	for {
		var part *ir.Value
		switch op := offset.Op(); {
		case op == ir.Mul && offset.Arg(1).IsConst():
			scale, offset = scale*offset.Arg(1).Int(), offset.Arg(0)
			continue
		case op == ir.Add && s.of(offset.Arg(0)) == uniform:
			part, offset = offset.Arg(0), offset.Arg(1)
		case op == ir.Add && s.of(offset.Arg(1)) == uniform:
			part, offset = offset.Arg(1), offset.Arg(0)
		default:
			// The processor scales by 1, 2, 4 or 8.
			native := min(scale&-scale, 8)
			if native <= 0 {
				native = 1
			}
			indices = s.vector(offset)
			return pointer, s.Op(ir.Mul, indices, s.Int(indices.Type, scale/native)), native
		}
		pointer = s.Op(ir.PtrAdd, pointer, s.Op(ir.Mul, s.Value(part), s.I64(scale)))
	}
}

// lookAhead bounds the search for accesses that can be made together.
const lookAhead = 256

// companions returns the first instruction and later ones of its kind, which
// differ from it by a constant offset, and which nothing keeps from joining it.
// Each comes with that constant.
func companions(instrs []*ir.Instr, reach int64) (group []*ir.Instr, offsets []int64) {
	first := instrs[0]
	base, origin := first.Args[1].SplitConst()
	for _, in := range instrs[:min(len(instrs), lookAhead)] {
		if in.Op.IsPure() {
			continue
		}
		if in.Op != first.Op {
			break
		}
		x, c := in.Args[1].SplitConst()
		if c -= origin; in.Args[0] == first.Args[0] && x == base && accessType(in) == accessType(first) && -reach < c && c < reach {
			group, offsets = append(group, in), append(offsets, c)
		} else if in.Op.Writes() {
			break
		}
	}
	return group, offsets
}

// catchUp emits the pure instructions before last, so that a group can be made in the place of its first member.
func (s *spmd) catchUp(instrs []*ir.Instr, last *ir.Instr) {
	for _, in := range instrs {
		if in.Op.IsPure() && !s.done[in] {
			s.compute(in)
		}
		if s.done[in] = true; in == last {
			return
		}
	}
}

// loadStructs reads members of consecutive structs with whole vectors and shuffles.
func (s *spmd) loadStructs(instrs []*ir.Instr, stride int64) bool {
	group, offsets := companions(instrs, stride)
	first, t := instrs[0], s.stored(accessType(instrs[0]))
	size, lowest := t.Size(), slices.Min(offsets)
	members := int(stride / size)
	if members > 4 && 2*len(group) < members || slices.ContainsFunc(offsets, func(c int64) bool { return c%size != 0 }) {
		return false
	}
	// The last vector ends with the last scalar that is wanted, so that nothing past it is read.
	total := (s.width()-1)*members + int((slices.Max(offsets)-lowest)/size) + 1
	var vectors []*ir.Value
	var starts []int
	for start := 0; start < total; start += s.width() {
		start := min(start, total-s.width())
		offset := s.Op(ir.Add, s.Value(first.Args[1]), s.I64(lowest+int64(start)*size))
		vectors, starts = append(vectors, s.Load(t, s.Value(first.Args[0]), offset, 0)), append(starts, start)
	}
	for i, in := range group {
		s.loaded(in, s.assemble(vectors, func(lane int) (int, int) {
			at := lane*members + int((offsets[i]-lowest)/size)
			return at / s.width(), at - starts[at/s.width()]
		}))
		s.done[in] = true
	}
	return true
}

// storeStructs writes consecutive structs whole, if all of their members are stored together.
func (s *spmd) storeStructs(instrs []*ir.Instr, stride int64) bool {
	group, offsets := companions(instrs, stride)
	size := accessType(instrs[0]).Size()
	members := int(stride / size)
	if len(group) < members {
		return false
	}
	group, offsets = group[:members], offsets[:members]
	lowest := slices.Min(offsets)
	stores := make([]*ir.Instr, members)
	for i := range stores {
		at := slices.Index(offsets, lowest+int64(i)*size)
		if at < 0 {
			return false
		}
		stores[i] = group[at]
	}
	s.catchUp(instrs, group[members-1])
	vectors := make([]*ir.Value, members)
	for i, in := range stores {
		vectors[i] = s.toStore(in)
	}
	for i := range members {
		value := s.assemble(vectors, func(lane int) (int, int) {
			at := i*s.width() + lane
			return at % members, at / members
		})
		s.Store(s.Value(stores[0].Args[0]), s.Op(ir.Add, s.Value(stores[0].Args[1]), s.I64(int64(i)*s.lanes*size)), value)
	}
	return true
}

// assemble makes a vector whose every lane comes from some lane of some source.
func (s *spmd) assemble(sources []*ir.Value, from func(lane int) (source, sourceLane int)) *ir.Value {
	var result *ir.Value
	picks := sequence(0, 1, s.width())
	for i, source := range sources {
		used := false
		for lane := range picks {
			if wanted, at := from(lane); wanted == i {
				picks[lane], used = at, true
				if result != nil {
					picks[lane] += s.width()
				}
			}
		}
		switch {
		case !used:
		case result == nil:
			result = source
		default:
			result, picks = s.Shuffle(picks, result, source), sequence(0, 1, s.width())
		}
	}
	if !slices.Equal(picks, sequence(0, 1, s.width())) {
		return s.Shuffle(picks, result)
	}
	return result
}
