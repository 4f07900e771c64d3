package load

import (
	"bytes"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/kiln/kiln/internal/compile/load/stub"
	"github.com/kiln/kiln/internal/embedded"
)

// changesIn returns a function that tells what in a package might change one of its variables, or "" if nothing can.
// It looks at the files of all builds together, and without their imports. What is then unclear counts as a change.
func changesIn(fset *token.FileSet, files []*file, assembly []embedded.File) func(variable string) string {
	info := &types.Info{
		Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{},
		Selections: map[*ast.SelectorExpr]*types.Selection{},
	}
	var syntax []*ast.File
	for _, f := range files {
		syntax = append(syntax, f.syntax)
	}
	config := types.Config{Sizes: sizes, Error: func(error) {}}
	pkg, _ := config.Check("p", fset, syntax, info) // which goes on after errors
	return func(name string) (why string) {
		if token.IsExported(name) {
			return "other packages may change it"
		}
		for _, f := range assembly {
			if bytes.Contains(f.Text, []byte("·"+name)) {
				return f.Name + " may change it"
			}
		}
		for _, f := range syntax {
			for _, group := range f.Comments {
				for _, comment := range group.List {
					if strings.HasPrefix(comment.Text+" ", "//go:linkname "+name+" ") {
						return "other packages may change it"
					}
				}
			}
			ast.PreorderStack(f, nil, func(n ast.Node, around []ast.Node) bool {
				use, ok := n.(*ast.Ident)
				if !ok || use.Name != name || why != "" {
					return true
				}
				object, resolved := info.Uses[use]
				if _, declared := info.Defs[use]; declared && !resolved || resolved && object.Parent() != pkg.Scope() {
					return true
				}
				if !resolved || !isOnlyRead(info, use, around) {
					why = fset.Position(use.Pos()).String() + " may change it"
				}
				return true
			})
		}
		return why
	}
}

// isOnlyRead reports whether the syntax around a variable neither assigns to it nor lets a reference to its memory out.
func isOnlyRead(info *types.Info, e ast.Expr, around []ast.Node) bool {
	for _, outer := range slices.Backward(around) {
		switch outer := outer.(type) {
		case *ast.ParenExpr:
			e = outer
			continue
		case *ast.IndexExpr:
			if outer.X == e {
				e = outer
				continue
			}
		case *ast.SelectorExpr:
			selected := info.Selections[outer]
			if selected == nil || selected.Kind() != types.FieldVal && hasPointerReceiver(selected.Obj()) {
				return false
			} else if selected.Kind() == types.FieldVal {
				e = outer
				continue
			}
		case *ast.SliceExpr:
			if outer.X == e && info.TypeOf(e) != nil && !isString(info.TypeOf(e)) {
				return false
			}
		case *ast.UnaryExpr:
			return outer.Op != token.AND
		case *ast.IncDecStmt:
			return false
		case *ast.AssignStmt:
			if slices.Contains(outer.Lhs, e) {
				return false
			}
		case *ast.RangeStmt:
			return outer.X == e && (outer.Value == nil || isSealed(info.TypeOf(outer.Value)))
		case *ast.CallExpr:
			if name, ok := outer.Fun.(*ast.Ident); ok && (name.Name == "len" || name.Name == "cap") && info.Types[name].IsBuiltin() {
				return true
			}
		}
		break
	}
	return isSealed(info.TypeOf(e))
}

func hasPointerReceiver(method types.Object) bool {
	receiver := method.(*types.Func).Signature().Recv().Type()
	return pointee(receiver) != receiver
}

func isString(t types.Type) bool {
	basic, ok := t.Underlying().(*types.Basic)
	return ok && basic.Info()&types.IsString != 0
}

// isSealed reports whether a copy of a value gives no way to change the original.
func isSealed(t types.Type) bool {
	if t == nil {
		return false
	}
	switch t := t.Underlying().(type) {
	case *types.Basic:
		return t.Info()&(types.IsBoolean|types.IsNumeric|types.IsString) != 0
	case *types.Array:
		return isSealed(t.Elem())
	case *types.Struct:
		return !slices.ContainsFunc(slices.Collect(t.Fields()), func(field *types.Var) bool { return !isSealed(field.Type()) })
	}
	return false
}

// sharedVariable returns the name of a loop's variable whose meaning Go 1.22 changed, if fn is older and could tell.
func (c *checked) sharedVariable(d *decl, fn *ast.FuncDecl) (name string) {
	if origin := d.file.excerpt.origin; origin == nil || !origin.SharedLoopVariables {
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

// namedIn adds the types that the spelling of t names, as if d had written it.
func (r *reach) namedIn(d *decl, t types.Type) {
	stub.Walk(t, func(t types.Type) {
		if named, ok := t.(interface{ Obj() *types.TypeName }); ok {
			r.use(d, named.Obj(), d.name.Pos())
		}
	})
}
