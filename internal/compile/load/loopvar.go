package load

import (
	"go/ast"
	"go/token"
	"go/types"
	"go/version"
	"slices"

	"github.com/kiln/kiln/internal/embedded"
)

// checkLoops refuses a function of the user's whose loops the front end would get wrong.
func (r *reach) checkLoops(d *decl) {
	if fn, ok := d.syntax.(*ast.FuncDecl); ok && fn.Body != nil && r.err == nil {
		if name := r.sharedVariable(d, fn); name != "" {
			r.fail(&embedded.Error{
				Pos:     r.fset.Position(fn.Name.Pos()),
				Problem: "its build constraint makes this file one for " + d.file.syntax.GoVersion + ", where all rounds of a loop share its " + name,
				Advice:  "drop that release from the constraint",
			})
		}
	}
}

// sharedVariable returns the name of a loop's variable whose meaning Go 1.22 changed, if fn is older and could tell.
func (c *checked) sharedVariable(d *decl, fn *ast.FuncDecl) (name string) {
	// A release in a file's build constraint stands in for its module's.
	release, e := d.file.syntax.GoVersion, d.file.excerpt
	if old := e != nil && e.origin != nil && e.origin.SharedLoopVariables; release == "" && !old || version.Compare(release, "go1.22") >= 0 {
		return ""
	}
	loopOf := map[types.Object]ast.Node{}
	ast.PreorderStack(fn.Body, nil, func(n ast.Node, around []ast.Node) bool {
		var declared []ast.Expr
		switch n := n.(type) {
		case *ast.RangeStmt:
			declared = []ast.Expr{n.Key, n.Value}
		case *ast.ForStmt:
			if init, ok := n.Init.(*ast.AssignStmt); ok {
				declared = init.Lhs
			}
		case *ast.Ident:
			loop := loopOf[c.info.Uses[n]]
			if loop == nil {
				break
			}
			captured := slices.ContainsFunc(around[slices.Index(around, loop):], func(outer ast.Node) bool {
				_, isLiteral := outer.(*ast.FuncLit)
				return isLiteral
			})
			if captured || c.isAddressed(n, around) {
				name = "variable " + n.Name
			}
		}
		for _, e := range declared {
			if id, ok := e.(*ast.Ident); ok && c.info.Defs[id] != nil {
				loopOf[c.info.Defs[id]] = n
			}
		}
		return true
	})
	return name
}

// isAddressed reports whether the syntax around a variable takes the address of its own memory.
func (c *checked) isAddressed(e ast.Expr, around []ast.Node) bool {
	for _, outer := range slices.Backward(around) {
		_, isArray := c.info.TypeOf(e).Underlying().(*types.Array)
		switch outer := outer.(type) {
		case *ast.ParenExpr:
			e = outer
		case *ast.IndexExpr:
			if outer.X != e || !isArray {
				return false
			}
			e = outer
		case *ast.SelectorExpr:
			selected := c.info.Selections[outer]
			if pointee(c.info.TypeOf(e)) != c.info.TypeOf(e) {
				return false
			} else if selected.Kind() != types.FieldVal {
				return hasPointerReceiver(selected.Obj())
			}
			e = outer
		case *ast.SliceExpr:
			return outer.X == e && isArray
		case *ast.UnaryExpr:
			return outer.Op == token.AND
		default:
			return false
		}
	}
	return false
}
