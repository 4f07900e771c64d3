package frontend

import (
	"go/token"
	"go/types"
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/format/footprint"
	"github.com/kiln/kiln/internal/format/metadata"
)

// A handle is the address of one of Go's types, or a function's value. Code is cached, so it cannot
// hold one: it loads them from the table of variables, to compare with what the host has made.

// handles is what one attempt knows of the types in the running program.
type handles struct {
	names map[*typ]metadata.Var
	// candidates are the dynamic types that the host's interfaces are tested for.
	candidates []*typ
	// tested has the types that values of each interface have been compared with, and converted the interfaces that they go on to.
	tested    map[*shape][]*typ
	converted map[*shape][]*shape
	// inspected are the second words of the interfaces whose itabs are read.
	inspected []*ir.Value
}

func (l *lowerer) linkedTypes() *handles {
	if l.handles != nil {
		return l.handles
	}
	h := &handles{names: map[*typ]metadata.Var{}, tested: map[*shape][]*typ{}, converted: map[*shape][]*shape{}}
	add := func(path string, obj types.Object, forms ...func(*typ) *typ) {
		t := l.types.resolve(obj.Type(), l.types.root)
		if _, known := h.names[t]; known {
			return
		}
		if h.names[t] = (metadata.Var{Pkg: path, Name: obj.Name()}); t.kind != interfaceKind {
			for _, form := range forms {
				if !slices.Contains(h.candidates, form(t)) {
					h.candidates = append(h.candidates, form(t))
				}
			}
		}
	}
	itself := func(t *typ) *typ { return t }
	for _, obj := range l.in.Linked {
		if _, isType := obj.(*types.TypeName); isType {
			add(pathOf(obj), obj, itself, l.types.pointerTo)
		}
	}
	for _, obj := range []*types.TypeName{errorString, wrapError} {
		add(pathOf(obj), obj, l.types.pointerTo)
	}
	for _, name := range types.Universe.Names() {
		if obj, isType := types.Universe.Lookup(name).(*types.TypeName); isType && name != "comparable" {
			add(metadata.Predeclared, obj, itself)
		}
	}
	l.handles = h
	return h
}

// errorString and wrapError stand for the types that errors.New and fmt.Errorf make, which no package can name.
var errorString, wrapError = standardError("errors", "errorString", false), standardError("fmt", "wrapError", true)

func standardError(path, name string, wraps bool) *types.TypeName {
	pkg := types.NewPackage(path, path)
	obj := types.NewTypeName(token.NoPos, pkg, name, nil)
	pkg.Scope().Insert(obj)
	named := types.NewNamed(obj, nil, nil)
	var members []*types.Var
	add := func(method string, result types.Type) {
		members = append(members, types.NewField(token.NoPos, pkg, method+"Result", result, false))
		receiver, results := types.NewParam(token.NoPos, pkg, "", types.NewPointer(named)), types.NewTuple(types.NewParam(token.NoPos, pkg, "", result))
		named.AddMethod(types.NewFunc(token.NoPos, pkg, method, types.NewSignatureType(receiver, nil, nil, nil, results, false)))
	}
	if add("Error", types.Typ[types.String]); wraps {
		add("Unwrap", types.Universe.Lookup("error").Type())
	}
	named.SetUnderlying(types.NewStruct(members, nil))
	return obj
}

// standardMethod lowers a method of those two, each of which returns a member.
func (l *lowerer) standardMethod(receiver value, method *types.Func) ([]value, bool) {
	if name := receiver.t.base().named; name != errorString && name != wrapError {
		return nil, false
	}
	i := slices.IndexFunc(receiver.t.elem.members, func(m member) bool { return m.name == method.Name()+"Result" })
	return []value{l.read(l.member(receiver, i))}, true
}

// typeEntry names the handle of a type, if it has one.
func (l *lowerer) typeEntry(t *typ) (metadata.Var, bool) {
	for prefix := metadata.TypePrefix; ; t = t.elem {
		switch name, known := l.linkedTypes().names[t]; {
		case known:
			return metadata.Var{Pkg: name.Pkg, Name: prefix + name.Name}, true
		case t.named == nil && t.kind == pointerKind:
			prefix += "*"
		case t.named == nil && t.kind == sliceKind:
			prefix += "[]"
		default:
			return metadata.Var{}, false
		}
	}
}

func (l *lowerer) loadHandle(entry metadata.Var) *ir.Value {
	number, known := l.varIndex[entry]
	if !known {
		number = len(l.vars)
		l.varIndex[entry] = number
		l.vars, l.varTypes = append(l.vars, entry), append(l.varTypes, l.types.basic(types.Uintptr))
	}
	root := l.b.Emit(ir.Instr{Op: ir.Global, Args: []*ir.Value{l.b.I64(int64(number))}, Imm: 8}, ir.Ptr)
	return l.b.Load(ir.I64, root, l.b.I64(0), ir.Member|ir.Fixed)
}

// testedFor returns the types that the values of an interface are compared with, as they are or once converted.
func (h *handles) testedFor(iface *shape) (tested []*typ) {
	reached := []*shape{iface}
	for i := 0; i < len(reached); i++ {
		tested, reached = appendNew(tested, h.tested[reached[i]]...), appendNew(reached, h.converted[reached[i]]...)
	}
	return tested
}

func appendNew[T comparable](list []T, more ...T) []T {
	for _, x := range more {
		if !slices.Contains(list, x) {
			list = append(list, x)
		}
	}
	return list
}

// followInterface visits what an interface in the caller's memory may point at: a place for each dynamic type,
// and one for its itab, which a device needs a copy of.
func (p *pointsTo) followInterface(o *object, iface *shape, path footprint.Place, visit func(*object)) {
	l := p.l
	if l.noteHosted(iface); l.handles == nil {
		return
	}
	if len(iface.methods) > 0 {
		start := l.types.arrayOf(l.types.basic(types.Uintptr), footprint.ItabType/8+1)
		itab := p.child(o, l.types.pointerTo(start).shape, nil, path)
		itab.immutable, itab.isItab = true, true
		visit(itab)
	}
	for _, t := range l.handles.testedFor(iface) {
		pointer := l.types.pointerTo(t).shape
		if t.count == 0 {
			continue
		} else if t.isDirect() {
			pointer = t.flat()[0].owner
		}
		if pointer.kind == funcKind {
			l.noteHosted(pointer)
			continue
		}
		entry, _ := l.typeEntry(t)
		inner := path
		inner.Offset, inner.Name, inner.Type, inner.Itab = path.Offset+8, path.Name+".("+t.String()+")", l.varIndex[entry]+1, len(iface.methods) > 0
		child := p.child(o, pointer, t, inner)
		child.immutable = !t.isDirect()
		visit(child)
	}
}

// noteItabs marks the itabs that are read, which the IR reaches by way of integers.
func (p *pointsTo) noteItabs() {
	if p.l.handles == nil {
		return
	}
	for _, data := range p.l.handles.inspected {
		for _, o := range p.outsides(data) {
			if o.isItab {
				o.use()
				o.Reads = true
			}
		}
	}
}
