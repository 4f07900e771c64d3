package load

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/kiln/kiln/internal/compile/load/stub"
	"github.com/kiln/kiln/internal/embedded"
)

// Embedding cannot reach other modules, so generated code carries an excerpt of each such package whose functions
// kernels call. A kernel is first checked without any. It gets them only if that finds code which needs one.

// excerpt is what the files of one excerpted package share.
type excerpt struct {
	// These are set for a package on disk, which is whole.
	origin *Origin
	whole  func() *wholePackage
}

// worldly lists the trees of the standard library whose functions are not worth reading: they need the runtime or the system.
var worldly = strings.Fields(`context crypto database debug embed errors expvar flag fmt internal io/fs log net os plugin
	reflect runtime sync syscall testing time unique unsafe vendor weak`)

// isReadable reports whether kernels may call into a package, or the methods of a type in it if receiver is set.
func isReadable(path, receiver string) bool {
	switch path {
	case "internal/bytealg", "internal/byteorder", "internal/strconv", "internal/stringslite":
		return true
	case "time":
		return receiver == "Duration"
	}
	return !IsLibrary(path) && !slices.ContainsFunc(worldly, func(tree string) bool { return strings.HasPrefix(path+"/", tree+"/") })
}

// byExcerpt stands for every excerpted package, among those that name a stub.
const byExcerpt = "(excerpt)"

// wantSource notes the package of a stub that an excerpt would serve better. The declaration is one that live code
// calls, or else one that an excerpt names. Generated code passes exported variables, and all of the worldly packages.
func (r *reach) wantSource(stub *decl) {
	path := r.owner[stub].path
	switch fn, isFunc := stub.syntax.(*ast.FuncDecl); {
	case isFunc && !isReadable(path, receiverName(fn)), IsLibrary(path):
	case isFunc, !canImport(r.root, path), stub.token() != token.VAR && isReadable(path, ""):
		r.wanted[path] = true
	}
}

// visitExcerpt follows a function or variable of an excerpt. What is wrong with it counts only where the front end comes to it.
func (r *reach) visitExcerpt(d *decl, live bool) {
	object := r.object(d)
	refuse := func(problem string) {
		r.refusals[object] = &embedded.Error{Problem: problem, Advice: insteadOf(object.Pkg().Path(), object.Pkg().Name()+"."+d.name.Name)}
	}
	if fn, ok := d.syntax.(*ast.FuncDecl); ok {
		name := object.Pkg().Name() + "." + qualify(receiverName(fn), fn.Name.Name)
		r.walkAll(d, signatureOf(fn))
		switch err := r.errorIn(d, fn); {
		case !live:
		case fn.Body == nil && d.file.disk == nil:
			r.refusals[object] = embedded.OutOfDate(r.root, name+" is new to kernels")
		case fn.Body == nil && isReadable(object.Pkg().Path(), receiverName(fn)):
			refuse(name + " cannot be called in a kernel, as it is not written in Go")
		case fn.Body == nil:
		case err != nil:
			refuse(name + " cannot be called in a kernel: " + err.Pos.String() + ": " + err.Problem)
		case r.sharedVariable(d, fn) != "":
			refuse(name + " cannot be called in a kernel, as it is for a Go before 1.22, where all rounds of a loop share its " + r.sharedVariable(d, fn))
		default:
			r.walk(d, fn.Body)
			r.bodies[d] = true
		}
		return
	}
	why := "it is not initialised with constants"
	value, whole := initialiser(d), d.file.excerpt.whole
	isZero := whole != nil && d.syntax.(*ast.GenDecl).Specs[0].(*ast.ValueSpec).Values == nil && isSealed(object.Type()) && zeroOf(object.Type(), "") != ""
	if isZero || value != nil && r.isConstant(value) {
		if why = ""; whole != nil {
			if changer := whole().changer(d.name.Name); changer != "" {
				why = changer + " may change it"
			}
		}
	}
	if why != "" {
		refuse("kernels cannot reach the variable " + object.Pkg().Name() + "." + d.name.Name + ", which is private, and " + why)
	} else {
		if r.constants[object.(*types.Var)] = value; value != nil {
			r.walk(d, value)
		}
	}
	if r.walkAll(d, d.parts); d.parts == nil && why != "" {
		r.namedIn(d, object.Type())
	}
}

// namedIn adds the types that the spelling of t names, as if d had written it.
func (r *reach) namedIn(d *decl, t types.Type) {
	stub.Walk(t, func(t types.Type) {
		if named, ok := t.(interface{ Obj() *types.TypeName }); ok {
			r.use(d, named.Obj(), d.name.Pos())
		}
	})
}

func signatureOf(fn *ast.FuncDecl) []ast.Node {
	if fn.Recv == nil {
		return []ast.Node{fn.Type}
	}
	return []ast.Node{fn.Recv, fn.Type}
}

// initialiser returns nil unless a variable has one of its own.
func initialiser(d *decl) ast.Expr {
	spec := d.syntax.(*ast.GenDecl).Specs[0].(*ast.ValueSpec)
	if len(spec.Values) != len(spec.Names) {
		return nil
	}
	return spec.Values[slices.Index(spec.Names, d.name)]
}

// isConstant reports whether e is a constant, or a literal of arrays, slices and structs that ends in such.
func (c *checked) isConstant(e ast.Expr) bool {
	tv := c.info.Types[e]
	literal, ok := ast.Unparen(e).(*ast.CompositeLit)
	if !ok || tv.Type == nil {
		return tv.Value != nil
	}
	switch tv.Type.Underlying().(type) {
	case *types.Array, *types.Slice, *types.Struct:
		return !slices.ContainsFunc(literal.Elts, func(elt ast.Expr) bool {
			if pair, ok := elt.(*ast.KeyValueExpr); ok {
				elt = pair.Value
			}
			return !c.isConstant(elt)
		})
	}
	return false
}

// withExcerpts checks a kernel again where it needs what p has excerpts of.
func withExcerpts(p *embedded.Package, check func([]embedded.Excerpt) (*Instance, *reach, error)) (*Instance, error) {
	in, r, err := check(nil)
	if p.Excerpts == nil || err == nil && len(r.wanted) == 0 && !r.isDynamic() {
		return in, err
	}
	for _, e := range p.Excerpts {
		if e.Stale != "" {
			return nil, &embedded.StaleError{Path: p.Path, Why: e.Stale}
		}
	}
	in, _, err = check(p.Excerpts)
	return in, err
}

// excerptOf returns nil unless the check has an excerpt of the package at path.
func (l *linked) excerptOf(path string) *embedded.Excerpt {
	if l.excerpts == nil || l.find(path) != nil {
		return nil
	}
	return l.packages[0].Excerpt(path)
}

func (l *linked) indexExcerpt(e *embedded.Excerpt) (*index, error) {
	x, err := l.parsed.newExcerptIndex(e.Path)
	if err != nil {
		return nil, err
	}
	shared := &excerpt{}
	for _, f := range e.Files {
		syntax, err := parse(l.parsed.fset, e.Path+"/"+f.Name+" (excerpt)", f.Text, 0)
		if err != nil {
			return nil, err
		}
		x.addFile(&file{syntax: syntax, excerpt: shared}, withInitialiser)
	}
	return x, nil
}

// otherMethods returns traps for the methods that an excerpt leaves out. They come after any stub, which has true signatures.
func (l *linked) otherMethods(e *embedded.Excerpt) (*index, error) {
	traps, err := l.parsed.shadows(e.Path+"/(other methods)", e.Methods)
	x := newIndex()
	for _, d := range traps {
		receiver := receiverName(d.syntax.(*ast.FuncDecl))
		d.file.excerpt, d.trap = &excerpt{}, embedded.OutOfDate(l.packages[0].Path, "the method "+qualify(receiver, d.name.Name)+" is new to kernels")
		x.add(receiver, d)
	}
	return x, err
}
