package frontend

import (
	"go/ast"
	"go/token"
)

// order evaluates the parts of a statement's expressions that gc evaluates first.
//
// The language leaves open whether x + f() reads x before f changes it. gc makes
// all calls, in order, and only then reads variables, indexes and divides. Slice
// expressions, && and || count as calls. What is left has no effects, so it can
// use memory in place.
func (l *lowerer) order(exprs ...ast.Expr) {
	for _, e := range exprs {
		if e == nil {
			continue
		}
		ast.Inspect(e, func(n ast.Node) bool {
			e, ok := n.(ast.Expr)
			if !ok {
				return false
			}
			if _, literal := e.(*ast.FuncLit); literal || l.frame.settled[e] {
				return false
			}
			if tv := l.in.Info.Types[e]; tv.Value != nil || tv.IsType() {
				return false
			}
			if !l.comesFirst(e) {
				return true
			}
			l.frame.setEarly(e, l.evaluateEarly(e))
			return false
		})
	}
}

func (f *frame) setEarly(e ast.Expr, values []value) {
	if f.early == nil {
		f.early = map[ast.Expr][]value{}
	}
	f.early[e] = values
}

func (l *lowerer) comesFirst(e ast.Expr) bool {
	if l.frame.settled[e] {
		return true
	}
	switch e := e.(type) {
	case *ast.CallExpr:
		return !l.in.Info.Types[e.Fun].IsType()
	case *ast.BinaryExpr:
		return e.Op == token.LAND || e.Op == token.LOR
	case *ast.TypeAssertExpr:
		return l.assertsEarly(e)
	case *ast.SliceExpr:
		return true
	}
	return false
}

func (l *lowerer) evaluateEarly(e ast.Expr) []value {
	l.step()
	if l.b.Dead() {
		return l.zeros(l.in.Info.TypeOf(e))
	}
	switch e := e.(type) {
	case *ast.CallExpr:
		return l.callExpr(e)
	case *ast.BinaryExpr:
		return []value{l.shortCircuit(e)}
	case *ast.TypeAssertExpr:
		l.order(e.X)
		return l.assertion(e)
	}
	return []value{l.sliceExpr(e.(*ast.SliceExpr))}
}

// whole evaluates an expression that is not part of another.
func (l *lowerer) whole(e ast.Expr) value {
	l.order(e)
	return l.expr(e)
}

// list evaluates ordered expressions, or the one call that gives all the values.
func (l *lowerer) list(exprs []ast.Expr) []value {
	if len(exprs) == 1 {
		if values := l.frame.early[ast.Unparen(exprs[0])]; len(values) > 1 {
			return values
		}
	}
	values := make([]value, len(exprs))
	for i, e := range exprs {
		values[i] = l.expr(e)
	}
	return values
}
