package load

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/kiln/kiln/internal/embedded"
	"github.com/kiln/kiln/internal/format/metadata"
)

// The host may hand a kernel the plain functions that its package declares, the literals in that package's
// variables, and any function that the package names without calling it. Kiln gen finds those in all of the
// package's files. A running program has only some of the files, and goes by what generated code lists.

// Callee is a function that the host can put in a function value, and a launch can tell from all others.
type Callee struct {
	Func     *types.Func
	TypeArgs []types.Type
	// Handle is the variable that has the function's value.
	Handle metadata.Var
}

// possibleCallees returns the declarations that may be a Callee.
func (c *checked) possibleCallees() []unitMethod {
	if c.callees != nil {
		return c.callees
	}
	root, named := c.units[c.root], c.namedFunctions()
	c.callees = []unitMethod{}
	add := func(u *unit, d *decl) {
		if d == nil || d.trap != nil || d.token() != token.FUNC || u == root && !d.file.isInAllBuilds() {
			return
		}
		fn := d.syntax.(*ast.FuncDecl)
		isNamed := slices.Contains(named, metadata.Var{Pkg: u.path, Name: d.name.Name})
		if fn.Recv == nil && countTypeParams(fn) <= 1 && (isNamed || d.file.disk != nil && countTypeParams(fn) == 0) {
			c.callees = append(c.callees, unitMethod{u, d})
		}
	}
	for _, d := range root.source.all {
		add(root, d)
	}
	for _, f := range root.source.parsedFiles() {
		for _, d := range c.literalsIn(f) {
			add(root, d)
		}
	}
	for _, v := range named {
		if v.Pkg == c.root {
			continue
		}
		u := c.unit(v.Pkg)
		d := u.source.lookup(v.Name)
		if d == nil && !IsLibrary(v.Pkg) {
			stubs, _ := c.provider.stubs(v.Pkg) // a package that cannot be loaded has no callees
			for _, stub := range stubs {
				d = stub.lookup(v.Name)
			}
		}
		add(u, d)
	}
	return c.callees
}

// isInAllBuilds reports whether generated code, which is for all builds, can name what a file declares.
func (f *file) isInAllBuilds() bool {
	return f.disk == nil || f.disk.Obstacle == "" && f.constraint == nil
}

// parsedFiles returns those that declare anything.
func (x *index) parsedFiles() []*file {
	files := slices.Clone(x.files)
	for _, d := range x.all {
		if !slices.Contains(files, d.file) {
			files = append(files, d.file)
		}
	}
	return slices.DeleteFunc(files, func(f *file) bool { return f.kind != sourceFile || !f.isInAllBuilds() })
}

// namedFunctions returns those that generated code lists or, on disk, the names that may be a function's value.
func (c *checked) namedFunctions() (named []metadata.Var) {
	seen := map[metadata.Var]bool{}
	add := func(path, name string) {
		if v := (metadata.Var{Pkg: path, Name: name}); !seen[v] {
			seen[v], named = true, append(named, v)
		}
	}
	if l, running := c.provider.(*linked); running {
		listed := func(path string, vars []embedded.Variable) {
			for _, v := range vars {
				if name, ok := strings.CutPrefix(v.Name, metadata.FuncPrefix); ok {
					name, _, _ = strings.Cut(name, "[")
					add(path, name)
				}
			}
		}
		listed(c.root, l.packages[0].Vars)
		for _, foreign := range l.packages[0].Foreign {
			listed(foreign.Path, foreign.Vars)
		}
		return named
	}
	for _, f := range c.units[c.root].source.parsedFiles() {
		selected, called := c.withImports(f), map[ast.Node]bool{}
		imported := func(spec *ast.ImportSpec, name string) {
			if path := importPath(spec); path != embedded.KilnPath && path != "C" && token.IsExported(name) && (IsLibrary(path) || isReadable(path, "")) {
				add(path, name)
			}
		}
		for node := range ast.Preorder(f.syntax) {
			switch node := node.(type) {
			case *ast.FuncDecl:
				called[node.Name] = true
			case *ast.CallExpr:
				called[node.Fun] = true
			case *ast.IndexExpr:
				called[node.X] = called[node]
			case *ast.SelectorExpr:
				called[node.Sel] = true
				if x, ok := node.X.(*ast.Ident); ok && !called[node] && selected.imports[x.Name] != nil {
					imported(selected.imports[x.Name], node.Sel.Name)
				}
			case *ast.Ident:
				if called[node] {
					continue
				}
				add(c.root, node.Name)
				for _, spec := range selected.dots {
					imported(spec, node.Name)
				}
			}
		}
	}
	return named
}

// selectCallees selects, by their syntax, those that may have one of some signatures.
func (c *checked) selectCallees(signatures []*types.Signature) {
	for _, t := range signatures {
		for _, callee := range c.possibleCallees() {
			if fn := callee.method.syntax.(*ast.FuncDecl); resembles(fn.Type.Params, t.Params()) && resembles(fn.Type.Results, t.Results()) {
				c.add(callee.unit, callee.method)
			}
		}
	}
}

// linkCallees adds those that have one of some signatures.
func (r *reach) linkCallees(signatures []*types.Signature) {
	if len(signatures) == 0 {
		return
	}
	l, running := r.provider.(*linked)
	if running && l.excerpts == nil {
		for _, v := range r.namedFunctions() {
			if v.Pkg != r.root && l.packages[0].Excerpt(v.Pkg) != nil {
				r.wanted[v.Pkg] = true
			}
		}
	}
	for _, d := range r.queue {
		fn, isFunc := r.object(d).(*types.Func)
		u := r.owner[d]
		isModel := embedded.IsColorModel(u.path, d.name.Name)
		if !isFunc || !isModel && !slices.Contains(r.possibleCallees(), unitMethod{u, d}) {
			continue
		}
		for _, callee := range calleesOf(fn, signatures) {
			if running && !isModel {
				if _, listed := l.packages[0].Variable(callee.Handle); !listed {
					continue
				}
			}
			if d.literal != "" {
				callee.Handle.Name += metadata.LinesMark + d.literal
			}
			if slices.ContainsFunc(r.hosted, func(known Callee) bool { return known.Handle == callee.Handle }) || !r.canReach(d) {
				continue
			}
			if r.decl(d, token.NoPos); d.file.kind != stubFile { // which an excerpt replaces in the next check
				r.hosted, r.linked = append(r.hosted, callee), append(r.linked, d)
			}
		}
	}
}

// calleesOf returns a function if it has one of some signatures. A generic one is tried with each predeclared type.
func calleesOf(fn *types.Func, signatures []*types.Signature) (callees []Callee) {
	try := func(suffix string, typeArgs ...types.Type) {
		signature, err := instantiate(fn, typeArgs)
		if err == nil && slices.ContainsFunc(signatures, func(t *types.Signature) bool { return types.Identical(t, signature) }) {
			callees = append(callees, Callee{fn, typeArgs, metadata.Var{Pkg: fn.Pkg().Path(), Name: metadata.FuncPrefix + fn.Name() + suffix}})
		}
	}
	try("")
	for _, t := range types.Typ[types.Bool : types.String+1] {
		try("["+t.Name()+"]", t)
	}
	return callees
}

// addCallees has generated code list the functions.
func (n *Needs) addCallees(r *reach) {
	for _, callee := range r.hosted {
		if v := callee.Handle; !embedded.IsColorModel(v.Pkg, callee.Func.Name()) {
			v.Name, _, _ = strings.Cut(v.Name, metadata.LinesMark)
			n.Handles[v] = callee.Func.Pkg().Name()
		}
	}
}
