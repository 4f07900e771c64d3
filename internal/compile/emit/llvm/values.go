package llvm

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/kiln/kiln/internal/compile/ir"
)

// represent returns the type that holds a value. Without mask registers a
// vector of booleans is one of integers, all ones or zero: LLVM would pack and
// unpack a vector of i1 at every branch, which halves the speed of a tight loop.
func (m *module) represent(t ir.Type) ir.Type {
	switch {
	case !t.IsBool() || !t.IsVector() || m.level.HasMasks():
		return t
	case int(t.Lanes) < m.level.VectorBytes():
		return ir.I32.Like(t)
	}
	return ir.I8.Like(t)
}

func (m *module) typeName(t ir.Type) string { return plainName(m.represent(t)) }

func plainName(t ir.Type) string {
	if t.IsVector() {
		return "<" + strconv.Itoa(int(t.Lanes)) + " x " + plainName(t.Scalar()) + ">"
	}
	switch t {
	case ir.Bool:
		return "i1"
	case ir.F32:
		return "float"
	case ir.F64:
		return "double"
	}
	return t.String()
}

// suffix returns a type as the names of intrinsics spell it.
func suffix(t ir.Type) string {
	name := t.Scalar().String()
	if t.IsPtr() {
		name = "p0"
	}
	if t.IsVector() {
		return ".v" + strconv.Itoa(int(t.Lanes)) + name
	}
	return "." + name
}

func valueName(v *ir.Value) string { return "%v" + strconv.Itoa(v.ID) }

func (f *function) value(v *ir.Value) operand {
	t := f.represent(v.Type)
	name, ok := f.aliases[v]
	switch {
	case v.Op() == ir.Frame:
		name = "%frame"
	case v.Op() == ir.Worker:
		name = "%worker"
	case ok:
	case v.IsConst():
		bits := v.Bits
		if v.IsTrue() && t.IsInt() {
			bits = math.MaxUint64
		}
		name = constant(t, bits).name
		f.aliases[v] = name
	default:
		name = valueName(v)
	}
	return operand{plainName(t), name}
}

// constant returns the value that has the bits in every lane.
func constant(t ir.Type, bits uint64) operand {
	name := plainName(t)
	switch {
	case bits == 0 && (t.IsVector() || t.IsPtr()):
		return operand{name, "zeroinitializer"}
	case t.IsVector():
		lane := constant(t.Scalar(), bits).String()
		return operand{name, "<" + strings.Repeat(lane+", ", int(t.Lanes)-1) + lane + ">"}
	case t == ir.F32:
		return operand{name, fmt.Sprintf("0x%016X", widen(uint32(bits)))}
	case t == ir.F64:
		return operand{name, fmt.Sprintf("0x%016X", bits)}
	}
	return integer(name, int64(bits))
}

// widen returns a float32 as the bits of a float64, which is how LLVM spells it.
// Converting a NaN would change its payload.
func widen(bits uint32) uint64 {
	if x := float64(math.Float32frombits(bits)); !math.IsNaN(x) {
		return math.Float64bits(x)
	}
	return uint64(bits>>31)<<63 | 0x7FF<<52 | uint64(bits&(1<<23-1))<<29
}

// numbers returns a constant vector.
func numbers(t ir.Type, lane func(i int) int) operand {
	lanes := make([]string, t.Lanes)
	for i := range lanes {
		lanes[i] = integer(plainName(t.Scalar()), int64(lane(i))).String()
	}
	return operand{plainName(t), "<" + strings.Join(lanes, ", ") + ">"}
}

// condition returns a boolean value as i1, or as a vector of them.
func (f *function) condition(v *ir.Value) operand {
	t := f.represent(v.Type)
	switch {
	case v.IsConst():
		return constant(v.Type, v.Bits)
	case t.IsBool():
		return f.value(v)
	}
	return f.compare("icmp slt", t, f.value(v), constant(t, 0))
}

// compare returns i1, or a vector of them, for operands of type t.
func (f *function) compare(predicate string, t ir.Type, x, y operand) operand {
	return f.emit(plainName(ir.Bool.Like(t)), predicate, " ", x.String(), ", ", y.name)
}

func (f *function) choose(cond, x, y operand) operand {
	return f.emit(x.typ, "select ", cond.String(), ", ", x.String(), ", ", y.String())
}
