package load

import (
	"bytes"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/kiln/kiln/internal/embedded"
)

// wholePackage is the files of all builds together, checked without their imports. What is then unclear counts as a change.
type wholePackage struct {
	fset     *token.FileSet
	files    []*ast.File
	assembly []embedded.File
	pkg      *types.Package
	info     *types.Info
}

func checkWhole(fset *token.FileSet, files []*file, assembly []embedded.File) *wholePackage {
	w := &wholePackage{fset: fset, assembly: assembly, info: &types.Info{
		Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{},
		Selections: map[*ast.SelectorExpr]*types.Selection{},
	}}
	for _, f := range files {
		w.files = append(w.files, f.syntax)
	}
	config := types.Config{Sizes: sizes, Error: func(error) {}}
	w.pkg, _ = config.Check("p", fset, w.files, w.info) // which goes on after errors
	return w
}

// changer tells what might change a package variable, or returns "" if nothing can.
func (w *wholePackage) changer(name string) string {
	v := w.pkg.Scope().Lookup(name)
	if basic, ok := v.Type().(*types.Basic); ok && basic.Kind() == types.String {
		return "the linker"
	}
	for _, f := range w.assembly {
		if bytes.Contains(f.Text, []byte("·"+name)) {
			return f.Name
		}
	}
	for _, f := range w.files {
		isLinked := func(c *ast.Comment) bool { return strings.HasPrefix(c.Text+" ", "//go:linkname "+name+" ") }
		if v.Exported() || slices.ContainsFunc(f.Comments, func(g *ast.CommentGroup) bool { return slices.ContainsFunc(g.List, isLinked) }) {
			return "another package"
		}
		if use := w.changingUse(f, v, nil); use != nil {
			return w.fset.Position(use.Pos()).String()
		}
	}
	return ""
}

// changingUse returns one of a variable that may change it or what it refers to, or nil. Passed has the parameters that are being looked at.
func (w *wholePackage) changingUse(root ast.Node, v types.Object, passed []types.Object) (found *ast.Ident) {
	ast.PreorderStack(root, nil, func(n ast.Node, around []ast.Node) bool {
		if use, ok := n.(*ast.Ident); ok && use.Name == v.Name() {
			object, resolved := w.info.Uses[use]
			if _, declared := w.info.Defs[use]; !declared && !resolved || object == v && !w.isOnlyRead(use, around, passed) {
				found = use
			}
		}
		return found == nil
	})
	return found
}

// isOnlyRead reports whether the syntax around a variable neither assigns to it nor lets a reference to its memory out.
func (w *wholePackage) isOnlyRead(e ast.Expr, around []ast.Node, passed []types.Object) bool {
	// Only a slice of sealed elements is followed into a function, where their type may be a parameter.
	indexed := false
	for _, outer := range slices.Backward(around) {
		switch outer := outer.(type) {
		case *ast.ParenExpr:
			e = outer
			continue
		case *ast.IndexExpr:
			if outer.X == e {
				e, indexed = outer, true
				continue
			}
		case *ast.SliceExpr:
			if outer.X == e {
				e, indexed = outer, false
				continue
			}
		case *ast.SelectorExpr:
			selected := w.info.Selections[outer]
			if selected == nil || selected.Kind() != types.FieldVal && hasPointerReceiver(selected.Obj()) {
				return false
			} else if selected.Kind() == types.FieldVal {
				e = outer
				continue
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
			return outer.X == e && (outer.Value == nil || passed != nil || isSealed(w.info.TypeOf(outer.Value)))
		case *ast.CallExpr:
			if w.onlyReads(outer, e, passed) {
				return true
			}
		}
		break
	}
	return passed != nil && indexed || isSealed(w.info.TypeOf(e))
}

// onlyReads reports whether a call is known to do no more with an argument.
func (w *wholePackage) onlyReads(call *ast.CallExpr, arg ast.Expr, passed []types.Object) bool {
	name, ok := call.Fun.(*ast.Ident)
	at := slices.Index(call.Args, arg)
	if !ok || w.info.TypeOf(arg) == nil {
		return false
	} else if w.info.Types[name].IsBuiltin() {
		return name.Name == "len" || name.Name == "cap"
	}
	fn, isFunc := w.info.Uses[name].(*types.Func)
	list, isSlice := w.info.TypeOf(arg).Underlying().(*types.Slice)
	if !isFunc || fn.Signature().Variadic() || at < 0 || at >= fn.Signature().Params().Len() || !isSlice || !isSealed(list.Elem()) {
		return false
	}
	var bodies []*ast.BlockStmt
	for _, f := range w.files {
		for _, d := range f.Decls {
			if d, ok := d.(*ast.FuncDecl); ok && d.Recv == nil && d.Name.Name == name.Name {
				bodies = append(bodies, d.Body)
			}
		}
	}
	param := fn.Signature().Params().At(at)
	return slices.Contains(passed, types.Object(param)) ||
		len(bodies) == 1 && bodies[0] != nil && w.changingUse(bodies[0], param, append(passed, param)) == nil
}

func hasPointerReceiver(method types.Object) bool {
	receiver := method.(*types.Func).Signature().Recv().Type()
	return pointee(receiver) != receiver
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
