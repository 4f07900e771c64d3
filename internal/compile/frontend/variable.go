package frontend

import (
	"go/ast"
	"go/types"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/format/metadata"
)

// variable is a parameter, result or local variable in one inlined call.
type variable struct {
	value
	// Where it was declared:
	region   region
	parallel *scope
}

// scope is the kernel's body, a routine's or a loop's.
type scope struct {
	// parallel is the innermost scope, from this one outwards, that is the body of a For.
	parallel *scope
	// routine is the outermost scope of the one that this is in, or nil.
	routine *scope
}

// iteration lowers the body of a loop.
func (l *lowerer) iteration(parallel bool, lower func()) {
	outer := l.scope
	l.scope = &scope{outer.parallel, outer.routine}
	if parallel {
		l.scope.parallel = l.scope
	}
	l.nested(lower)
	l.scope = outer
}

// racesFor reports whether the iterations of a For around s share the variables of another scope.
// A routine's scopes tell only whether there is a For, which is enough: one inside another runs serially.
func (s *scope) racesFor(other *scope) bool {
	if s.routine != other.routine {
		return s.parallel != nil && other.parallel == nil
	}
	return s.parallel != other.parallel && (s.routine == nil || other.parallel == nil)
}

func (l *lowerer) resolve(t types.Type) *typ { return l.types.resolve(t, l.frame.env) }

// declare brings a variable to life with its first value.
func (l *lowerer) declare(obj *types.Var, v value) {
	v = l.as(v, l.resolve(obj.Type()))
	if l.plan.kept[obj] {
		l.frame.usage[obj] |= addressed
	}
	use := l.frame.usage[obj]
	switch {
	case use&mentioned == 0:
		return
	case v.t.kind == funcKind && use&addressed == 0:
		v = l.read(v)
	case use&(assigned|addressed) != 0:
		v = value{t: v.t, at: l.ownPlace(v, obj.Name())}
	case use&indexed != 0 && (v.at == nil || v.holding == borrowed):
		v = value{t: v.t, at: l.ownPlace(v, obj.Name()), holding: frozen}
	case use&indexed != 0:
		v.holding = frozen
	default:
		v = l.keep(v)
		v.holding = frozen
	}
	l.bind(obj, v)
}

func (l *lowerer) bind(obj *types.Var, v value) {
	if l.frame.vars == nil {
		l.frame.vars = map[*types.Var]*variable{}
	}
	l.frame.vars[obj] = &variable{v, l.region, l.scope.parallel}
}

// lookup finds a variable of the current call, or of one that a closure was made in.
func (l *lowerer) lookup(obj *types.Var) *variable { return l.frame.lookup(obj) }

func (f *frame) lookup(obj *types.Var) *variable {
	for ; f != nil; f = f.captured {
		if v := f.vars[obj]; v != nil {
			return v
		}
	}
	return nil
}

func (l *lowerer) variableValue(obj *types.Var) value {
	if v := l.lookup(obj); v != nil {
		return v.value
	}
	if obj.Parent() != obj.Pkg().Scope() {
		panic("the variable " + obj.Name() + " is not declared")
	}
	if v, ok := l.excerptedVariable(obj); ok {
		return v
	}
	t := l.resolve(obj.Type())
	l.requireStorable(t)
	name := metadata.Var{Pkg: pathOf(obj), Name: obj.Name()}
	number, known := l.varIndex[name]
	if !known {
		number = len(l.vars)
		l.varIndex[name] = number
		l.vars, l.varTypes = append(l.vars, name), append(l.varTypes, t)
	}
	root := l.b.Emit(ir.Instr{Op: ir.Global, Args: []*ir.Value{l.b.I64(int64(number))}, Imm: t.size}, ir.Ptr)
	return value{t: t, at: &place{root, l.b.I64(0), ir.Member}}
}

// target is the left side of an assignment, with its operands evaluated.
type target struct {
	name *ast.Ident // of a whole variable, or the blank
	to   value      // otherwise
	expr ast.Expr
	// update is how the new value follows from the old, for advice. See updateOf.
	update string
}

func (l *lowerer) targetOf(e ast.Expr) target {
	if name, ok := ast.Unparen(e).(*ast.Ident); ok {
		return target{name: name, expr: e}
	}
	return target{to: l.operand(e), expr: e}
}

// put assigns to a target, or declares it.
func (l *lowerer) put(t target, v value) {
	l.moveTo(t.expr.Pos())
	switch info := l.in.Info; {
	case l.b.Dead():
	case t.name == nil:
		l.checkWholeVariable(t.to, t.update)
		l.store(t.to.at, l.as(v, t.to.t))
	case t.name.Name == "_":
	case info.Defs[t.name] != nil:
		l.declare(info.Defs[t.name].(*types.Var), v)
	default:
		l.reassign(info.Uses[t.name].(*types.Var), v, t.update)
	}
}

func (l *lowerer) reassign(obj *types.Var, v value, update string) {
	to, local := l.variableValue(obj), l.lookup(obj)
	v = l.as(v, to.t)
	switch {
	case to.t.kind == funcKind && to.at == nil && local.region != l.region:
		l.capture(obj)
	case to.t.kind == funcKind && to.at == nil:
		local.value = l.read(v)
	case local != nil && local.parallel != l.scope.parallel:
		l.refuseRace(obj.Name(), to.t, update)
	default:
		l.store(to.at, v)
	}
}

// checkWholeVariable refuses *p = v in a For, where p plainly points at a variable outside it.
// No part of a variable has the variable's own type. References are left to checkWrites.
func (l *lowerer) checkWholeVariable(to value, update string) {
	o := l.locals[to.at.root.Root()]
	if o != nil && o.name != "" && o.whole == to.t && !to.t.pointers && o.scope.parallel != l.scope.parallel {
		l.refuseRace(o.name, to.t, update)
	}
}
