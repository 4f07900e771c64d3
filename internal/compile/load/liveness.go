package load

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
)

// Code is off where the front end does not lower it. It must still type-check, but a function of
// another package that only such code names is not copied. To miss some costs only a larger copy.

// switchOff marks those of a node's parts that are off.
func (r *reach) switchOff(node ast.Node) {
	switch node := node.(type) {
	case *ast.IfStmt:
		if r.isAlways(node.Cond, false) {
			r.skipped[node.Body] = true
		} else if r.isAlways(node.Cond, true) && node.Else != nil {
			r.skipped[node.Else] = true
		}
	case *ast.BinaryExpr:
		if (node.Op == token.LAND || node.Op == token.LOR) && r.isAlways(node.X, node.Op == token.LOR) {
			r.skipped[node.Y] = true
		}
	case *ast.CallExpr:
		if name, ok := node.Fun.(*ast.Ident); !ok || r.info.Uses[name] != types.Universe.Lookup("panic") {
			return
		}
		// What only words the message.
		for part := range ast.Preorder(node) {
			if s, ok := part.(*ast.SelectorExpr); ok {
				fn, ok := r.info.Uses[s.Sel].(*types.Func)
				if ok && (fn.Name() == "String" || fn.Name() == "Error" || fn.Pkg().Path() == "strconv") {
					r.skipped[s.Sel] = true
				}
			}
		}
	}
}

func (r *reach) isAlways(condition ast.Expr, outcome bool) bool {
	if value := r.info.Types[condition].Value; value != nil {
		return value.Kind() == constant.Bool && constant.BoolVal(value) == outcome
	}
	e, ok := ast.Unparen(condition).(*ast.BinaryExpr)
	return ok && (e.Op == token.LOR && outcome || e.Op == token.LAND && !outcome) && r.isAlways(e.X, outcome)
}
