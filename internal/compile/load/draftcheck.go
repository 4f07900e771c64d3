package load

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"maps"

	"github.com/kiln/kiln/internal/embedded"
	"github.com/kiln/kiln/internal/format/metadata"
)

// Needs is what generated code must carry, so that kernels type-check at run time.
type Needs struct {
	Files   map[string]bool // of the draft, by File.Name
	Imports map[string]bool // packages generated with -all
	// Foreign holds the names that stubs declare.
	Foreign map[metadata.Var]bool
	Passes
	// Conditional has the passes that compile only under a build constraint, by its text.
	Conditional map[string]Passes
	Members     map[string]bool // the fields and methods in use, of any type

	// Whole has the foreign interfaces that assertions depend on.
	Whole map[metadata.Var]bool

	promotions map[Promotion]bool
	embedders  map[*decl]bool // the draft's types that have embedded fields
	excerpts   map[string]*excerptNeeds
}

// Passes is the names that generated code spells, for the running binary to describe.
type Passes struct {
	Vars   map[string]bool       // of the draft
	Others map[metadata.Var]bool // those of Needs.Foreign that it can spell
	// Handles has the variables that stand for Instance.Linked, with the names of their packages.
	Handles map[metadata.Var]string
}

func newPasses() Passes {
	return Passes{map[string]bool{}, map[metadata.Var]bool{}, map[metadata.Var]string{}}
}

// under returns the passes for a build constraint.
func (n *Needs) under(constraint string) Passes {
	if constraint == "" {
		return n.Passes
	}
	if _, ok := n.Conditional[constraint]; !ok {
		n.Conditional[constraint] = newPasses()
	}
	return n.Conditional[constraint]
}

// NewNeeds returns an empty Needs.
func NewNeeds() *Needs {
	return &Needs{
		Files: map[string]bool{}, Passes: newPasses(), Conditional: map[string]Passes{}, Imports: map[string]bool{}, Foreign: map[metadata.Var]bool{}, Members: map[string]bool{},
		Whole:      map[metadata.Var]bool{},
		promotions: map[Promotion]bool{}, embedders: map[*decl]bool{}, excerpts: map[string]*excerptNeeds{},
	}
}

func (n *Needs) add(r *reach, path string) {
	n.addHandles(r, path)
	for _, d := range r.decls {
		switch owner := r.owner[d].path; {
		case d.file.excerpt != nil:
			n.addExcerpted(r, d)
		case d.file.disk == nil:
		case owner != path:
			n.Imports[owner] = true
		default:
			n.Files[d.file.disk.Name] = true
			if d.token() == token.VAR {
				n.under(spell(d.file.constraint)).Vars[d.name.Name] = true
			}
			if embeds(r.object(d)) && d.file.constraint == nil {
				n.embedders[d] = true
			}
		}
	}
	for _, use := range append(r.absences(path), r.promotions...) {
		if use.user == path {
			p := use.promotion(path)
			if p.Constraint = spell(r.byPos[use.root.Pos()].file.constraint); p.Path != "" {
				p.Constraint = r.condition("")
			}
			n.promotions[p] = true
		}
	}
	for _, d := range r.whole {
		n.Whole[metadata.Var{Pkg: r.owner[d].path, Name: d.name.Name}] = true
	}
	for d, namedBy := range r.foreign {
		name := metadata.Var{Pkg: r.owner[d].path, Name: d.name.Name}
		n.Foreign[name] = true
		for by := range namedBy {
			if by.path == path {
				n.under(by.constraint).Others[name] = true
			} else if by.path == byExcerpt && canImport(path, name.Pkg) {
				n.under(r.condition(by.constraint)).Others[name] = true
			}
		}
	}
}

func notGo(_ string, pos token.Position, problem string) *embedded.Error {
	return &embedded.Error{Pos: pos, Problem: problem, Advice: "what a kernel reaches must be valid Go"}
}

// Check type-checks a kernel and adds to needs. It returns one instance, or,
// for a generic kernel, one for each of several representative lists of type
// arguments. Where no type at hand satisfies a constraint, there are none.
// The generic instance, without type arguments, comes apart from those.
func (d *Draft) Check(kernel DraftKernel, needs *Needs) (generic *Instance, instances []*Instance, err error) {
	var r *reach
	err = d.settle(d, func(p provider) (_ *reach, err error) {
		generic, r, err = d.checkGeneric(kernel, p)
		return r, err
	})
	if err != nil {
		return nil, nil, err
	}
	needs.add(r, d.path)
	maps.Copy(needs.Members, r.members)

	for _, typeArgs := range representatives(generic.Func, d.declaredTypes(r.checked)) {
		in, _, instanceErr := r.instantiated(r.decls[0], generic.Options, typeArgs)
		if err = cmp.Or(err, instanceErr); instanceErr == nil {
			instances = append(instances, in)
		}
	}
	if instances == nil && err != nil {
		return nil, nil, err
	}
	return generic, instances, nil
}

// checkGeneric returns a kernel without type arguments, and what it may reach with any.
func (d *Draft) checkGeneric(kernel DraftKernel, p provider) (*Instance, *reach, error) {
	c, root, options, err := d.check(kernel, p, nil)
	if err != nil {
		return nil, nil, err
	}
	generic, r, err := c.instance(root, options, nil)
	if err != nil {
		return nil, nil, err
	}
	if err := d.checkGuardable(r); err != nil {
		return nil, r, err
	}
	// Any of the package's types may arrive at run time, and then needs its methods.
	for param := range TypeParams(generic.Func).TypeParams() {
		for _, t := range d.declaredTypes(c) {
			if methods := methodsFor(t, constraintOf(param)); methods != nil {
				r.typ(t, token.NoPos)
				for _, method := range methods {
					r.decl(c.byPos[method.Pos()], token.NoPos)
				}
			}
		}
	}
	r.finish()
	return generic, r, nil
}

// Instantiate type-checks a kernel with type arguments, which are predeclared or declared in the draft.
func (d *Draft) Instantiate(kernel DraftKernel, typeNames []string) (in *Instance, err error) {
	err = d.settle(d, func(p provider) (r *reach, err error) {
		in, r, err = d.instantiate(kernel, p, typeNames)
		return r, err
	})
	return in, err
}

func (d *Draft) instantiate(kernel DraftKernel, p provider, typeNames []string) (*Instance, *reach, error) {
	c, root, options, err := d.check(kernel, p, nil)
	if err != nil {
		return nil, nil, err
	}
	var typeArgs []types.Type
	for _, name := range typeNames {
		_, object := c.packages[d.path].Scope().LookupParent(name, token.NoPos)
		if _, ok := object.(*types.TypeName); !ok || isGeneric(object.Type()) {
			return nil, nil, fmt.Errorf("%s is not a type argument; use a predeclared type or one that the package declares", name)
		}
		typeArgs = append(typeArgs, types.Unalias(object.Type()))
	}
	return c.instantiated(root, options, typeArgs)
}

func (c *checked) instantiated(root *decl, options Options, typeArgs []types.Type) (*Instance, *reach, error) {
	in, r, err := c.instance(root, options, typeArgs)
	if err != nil {
		return nil, nil, err
	}
	signature, err := instantiate(in.Func, typeArgs)
	if err != nil {
		return nil, nil, err
	}
	if err := in.checkConst(signature); err != nil {
		return nil, nil, err
	}
	return in, r, nil
}

// check type-checks a kernel, and some names of the package at argumentsPath, which p must then provide.
func (d *Draft) check(kernel DraftKernel, p provider, arguments []string) (c *checked, root *decl, options Options, err error) {
	fn := kernel.Syntax
	refusal := &embedded.Error{Pos: d.Position(fn.Name.Pos())}
	root = d.own().lookup(kernel.Name)
	switch {
	case kernel.File.Obstacle != "":
		refusal.Problem, refusal.Advice = "kernel "+kernel.Name+" is in a file that "+kernel.File.Obstacle, "move it to a plain Go file"
	case !d.Includes(kernel):
		refusal.Problem, refusal.Advice = "kernel "+kernel.Name+" is not built for "+d.build.OS+"/"+d.build.Arch, "leave out its type arguments"
	case root == nil:
		refusal.Problem, refusal.Advice = "a kernel cannot be called "+fn.Name.Name, "give it a name that Go code can call"
	case root.syntax != fn:
		refusal.Problem, refusal.Advice = kernel.Name+" is declared twice", "rename one"
	case fn.Body == nil:
		refusal.Problem, refusal.Advice = "kernel "+kernel.Name+" has no body", "write it in Go"
	}
	if refusal.Problem != "" {
		return nil, nil, Options{}, refusal
	}
	if options, err = parseOptions(d.parsed.fset, fn); err != nil {
		return nil, nil, Options{}, err
	}
	s := newSelection(p)
	s.tags = d.tags
	u := s.unit(d.path)
	s.add(u, root)
	for _, name := range arguments {
		s.want(s.unit(argumentsPath), name, false)
	}
	if countTypeParams(fn) > 0 {
		s.hasComplex = true // a type argument may be
		for _, other := range d.index.offered {
			if other.token() == token.TYPE {
				s.want(u, other.name.Name, false)
			}
		}
	}
	c, err = s.check(d.parsed.fset, notGo)
	return c, root, options, err
}

func countTypeParams(fn *ast.FuncDecl) int {
	if fn.Recv.NumFields() == 0 {
		return fn.Type.TypeParams.NumFields()
	}
	_, params := splitTypeName(fn.Recv.List[0].Type)
	return len(params)
}

// declaredTypes returns the draft's types that c has checked, but for aliases and interfaces.
func (d *Draft) declaredTypes(c *checked) []*types.Named {
	var declared []*types.Named
	for _, other := range d.own().all {
		if c.owner[other] == nil || other.token() != token.TYPE || other.file.disk.Obstacle != "" {
			continue
		}
		if t, ok := c.object(other).Type().(*types.Named); ok && !types.IsInterface(t) {
			declared = append(declared, t)
		}
	}
	return declared
}

// methodsFor returns t's methods with the names that a constraint asks for, or nil if one is missing.
func methodsFor(t types.Type, constraint *types.Interface) []types.Object {
	var methods []types.Object
	for wanted := range constraint.Methods() {
		method, _, _ := types.LookupFieldOrMethod(t, true, wanted.Pkg(), wanted.Name())
		if _, ok := method.(*types.Func); !ok {
			return nil
		}
		methods = append(methods, method)
	}
	return methods
}

// NeedAll adds what kernels of other packages may need of the draft: every file that can be embedded.
// Errors in that code are reported for the kernels that reach it.
func (d *Draft) NeedAll(needs *Needs) error {
	for build := range d.Builds {
		if err := build.needAll(needs); err != nil {
			return err
		}
	}
	return nil
}

func (d *Draft) needAll(needs *Needs) error {
	for _, o := range d.index.offered {
		if o.file.disk.Obstacle == "" {
			d.meet(o.file.constraint, never)
		}
	}
	s := newSelection(d)
	for _, root := range d.own().all {
		s.add(s.unit(d.path), root)
	}
	c, err := s.check(d.parsed.fset, notGo)
	if err != nil {
		return err
	}
	r := c.newReach()
	for _, root := range d.own().all {
		if !root.inTest {
			r.decl(root, token.NoPos)
		}
	}
	if r.finish(); r.hiddenByTest != nil { // importers do not look at these tests
		return r.hiddenByTest
	}
	// A kernel that comes to a foreign function brings its own excerpt or stub.
	maps.DeleteFunc(r.foreign, func(d *decl, _ map[speller]bool) bool { return d.token() == token.FUNC })
	r.listTypes()
	r.offerInterfaces()
	needs.add(r, d.path)
	return nil
}
