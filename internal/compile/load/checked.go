package load

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/kiln/kiln/internal/embedded"
)

var sizes = types.SizesFor("gc", runtime.GOARCH)

// checked is a selection after type checking. It may hold errors, which count only where they are reached.
type checked struct {
	*selection
	fset     *token.FileSet
	info     *types.Info
	packages map[string]*types.Package // nil while a package is being checked
	byPos    map[token.Pos]*decl       // by the position of the name
	errors   []types.Error
	root     string // the path of the first declaration's package
	// blame words an error in the package at path.
	blame func(path string, pos token.Position, problem string) *embedded.Error
}

func (s *selection) checkSelected(fset *token.FileSet, blame func(string, token.Position, string) *embedded.Error) (*checked, error) {
	s.complete()
	if _, positioned := errors.AsType[*embedded.Error](s.err); s.failedImport != nil && !positioned {
		return nil, cannotImport(fset, s.failedImport, s.err)
	}
	if s.err != nil {
		return nil, s.err
	}
	c := &checked{
		selection: s,
		fset:      fset,
		blame:     blame,
		packages:  map[string]*types.Package{"unsafe": types.Unsafe},
		byPos:     make(map[token.Pos]*decl, len(s.queue)),
		info: &types.Info{
			Types:      map[ast.Expr]types.TypeAndValue{},
			Instances:  map[*ast.Ident]types.Instance{},
			Defs:       map[*ast.Ident]types.Object{},
			Uses:       map[*ast.Ident]types.Object{},
			Implicits:  map[ast.Node]types.Object{},
			Selections: map[*ast.SelectorExpr]*types.Selection{},
			Scopes:     map[ast.Node]*types.Scope{},
		},
	}
	for _, d := range s.queue {
		c.byPos[d.name.Pos()], c.root = d, cmp.Or(c.root, s.owner[d].path)
		if _, err := c.Import(s.owner[d].path); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// Import type-checks the selected part of a package, once.
func (c *checked) Import(path string) (*types.Package, error) {
	if pkg, started := c.packages[path]; started {
		if pkg == nil {
			return nil, fmt.Errorf("import cycle through %s", path)
		}
		return pkg, nil
	}
	c.packages[path] = nil
	u := c.units[path]
	files := make([]*ast.File, len(u.files))
	for i, f := range u.files {
		files[i] = f.prune(u.name)
	}
	config := types.Config{
		Importer: c,
		Sizes:    sizes,
		Error:    func(err error) { c.errors = append(c.errors, err.(types.Error)) },
	}
	c.packages[path], _ = config.Check(path, c.fset, files, c.info) // config.Error has the errors
	return c.packages[path], nil
}

// prune returns a file with only the selected declarations and the imports that they use.
func (f *selectedFile) prune(packageName string) *ast.File {
	imports := &ast.GenDecl{Tok: token.IMPORT}
	for _, spec := range f.syntax.Imports {
		if f.used[spec] {
			imports.Specs = append(imports.Specs, spec)
		}
	}
	decls := slices.SortedFunc(maps.Keys(f.decls), func(a, b ast.Decl) int { return cmp.Compare(a.Pos(), b.Pos()) })
	return &ast.File{
		FileStart: f.syntax.FileStart,
		FileEnd:   f.syntax.FileEnd,
		Package:   f.syntax.Package,
		Name:      &ast.Ident{NamePos: f.syntax.Name.NamePos, Name: packageName},
		Decls:     append([]ast.Decl{imports}, decls...),
	}
}

func (c *checked) object(d *decl) types.Object { return c.info.Defs[d.name] }

// errorIn returns the first error in some of d's syntax, or nil.
func (c *checked) errorIn(d *decl, parts ...ast.Node) *embedded.Error {
	for _, err := range c.errors {
		// Stubs lack bodies and most methods, and name what other packages do not export.
		excused := d.file.kind != sourceFile && (err.Soft || strings.Contains(err.Msg, "not exported by package"))
		continuation := strings.HasPrefix(err.Msg, "\t")
		if excused || continuation {
			continue
		}
		for _, part := range parts {
			if part.Pos() <= err.Pos && err.Pos < part.End() {
				return c.explain(d, err)
			}
		}
	}
	return nil
}

// instance returns a kernel with some type arguments, and what it reaches.
func (c *checked) instance(kernel *decl, options Options, typeArgs []types.Type) (*Instance, *reach, error) {
	r := c.newReach()
	r.decl(kernel, token.NoPos)
	if r.finish(); r.err != nil {
		return nil, nil, r.err
	}
	in := &Instance{
		Fset: c.fset, Info: c.info, Sizes: sizes,
		Func: c.object(kernel).(*types.Func), TypeArgs: typeArgs, Options: options,
		Decls: map[*types.Func]*ast.FuncDecl{}, Constants: r.constants, refusals: r.refusals, excerpted: map[*types.Package]bool{},
	}
	r.user = c.owner[kernel].path
	for _, arg := range typeArgs {
		r.typ(arg, token.NoPos)
	}
	r.satisfy(TypeParams(in.Func), typeArgs, token.NoPos)
	if c.hasComplex && c.hasDivision {
		if div := c.unit(embedded.ApproxPath).source.lookup(complexDivName); div != nil {
			in.ComplexDiv = c.object(div).(*types.Func)
			r.decl(div, token.NoPos)
		}
	}
	r.finish()
	if in.Linked = r.link(kernel); r.err != nil {
		return nil, nil, r.err
	}
	in.Callees = slices.SortedFunc(slices.Values(r.hosted), func(a, b Callee) int {
		return cmp.Or(cmp.Compare(a.Handle.Pkg, b.Handle.Pkg), cmp.Compare(a.Handle.Name, b.Handle.Name))
	})
	for _, d := range r.decls {
		if fn, ok := d.syntax.(*ast.FuncDecl); ok && d.file.kind == sourceFile && (d.file.excerpt == nil || r.bodies[d]) {
			in.Decls[c.object(d).(*types.Func)] = fn
		}
		if d.file.excerpt != nil {
			in.excerpted[c.object(d).Pkg()] = true
		}
	}
	r.completeAssertions()
	in.Types, in.checked = r.types(), c
	return in, r, nil
}

// TypeParams returns the type parameters of a function, or of a method's receiver.
func TypeParams(fn *types.Func) *types.TypeParamList {
	if fn.Signature().Recv() != nil {
		return fn.Signature().RecvTypeParams()
	}
	return fn.Signature().TypeParams()
}

// instantiate returns fn's signature for some type arguments, or why they do not satisfy its constraints.
func instantiate(fn *types.Func, typeArgs []types.Type) (*types.Signature, error) {
	signature := fn.Signature()
	if len(typeArgs) != TypeParams(fn).Len() {
		return nil, fmt.Errorf("%s takes %d type arguments, not %d", fn.Name(), TypeParams(fn).Len(), len(typeArgs))
	}
	if len(typeArgs) == 0 {
		return signature, nil
	}
	if signature.Recv() == nil {
		instance, err := types.Instantiate(nil, signature, typeArgs, true)
		if err != nil {
			return nil, err
		}
		return instance.(*types.Signature), nil
	}
	receiver := types.Unalias(pointee(signature.Recv().Type()))
	instance, err := types.Instantiate(nil, receiver.(*types.Named).Origin(), typeArgs, true)
	if err != nil {
		return nil, err
	}
	method, _, _ := types.LookupFieldOrMethod(instance, true, fn.Pkg(), fn.Name())
	return method.(*types.Func).Signature(), nil
}
