package frontend

import (
	"go/ast"
	"go/types"

	"github.com/kiln/kiln/internal/compile/ir"
)

func (l *lowerer) builtinOf(e *ast.CallExpr) *types.Builtin {
	var name *ast.Ident
	switch callee := ast.Unparen(e.Fun).(type) {
	case *ast.Ident:
		name = callee
	case *ast.SelectorExpr:
		name = callee.Sel
	}
	builtin, _ := l.in.Info.Uses[name].(*types.Builtin)
	return builtin
}

func (l *lowerer) builtin(e *ast.CallExpr, builtin *types.Builtin) []value {
	name := builtin.Name()
	l.moveTo(e.Pos())
	switch refused := l.builtinProblem(e, builtin); {
	case refused != nil:
		l.refuseFor(refused)
	case name == "panic":
		l.panicCall(e)
		return nil
	}
	l.order(e.Args...)
	switch name {
	case "print", "println":
		l.print(e, name == "println")
		return nil
	case "make":
		return []value{l.makeCall(e)}
	case "new":
		return []value{l.newCall(e)}
	case "len", "cap":
		list := l.sequence(l.operand(e.Args[0]))
		if name == "cap" && list.t.kind == sliceKind {
			return []value{l.integer(list.parts[2])}
		}
		return []value{l.integer(l.length(list))}
	}
	args := l.list(e.Args)
	l.moveTo(e.Lparen)
	switch name {
	case "append":
		return []value{l.appendCall(e, args)}
	case "clear":
		l.clear(args[0])
		return nil
	case "copy":
		return []value{l.copy(args[0], args[1])}
	case "real":
		return []value{single(l.typeOf(e), args[0].parts[0])}
	case "imag":
		return []value{single(l.typeOf(e), args[0].parts[1])}
	case "complex":
		return []value{{t: l.typeOf(e), parts: []*ir.Value{args[0].parts[0], args[1].parts[0]}}}
	case "min", "max":
		if args[0].t.kind == stringKind {
			return []value{l.extremeString(args, name == "max")}
		}
		t, extreme := args[0].t, args[0].parts[0]
		op := pick(t.shape, ir.SMin, ir.UMin, ir.FMin)
		if name == "max" {
			op = pick(t.shape, ir.SMax, ir.UMax, ir.FMax)
		}
		for _, arg := range args[1:] {
			extreme = l.b.Op(op, extreme, arg.parts[0])
		}
		return []value{single(t, extreme)}
	}
	panic("no lowering for the builtin " + name)
}

func (l *lowerer) clear(slice value) {
	elem := slice.t.elem
	l.requireStorable(elem)
	if elem.size == 0 {
		return
	}
	l.b.Count(l.b.I64(0), slice.parts[1], func(i *ir.Value) {
		l.store(l.element(slice, i).at, l.zero(elem))
	})
}

func (l *lowerer) copy(to, from value) value {
	elem, start := to.t.elem, l.b.I64(0)
	l.requireStorable(elem)
	n := l.b.Op(ir.SMin, to.parts[1], from.parts[1])
	l.move(&place{to.parts[0], start, 0}, &place{from.parts[0], start, 0}, elem, n)
	return l.integer(n)
}
