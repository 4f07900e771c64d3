package llvm

import (
	"math"
	"slices"
	"strconv"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/target"
)

// No operation below gives poison for any input: the lanes that are off hold
// anything, and one poisoned lane would poison a branch on all of them.

var instructions = map[ir.Op]string{
	ir.Add: "add", ir.Sub: "sub", ir.Mul: "mul", ir.And: "and", ir.Or: "or", ir.Xor: "xor",
	ir.FAdd: "fadd", ir.FSub: "fsub", ir.FMul: "fmul", ir.FDiv: "fdiv",
}

var intrinsics = map[ir.Op]string{
	ir.SMin: "smin", ir.SMax: "smax", ir.UMin: "umin", ir.UMax: "umax", ir.PopCount: "ctpop",
	ir.FAbs: "fabs", ir.Sqrt: "sqrt", ir.Floor: "floor", ir.Ceil: "ceil", ir.FTrunc: "trunc",
	ir.RoundEven: "nearbyint", ir.FMA: "fma",
}

var predicates = map[ir.Op]string{
	ir.Eq: "icmp eq", ir.SLt: "icmp slt", ir.ULt: "icmp ult", ir.FEq: "fcmp oeq", ir.FLt: "fcmp olt", ir.FLe: "fcmp ole",
}

var casts = map[ir.Op]string{ir.Trunc: "trunc", ir.SExt: "sext", ir.SToF: "sitofp", ir.UToF: "uitofp"}

func (f *function) operation(in *ir.Instr) operand {
	args := make([]operand, len(in.Args))
	for i, v := range in.Args {
		args[i] = f.value(v)
	}
	if f.entry != nil {
		return f.ptxOperation(in, args)
	}
	return f.compute(in, args)
}

func (f *function) compute(in *ir.Instr, args []operand) operand {
	if !in.Op.IsPure() || in.Op.IsRoot() || in.Op == ir.PtrAdd {
		return f.memory(in, args)
	}
	t := in.Result().Type
	typ := f.typeName(t)
	if f.level == target.ARM64 && isLongProduct(in) {
		shorts := ir.I16.Like(t)
		return f.longProduct(shorts, f.cast("trunc", args[0], plainName(shorts)), f.cast("trunc", args[1], plainName(shorts)))
	}
	if name, ok := instructions[in.Op]; ok {
		if in.Flags&ir.Fuse != 0 && in.Op != ir.FDiv && f.entry == nil {
			name += " contract"
		}
		return f.binary(name, args[0], args[1])
	}
	if name, ok := intrinsics[in.Op]; ok {
		return f.call(typ, name+suffix(t), args...)
	}
	if predicate, ok := predicates[in.Op]; ok {
		if in.Op == ir.FLt || in.Op == ir.FLe {
			args[0], args[1] = f.comparand(in.Args[0]), f.comparand(in.Args[1])
		}
		return f.cast("sext", f.compare(predicate, t, args[0], args[1]), typ)
	}
	if in.Op.IsConversion() {
		return f.convert(in.Op, in.Args[0], t)
	}
	switch in.Op {
	case ir.SDiv, ir.UDiv, ir.SRem, ir.URem:
		return f.divide(in, args[0], args[1])
	case ir.Shl, ir.LShr, ir.AShr:
		if last := int64(t.Bits() - 1); !in.Args[1].IsConst() || in.Args[1].Uint() > uint64(last) {
			args[1] = f.binary("and", args[1], constant(t, uint64(last)))
		}
		return f.binary(in.Op.String(), args[0], args[1])
	case ir.LeadingZeros:
		return f.call(typ, "ctlz"+suffix(t), args[0], integer("i1", 0))
	case ir.TrailingZeros:
		return f.call(typ, "cttz"+suffix(t), args[0], integer("i1", 0))
	case ir.FMin, ir.FMax:
		if f.level == target.ARM64 {
			return f.call(typ, neonExtremes[in.Op]+suffix(t), args...)
		}
		return f.extreme(in, args[0], f.choice(in.Args[1]))
	case ir.FNeg:
		return f.emit(typ, "fneg ", args[0].String())
	case ir.Not:
		return f.binary("xor", args[0], constant(f.represent(t), math.MaxUint64))
	case ir.Select:
		return f.choose(f.condition(in.Args[0]), f.choice(in.Args[1]), f.choice(in.Args[2]))
	}
	return f.vectorOperation(in, args)
}

func (f *function) convert(op ir.Op, from *ir.Value, t ir.Type) operand {
	x, typ := f.value(from), plainName(t)
	switch {
	case op == ir.ZExt && from.Type.IsBool() && f.represent(from.Type) == t:
		return f.binary("sub", constant(t, 0), x)
	case op == ir.ZExt && from.Type.IsBool():
		return f.cast("zext", f.condition(from), typ)
	case op == ir.ZExt:
		return f.cast("zext", x, typ)
	case op == ir.FToS, op == ir.FToU && t.Size() < 4:
		via := t
		if t.Size() < 4 {
			via = ir.I32.Like(t)
		}
		return f.cast("trunc", f.toSigned(x, from.Type, via), typ)
	case op == ir.FToU:
		return f.emit(typ, "freeze ", f.cast("fptoui", x, typ).String())
	case op == ir.FConv && t.Size() == 8:
		return f.cast("fpext", x, typ)
	case op == ir.FConv:
		return f.cast("fptrunc", x, typ)
	case op == ir.Bitcast && t.IsPtr():
		return f.cast("inttoptr", x, typ)
	case op == ir.Bitcast && from.Type.IsPtr():
		return f.cast("ptrtoint", x, typ)
	case op == ir.Bitcast:
		return f.cast("bitcast", x, typ)
	}
	return f.cast(casts[op], x, typ)
}

// toSigned gives the lowest integer out of range, where LLVM's conversion gives poison.
func (f *function) toSigned(x operand, from, to ir.Type) operand {
	typ := plainName(to)
	if f.level.GOARCH() == "amd64" {
		// The instructions do so themselves. The fence costs nothing, and keeps LLVM from folding a constant in their place.
		x = f.call(x.typ, "arithmetic.fence"+suffix(from), x)
		return f.emit(typ, "freeze ", f.cast("fptosi", x, typ).String())
	}
	limit := math.Ldexp(1, to.Bits()-1)
	bits := math.Float64bits(limit)
	if from.Size() == 4 {
		bits = uint64(math.Float32bits(float32(limit)))
	}
	fits := f.compare("fcmp olt", from, f.call(x.typ, "fabs"+suffix(from), x), constant(from, bits))
	return f.choose(fits, f.cast("fptosi", x, typ), constant(to, ^uint64(0)<<(to.Bits()-1)))
}

// divide keeps LLVM from the divisors that trap.
func (f *function) divide(in *ir.Instr, x, y operand) operand {
	t, divisor := in.Result().Type, in.Args[1]
	is := func(n int64) operand { return f.compare("icmp eq", t, y, constant(t, uint64(n))) }
	if divisor.IsConst() && !divisor.IsInt(0) && !divisor.IsInt(-1) {
		return f.binary(in.Op.String(), x, y)
	}
	one := constant(t, 1)
	if in.Op == ir.UDiv || in.Op == ir.URem {
		return f.binary(in.Op.String(), x, f.choose(is(0), one, y))
	}
	negates := is(-1)
	result := f.binary(in.Op.String(), x, f.choose(f.binary("or", is(0), negates), one, y))
	if in.Op == ir.SRem {
		return result
	}
	return f.choose(negates, f.binary("sub", constant(t, 0), x), result)
}

// choice returns a value for a select to choose. It hides the constant -0, since
// LLVM 15 takes "x < 0 ? -0 : x" for a max in which the sign of zero does not count.
func (f *function) choice(v *ir.Value) operand {
	if !isFloatZero(v) || !math.Signbit(v.Float()) || f.hasExtremes() {
		return f.value(v)
	}
	scalar := plainName(v.Type.Scalar())
	zero := f.emit(scalar, "fneg ", f.emit(scalar, "load volatile ", scalar, ", ptr @zero").String())
	if v.Type.IsVector() {
		return f.splat(v.Type, zero)
	}
	return zero
}

func isFloatZero(v *ir.Value) bool { return v.IsConst() && v.Type.IsFloat() && v.Float() == 0 }

// isNeverNegativeZero knows that a sum is -0 only if both terms are. One that is fused could underflow to it, if its constant were tiny.
func isNeverNegativeZero(v *ir.Value) bool {
	return (v.Op() == ir.FAdd || v.Op() == ir.FSub) && slices.ContainsFunc(v.Def.Args, func(c *ir.Value) bool { return c.IsConst() && math.Abs(c.Float()) > 0x1p-60 })
}

// hasExtremes reports whether the target has instructions for IEEE's min and max.
func (f *function) hasExtremes() bool { return f.level.GOARCH() != "amd64" }

// comparand hides a zero that is compared with. Where it has the instruction,
// LLVM 15 takes "x < 0 ? 0 : x" for IEEE's max, which differs for -0.
func (f *function) comparand(v *ir.Value) operand {
	if !isFloatZero(v) || !f.hasExtremes() {
		return f.value(v)
	}
	zero := constant(v.Type.Scalar(), 0)
	if f.entry != nil {
		return f.assemble(zero.typ, "mov.b"+strconv.Itoa(v.Type.Bits())+" $0, $1;", computes, zero)
	}
	zero = f.callText(zero.typ, `asm "", "=w,0"(`+zero.String()+")"+computes.attributes)
	if v.Type.IsVector() {
		return f.splat(v.Type, zero)
	}
	return zero
}

// extreme is Go's min or max. x86's own give their second operand for NaN and for equal zeros.
func (f *function) extreme(in *ir.Instr, x, y operand) operand {
	t, isMin := in.Result().Type, in.Op == ir.FMin
	beats := func(a, b operand) operand {
		if !isMin {
			a, b = b, a
		}
		return f.compare("fcmp olt", t, a, b)
	}
	if c := in.Args[1]; c.IsConst() && !math.IsNaN(c.Float()) {
		if c.Float() != 0 || math.Signbit(c.Float()) != isMin || !isMin && isNeverNegativeZero(in.Args[0]) {
			return f.choose(beats(y, x), y, x)
		}
		// The constant is the zero that wins a tie.
		if isMin {
			return f.choose(f.compare("fcmp oge", t, x, y), y, x)
		}
		return f.choose(f.compare("fcmp ole", t, x, y), y, x)
	}
	bits := ir.IntType(t.Bits()).Like(t)
	one := f.cast("bitcast", f.choose(beats(x, y), x, y), plainName(bits))
	other := f.cast("bitcast", f.choose(beats(y, x), y, x), plainName(bits))
	// The two differ only for NaN, which survives an or, and in the sign of zero.
	both := f.binary("or", one, other)
	if !isMin {
		signs := f.binary("and", f.binary("xor", one, other), constant(bits, uint64(ir.FullRange(bits).Min)))
		both = f.binary("xor", both, signs)
	}
	return f.cast("bitcast", both, x.typ)
}

func (f *function) vectorOperation(in *ir.Instr, args []operand) operand {
	t := in.Result().Type
	typ := f.typeName(t)
	switch in.Op {
	case ir.Splat:
		return f.splat(t, f.cast("sext", args[0], plainName(f.represent(t).Scalar())))
	case ir.Iota:
		return numbers(t, func(i int) int { return i })
	case ir.Extract:
		lane := f.binary("and", args[1], integer("i64", int64(in.Args[0].Type.Lanes)-1))
		x := f.emit(plainName(f.represent(in.Args[0].Type).Scalar()), "extractelement ", args[0].String(), ", ", lane.String())
		return f.cast("trunc", x, typ)
	case ir.Shuffle:
		// A mask may be held in other lanes once it has more or fewer of them.
		held, resize := f.represent(in.Args[0].Type).Like(t), "sext"
		if held.Size() > f.represent(t).Size() {
			resize = "trunc"
		}
		return f.cast(resize, f.shuffle(args[0], args[len(args)-1], plainName(held), numbers(ir.I32.Like(t), func(i int) int { return in.Picks[i] })), typ)
	case ir.Permute:
		return f.permute(t, args[0], args[1])
	case ir.Recast:
		return f.cast("bitcast", args[0], typ)
	case ir.Any:
		return f.any(in.Args[0])
	case ir.MaskBits:
		if f.level == target.ARM64 {
			return f.cast("zext", f.neonBits(in.Args[0]), typ)
		}
		return f.cast("zext", f.bits(f.condition(in.Args[0]), in.Args[0].Type), typ)
	case ir.DotPairs:
		shorts := ir.I16.Vector(2 * int(t.Lanes))
		return f.packed(ir.Dot, shorts, t, f.cast("bitcast", args[0], plainName(shorts)), f.cast("bitcast", args[1], plainName(shorts)))
	case ir.DotQuads:
		return f.dotQuads(t, args[0], args[1], args[2])
	case ir.Dot, ir.SAD:
		return f.packed(in.Op, in.Args[0].Type, t, args[0], args[1])
	case ir.Rsqrt:
		return f.rsqrt(t, args[0])
	}
	panic("no LLVM text for " + in.Op.String())
}

func (f *function) splat(t ir.Type, x operand) operand {
	typ := f.typeName(t)
	first := f.emit(typ, "insertelement ", typ, " undef, ", x.String(), ", i64 0")
	return f.shuffle(first, first, typ, constant(ir.I32.Like(t), 0))
}

func (f *function) shuffle(x, y operand, typ string, picks operand) operand {
	return f.emit(typ, "shufflevector ", x.String(), ", ", y.String(), ", ", picks.String())
}

// halves splits a vector of type t.
func (f *function) halves(t ir.Type, x operand) (half ir.Type, low, high operand) {
	half = t.Vector(int(t.Lanes) / 2)
	from := func(first int) operand {
		return f.shuffle(x, x, plainName(half), numbers(ir.I32.Like(half), func(i int) int { return first + i }))
	}
	return half, from(0), from(int(half.Lanes))
}

func (f *function) bits(conditions operand, t ir.Type) operand {
	return f.cast("bitcast", conditions, "i"+strconv.Itoa(int(t.Lanes)))
}

func (f *function) any(mask *ir.Value) operand {
	t, x := f.represent(mask.Type), f.value(mask)
	if !t.IsBool() {
		// An or of the registers is cheaper than packing them.
		for int(t.Lanes)*int(t.Size()) > f.level.VectorBytes() {
			var high operand
			t, x, high = f.halves(t, x)
			x = f.binary("or", x, high)
		}
		if f.level == target.ARM64 {
			return f.neonAny(t, x)
		}
		x = f.compare("icmp slt", t, x, constant(t, 0))
	}
	bits := f.bits(x, t)
	return f.compare("icmp ne", ir.I64, bits, integer(bits.typ, 0))
}

func (f *function) rsqrt(t ir.Type, x operand) operand {
	switch bytes := 4 * int(t.Lanes); {
	case bytes > f.level.VectorBytes():
		half, low, high := f.halves(t, x)
		return f.shuffle(f.rsqrt(half, low), f.rsqrt(half, high), x.typ, numbers(ir.I32.Like(t), func(i int) int { return i }))
	case bytes == 64:
		return f.call(x.typ, "x86.avx512.rsqrt14.ps.512", x, constant(t, 0), integer("i16", -1))
	case bytes == 32:
		return f.call(x.typ, "x86.avx.rsqrt.ps.256", x)
	}
	return f.call(x.typ, "x86.sse.rsqrt.ps", x)
}
