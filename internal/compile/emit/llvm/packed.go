package llvm

import (
	"strconv"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/target"
)

// x86Packed names the intrinsics for Dot and SAD, by the bytes of a register.
var x86Packed = map[ir.Op]map[int64]string{
	ir.Dot: {16: "x86.sse2.pmadd.wd", 32: "x86.avx2.pmadd.wd", 64: "x86.avx512.pmaddw.d.512"},
	ir.SAD: {16: "x86.sse2.psad.bw", 32: "x86.avx2.psad.bw", 64: "x86.avx512.psad.bw.512"},
}

// packed writes a Dot or a SAD, a register at a time.
func (f *function) packed(op ir.Op, from, to ir.Type, x, y operand) operand {
	switch {
	case from.VectorSize() > int64(f.level.VectorBytes()):
		half, lowX, highX := f.halves(from, x)
		_, lowY, highY := f.halves(from, y)
		part := to.Vector(int(to.Lanes) / 2)
		low, high := f.packed(op, half, part, lowX, lowY), f.packed(op, half, part, highX, highY)
		return f.shuffle(low, high, plainName(to), numbers(ir.I32.Like(to), func(i int) int { return i }))
	case f.level != target.ARM64:
		return f.call(plainName(to), x86Packed[op][from.VectorSize()], x, y)
	case op == ir.Dot:
		wide := ir.I32.Like(from)
		_, low, high := f.halves(wide, f.binary("mul", f.cast("sext", x, plainName(wide)), f.cast("sext", y, plainName(wide))))
		return f.call(plainName(to), "aarch64.neon.addp"+suffix(to), low, high)
	}
	sums := f.call(x.typ, "aarch64.neon.uabd"+suffix(from), x, y)
	for from != to {
		pairs := ir.IntType(2 * from.Bits()).Vector(int(from.Lanes) / 2)
		sums, from = f.call(plainName(pairs), "aarch64.neon.uaddlp"+suffix(pairs)+suffix(from), sums), pairs
	}
	return sums
}

// dotQuads writes a DotQuads, a register at a time.
func (f *function) dotQuads(t ir.Type, sum, x, y operand) operand {
	if t.VectorSize() <= int64(f.level.VectorBytes()) {
		return f.call(plainName(t), "x86.avx512.vpdpbusd."+strconv.FormatInt(8*t.VectorSize(), 10), sum, x, y)
	}
	half, lowSum, highSum := f.halves(t, sum)
	_, lowX, highX := f.halves(t, x)
	_, lowY, highY := f.halves(t, y)
	low, high := f.dotQuads(half, lowSum, lowX, lowY), f.dotQuads(half, highSum, highX, highY)
	return f.shuffle(low, high, plainName(t), numbers(t, func(i int) int { return i }))
}

// permute goes through a shuffle of bytes where a register has only four lanes.
func (f *function) permute(t ir.Type, x, indices operand) operand {
	if name, ok := map[uint8]string{8: "x86.avx2.permd", 16: "x86.avx512.permvar.si.512"}[t.Lanes]; ok {
		return f.call(x.typ, name, x, indices)
	}
	name, bytes := "x86.ssse3.pshuf.b.128", plainName(ir.I8.Vector(16))
	if f.level == target.ARM64 {
		name = "aarch64.neon.tbl1.v16i8"
	}
	indices = f.binary("add", f.binary("mul", f.binary("and", indices, constant(t, 3)), constant(t, 0x04040404)), constant(t, 0x03020100))
	return f.cast("bitcast", f.call(bytes, name, f.cast("bitcast", x, bytes), f.cast("bitcast", indices, bytes)), x.typ)
}

// isLongProduct recognises a vector of 16-bit numbers times one such number, in 32 bits. LLVM misses that in more than one register.
func isLongProduct(in *ir.Instr) bool {
	if in.Op != ir.Mul || in.Result().Type.Scalar() != ir.I32 || in.Result().Type.Lanes <= 4 {
		return false
	}
	isShort := func(v *ir.Value) bool { return v.Op() == ir.SExt && v.Arg(0).Type.Scalar() == ir.I16 }
	is := func(x, y *ir.Value) bool { return isShort(x) && y.Op() == ir.Splat && isShort(y.Arg(0)) }
	return is(in.Args[0], in.Args[1]) || is(in.Args[1], in.Args[0])
}

// longProduct writes NEON's widening multiplication, a register at a time.
func (f *function) longProduct(shorts ir.Type, x, y operand) operand {
	t := ir.I32.Like(shorts)
	if t.Lanes == 4 {
		return f.call(plainName(t), "aarch64.neon.smull"+suffix(t), x, y)
	}
	half, lowX, highX := f.halves(shorts, x)
	_, lowY, highY := f.halves(shorts, y)
	return f.shuffle(f.longProduct(half, lowX, lowY), f.longProduct(half, highX, highY), plainName(t), numbers(t, func(i int) int { return i }))
}
