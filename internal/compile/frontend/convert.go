package frontend

import (
	"go/ast"
	"math"

	"github.com/kiln/kiln/internal/compile/ir"
)

// conversion evaluates T(x). Where T is a type parameter and x an untyped
// constant, x takes its default type first, as it does in gc.
func (l *lowerer) conversion(e *ast.CallExpr) value {
	t := l.typeOf(e.Fun)
	l.moveTo(e.Pos())
	l.requireUsable(t)
	x := l.expr(e.Args[0])
	l.moveTo(e.Lparen)
	switch {
	case (t.kind == stringKind) != (x.t.kind == stringKind) && (t.kind == stringKind || t.kind == sliceKind):
		return l.convertText(x, t)
	case t.kind == complexKind:
		imaginary := l.b.Zero(t.scalar)
		if x.t.kind == complexKind {
			imaginary = l.convertNumber(x.parts[1], x.t, t)
		}
		return value{t: t, parts: []*ir.Value{l.convertNumber(x.parts[0], x.t, t), imaginary}}
	case t.kind == intKind, t.kind == floatKind:
		return single(t, l.convertNumber(x.parts[0], x.t, t))
	case x.t.kind == sliceKind && t.kind == arrayKind:
		return value{t: t, at: &place{l.arrayPointer(x, t), l.b.I64(0), 0}}
	case x.t.kind == sliceKind && t.kind == pointerKind:
		return single(t, l.arrayPointer(x, t.elem))
	case changesField(x.t, t):
		l.refuse("copy the cells to a field of that type", "%v cannot be converted to %v, as their cells or ranks differ", x.t, t)
	}
	return l.as(x, t)
}

// changesField finds a conversion between kinds of field, which all look alike to the type checker.
func changesField(from, to *typ) bool {
	if from.kind == pointerKind && to.kind == pointerKind {
		from, to = from.elem, to.elem
	}
	return from.kind == fieldKind && to.kind == fieldKind && from.shape != to.shape
}

// convertNumber takes a float to an integer by the steps that gc takes on amd64, so that values out of range come out alike.
func (l *lowerer) convertNumber(v *ir.Value, from, to *typ) *ir.Value {
	b := l.b
	switch {
	case from.kind == intKind && to.kind == intKind:
		return b.Resize(v, to.scalar, !from.unsigned)
	case from.kind == intKind:
		return b.Convert(pick(from.shape, ir.SToF, ir.UToF, ir.Invalid), v, to.scalar)
	case to.kind == intKind && to.size < 4:
		return b.Resize(b.Convert(ir.FToS, v, ir.I32), to.scalar, true)
	case to.kind == intKind && !to.unsigned:
		return b.Convert(ir.FToS, v, to.scalar)
	case to.kind == intKind && to.size == 4:
		return b.Resize(b.Convert(ir.FToS, v, ir.I64), to.scalar, true)
	case to.kind == intKind:
		half := b.Float(v.Type, 1<<63)
		low := b.Op(ir.FLt, v, half)
		rest := b.Convert(ir.FToS, b.Op(ir.Select, low, v, b.Op(ir.FSub, v, half)), ir.I64)
		return b.Op(ir.Or, rest, b.Op(ir.Select, low, b.I64(0), b.I64(math.MinInt64)))
	case v.Op() == ir.FMul && v.Def.Flags&ir.Fuse != 0 && v.Type == to.scalar:
		// An explicit conversion rounds, so the product must not be fused with a later sum.
		return b.Op(ir.FMul, v.Arg(0), v.Arg(1))
	}
	return b.Convert(ir.FConv, v, to.scalar)
}

// arrayPointer returns a pointer to the array that starts a slice.
func (l *lowerer) arrayPointer(slice value, array *typ) *ir.Value {
	b, pointer, length := l.b, slice.parts[0], slice.parts[1]
	if array.length == 0 {
		return pointer
	}
	wanted := b.I64(array.length)
	l.check(func() *ir.Value { return b.Op(ir.Not, b.Op(ir.ULt, length, wanted)) }, convertFault, length, wanted)
	return b.OpWith(ir.PtrAdd, ir.NonNil, pointer, b.I64(0))
}
