package stub

import (
	"go/types"
	"maps"
	"slices"

	"github.com/kiln/kiln/internal/format/metadata"
)

// Thin writes the stubs that generated code carries. They leave out what the
// running binary will tell, and every field and method that no kernel uses, so
// that they seldom change with the packages that they describe.
type Thin struct {
	// IsForeign reports whether a package-level name needs a stub at all.
	IsForeign func(path, name string) bool
	// Members holds the names of the fields and methods to keep.
	Members map[string]bool
	// Whole holds the interfaces that assertions depend on.
	Whole map[metadata.Var]bool

	wanted map[string]map[string]*want // by path and name
}

// WholePrefix, with an interface's name, is that of a constant which tells that the stub has all its methods.
const WholePrefix = "_whole"

// want is how much of an object is needed.
type want struct {
	object   types.Object
	mirrored bool // the binary declares it
	declared bool // with its fields in use
	laidOut  bool // with all its fields, as it is part of a generic type
}

// CanMirror reports whether generated code can pass an object as a value, for the running binary to describe.
func CanMirror(object types.Object) bool {
	switch object.(type) {
	case *types.Const, *types.Var:
		return true
	case *types.TypeName:
		return typeParamsOf(object).Len() == 0 && !types.IsInterface(object.Type())
	}
	return false
}

// Add asks for a package-level object, and all that it mentions. One that CanMirror must be passed by some generated code.
func (t *Thin) Add(object types.Object) {
	t.add(object, want{mirrored: CanMirror(object), declared: !CanMirror(object)})
}

func (t *Thin) add(object types.Object, more want) {
	if object.Pkg() == nil || object.Pkg() == types.Unsafe || !t.IsForeign(object.Pkg().Path(), object.Name()) {
		return
	}
	if !CanMirror(object) {
		more = want{declared: true, laidOut: typeParamsOf(object).Len() > 0}
	}
	if t.wanted == nil {
		t.wanted = map[string]map[string]*want{}
	}
	path := object.Pkg().Path()
	if t.wanted[path] == nil {
		t.wanted[path] = map[string]*want{}
	}
	w := t.wanted[path][object.Name()]
	if w == nil {
		w = &want{object: object}
		t.wanted[path][object.Name()] = w
	}
	before := *w
	w.mirrored, w.declared, w.laidOut = w.mirrored || more.mirrored, w.declared || more.declared, w.laidOut || more.laidOut
	if *w == before {
		return
	}
	t.addMentioned(t.definition(object, more.laidOut), more)
	for param := range typeParamsOf(object).TypeParams() {
		t.addMentioned(param.Constraint(), want{declared: true})
	}
	for _, method := range t.methods(object) {
		t.addMentioned(method.Type(), want{declared: true})
	}
}

func (t *Thin) addMentioned(typ types.Type, more want) {
	Walk(typ, func(typ types.Type) {
		switch typ := typ.(type) {
		case *types.Alias:
			if more.mirrored {
				t.addMentioned(typ.Rhs(), more) // reflect knows no aliases
			} else {
				t.add(typ.Origin().Obj(), more)
			}
		case *types.Named:
			t.add(typ.Origin().Obj(), more)
		}
	})
}

func (t *Thin) methods(object types.Object) []*types.Func {
	// Left out, a method would let an edited kernel call the one with source that it overrides.
	keepAll := t.embedsSource(object.Type(), map[types.Type]bool{})
	return slices.DeleteFunc(methodsOf(object), func(method *types.Func) bool {
		return !method.Exported() || !keepAll && !t.Members[method.Name()]
	})
}

func (t *Thin) embedsSource(typ types.Type, seen map[types.Type]bool) bool {
	if pointer, ok := typ.Underlying().(*types.Pointer); ok {
		typ = pointer.Elem()
	}
	if named, ok := types.Unalias(typ).(*types.Named); ok && named.Obj().Pkg() != nil && !t.IsForeign(named.Obj().Pkg().Path(), named.Obj().Name()) {
		return true
	}
	structure, ok := typ.Underlying().(*types.Struct)
	if !ok || seen[typ] {
		return false
	}
	seen[typ] = true
	return slices.ContainsFunc(slices.Collect(structure.Fields()), func(field *types.Var) bool {
		return field.Embedded() && t.embedsSource(field.Type(), seen)
	})
}

// definition drops the unused members of a struct or interface.
func (t *Thin) definition(object types.Object, laidOut bool) types.Type {
	full := definition(object)
	if _, isNamed := object.Type().(*types.Named); !isNamed {
		return full
	}
	switch full := full.(type) {
	case *types.Struct:
		if laidOut {
			return full
		}
		return types.NewStruct(slices.DeleteFunc(slices.Collect(full.Fields()), func(field *types.Var) bool {
			return !field.Embedded() && (!field.Exported() || !t.Members[field.Name()])
		}), nil)
	case *types.Interface:
		if !full.IsMethodSet() {
			return full
		}
		return types.NewInterfaceType(slices.DeleteFunc(slices.Collect(full.Methods()), func(method *types.Func) bool {
			return !method.Exported() || !t.Members[method.Name()]
		}), nil)
	}
	return full
}

// Stub is the text for one package.
type Stub struct {
	Name, Text string
}

// Stubs returns the stubs that are not empty, by path.
func (t *Thin) Stubs() map[string]Stub {
	stubs := map[string]Stub{}
	for path, wants := range t.wanted {
		var out *writer
		for _, name := range slices.Sorted(maps.Keys(wants)) {
			w := wants[name]
			if out == nil {
				out = newWriter(w.object.Pkg())
			}
			if w.declared && !w.mirrored {
				kept := t.definition(w.object, w.laidOut)
				out.object(w.object, kept)
				if of, ok := kept.(*types.Interface); ok && t.Whole[metadata.Var{Pkg: path, Name: name}] && types.Identical(of, w.object.Type().Underlying()) {
					out.body.WriteString("const " + WholePrefix + name + " = true\n")
				}
			}
			for _, method := range t.methods(w.object) {
				out.function(method)
			}
		}
		if text := out.String(); text != "" {
			stubs[path] = Stub{Name: out.pkg.Name(), Text: text}
		}
	}
	return stubs
}
