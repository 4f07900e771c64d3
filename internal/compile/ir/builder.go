package ir

import (
	"math"

	"github.com/kiln/kiln/internal/format/abi"
)

// Builder makes a function, in order. It folds constants, applies exact
// identities, reuses equal values and drops what cannot be reached, so what
// it returns may be any value of the right type.
//
// After a terminator the builder is Dead until the region ends. It then
// emits nothing: operations return zeros, and constructs return nil without
// calling their bodies.
type Builder struct {
	Func *Func
	// IfConvert turns small branches without effects into selects.
	IfConvert bool
	// Pos goes into each new instruction.
	Pos int
	// LoopFlags go into each new loop.
	LoopFlags Flags

	region  *Region
	lastArm *Region // of the if that was begun last
	known   known
	// literal turns every simplification off.
	literal bool
}

// NewBuilder starts an empty function.
func NewBuilder() *Builder {
	f := &Func{Body: &Region{}}
	return &Builder{Func: f, region: f.Body}
}

// NewLiteralBuilder starts a function whose operations are not folded or shared.
func NewLiteralBuilder() *Builder {
	b := NewBuilder()
	b.literal = true
	return b
}

// Finish ends the function with a return, where that is reached.
func (b *Builder) Finish() *Func {
	b.Return()
	return b.Func
}

// Dead reports whether the current place cannot be reached.
func (b *Builder) Dead() bool { return len(b.region.Instrs) > 0 && b.region.Last().Op.Terminates() }

// Checkpoint returns a function that goes back to the current region, after a panic has left constructs unfinished.
func (b *Builder) Checkpoint() (rewind func()) {
	region := b.region
	return func() { b.region, b.known = region, known{} }
}

// Emitted counts the instructions made so far.
func (b *Builder) Emitted() int { return b.Func.instrs }

// Const returns the constant with the given low bits.
func (b *Builder) Const(t Type, bits uint64) *Value { return b.Func.Const(t, bits) }

// Zero returns 0, false or nil.
func (b *Builder) Zero(t Type) *Value { return b.Const(t, 0) }

// Int returns an integer constant.
func (b *Builder) Int(t Type, n int64) *Value { return b.Const(t, uint64(n)) }

// I64 returns a scalar 64-bit constant.
func (b *Builder) I64(n int64) *Value { return b.Int(I64, n) }

// Bool returns a scalar boolean constant.
func (b *Builder) Bool(v bool) *Value { return b.truth(Bool, v) }

func (b *Builder) truth(t Type, v bool) *Value {
	if v {
		return b.Const(t, 1)
	}
	return b.Zero(t)
}

// Float returns x, rounded to the type.
func (b *Builder) Float(t Type, x float64) *Value {
	if t.Kind == F32.Kind {
		return b.Const(t, uint64(math.Float32bits(float32(x))))
	}
	return b.Const(t, math.Float64bits(x))
}

// Op emits an operation that has no Imm, and one result whose type follows from its operands.
func (b *Builder) Op(op Op, args ...*Value) *Value { return b.OpWith(op, 0, args...) }

// OpWith is Op with flags.
func (b *Builder) OpWith(op Op, flags Flags, args ...*Value) *Value {
	return b.Emit(Instr{Op: op, Flags: flags, Args: args}, ops[op].resultType(args))
}

// Convert emits a conversion to the kind of t. To the same type it is no operation.
func (b *Builder) Convert(op Op, v *Value, t Type) *Value {
	if t = t.Like(v.Type); t == v.Type {
		return v
	}
	return b.Emit(Instr{Op: op, Args: []*Value{v}}, t)
}

// Resize truncates or extends an integer.
func (b *Builder) Resize(v *Value, t Type, signed bool) *Value {
	switch {
	case t.Size() < v.Type.Size():
		return b.Convert(Trunc, v, t)
	case signed:
		return b.Convert(SExt, v, t)
	}
	return b.Convert(ZExt, v, t)
}

// Splat repeats a scalar.
func (b *Builder) Splat(v *Value, lanes int) *Value {
	return b.Emit(Instr{Op: Splat, Args: []*Value{v}}, v.Type.Vector(lanes))
}

// Shuffle picks lanes from one or two vectors.
func (b *Builder) Shuffle(picks []int, from ...*Value) *Value {
	return b.Emit(Instr{Op: Shuffle, Args: from, Picks: picks}, from[0].Type.Vector(len(picks)))
}

// Recast returns the bytes of a vector as lanes of t's kind.
func (b *Builder) Recast(v *Value, t Type) *Value {
	if t.Kind == v.Type.Kind {
		return v
	}
	return b.Emit(Instr{Op: Recast, Args: []*Value{v}}, t.Vector(int(v.Type.VectorSize()/t.Size())))
}

// Root emits Args, Local, Frame or Worker.
func (b *Builder) Root(op Op, size int64) *Value { return b.Emit(Instr{Op: op, Imm: size}, Ptr) }

// Load reads memory.
func (b *Builder) Load(t Type, pointer, offset *Value, flags Flags) *Value {
	return b.Emit(Instr{Op: Load, Flags: flags, Args: []*Value{pointer, offset}}, t)
}

// Store writes memory.
func (b *Builder) Store(pointer, offset, v *Value) {
	b.Effect(Instr{Op: Store, Args: []*Value{pointer, offset, v}})
}

// Atomic combines v into memory, and returns what was there.
func (b *Builder) Atomic(op abi.Combine, flags Flags, pointer, offset, v *Value) *Value {
	return b.Emit(Instr{Op: Atomic, Flags: flags, Imm: int64(op), Args: []*Value{pointer, offset, v}}, v.Type)
}

// Copy returns another name for a value, which an analysis can know more about. Any rewrite removes it.
func (b *Builder) Copy(v *Value) *Value {
	if b.Dead() {
		return v
	}
	return b.define(&Instr{Op: Select, Args: []*Value{b.Bool(true), v, v}}, v.Type, v.Range)
}

// Check faults at a site unless ok holds.
func (b *Builder) Check(ok *Value, site int, operands ...*Value) {
	b.Effect(Instr{Op: Check, Imm: int64(site), Args: append([]*Value{ok}, operands...)})
}

// Rare starts an arm of an if that runs Seldom, HardlyEver or InLanes.
func (b *Builder) Rare(how int64) { b.Effect(Instr{Op: Rare, Imm: how}) }

// Effect emits an instruction that has neither regions nor a result.
func (b *Builder) Effect(in Instr) {
	if b.Dead() {
		return
	}
	if b.literal {
		b.append(&in)
		return
	}
	if in.Op == Rare && (b.region != b.lastArm || len(b.region.Instrs) > 0) {
		return // its if has been decided
	}
	b.foldAddress(&in)
	if in.Op != Check {
		b.append(&in)
		return
	}
	ok := b.Decided(in.Args[0])
	if ok.IsTrue() {
		return
	}
	in.Args[0] = ok
	b.append(&in)
	if ok.IsFalse() {
		b.Unreachable()
	}
	b.Assume(ok, true)
}

// Emit emits an instruction that has one result and no regions. It may keep and change in.Args.
func (b *Builder) Emit(in Instr, t Type) *Value {
	if b.Dead() {
		return b.Zero(t)
	}
	if b.literal {
		return b.define(&in, t, rangeOf(&in, t))
	}
	b.foldAddress(&in)
	if v := b.simplify(&in, t); v != nil {
		return v
	}
	r := FullRange(t)
	if t.IsInt() {
		if r = rangeOf(&in, t); r.Min == r.Max {
			return b.Int(t, r.Min)
		}
	}
	if !in.IsRepeatable() || in.Op == Shuffle { // whose picks the key lacks
		return b.define(&in, t, r)
	}
	key := expression{in.Op, t, in.Flags, in.Imm, in.Args}
	if v := b.known.find(key); v != nil {
		return b.Decided(v)
	}
	v := b.define(&in, t, r)
	b.known.remember(key, v)
	return v
}

func (b *Builder) define(in *Instr, t Type, r Range) *Value {
	// One allocation in place of three.
	d := new(struct {
		Instr
		value   Value
		results [1]*Value
	})
	d.Instr, d.value = *in, Value{Type: t, ID: b.Func.values, Def: &d.Instr, Range: r}
	b.Func.values++
	d.results[0], d.Results = &d.value, d.results[:]
	b.append(&d.Instr)
	return &d.value
}

func (b *Builder) append(in *Instr) {
	if len(in.Regions) == 0 {
		in.Pos = b.Pos
	}
	b.region.Instrs = append(b.region.Instrs, b.Func.number(in))
}

// foldAddress makes a memory operation name its root.
func (b *Builder) foldAddress(in *Instr) {
	if !in.Op.Accesses() || in.Op.IsIndexed() {
		return
	}
	if p := in.Args[0]; p.Op() == PtrAdd {
		in.Args[0], in.Args[1] = p.Arg(0), b.Op(Add, p.Arg(1), in.Args[1])
		in.Flags &^= Member
	}
	if root := in.Args[0]; in.Op == Load && root.Op() == Load && root.Def.Flags&(Text|Fixed) == Text|Fixed {
		in.Flags |= Fixed
	}
	if in.Flags&Header != 0 && in.Args[0].IsExternal() {
		in.Flags |= Fixed
	}
}

// IsExternal reports whether a pointer is sure not to point at a variable of the kernel.
func (v *Value) IsExternal() bool {
	root := v.Root()
	return root.Op() == Args || root.Op() == Global || root.Op() == Load && root.Def.Flags&Fixed != 0
}

// Assume notes the value of a condition, for the rest of the region.
func (b *Builder) Assume(cond *Value, holds bool) {
	if b.literal || cond.Type.IsVector() {
		return
	}
	Implied(cond, holds, func(cond *Value, holds bool) {
		if !cond.IsConst() {
			b.known.remember(expression{args: []*Value{cond}}, b.Bool(holds))
		}
		if cond.Op() == SLt && holds {
			b.assumeLess(cond.Arg(0), cond.Arg(1))
		}
	})
}

// assumeLess notes that x < y, which settles a bounds check too if x is not negative.
func (b *Builder) assumeLess(x, y *Value) {
	b.known.remember(expression{op: SLt, typ: Bool, args: []*Value{x, y}}, b.Bool(true))
	if x.Range.Min >= 0 {
		b.known.remember(expression{op: ULt, typ: Bool, args: []*Value{x, y}}, b.Bool(true))
	}
}

// Decided returns a constant for a condition whose value is known here, and any other value as it is.
func (b *Builder) Decided(v *Value) *Value {
	if v.Type == Bool && !v.IsConst() {
		if fact := b.known.find(expression{args: []*Value{v}}); fact != nil {
			return fact
		}
	}
	return v
}
