package frontend

import (
	"go/ast"
	"go/types"

	"github.com/kiln/kiln/internal/compile/ir"
)

func (l *lowerer) indexOf(e ast.Expr) index {
	if c := l.in.Info.Types[e].Value; c != nil {
		return index{Value: l.constant(c, l.types.basic(types.Int)).parts[0]}
	}
	v := l.expr(e)
	return index{l.b.Resize(v.parts[0], ir.I64, !v.t.unsigned), v.t.unsigned}
}

func (l *lowerer) indexExpr(e *ast.IndexExpr) value {
	list := l.sequence(l.operand(e.X))
	i := l.indexOf(e.Index)
	l.moveTo(e.Lbrack)
	if list.t.kind == pointerKind {
		list = l.dereference(list)
	}
	l.checkIndex(i, l.length(list))
	return l.element(list, i.Value)
}

// sequence reads a slice or a pointer to an array, and leaves an array where it is.
func (l *lowerer) sequence(v value) value {
	if v.t.kind == arrayKind {
		return v
	}
	return l.read(v)
}

func (l *lowerer) length(list value) *ir.Value {
	switch list.t.kind {
	case arrayKind:
		return l.b.I64(list.t.length)
	case pointerKind:
		return l.b.I64(list.t.elem.length)
	}
	return list.parts[1]
}

// element selects from an array or slice, at an index that is in range.
func (l *lowerer) element(list value, i *ir.Value) value {
	elem := list.t.elem
	l.requireStorable(elem)
	switch {
	case list.t.kind == stringKind:
		return value{t: elem, at: &place{list.parts[0], i, 0}}
	case list.t.kind == sliceKind:
		return value{t: elem, at: &place{list.parts[0], l.scaled(i, min(list.parts[1].Range.Max, list.parts[2].Range.Max)-1, elem), 0}}
	case i.IsConst() && i.Uint() < uint64(list.t.length):
		return l.part(list, elem, int(i.Int()*elem.count), i.Int()*elem.size)
	case list.isZeroFill():
		return l.zero(elem)
	}
	list = l.inMemory(list)
	at := l.displace(list.at, l.scaled(i, list.t.length-1, elem))
	at.flags &^= ir.Member
	return value{t: elem, at: at, holding: min(list.holding, frozen)}
}

// wholeSlice returns a slice of the n elements at a place.
func (l *lowerer) wholeSlice(t *typ, at *place, n int64) value {
	return value{t: t, parts: []*ir.Value{l.b.OpWith(ir.PtrAdd, ir.NonNil, at.root, at.offset), l.b.I64(n), l.b.I64(n)}}
}

func (l *lowerer) sliceExpr(e *ast.SliceExpr) value {
	b, t := l.b, l.typeOf(e)
	l.order(e.X, e.Low, e.High, e.Max)
	list := l.sequence(l.operand(e.X))
	var bounds [3]index
	for i, bound := range []ast.Expr{e.Low, e.High, e.Max} {
		if bound != nil {
			bounds[i] = l.indexOf(bound)
		}
	}
	l.moveTo(e.Lbrack)
	if list.t.kind == pointerKind {
		list = l.dereference(list)
	}
	if b.Dead() {
		return l.zero(t)
	}
	highFault, maxFault := highPastCapacity, maxPastCapacity
	if list.t.kind == arrayKind {
		list = l.wholeSlice(t, list.at, list.t.length)
		highFault, maxFault = highPastLength, maxPastLength
	}
	if list.t.kind == stringKind {
		list.parts, highFault = []*ir.Value{list.parts[0], list.parts[1], list.parts[1]}, highPastLength
	} else if e.High != nil {
		l.resliced = append(l.resliced, list.parts[0])
	}
	for i, whole := range []*ir.Value{b.I64(0), list.parts[1], list.parts[2]} {
		if bounds[i].Value == nil {
			bounds[i].Value = whole
		}
	}
	low, high, limit, lowFault := bounds[0], bounds[1], bounds[2], lowPastHigh
	switch {
	case e.Slice3:
		l.checkAtMost(limit, list.parts[2], maxFault)
		l.checkAtMost(high, limit.Value, highPastMax)
		lowFault = lowPastHighOf3
	case e.High != nil:
		l.checkAtMost(high, limit.Value, highFault)
	}
	l.checkAtMost(low, high.Value, lowFault)
	return value{t: t, parts: []*ir.Value{
		b.Op(ir.PtrAdd, list.parts[0], l.scaled(low.Value, list.parts[2].Range.Max, t.elem)),
		b.Op(ir.Sub, high.Value, low.Value),
		b.Op(ir.Sub, limit.Value, low.Value),
	}[:t.count]}
}
