package frontend

import (
	"go/ast"
	"go/types"

	"github.com/kiln/kiln/internal/compile/ir"
)

var stringProblem = &problem{"strings are not supported in kernels", "use bytes in a slice or an array, or an integer code"}

func (tt *typeTable) buildString() *typ {
	s := &shape{kind: stringKind, elem: tt.build(types.Typ[types.Uint8], tt.root), text: "string", problem: stringProblem}
	return tt.intern(typeKey{parts: s.text}, types.Typ[types.String], s)
}

func (l *lowerer) andSameText(*ir.Value, []*ir.Value, []*ir.Value) *ir.Value {
	panic(stringProblem.what)
}

func (l *lowerer) extremeString([]value, bool) value { panic(stringProblem.what) }

func (l *lowerer) rangeString(s *ast.RangeStmt, _ []ast.Expr, _ string) {
	l.moveTo(s.X.Pos())
	l.refuseFor(stringProblem)
}

func (l *lowerer) lend(ast.Expr) {}
