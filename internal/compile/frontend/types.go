package frontend

import (
	"fmt"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/load"
	"github.com/kiln/kiln/internal/embedded"
)

type kind uint8

const (
	boolKind kind = iota
	intKind
	floatKind
	complexKind
	pointerKind
	sliceKind
	stringKind // a pointer and a length, with byte for its elem
	arrayKind
	structKind
	fieldKind // a kiln.FieldN, or without an elem a kiln.Node
	funcKind
	interfaceKind
	nilKind
	opaqueKind // takes space, but cannot be used
)

// typ is a type with no type parameters left. Identical types are one *typ.
type typ struct {
	*shape
	id int
	// written is the type as go/types has it, perhaps with type parameters. It serves to look up methods.
	written types.Type
	named   *types.TypeName
	args    []*typ
}

// shape is an underlying type.
type shape struct {
	kind            kind
	scalar          ir.Type // of a bool or number, of each half of a complex number, or of a pointer that is an offset
	unsigned        bool
	elem            *typ  // of a pointer, slice, array or field
	length          int64 // of an array; or how many words past the first an opaque type has
	members         []member
	methods         []abstract // of an interface
	params, results []*typ     // of a function
	// text names a shape that has no parts.
	text string
	// problem tells why values of the type are refused, if they are.
	problem *problem
	layout
}

type member struct {
	name   string
	t      *typ
	offset int64
	first  int // the index of its first scalar in the struct's
}

type problem struct{ what, advice string }

var (
	mapProblem     = &problem{"maps are not supported in kernels", "use a slice or an array"}
	channelProblem = &problem{"channels are not supported in kernels", "communicate through slices and atomics"}
	unsafeProblem  = &problem{"package unsafe is not supported in kernels", "use slices, or math.Float64bits and its like"}
)

// typeEnv gives values to the type parameters of one generic function or type.
type typeEnv struct {
	params *types.TypeParamList
	args   []*typ
	// outer is the environment of the function that declares a local type.
	outer    *typeEnv
	resolved map[types.Type]*typ
}

func newTypeEnv(params *types.TypeParamList, args []*typ, outer *typeEnv) *typeEnv {
	return &typeEnv{params: params, args: args, outer: outer, resolved: map[types.Type]*typ{}}
}

// typeKey identifies a type or an environment by its declaration, if it has one, and its parts.
type typeKey struct {
	object types.Object
	outer  *typeEnv
	parts  string
}

type typeTable struct {
	root  *typeEnv
	types map[typeKey]*typ
	envs  map[typeKey]*typeEnv
	all   []*typ
	// ready counts the types in all that have their layout.
	ready int
	// offsets makes pointers integers, as a Runtime has them.
	offsets bool
	hollow  []*types.TypeName // see load.Instance
}

func newTypeTable() *typeTable {
	return &typeTable{root: newTypeEnv(nil, nil, nil), types: map[typeKey]*typ{}, envs: map[typeKey]*typeEnv{}}
}

// resolve substitutes env's type arguments in t. It refuses nothing.
func (tt *typeTable) resolve(t types.Type, env *typeEnv) *typ {
	resolved := tt.build(t, env)
	tt.layOutNew()
	return resolved
}

func (tt *typeTable) basic(k types.BasicKind) *typ { return tt.resolve(types.Typ[k], tt.root) }

func (tt *typeTable) pointerTo(elem *typ) *typ {
	t := tt.container(pointerKind, elem, 0, types.NewPointer(elem.written))
	tt.layOutNew()
	return t
}

func (tt *typeTable) arrayOf(elem *typ, length int64) *typ {
	t := tt.container(arrayKind, elem, length, types.NewArray(elem.written, length))
	tt.layOutNew()
	return t
}

// functionEnv returns the environment of a function or method with type arguments.
func (tt *typeTable) functionEnv(fn *types.Func, args []*typ) *typeEnv {
	if len(args) == 0 {
		return tt.root
	}
	key := typeKey{object: fn, parts: listKey(args)}
	if tt.envs[key] == nil {
		tt.envs[key] = newTypeEnv(load.TypeParams(fn), args, nil)
	}
	return tt.envs[key]
}

func listKey(list []*typ) string {
	var key []byte
	for _, t := range list {
		key = append(strconv.AppendInt(key, int64(t.id), 10), ',')
	}
	return string(key)
}

func (tt *typeTable) build(t types.Type, env *typeEnv) *typ {
	built := env.resolved[t]
	if built == nil {
		built = tt.buildNew(types.Unalias(t), env)
		env.resolved[t] = built
	}
	return built
}

func (tt *typeTable) buildNew(t types.Type, env *typeEnv) *typ {
	opaque := func(text string, why *problem, parts ...*typ) *typ {
		return tt.intern(typeKey{parts: text + listKey(parts)}, t, &shape{kind: opaqueKind, text: text, problem: why})
	}
	switch t := t.(type) {
	case *types.TypeParam:
		for ; env != nil; env = env.outer {
			if i := t.Index(); i < env.params.Len() && env.params.At(i) == t {
				return env.args[i]
			}
		}
	case *types.Named:
		return tt.buildNamed(t, env)
	case *types.Basic:
		switch {
		case t.Info()&types.IsString != 0:
			return tt.buildString()
		case t.Kind() == types.UnsafePointer:
			return opaque("unsafe.Pointer", unsafeProblem)
		case t.Kind() == types.UntypedNil:
			return tt.intern(typeKey{parts: "nil"}, t, &shape{kind: nilKind, text: "nil"})
		case t.Kind() != types.Invalid:
			s := basicShape(types.Default(t).(*types.Basic))
			return tt.intern(typeKey{parts: s.text}, t, s)
		}
	case *types.Pointer:
		return tt.container(pointerKind, tt.build(t.Elem(), env), 0, t)
	case *types.Slice:
		return tt.container(sliceKind, tt.build(t.Elem(), env), 0, t)
	case *types.Array:
		return tt.container(arrayKind, tt.build(t.Elem(), env), t.Len(), t)
	case *types.Struct:
		return tt.buildStruct(t, env)
	case *types.Signature:
		return tt.buildSignature(t, env)
	case *types.Map:
		return opaque("map", mapProblem, tt.build(t.Key(), env), tt.build(t.Elem(), env))
	case *types.Chan:
		return opaque([...]string{"chan", "chan<-", "<-chan"}[t.Dir()], channelProblem, tt.build(t.Elem(), env))
	case *types.Interface:
		return tt.buildInterface(t, env)
	}
	panic(fmt.Sprintf("no representation for the type %v", t))
}

func basicShape(t *types.Basic) *shape {
	s := &shape{kind: intKind, scalar: ir.I64, unsigned: t.Info()&types.IsUnsigned != 0, text: types.Typ[t.Kind()].Name()}
	switch t.Kind() {
	case types.Bool:
		s.kind, s.scalar = boolKind, ir.Bool
	case types.Int8, types.Uint8:
		s.scalar = ir.I8
	case types.Int16, types.Uint16:
		s.scalar = ir.I16
	case types.Int32, types.Uint32:
		s.scalar = ir.I32
	case types.Float32:
		s.kind, s.scalar = floatKind, ir.F32
	case types.Float64:
		s.kind, s.scalar = floatKind, ir.F64
	case types.Complex64:
		s.kind, s.scalar = complexKind, ir.F32
	case types.Complex128:
		s.kind, s.scalar = complexKind, ir.F64
	}
	return s
}

func (tt *typeTable) intern(key typeKey, written types.Type, s *shape) *typ {
	t := tt.types[key]
	if t == nil {
		t = &typ{shape: s, id: len(tt.all), written: written}
		tt.types[key] = t
		tt.all = append(tt.all, t)
	}
	return t
}

func (tt *typeTable) container(k kind, elem *typ, length int64, written types.Type) *typ {
	key := typeKey{parts: fmt.Sprint(k, elem.id, length)}
	s := &shape{kind: k, elem: elem, length: length}
	if k == pointerKind && tt.offsets {
		s.scalar = ir.I64
	}
	return tt.intern(key, written, s)
}

func (tt *typeTable) buildStruct(t *types.Struct, env *typeEnv) *typ {
	s, key := &shape{kind: structKind}, []byte("struct ")
	for i := range t.NumFields() {
		field := t.Field(i)
		m := member{name: field.Name(), t: tt.build(field.Type(), env)}
		s.members = append(s.members, m)
		key = fmt.Appendln(key, field.Id(), field.Embedded(), m.t.id, strconv.Quote(t.Tag(i)))
	}
	return tt.intern(typeKey{parts: string(key)}, t, s)
}

func (tt *typeTable) buildNamed(t *types.Named, env *typeEnv) *typ {
	origin := t.Origin()
	name := origin.Obj()
	var args []*typ
	for arg := range t.TypeArgs().Types() {
		args = append(args, tt.build(arg, env))
	}
	// A type declared in a generic function differs between its instances.
	var outer *typeEnv
	if name.Pkg() != nil && name.Parent() != name.Pkg().Scope() {
		for outer = env; outer.outer != nil; {
			outer = outer.outer
		}
	}
	key := typeKey{name, outer, listKey(args)}
	if known := tt.types[key]; known != nil {
		return known
	}
	named := tt.intern(key, t, nil)
	named.named, named.args = name, args
	if isField(origin) {
		named.shape = &shape{kind: fieldKind, elem: args[0], length: int64(name.Name()[len("Field")] - '0')}
	} else if pathOf(name) == embedded.KilnPath && name.Name() == "Node" {
		named.shape = &shape{kind: fieldKind}
	} else if slices.Contains(tt.hollow, name) {
		named.shape = &shape{kind: opaqueKind, length: 1, problem: &problem{"the interface " + name.Name() + " is new to kernels", "run go generate"}}
	} else {
		named.shape = tt.build(origin.Underlying(), newTypeEnv(origin.TypeParams(), args, outer)).shape
	}
	return named
}

func isField(t *types.Named) bool {
	return pathOf(t.Obj()) == embedded.KilnPath && strings.HasPrefix(t.Obj().Name(), "Field") && t.TypeParams().Len() == 1
}

func pathOf(obj types.Object) string {
	if obj.Pkg() == nil {
		return ""
	}
	return obj.Pkg().Path()
}

// String spells the type out, with packages by name.
func (t *typ) String() string {
	var text strings.Builder
	t.describe(&text)
	return text.String()
}

func (t *typ) describe(text *strings.Builder) {
	// Nested type arguments can double the length at every level.
	const enough = 4096
	switch {
	case text.Len() > enough:
	case t.named != nil:
		if pkg := t.named.Pkg(); pkg != nil {
			text.WriteString(pkg.Name() + ".")
		}
		text.WriteString(t.named.Name())
		separator := "["
		for _, arg := range t.args {
			text.WriteString(separator)
			arg.describe(text)
			separator = ", "
		}
		if len(t.args) > 0 {
			text.WriteString("]")
		}
	case t.kind == pointerKind:
		text.WriteString("*")
		t.elem.describe(text)
	case t.kind == sliceKind:
		text.WriteString("[]")
		t.elem.describe(text)
	case t.kind == arrayKind:
		text.WriteString("[" + strconv.FormatInt(t.length, 10) + "]")
		t.elem.describe(text)
	case t.kind == structKind:
		text.WriteString("struct{")
		for i, m := range t.members {
			if i > 0 {
				text.WriteString("; ")
			}
			text.WriteString(m.name + " ")
			m.t.describe(text)
		}
		text.WriteString("}")
	default:
		text.WriteString(t.text)
	}
}
