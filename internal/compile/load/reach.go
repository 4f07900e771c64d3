package load

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/kiln/kiln/internal/compile/load/stub"
	"github.com/kiln/kiln/internal/embedded"
)

// reach is the exact set of declarations that some roots depend on.
type reach struct {
	*checked
	decls []*decl
	// seen has all that has been added. A function is live once code that is not off names it.
	seen, live map[*decl]bool
	pending    []visit
	// off is set within code that is, and skipped has the nodes where more of that starts. See switchOff.
	off     bool
	skipped map[ast.Node]bool
	// constraints has the syntax of those being followed, whose interfaces are not the types of values.
	constraints map[ast.Node]bool
	demands     []demanded
	linked      []*decl // see link
	hosted      []Callee
	// asked has the methods of the interfaces in assertions. For offered, see offerInterfaces.
	asked, offered []*types.Func
	whole          []*decl // the stubs that those interfaces are made of
	// assertsParam is set if an assertion is to a type parameter, which any of typeArgs may stand for.
	assertsParam bool
	typeArgs     []types.Type
	// foreign holds the stubs that source depends on directly. The value has those who name one.
	foreign map[*decl]map[speller]bool
	// members holds the names of the foreign fields and methods that source selects, and of the methods that it asks for.
	members map[string]bool
	// wanted has the paths of the packages that need excerpts, and lack them.
	wanted map[string]bool
	// bodies has the functions of excerpts that are followed whole. The next two are for the Instance.
	bodies    map[*decl]bool
	constants map[*types.Var]ast.Expr
	refusals  map[types.Object]*embedded.Error
	// promotions holds the promoted methods in use, and user is the package whose code is being followed.
	promotions        []promotedUse
	user              string
	err, hiddenByTest *embedded.Error // the first of each
}

// speller is the files of a package that have some build constraint.
type speller struct{ path, constraint string }

type visit struct {
	*decl
	live bool
}

func (c *checked) newReach() *reach {
	return &reach{
		checked: c, seen: map[*decl]bool{}, live: map[*decl]bool{}, skipped: map[ast.Node]bool{}, constraints: map[ast.Node]bool{},
		foreign: map[*decl]map[speller]bool{}, members: map[string]bool{}, wanted: map[string]bool{},
		bodies: map[*decl]bool{}, constants: map[*types.Var]ast.Expr{}, refusals: map[types.Object]*embedded.Error{},
	}
}

func (r *reach) fail(err *embedded.Error) { r.err = cmp.Or(r.err, err) }

// decl adds d, which is used at pos.
func (r *reach) decl(d *decl, pos token.Pos) {
	if d == nil || r.live[d] || r.seen[d] && r.off {
		return
	}
	again := r.seen[d]
	r.seen[d], r.live[d] = true, !r.off || d.token() != token.FUNC
	if !pos.IsValid() {
		pos = d.name.Pos()
	}
	switch {
	case d.trap != nil:
		err := &embedded.Error{Pos: r.fset.Position(pos), Problem: d.trap.Problem, Advice: d.trap.Advice}
		if r.fail(err); d.inTest && r.hiddenByTest == nil {
			r.hiddenByTest = err
		}
	case d.file.disk != nil && d.file.disk.Obstacle != "":
		r.fail(&embedded.Error{
			Pos:     r.fset.Position(pos),
			Problem: d.name.Name + " is declared in " + d.file.disk.Name + ", which " + d.file.disk.Obstacle,
			Advice:  "move what kernels use to a plain Go file",
		})
	default:
		if r.pending = append(r.pending, visit{d, r.live[d]}); !again {
			r.decls = append(r.decls, d)
		}
		if d.file.kind == stubFile && d.token() == token.FUNC && !r.off {
			r.wantSource(d)
		}
	}
}

// finish follows the declarations added so far, and the methods that interfaces lead to.
func (r *reach) finish() {
	for r.follow(); r.err == nil; r.follow() {
		if r.meetDemands(); len(r.pending) == 0 {
			return
		}
	}
}

func (r *reach) follow() {
	for len(r.pending) > 0 {
		d := r.pending[0]
		r.pending, r.user, r.off = r.pending[1:], r.owner[d.decl].path, !d.live
		if d.file.excerpt != nil && (d.token() == token.FUNC || d.token() == token.VAR) {
			r.visitExcerpt(d.decl, d.live)
			continue
		}
		if d.parts == nil {
			r.inferredVar(d.decl)
		}
		r.walkAll(d.decl, d.parts)
		// Last, since a trap explains the errors that it causes.
		r.fail(r.errorIn(d.decl, d.parts...))
		r.checkLoops(d.decl)
	}
	r.off = false
}

func (r *reach) walkAll(in *decl, parts []ast.Node) {
	for _, part := range parts {
		r.walk(in, part)
	}
}

func (r *reach) walk(in *decl, root ast.Node) {
	ast.Inspect(root, func(node ast.Node) bool {
		if !r.off && r.skipped[node] {
			r.off = true
			r.walk(in, node)
			r.off = false
			return false
		}
		r.switchOff(node)
		r.node(in, node)
		return true
	})
}

func (r *reach) node(in *decl, node ast.Node) {
	inSource := in.file.disk != nil // only kiln gen asks what users' source needs
	switch node := node.(type) {
	case *ast.SelectorExpr:
		selected := r.info.Selections[node]
		if inSource && selected != nil && r.isForeignMember(selected.Obj()) {
			r.members[node.Sel.Name] = true
		}
		if selected != nil && selected.Kind() != types.FieldVal {
			r.promoted(selected.Recv(), selected.Obj(), selected.Index(), node.Sel.Pos())
			if !r.skipped[node.Sel] {
				r.calledDynamically(selected.Recv(), selected.Obj())
			}
		}
	case *ast.TypeAssertExpr:
		r.asserted(node.Type)
	case *ast.TypeSwitchStmt:
		for _, clause := range node.Body.List {
			for _, typ := range clause.(*ast.CaseClause).List {
				r.asserted(typ)
			}
		}
	case *ast.FuncType:
		r.noteConstraints(node.TypeParams)
	case *ast.TypeSpec:
		r.noteConstraints(node.TypeParams)
		r.constraints[node.Type] = true // its uses tell
	case *ast.InterfaceType:
		if t := r.info.TypeOf(node); inSource && t != nil && !r.constraints[node] {
			r.demand(t, "")
		}
	case *ast.Ident:
		if method, ok := r.info.Defs[node].(*types.Func); ok && inSource && node != in.name {
			r.members[method.Name()] = true // of an interface
		}
		object := r.info.Uses[node]
		if object == nil {
			return
		}
		r.use(in, object, node.Pos())
		r.demandForErrors(object)
		if _, isType := object.(*types.TypeName); isType && inSource && !r.constraints[node] {
			r.demand(object.Type(), "")
		}
		if generic, ok := object.Type().(interface{ TypeParams() *types.TypeParamList }); ok {
			if instance, ok := r.info.Instances[node]; ok {
				r.satisfy(generic.TypeParams(), slices.Collect(instance.TypeArgs.Types()), node.Pos())
			}
		}
	}
}

func (r *reach) noteConstraints(params *ast.FieldList) {
	if params != nil {
		for node := range ast.Preorder(params) {
			r.constraints[node] = true
		}
	}
}

// use adds an object that a declaration names at pos.
func (r *reach) use(in *decl, object types.Object, pos token.Pos) {
	d := r.byPos[object.Pos()]
	if r.decl(d, pos); in.file.disk == nil || !r.noteForeign(d) {
		return
	}
	if in.file.excerpt == nil {
		r.foreign[d][speller{r.owner[in].path, spell(in.file.constraint)}] = true
	} else if r.foreign[d][speller{byExcerpt, spell(forSystems(in.file.constraint))}] = true; d.token() != token.FUNC {
		r.wantSource(d)
	}
}

func (r *reach) isForeignMember(member types.Object) bool {
	if method := r.byPos[member.Pos()]; method != nil {
		return method.file.kind == stubFile
	}
	return member.Pkg() != nil && (member.Pkg().Path() == embedded.KilnPath || r.units[member.Pkg().Path()].source == nil)
}

// noteForeign records d if it is a package-level name in a stub, and reports whether it is.
func (r *reach) noteForeign(d *decl) bool {
	if d == nil || d.file.kind != stubFile {
		return false
	}
	if fn, ok := d.syntax.(*ast.FuncDecl); ok && fn.Recv != nil {
		return false
	}
	if r.foreign[d] == nil {
		r.foreign[d] = map[speller]bool{}
	}
	return true
}

// inferredVar follows a variable's type. Its initialiser is no part of any kernel.
func (r *reach) inferredVar(d *decl) {
	if r.typ(r.object(d).Type(), d.name.Pos()) {
		return
	}
	r.fail(r.errorIn(d, d.syntax))
	r.fail(&embedded.Error{Pos: r.fset.Position(d.name.Pos()), Problem: "cannot tell the type of " + d.name.Name, Advice: "write it in the declaration"})
}

// typ adds the named types that t is made of, and reports whether t is valid.
func (r *reach) typ(t types.Type, pos token.Pos) (valid bool) {
	valid = true
	stub.Walk(t, func(t types.Type) {
		switch t := t.(type) {
		case *types.Basic:
			valid = valid && t.Kind() != types.Invalid
		case *types.Alias:
			valid = r.typ(types.Unalias(t), pos) && valid
		case *types.Named:
			d := r.byPos[t.Obj().Pos()]
			r.decl(d, pos)
			if t.TypeArgs() != nil {
				// A mirror can spell an instance only if a stub declares the generic type.
				r.noteForeign(d)
				r.satisfy(t.TypeParams(), slices.Collect(t.TypeArgs().Types()), pos)
			}
		}
	})
	return valid
}

// satisfy adds the methods by which type arguments satisfy their constraints.
func (r *reach) satisfy(params *types.TypeParamList, args []types.Type, pos token.Pos) {
	r.typeArgs = append(r.typeArgs, args...)
	for i := range min(params.Len(), len(args)) {
		for wanted := range constraintOf(params.At(i)).Methods() {
			if method, index, _ := types.LookupFieldOrMethod(args[i], true, wanted.Pkg(), wanted.Name()); method != nil {
				r.decl(r.byPos[method.Pos()], pos)
				r.promoted(args[i], method, index, pos)
				r.calledDynamically(args[i], method)
			}
		}
	}
}

func constraintOf(param *types.TypeParam) *types.Interface {
	return param.Underlying().(*types.Interface)
}
