package frontend

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"

	"github.com/kiln/kiln/internal/compile/ir"
)

// expr evaluates an expression that order has been through.
func (l *lowerer) expr(e ast.Expr) value { return l.read(l.operand(e)) }

// operand is expr, but it leaves in memory what is there.
func (l *lowerer) operand(e ast.Expr) value {
	l.step()
	switch tv := l.in.Info.Types[e]; {
	case tv.Value != nil:
		t := l.resolve(tv.Type)
		if t.problem != nil {
			l.moveTo(e.Pos())
			l.requireUsable(t)
		}
		return l.constant(tv.Value, t)
	case tv.IsNil():
		return value{t: l.types.basic(types.UntypedNil)}
	case l.b.Dead():
		return l.zeros(l.in.Info.TypeOf(e))[0]
	case l.comesFirst(e):
		return l.frame.early[e][0]
	}
	switch e := e.(type) {
	case *ast.ParenExpr:
		return l.operand(e.X)
	case *ast.Ident:
		return l.named(e)
	case *ast.SelectorExpr:
		return l.selector(e)
	case *ast.IndexExpr:
		if _, generic := l.in.Info.TypeOf(e.X).(*types.Signature); generic {
			return l.operand(e.X)
		}
		return l.indexExpr(e)
	case *ast.IndexListExpr:
		return l.operand(e.X)
	case *ast.StarExpr:
		pointer := l.expr(e.X)
		l.moveTo(e.Star)
		return l.dereference(pointer)
	case *ast.UnaryExpr:
		return l.unary(e)
	case *ast.BinaryExpr:
		x, y := l.operands(e)
		l.moveTo(e.OpPos)
		return l.binary(e.Op, x, y)
	case *ast.CallExpr:
		return l.conversion(e)
	case *ast.CompositeLit:
		return l.composite(e)
	case *ast.FuncLit:
		return l.functionValue(&function{literal: e, captured: l.frame})
	case *ast.TypeAssertExpr:
		return l.assertion(e)[0]
	}
	panic(fmt.Sprintf("no lowering for %T", e))
}

func (l *lowerer) typeOf(e ast.Expr) *typ { return l.resolve(l.in.Info.TypeOf(e)) }

var anyFunction = types.NewSignatureType(nil, nil, nil, nil, nil, false)

func (l *lowerer) functionValue(fn *function) value {
	return value{t: l.types.resolve(anyFunction, l.types.root), fn: fn}
}

func (l *lowerer) constant(c constant.Value, t *typ) value {
	float := func(c constant.Value) *ir.Value {
		x, _ := constant.Float64Val(c)
		if t.scalar == ir.F32 {
			narrow, _ := constant.Float32Val(c)
			x = float64(narrow)
		}
		if x == 0 {
			return l.b.Zero(t.scalar) // constants have no negative zero
		}
		return l.b.Float(t.scalar, x)
	}
	switch t.kind {
	case stringKind:
		return l.stringValue(constant.StringVal(c), t)
	case boolKind:
		return single(t, l.b.Bool(constant.BoolVal(c)))
	case floatKind:
		return single(t, float(constant.ToFloat(c)))
	case complexKind:
		return value{t: t, parts: []*ir.Value{float(constant.Real(c)), float(constant.Imag(c))}}
	}
	c = constant.ToInt(c)
	if n, exact := constant.Int64Val(c); exact {
		return single(t, l.b.Int(t.scalar, n))
	}
	n, _ := constant.Uint64Val(c)
	return single(t, l.b.Const(t.scalar, n))
}

func (l *lowerer) named(name *ast.Ident) value {
	l.moveTo(name.Pos())
	switch obj := l.in.Info.Uses[name].(type) {
	case *types.Var:
		return l.variableValue(obj)
	case *types.Func:
		return l.functionValue(l.functionNamed(name, obj))
	}
	panic("no lowering for the name " + name.Name)
}

func (l *lowerer) selector(e *ast.SelectorExpr) value {
	sel := l.in.Info.Selections[e]
	switch {
	case sel == nil:
		return l.named(e.Sel)
	case sel.Kind() == types.MethodExpr:
		return l.functionValue(&function{selector: sel.Obj().(*types.Func), owner: l.typeOf(e.X)})
	}
	v := l.operand(e.X)
	l.moveTo(e.X.End())
	if sel.Kind() == types.MethodVal {
		if l.b.Dead() {
			return l.functionValue(nil)
		}
		return l.functionValue(l.bindMethod(v, sel.Obj().(*types.Func)))
	}
	for _, i := range sel.Index() {
		v = l.member(v, i)
	}
	return v
}

func (l *lowerer) shortCircuit(e *ast.BinaryExpr) value {
	left := l.whole(e.X).parts[0]
	right := func(*ir.Instr) (results []*ir.Value) {
		l.nested(func() { results = l.whole(e.Y).parts })
		return results
	}
	settled := func(*ir.Instr) []*ir.Value { return []*ir.Value{l.b.Bool(e.Op == token.LOR)} }
	if e.Op == token.LOR {
		return single(l.typeOf(e), l.condition(l.b.If(left, settled, right)))
	}
	return single(l.typeOf(e), l.condition(l.b.If(left, right, settled)))
}
