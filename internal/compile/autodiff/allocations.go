package autodiff

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
)

// An alloc that does not escape, and whose size follows from the launch's arguments, is a variable like any
// other: all rounds of a loop can share it, and so can both sweeps. While it is derived it is a local, whose
// Imm is unsized plus its index among derivation.sized. Any other alloc can hold no derivatives.
const unsized = 1 << 40

// isSized reports whether an object's size is not its Imm.
func (o *object) isSized() bool {
	return o.local != nil && (o.local.Op() == ir.Alloc || o.local.Def.Imm >= unsized)
}

// withVariables makes locals of the allocs that can be.
func (d *derivation) withVariables(f *ir.Func) *ir.Func {
	if !f.Body.Has(ir.Alloc) {
		return f
	}
	integersStay := !f.Body.Contains(func(in *ir.Instr) bool {
		return in.Op.Writes() && in.AccessType().IsInt() && !slices.Contains([]ir.Op{ir.Local, ir.Alloc, ir.Cell, ir.Args}, in.Args[0].Op())
	})
	isEarly := analysis.Invariants(func(v *ir.Value) bool { return !v.IsConst() }, func(in *ir.Instr) bool {
		if in.Op == ir.Load {
			return in.Flags&ir.Member != 0 && (in.Flags&ir.Fixed != 0 || integersStay && in.Result().Type.IsInt())
		}
		return in.Op.IsPure() && !in.Op.IsMark() || in.Op == ir.Extent && in.Args[0].Op() == ir.Field
	})
	r, lifetimes := ir.NewRewriter(f), analysis.LifetimesOf(f)
	r.Visit = func(in *ir.Instr) bool {
		if in.Op != ir.Alloc || !isEarly(in.Args[1]) || lifetimes.Escapes(in) {
			return false
		}
		r.Bind(in.Results, r.Root(ir.Local, unsized+int64(len(d.sized))))
		d.sized = append(d.sized, in)
		return true
	}
	return r.Run(f)
}

// findSizes emits those of derivation.sized, ahead of the checks that would come before them.
func (s *shadows) findSizes() {
	emitted := map[*ir.Value]*ir.Value{}
	var emit func(v *ir.Value) *ir.Value
	emit = func(v *ir.Value) *ir.Value {
		if v.IsConst() {
			return s.Const(v.Type, v.Bits)
		}
		if emitted[v] != nil {
			return emitted[v]
		}
		in := ir.Instr{Op: v.Def.Op, Flags: v.Def.Flags, Imm: v.Def.Imm}
		for _, arg := range v.Def.Args {
			in.Args = append(in.Args, emit(arg))
		}
		if in.Op == ir.Load && !in.Args[0].Op().IsRoot() {
			in.Flags |= ir.Guarded
		}
		exists := s.Bool(true)
		if in.Op == ir.Extent {
			exists = s.NonZero(emit(v.Arg(0).Arg(0)))
		}
		emitted[v] = s.If(exists, ir.Give(func() *ir.Value { return s.Emit(in, v.Type) }), ir.Give(func() *ir.Value { return s.Zero(v.Type) }))[0]
		return emitted[v]
	}
	for _, alloc := range s.sized {
		// The kernel faults before it uses memory of an absurd size.
		bytes := emit(alloc.Args[1])
		s.sizes = append(s.sizes, s.Op(ir.Select, s.Op(ir.ULt, bytes, s.I64(1<<49)), bytes, s.I64(0)))
	}
}

// bytesOf returns the size of a local.
func (s *shadows) bytesOf(local *ir.Instr) *ir.Value {
	if local.Imm >= unsized {
		return s.sizes[local.Imm-unsized]
	}
	return s.I64(local.Imm)
}

// reserve emits memory for a local, its shadow or its marks.
func (s *shadows) reserve(local *ir.Instr, bytes *ir.Value) *ir.Value {
	if bytes.IsConst() && len(s.sized) == 0 || bytes.IsInt(local.Imm) {
		return s.Root(ir.Local, bytes.Int())
	}
	site := s.sized[max(local.Imm-unsized, 0)].Imm
	return s.Emit(ir.Instr{Op: ir.Alloc, Imm: site, Args: []*ir.Value{s.I64(0), bytes}}, ir.Ptr)
}

func (d *derivation) refuseAllocation(alloc *ir.Instr) {
	d.refuse(alloc, "derivatives cannot go through memory that grows, outlives its iteration, or has a size that the kernel's arguments do not give",
		"make it once, with a length from a parameter or a field's shape, and assign to its elements")
}

// refuseAllocations refuses those that the sweep back needs and cannot have: to run one again
// would not give the same memory, and that of an iteration is gone.
func (p *plan) refuseAllocations() {
	logged := map[*object]bool{}
	for _, f := range p.frames {
		for _, s := range f.slots {
			for _, o := range p.pointers.Of(s.value) {
				logged[o] = true
			}
		}
	}
	for _, o := range p.objects {
		if o.local != nil && o.local.Op() == ir.Alloc && (p.back.Has(o.local.Def) || logged[o] && p.isIterations(o)) {
			p.refuseAllocation(o.local.Def)
		}
	}
}
