package frontend

import (
	"go/ast"
	"go/constant"

	"github.com/kiln/kiln/internal/format/abi"
)

func (l *lowerer) constantText(e ast.Expr) (string, bool) {
	if c := l.in.Info.Types[e].Value; c != nil && c.Kind() == constant.String {
		return constant.StringVal(c), true
	}
	return "", false
}

func (l *lowerer) panicCall(e *ast.CallExpr) {
	text, ok := l.constantText(e.Args[0])
	if !ok {
		advice := `write panic("what went wrong")`
		if !l.in.Options.Untrusted {
			advice += ", after a println for any values"
		}
		l.refuse(advice, "panic takes only a constant string in kernels")
	}
	l.moveTo(e.Lparen)
	l.insist(l.b.Bool(false), abi.Site{Format: text})
}
