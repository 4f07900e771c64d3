package load

import (
	"fmt"
	"go/ast"
	"go/token"
	"path/filepath"
	"slices"
	"strings"
)

// A function literal in a package variable's initialiser captures nothing, so it is checked as a declared function, called
// "table.func1". A launch knows it by the lines that its code comes from, which it must therefore have to itself.

// literalsIn returns those of a file.
func (c *checked) literalsIn(f *file) (decls []*decl) {
	if len(tableLiterals(f.syntax)) == 0 || hasLineDirective(f.syntax) {
		return nil
	}
	if f.disk != nil { // where the initialiser may be checked too, for its type
		syntax, err := parse(c.fset, f.disk.Path, f.disk.Text, userMode)
		if err != nil {
			return nil
		}
		f = &file{syntax: syntax, disk: f.disk}
	}
	line := func(pos token.Pos) int { return c.fset.Position(pos).Line }
	var all []ast.Node
	ast.Inspect(f.syntax, func(node ast.Node) bool {
		switch node.(type) {
		case *ast.FuncLit, *ast.FuncDecl:
			all = append(all, node)
			return false
		}
		return true
	})
	for _, l := range tableLiterals(f.syntax) {
		first, last := line(l.Pos()), line(l.End())
		if slices.ContainsFunc(all, func(n ast.Node) bool { return n != l.FuncLit && line(n.Pos()) <= last && first <= line(n.End()) }) {
			continue
		}
		fn := &ast.FuncDecl{Name: &ast.Ident{NamePos: l.Pos(), Name: l.name}, Type: l.Type, Body: l.Body}
		lines := fmt.Sprintf("%d %d %s", first, last, filepath.Base(c.fset.Position(l.Pos()).Filename))
		decls = append(decls, &decl{file: f, name: fn.Name, syntax: fn, parts: []ast.Node{fn}, literal: lines})
	}
	return decls
}

func hasLineDirective(syntax *ast.File) bool {
	return slices.ContainsFunc(syntax.Comments, func(group *ast.CommentGroup) bool {
		return slices.ContainsFunc(group.List, func(c *ast.Comment) bool { return strings.HasPrefix(c.Text[len("//"):], "line ") })
	})
}

type namedLiteral struct {
	*ast.FuncLit
	name string
}

// tableLiterals returns the literals that a file's variables may start out with.
func tableLiterals(syntax *ast.File) (literals []namedLiteral) {
	for _, d := range syntax.Decls {
		group, ok := d.(*ast.GenDecl)
		if !ok || group.Tok != token.VAR {
			continue
		}
		for _, spec := range group.Specs {
			spec := spec.(*ast.ValueSpec)
			for i, value := range spec.Values {
				if len(spec.Values) != len(spec.Names) || spec.Names[i].Name == "_" {
					continue
				}
				before, called := len(literals), map[ast.Node]bool{}
				ast.Inspect(value, func(node ast.Node) bool {
					if call, ok := node.(*ast.CallExpr); ok {
						called[ast.Unparen(call.Fun)] = true
					}
					literal, ok := node.(*ast.FuncLit)
					if ok && !called[node] {
						literals = append(literals, namedLiteral{literal, fmt.Sprintf("%s.func%d", spec.Names[i].Name, len(literals)-before+1)})
					}
					return !ok
				})
			}
		}
	}
	return literals
}
