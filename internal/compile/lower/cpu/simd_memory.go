package cpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/format/abi"
)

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
	s.Bind(in.Results, s.unstored(value, in.Result().Type))
}

// access emits the memory operation that instrs starts with, and maybe some after it.
func (s *spmd) access(instrs []*ir.Instr) {
	in := instrs[0]
	if in.Op != ir.Load && in.Op != ir.Store {
		s.atomic(instrs)
	} else if s.isWindowed(in) {
		s.walking.accessWindow(in)
	} else {
		s.accessMemory(instrs)
	}
}

func (s *spmd) accessMemory(instrs []*ir.Instr) {
	in := instrs[0]
	if slices.Contains(s.inputs, in) {
		s.prefetch(in)
	}
	if s.isNear(in) {
		s.loadNear(instrs)
		return
	}
	if s.Interleaved[in.Args[0]] {
		s.accessInterleaved(in)
		return
	}
	address, size := s.Address(in), in.AccessType().Size()
	mask := s.mask
	if in.Op == ir.Load && (s.readable || s.isWhole && in.Flags&ir.Whole != 0) {
		mask = s.Const(mask.Type, 1)
	}
	switch stride := address.Stride; {
	case address.Varying:
		if s.UsualAddress(in).Stride == size && !s.Of(in.Args[0]).Varying {
			s.accessLikely(in)
			return
		}
	case stride == 0:
		args := s.Values(in.Args[:2])
		if in.Op == ir.Store {
			args = append(args, s.lane(in.Args[2], firstLane(s.Builder, s.mask)))
		}
		s.CopyWith(in, args)
		return
	case stride == size || stride == -size:
		if in.Op == ir.Load {
			s.read[analysis.LocationOf(in)] = true
		}
		s.accessContiguous(in, s.Value(in.Args[1]), mask, stride < 0)
		return
	case in.Op == ir.Load && s.picks(stride, size, mask):
		s.pickMembers(instrs, stride, mask)
		return
	case in.Op == ir.Load && s.transposes(instrs, stride): // as a gather, below
	case stride > 0 && stride%size == 0 && stride/size <= analysis.MaxInterleave && (mask.IsTrue() || hasMaskedAccess(s.ISA, size) || in.Op == ir.Store):
		if in.Op == ir.Load && s.loadStructs(instrs, stride, mask) || in.Op == ir.Store && s.storeStructs(instrs, stride) {
			return
		}
	}
	pointer, indices, scale := s.indexed(in.Args[0], in.Args[1])
	if in.Op != ir.Load || !s.gatherNeighbours(instrs, pointer, indices, scale) {
		s.accessScattered(in, pointer, indices, scale)
	}
}

// accessLikely tests at run time whether a clamp or a wrap-around touches any lane.
func (s *spmd) accessLikely(in *ir.Instr) {
	offset, holds := s.guessAt(in.Args[1])
	arm := func(access func()) ir.Body {
		return func(*ir.Instr) []*ir.Value {
			access()
			return s.Values(in.Results)
		}
	}
	s.Bind(in.Results, s.If(holds, arm(func() { s.accessContiguous(in, offset, s.mask, false) }), arm(func() {
		defer func(quiet bool) { s.quiet = quiet }(s.quiet)
		s.quiet = true
		pointer, indices, scale := s.indexed(in.Args[0], in.Args[1])
		s.accessScattered(in, pointer, indices, scale)
	}))...)
}

func (s *spmd) accessContiguous(in *ir.Instr, offset, mask *ir.Value, backwards bool) {
	pointer, t := s.Value(in.Args[0]), s.stored(in.AccessType())
	order := func(v *ir.Value) *ir.Value {
		if !backwards || v.IsConst() {
			return v
		}
		return s.Shuffle(sequence(s.width()-1, -1, s.width()), v)
	}
	if backwards {
		offset = s.Op(ir.Sub, offset, s.I64((s.Lanes-1)*t.Size()))
	}
	switch {
	case in.Op == ir.Load:
		s.loaded(in, order(loadMasked(s.Builder, t, pointer, offset, order(mask))))
	case mask.IsTrue():
		s.storeWhole(in, offset, order(s.toStore(in)))
	case s.mayIdle && !s.ISA.HasMasks():
		s.storeSome(pointer, offset, order(s.toStore(in)), order(mask))
	default:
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

// storeSome stores under a mask that may be empty. The driver knows whether it pays to look.
func (s *spmd) storeSome(pointer, offset, value, mask *ir.Value) {
	store, eager := ir.Do(func() { storeMasked(s.Builder, pointer, offset, value, mask) }), s.Bool(false)
	if !s.NoPolls {
		eager = s.NonZero(s.Load(ir.I8, s.Root(ir.Frame, 0), s.I64(abi.EagerStoresOffset), ir.Fixed))
	}
	s.If(eager, store, ir.Do(func() { s.If(s.Op(ir.Any, mask), store, nil) }))
}

func (s *spmd) accessScattered(in *ir.Instr, pointer, indices *ir.Value, scale int64) {
	if in.Op == ir.Store {
		s.remark(in, "scatter")
		s.Effect(ir.Instr{Op: ir.Scatter, Imm: scale, Args: []*ir.Value{pointer, indices, s.toStore(in), s.mask}})
		return
	}
	s.remark(in, "gather")
	s.loaded(in, s.gather(s.stored(in.AccessType()).Scalar(), pointer, indices, scale))
}

// accessInterleaved finds lane k of the scalar at offset o, of size z, at o*lanes + k*z.
func (s *spmd) accessInterleaved(in *ir.Instr) {
	pointer, t := s.Value(in.Args[0]), s.stored(in.AccessType())
	if s.Of(in.Args[1]) != analysis.Uniform {
		// Variables are small, so 32 bits hold the offset of any lane that is on.
		offsets := s.Convert(ir.Trunc, s.vector(in.Args[1]), ir.I32)
		indices := s.Op(ir.Add, s.Op(ir.Mul, offsets, s.Int(offsets.Type, s.Lanes)), s.laneSteps(ir.I32, t.Size()))
		s.accessScattered(in, pointer, indices, 1)
		return
	}
	offset := s.Op(ir.Mul, s.Value(in.Args[1]), s.I64(s.Lanes))
	old := s.Load(t, pointer, offset, 0)
	switch {
	case in.Op == ir.Load:
		s.loaded(in, old)
	case s.mask == s.owners[in.Args[0]]:
		s.Store(pointer, offset, s.toStore(in))
	default:
		s.Store(pointer, offset, s.Op(ir.Select, s.mask, s.toStore(in), old))
	}
}

// indexed splits an old address into a pointer, as uniform as can be, plus scale times an index for each lane.
func (s *spmd) indexed(root, offset *ir.Value) (pointer, indices *ir.Value, scale int64) {
	if address := s.Of(root).Plus(s.Of(offset), 1); !address.Varying {
		return s.Op(ir.PtrAdd, s.Value(root), s.Value(offset)), s.laneSteps(ir.I32, address.Stride), 1
	}
	if s.Of(root) != analysis.Uniform {
		return s.vector(root), s.vector(offset), 1
	}
	pointer, scale = s.Value(root), 1
	for {
		var part *ir.Value
		switch op := offset.Op(); {
		case op == ir.Mul && offset.Arg(1).IsConst():
			scale, offset = scale*offset.Arg(1).Int(), offset.Arg(0)
			continue
		case op == ir.Add && s.Of(offset.Arg(0)) == analysis.Uniform:
			part, offset = offset.Arg(0), offset.Arg(1)
		case op == ir.Add && s.Of(offset.Arg(1)) == analysis.Uniform:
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
