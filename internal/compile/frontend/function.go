package frontend

import (
	"go/ast"
	"go/types"

	"github.com/kiln/kiln/internal/compile/load"
	"github.com/kiln/kiln/internal/embedded"
)

// function is a function value that is known at compile time. For the others see closure.
type function struct {
	// A declared function or method, with its type arguments:
	declared *types.Func
	env      *typeEnv
	receiver *value // bound to it, in a method value

	// Or a closure, with the call that it was made in:
	literal  *ast.FuncLit
	captured *frame
	yield    *yield // in place of the literal

	// Or a method expression, which looks this up in its first argument, as a value of the type that it names:
	selector *types.Func
	owner    *typ

	guess guess // if only that calls it
}

// functionNamed returns the package-level function that a name refers to.
func (l *lowerer) functionNamed(name *ast.Ident, obj *types.Func) *function {
	var args []*typ
	if inst, ok := l.in.Info.Instances[name]; ok {
		for t := range inst.TypeArgs.Types() {
			args = append(args, l.resolve(t))
		}
	}
	return l.declaredFunction(obj.Origin(), args)
}

func (l *lowerer) declaredFunction(obj *types.Func, typeArgs []*typ) *function {
	decl := l.in.Decls[obj]
	switch path := pathOf(obj); {
	case path == embedded.KilnPath:
		l.requireKernelAPI(obj)
	case path == embedded.MachinePath, isErrorsAPI(obj):
	case decl == nil:
		l.requireReachable(obj)
		refusal := load.Uncallable(path, qualifiedName(obj))
		l.refuse(refusal.Advice, "%s", refusal.Problem)
	case decl.Body == nil && !l.types.offsets:
		l.refuse("write it in Go", "%s has no body", qualifiedName(obj))
	}
	return &function{declared: obj, env: l.types.functionEnv(obj, typeArgs)}
}

// qualifiedName returns "pkg.f" or "pkg.T.m".
func qualifiedName(obj *types.Func) string {
	name := obj.Name()
	if recv := obj.Signature().Recv(); recv != nil {
		t := types.Unalias(recv.Type())
		if pointer, ok := t.(*types.Pointer); ok {
			t = types.Unalias(pointer.Elem())
		}
		if named, ok := t.(*types.Named); ok {
			name = named.Obj().Name() + "." + name
		}
	}
	return obj.Pkg().Name() + "." + name
}

type methodKey struct {
	receiver *typ
	selector *types.Func
}

// method is a declared method, and the embedded members on the way to its receiver.
type method struct {
	declared *types.Func
	path     []int
}

// bindMethod makes a method value. The selector may be the method of a constraint.
func (l *lowerer) bindMethod(receiver value, selector *types.Func) *function {
	base := func() *typ {
		if receiver.t.kind == pointerKind {
			return receiver.t.elem
		}
		return receiver.t
	}
	key := methodKey{base(), selector}
	m, known := l.methods[key]
	if !known {
		obj, path, _ := types.LookupFieldOrMethod(base().written, true, selector.Pkg(), selector.Name())
		declared, ok := obj.(*types.Func)
		if !ok {
			advice := "declare it as a named type, in the kernel's package"
			if named := base().named; named != nil {
				advice = load.Uncallable(pathOf(named), selector.Name()).Advice
			}
			l.refuse(advice, "the source of %v's method %s is not available", base(), selector.Name())
		}
		m = method{declared.Origin(), path[:len(path)-1]}
		l.methods[key] = m
	}
	for _, i := range m.path {
		receiver = l.member(receiver, i)
	}
	if receiver.t.kind == interfaceKind {
		return l.bindAbstract(receiver, m.declared)
	}
	fn := l.declaredFunction(m.declared, base().args)
	switch wanted := hasPointerReceiver(m.declared); {
	case wanted && receiver.t.kind != pointerKind:
		receiver = l.address(receiver)
	case !wanted && receiver.t.kind == pointerKind:
		receiver = l.dereference(receiver)
	}
	receiver = l.keep(receiver)
	receiver.holding = frozen
	fn.receiver = &receiver
	return fn
}
