package frontend

import (
	"fmt"
	"go/types"
	"slices"
)

// This file has what the type table knows of interfaces and signatures. Each must be identical only to what Go says it is.

// abstract is a method of an interface.
type abstract struct {
	*types.Func
	signature *typ
}

func (tt *typeTable) buildSignature(t *types.Signature, env *typeEnv) *typ {
	s := &shape{kind: funcKind, text: "func"}
	for v := range t.Params().Variables() {
		s.params = append(s.params, tt.build(v.Type(), env))
	}
	for v := range t.Results().Variables() {
		s.results = append(s.results, tt.build(v.Type(), env))
	}
	return tt.intern(typeKey{parts: fmt.Sprint("func ", listKey(s.params), t.Variadic(), listKey(s.results))}, t, s)
}

func (tt *typeTable) buildInterface(t *types.Interface, env *typeEnv) *typ {
	var methods []abstract
	for method := range t.Methods() {
		methods = append(methods, abstract{method, tt.buildSignature(method.Signature(), env)})
	}
	return tt.interfaceOf(methods, t)
}

func (tt *typeTable) interfaceOf(methods []abstract, written types.Type) *typ {
	s, key := &shape{kind: interfaceKind, text: "interface {}", methods: methods}, []byte("interface ")
	for _, m := range methods {
		s.text, key = "interface", fmt.Appendln(key, m.Id(), m.signature.id)
	}
	return tt.intern(typeKey{parts: string(key)}, written, s)
}

// interfaceWith returns the interface that has only one method.
func (tt *typeTable) interfaceWith(m abstract) *typ {
	sig := m.Signature()
	own := types.NewFunc(m.Pos(), m.Pkg(), m.Name(), types.NewSignatureType(nil, nil, nil, sig.Params(), sig.Results(), sig.Variadic()))
	t := tt.interfaceOf([]abstract{m}, types.NewInterfaceType([]*types.Func{own}, nil).Complete())
	tt.layOutNew()
	return t
}

func (tt *typeTable) errorType() *typ {
	return tt.resolve(types.Universe.Lookup("error").Type(), tt.root)
}

// abstractFor returns an interface's method of the same name as m. Its signature is nil if there is none.
func (s *shape) abstractFor(m *types.Func) abstract {
	if i := slices.IndexFunc(s.methods, func(own abstract) bool { return own.Id() == m.Id() }); i >= 0 {
		return s.methods[i]
	}
	return abstract{}
}

// lookUp finds the method with m's name in t's method set, and the type that it belongs to, which may be embedded. Or it returns nils.
func (t *typ) lookUp(m *types.Func) (owner *typ, declared *types.Func) {
	written := t.written
	if t.kind == pointerKind && t.named == nil {
		written = types.NewPointer(t.elem.written)
	}
	obj, path, _ := types.LookupFieldOrMethod(written, false, m.Pkg(), m.Name())
	declared, ok := obj.(*types.Func)
	if !ok {
		return nil, nil
	}
	for _, i := range path[:len(path)-1] {
		t = t.base().members[i].t
	}
	return t.base(), declared.Origin()
}

// signatureIn returns that of the method with m's name in t's method set, or nil.
func (tt *typeTable) signatureIn(t *typ, m *types.Func) *typ {
	switch owner, declared := t.lookUp(m); {
	case owner == nil:
		return nil
	case owner.kind == interfaceKind:
		return owner.abstractFor(m).signature
	default:
		return tt.resolve(declared.Signature(), tt.functionEnv(declared, owner.args))
	}
}

// base is what a pointer points at, or else the type itself.
func (t *typ) base() *typ {
	if t.kind == pointerKind {
		return t.elem
	}
	return t
}

// missingMethod returns the first method of an interface that t lacks, or "".
func (l *lowerer) missingMethod(t *typ, iface *shape) string {
	for _, m := range iface.methods {
		if l.step(); l.types.signatureIn(t, m.Func) != m.signature {
			return m.Name()
		}
	}
	return ""
}

func (l *lowerer) implements(t *typ, iface *shape) bool { return l.missingMethod(t, iface) == "" }

// isDirect reports whether an interface holds a value of the type in its second word, and not a pointer to one.
func (s *shape) isDirect() bool { return s.size == 8 && s.pointers }

// contains reports whether the type, or any member or element that lies within it, passes a test.
func (s *shape) contains(test func(*shape) bool) bool {
	if s.kind == arrayKind {
		return s.elem.contains(test)
	}
	return test(s) || slices.ContainsFunc(s.members, func(m member) bool { return m.t.contains(test) })
}

func (s *shape) comparable() bool {
	return !s.contains(func(s *shape) bool { return s.kind == sliceKind || s.kind == funcKind || s.problem == mapProblem })
}
