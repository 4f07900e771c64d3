package load

import (
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"

	"github.com/kiln/kiln/internal/embedded"
	"github.com/kiln/kiln/internal/format/metadata"
)

// The host can hand a kernel interfaces and functions whose types and callees the kernel's code never names.
// This file finds the candidates for those, which generated code then lists, so that a launch can tell them apart.

// ErrorInterfaces are those that errors.Is looks for: with Is, with Unwrap, and with the Unwrap that gives a slice.
var ErrorInterfaces = func() [3]*types.Interface {
	err := types.Universe.Lookup("error").Type()
	one := func(t types.Type) *types.Tuple { return types.NewTuple(types.NewParam(token.NoPos, nil, "", t)) }
	with := func(name string, params *types.Tuple, result types.Type) *types.Interface {
		method := types.NewFunc(token.NoPos, nil, name, types.NewSignatureType(nil, nil, nil, params, one(result), false))
		return types.NewInterfaceType([]*types.Func{method}, nil).Complete()
	}
	return [...]*types.Interface{with("Is", one(err), types.Typ[types.Bool]), with("Unwrap", nil, err), with("Unwrap", nil, types.NewSlice(err))}
}()

// demandForErrors notes what a function calls that the front end lowers without source.
func (r *reach) demandForErrors(object types.Object) {
	if object.Name() == "Is" && object.Pkg() != nil && object.Pkg().Path() == "errors" {
		for _, of := range ErrorInterfaces {
			r.demand(of, of.Method(0).Name())
			r.assertedTo(of)
		}
	}
}

// Handle returns the variable by which generated code lists one of Instance.Linked.
func Handle(object types.Object) metadata.Var { return handle(object.Pkg().Path(), object.Name()) }

func handle(path, name string) metadata.Var {
	return metadata.Var{Pkg: path, Name: metadata.TypePrefix + name}
}

// dynamicTypes has some interfaces and function types.
type dynamicTypes struct {
	interfaces []*types.Interface
	signatures []*types.Signature
}

func (t dynamicTypes) isEmpty() bool { return len(t.interfaces)+len(t.signatures) == 0 }

// hostedBy returns those in the host's memory: in the kernel's inputs and type arguments, in the variables among decls, and in candidates.
func (c *checked) hostedBy(kernel *decl, decls, candidates []*decl) (h dynamicTypes) {
	seen := map[types.Type]bool{}
	var visit func(t types.Type)
	visit = func(t types.Type) {
		if _, isParam := types.Unalias(t).(*types.TypeParam); isParam || seen[t.Underlying()] {
			return
		}
		seen[t.Underlying()] = true
		switch t := t.Underlying().(type) {
		case *types.Interface:
			h.interfaces = append(h.interfaces, t)
		case *types.Signature:
			h.signatures = append(h.signatures, t)
		case *types.Struct:
			for member := range t.Fields() {
				visit(member.Type())
			}
		case *types.Pointer, *types.Slice, *types.Array:
			visit(t.(interface{ Elem() types.Type }).Elem())
		}
	}
	if fn, ok := c.object(kernel).(*types.Func); ok {
		for _, input := range Inputs(fn.Signature()) {
			visit(input.Type())
		}
	}
	isData := func(d *decl) bool {
		return d.token() == token.VAR || d.token() == token.TYPE && slices.Contains(candidates, d)
	}
	for _, d := range decls {
		if object := c.object(d); object != nil && isData(d) {
			visit(object.Type())
		}
	}
	if arguments := c.packages[argumentsPath]; arguments != nil {
		for _, name := range arguments.Scope().Names() {
			visit(arguments.Scope().Lookup(name).Type())
		}
	}
	return h
}

// wish is what a candidate must fit.
type wish struct {
	dynamicTypes
	// anything is set if the host can pass an any, and asserted has the names in the types that code asserts.
	anything bool
	asserted map[types.Object]bool
}

// wishOf keeps those of the host's types that reached code has values of. An any can turn out to be each such interface.
func (r *reach) wishOf(kernel *decl, candidates []*decl) wish {
	w := wish{dynamicTypes: r.hostedBy(kernel, r.decls, candidates), asserted: map[types.Object]bool{}}
	if w.isEmpty() {
		return w
	}
	var used dynamicTypes
	for _, d := range r.decls {
		if d.token() == token.FUNC && d.file.kind == sourceFile {
			for node := range ast.Preorder(d.syntax) {
				r.noteUse(node, &used, w.asserted)
			}
		}
	}
	w.interfaces = slices.DeleteFunc(w.interfaces, func(t *types.Interface) bool {
		return !slices.ContainsFunc(used.interfaces, func(u *types.Interface) bool { return slices.Equal(methodNames(t), methodNames(u)) })
	})
	w.signatures = slices.DeleteFunc(w.signatures, func(t *types.Signature) bool {
		return !slices.ContainsFunc(used.signatures, func(u *types.Signature) bool { return types.Identical(t, u) })
	})
	if w.anything = slices.ContainsFunc(w.interfaces, (*types.Interface).Empty); w.anything {
		w.interfaces = append(w.interfaces, used.interfaces...)
	}
	w.interfaces = slices.DeleteFunc(w.interfaces, func(t *types.Interface) bool { return t.NumMethods() == 0 })
	return w
}

// noteUse notes the type of a value, unless that is a function's name or literal, and the types in an assertion.
func (c *checked) noteUse(node ast.Node, used *dynamicTypes, asserted map[types.Object]bool) {
	var name *ast.Ident
	var cases []ast.Expr
	switch node := node.(type) {
	case *ast.FuncLit:
		return
	case *ast.Ident:
		name = node
	case *ast.SelectorExpr:
		name = node.Sel
	case *ast.TypeAssertExpr:
		cases = []ast.Expr{node.Type}
	case *ast.CaseClause:
		cases = node.List
	}
	note := func(t types.Type) {
		_, isParam := types.Unalias(t).(*types.TypeParam)
		if of, ok := t.Underlying().(*types.Interface); ok && (!isParam || of.NumMethods() > 0) && !slices.Contains(used.interfaces, of) {
			used.interfaces = append(used.interfaces, of)
		}
	}
	for _, e := range cases {
		if tv := c.info.Types[e]; tv.IsType() {
			note(tv.Type)
			for part := range ast.Preorder(e) {
				if name, ok := part.(*ast.Ident); ok {
					asserted[c.info.Uses[name]] = true
				}
			}
		}
	}
	e, _ := node.(ast.Expr)
	_, declared := c.info.Uses[name].(*types.Func)
	if tv := c.info.Types[e]; tv.IsValue() && !declared {
		if note(tv.Type); isSignature(tv.Type) {
			used.signatures = append(used.signatures, tv.Type.Underlying().(*types.Signature))
		}
	}
}

func isSignature(t types.Type) bool {
	_, ok := t.Underlying().(*types.Signature)
	return ok
}

func methodNames(t *types.Interface) (names []string) {
	for method := range t.Methods() {
		names = append(names, method.Name())
	}
	return names
}

// canLink reports whether generated code lists a declaration as a type, or would.
func (c *checked) canLink(u *unit, d *decl) bool {
	switch {
	case d.trap != nil, d.token() != token.TYPE, IsLibrary(u.path), u.path == embedded.KilnPath, u.path == argumentsPath:
		return false
	case embedded.IsColorModel(u.path, d.name.Name):
		return true
	case d.parts[0].(*ast.TypeSpec).TypeParams != nil:
		return false
	}
	if l, running := c.provider.(*linked); running {
		return slices.ContainsFunc(l.packages, func(p *embedded.Package) bool {
			_, listed := p.Variable(handle(u.path, d.name.Name))
			return listed
		})
	}
	// Generated code names what its own package can. Only that package's constraints have parts to do it in.
	disk := d.file.disk
	if disk != nil && (disk.Obstacle != "" || d.file.constraint != nil && d.file.excerpt != nil) {
		return false
	}
	return disk != nil && d.file.excerpt == nil || d.name.IsExported() && canImport(c.root, u.path)
}

// check type-checks what is selected. For a kernel it does so again while there are more candidates.
func (s *selection) check(fset *token.FileSet, blame func(string, token.Position, string) *embedded.Error) (*checked, error) {
	for {
		c, err := s.checkSelected(fset, blame)
		if err != nil || s.methodSets || len(s.queue) == 0 || !c.selectCandidates(s.queue[0]) {
			return c, err
		}
	}
}

// selectCandidates selects, by names alone, the types and functions that the host may pass. It reports whether any is new.
func (c *checked) selectCandidates(kernel *decl) bool {
	if c.hostedBy(kernel, c.queue, nil).isEmpty() {
		return false
	}
	r, before := c.newReach(), len(c.queue)
	r.decl(kernel, token.NoPos)
	r.finish()
	r.link(kernel)
	w := r.wishOf(kernel, r.linked)
	if w.isEmpty() {
		return false
	}
	c.selectCallees(w.signatures)
	for _, path := range slices.Sorted(maps.Keys(c.units)) {
		u := c.units[path]
		if u.source == nil || c.packages[path] == nil {
			continue
		}
		for _, d := range u.source.all {
			var fits bool
			if d.token() == token.FUNC && len(w.signatures) > 0 && embedded.IsColorModel(path, d.name.Name) {
				c.add(u, d)
			} else if d.token() == token.TYPE {
				fits = slices.ContainsFunc(w.interfaces, func(t *types.Interface) bool {
					return !slices.ContainsFunc(methodNames(t), func(name string) bool { return !u.source.mayHave(d, name, 0) })
				})
			}
			if fits && c.canLink(u, d) {
				c.add(u, d)
			}
		}
	}
	return len(c.queue) > before
}

// mayHave reports whether a type may have a method: its own, or by way of what it embeds or stands for.
func (x *index) mayHave(d *decl, method string, depth int) bool {
	const deepest = 8 // types can embed each other
	if x.lookup(qualify(d.name.Name, method)) != nil {
		return true
	}
	through := func(typ ast.Expr) bool {
		if name, _ := splitTypeName(typ); x.lookup(name) != nil && x.lookup(name).token() == token.TYPE {
			return depth < deepest && x.mayHave(x.lookup(name), method, depth+1)
		}
		return true
	}
	switch typ := d.parts[0].(*ast.TypeSpec).Type.(type) {
	case *ast.InterfaceType:
		return depth > 0
	case *ast.StructType:
		return slices.ContainsFunc(typ.Fields.List, func(f *ast.Field) bool { return f.Names == nil && through(f.Type) })
	default:
		return d.isAlias() && through(typ)
	}
}

// resembles reports whether a list of parameters or results may have some types.
func resembles(list *ast.FieldList, want *types.Tuple) bool {
	if list.NumFields() != want.Len() || list == nil {
		return list.NumFields() == want.Len()
	}
	i := 0
	for _, field := range list.List {
		for range max(1, len(field.Names)) {
			name, _ := field.Type.(*ast.Ident)
			_, isBasic := types.Unalias(want.At(i).Type()).(*types.Basic)
			if name != nil && types.Universe.Lookup(name.Name) != nil {
				if !types.Identical(types.Universe.Lookup(name.Name).Type(), want.At(i).Type()) {
					return false
				}
			} else if _, isPointer := field.Type.(*ast.StarExpr); isPointer && isBasic {
				return false
			}
			i++
		}
	}
	return true
}

// link adds the candidates that fit, and returns Instance.Linked. One that cannot be reached is left out, and is unknown to a launch.
func (r *reach) link(kernel *decl) (objects []types.Object) {
	for before := -1; before < len(r.linked) && r.err == nil; r.finish() {
		before = len(r.linked)
		w := r.wishOf(kernel, r.linked)
		if w.isEmpty() && !w.anything {
			break
		}
		for _, of := range w.interfaces {
			r.keepMethods(of)
		}
		r.linkCallees(w.signatures)
		for _, d := range r.queue {
			object := r.object(d)
			if object == nil || slices.Contains(r.linked, d) || !r.canLink(r.owner[d], d) {
				continue
			}
			fits := w.asserted[object] || !types.IsInterface(object.Type()) && (w.anything && r.seen[d] && r.owner[d].path == r.root ||
				slices.ContainsFunc(w.interfaces, func(t *types.Interface) bool { return mayImplement(object.Type(), t) }))
			if fits && r.canReach(d) {
				r.decl(d, token.NoPos)
				r.linked, objects = append(r.linked, d), append(objects, object)
			}
		}
	}
	slices.SortFunc(objects, func(a, b types.Object) int {
		return strings.Compare(a.Pkg().Path()+" "+a.Name(), b.Pkg().Path()+" "+b.Name())
	})
	return objects
}

// keepMethods has stubs declare all of an interface's methods, called or not.
func (r *reach) keepMethods(of *types.Interface) {
	for method := range of.Methods() {
		r.members[method.Name()] = true
	}
}

// mayImplement goes by the names of methods and the numbers of their parameters and results, which hold for any type arguments.
func mayImplement(t types.Type, iface *types.Interface) bool {
	methods := methodsFor(t, iface)
	for i, method := range methods {
		got, want := method.(*types.Func).Signature(), iface.Method(i).Signature()
		if got.Params().Len() != want.Params().Len() || got.Results().Len() != want.Results().Len() {
			return false
		}
	}
	return methods != nil
}

// listTypes adds all that kernels of other packages may meet in an interface, and cannot name.
func (r *reach) listTypes() {
	for _, d := range r.decls {
		if d.token() == token.TYPE && r.owner[d].path == r.root && r.canLink(r.owner[d], d) {
			r.linked = append(r.linked, d)
		}
	}
}

// addHandles leaves out those that a package generated with -all lists itself.
func (n *Needs) addHandles(r *reach, path string) {
	n.addCallees(r)
	for _, d := range r.linked {
		if d.token() != token.TYPE || embedded.IsColorModel(r.owner[d].path, d.name.Name) {
			continue
		}
		if object := r.object(d); r.owner[d].path == path || d.file.disk == nil || d.file.excerpt != nil {
			n.under(spell(d.file.constraint)).Handles[Handle(object)] = object.Pkg().Name()
		}
	}
}

// checkLinked compares the candidates with the running program's. It is the verifier's last task.
func (l *linked) checkLinked(v *verifier, in *Instance) error {
	for _, object := range in.Linked {
		for _, p := range l.packages {
			listed, ok := p.Variable(Handle(object))
			if _, isType := object.(*types.TypeName); ok && isType && !v.matches(object.Type(), listed.PointerType().Elem()) {
				return l.blame(object.Pkg().Path(), in.Fset.Position(object.Pos()), object.Name()+" is not as the running program has it")
			}
		}
	}
	in.Hollow = v.hollow
	return nil
}

// Path returns that of the draft's package, as it is in Needs.
func (d *Draft) Path() string { return d.path }
