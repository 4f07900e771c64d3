package source

import (
	"go/types"
	"reflect"
	"slices"
	"strconv"
)

// A shape is all that machine code assumes of a type, as text. It comes out the
// same from go/types, when a bundle is built, and from reflect, when it is used.
//
// It has the kind and offset of every scalar, but names only the members that a
// kernel selects, and follows only their pointers. So a release of Go or of kiln
// can rename a sync.Mutex's members, or rework what a *http.Client leads to.

// typeView shows the types of reflect or of go/types.
type typeView[T any] struct {
	describe  func(T) typeNode[T]
	identical func(a, b T) bool
}

// typeNode is a type's outermost level.
type typeNode[T any] struct {
	kind         reflect.Kind
	size, length int64
	elem         T // of a pointer, slice or array, or a field's cell
	members      []member[T]
	// opaque is set for kiln's own structs, whose insides the launch ABI covers.
	opaque, hasCell bool
}

type member[T any] struct {
	name     string
	offset   int64
	embedded bool
	typ      T
}

var reflectView = typeView[reflect.Type]{describeReflected, func(a, b reflect.Type) bool { return a == b }}

func describeReflected(t reflect.Type) typeNode[reflect.Type] {
	node := typeNode[reflect.Type]{kind: t.Kind(), size: int64(t.Size())}
	switch node.kind {
	case reflect.Array:
		node.length, node.elem = int64(t.Len()), t.Elem()
	case reflect.Pointer, reflect.Slice:
		node.elem = t.Elem()
	case reflect.Struct:
		if node.opaque = t.NumField() > 0 && t.Field(0).PkgPath == KilnPath; node.opaque {
			if t.PkgPath() == KilnPath {
				node.elem, node.hasCell = markedType(t.Field(0).Type)
			}
			break
		}
		for f := range t.Fields() {
			node.members = append(node.members, member[reflect.Type]{f.Name, int64(f.Offset), f.Anonymous, f.Type})
		}
	}
	return node
}

var checkedView = typeView[types.Type]{describeChecked, types.Identical}

func describeChecked(t types.Type) typeNode[types.Type] {
	node := typeNode[types.Type]{kind: kindOf(t), size: sizes.Sizeof(t)}
	switch u := t.Underlying().(type) {
	case *types.Array:
		node.length, node.elem = u.Len(), u.Elem()
	case *types.Pointer:
		node.elem = u.Elem()
	case *types.Slice:
		node.elem = u.Elem()
	case *types.Struct:
		fields := slices.Collect(u.Fields())
		if node.opaque = len(fields) > 0 && !fields[0].Exported() && fields[0].Pkg().Path() == KilnPath; node.opaque {
			if named, ok := types.Unalias(t).(*types.Named); ok && named.Obj().Pkg().Path() == KilnPath && named.TypeArgs().Len() == 1 {
				node.elem, node.hasCell = named.TypeArgs().At(0), true
			}
			break
		}
		for i, offset := range sizes.Offsetsof(fields) {
			node.members = append(node.members, member[types.Type]{fields[i].Name(), offset, fields[i].Embedded(), fields[i].Type()})
		}
	}
	return node
}

func kindOf(t types.Type) reflect.Kind {
	switch u := t.Underlying().(type) {
	case *types.Basic:
		return reflectKinds[u.Kind()]
	case *types.Array:
		return reflect.Array
	case *types.Pointer:
		return reflect.Pointer
	case *types.Slice:
		return reflect.Slice
	case *types.Struct:
		return reflect.Struct
	case *types.Map:
		return reflect.Map
	case *types.Chan:
		return reflect.Chan
	case *types.Signature:
		return reflect.Func
	}
	return reflect.Interface
}

// shaper appends shapes to a text.
type shaper[T any] struct {
	typeView[T]
	selected []string // the names of members that kernels select, sorted
	followed []T      // what pointers have led to; a type may lead to itself
	text     []byte
}

func (s *shaper[T]) write(word string, number int64) {
	s.text = append(strconv.AppendInt(append(append(s.text, word...), ':'), number, 10), ' ')
}

// whole writes a type that a kernel can name, with its size.
func (s *shaper[T]) whole(t T) {
	node := s.describe(t)
	s.write("size", node.size)
	s.part(node, 0, true)
	s.write("end", 0)
}

// part writes a type at an offset. Unless it is nameable, a kernel can only copy and compare it.
func (s *shaper[T]) part(node typeNode[T], offset int64, nameable bool) {
	switch {
	case node.opaque:
		s.write("kiln", offset)
		if node.hasCell && nameable {
			s.follow(node.elem)
		}
	case node.kind == reflect.Struct:
		for _, m := range node.members {
			_, selected := slices.BinarySearch(s.selected, m.name)
			switch {
			case nameable && (selected || m.embedded):
				s.write("."+m.name, offset+m.offset)
				s.whole(m.typ)
			case m.name != "_":
				s.part(s.describe(m.typ), offset+m.offset, false)
			}
		}
	case node.kind == reflect.Array:
		elem := s.describe(node.elem)
		s.write("array", offset)
		s.write("length", node.length)
		s.write("size", elem.size)
		s.part(elem, 0, nameable)
		s.write("end", 0)
	default:
		s.write(node.kind.String(), offset)
		if nameable && (node.kind == reflect.Pointer || node.kind == reflect.Slice) {
			s.follow(node.elem)
		}
	}
}

func (s *shaper[T]) follow(t T) {
	if i := slices.IndexFunc(s.followed, func(other T) bool { return s.identical(t, other) }); i >= 0 {
		s.write("again", int64(i))
		return
	}
	s.followed = append(s.followed, t)
	s.whole(t)
}

// scalar is a boolean or a number within a value.
type scalar struct {
	kind         reflect.Kind
	offset, size int64
}

// scalars appends those of a type without pointers that lies at an offset. A complex number is two floats.
func (v typeView[T]) scalars(list []scalar, t T, offset int64) []scalar {
	switch node := v.describe(t); node.kind {
	case reflect.Struct:
		for _, m := range node.members {
			if m.name != "_" {
				list = v.scalars(list, m.typ, offset+m.offset)
			}
		}
	case reflect.Array:
		for i := range node.length {
			list = v.scalars(list, node.elem, offset+i*(node.size/node.length))
		}
	case reflect.Complex64:
		list = append(list, scalar{reflect.Float32, offset, 4}, scalar{reflect.Float32, offset + 4, 4})
	case reflect.Complex128:
		list = append(list, scalar{reflect.Float64, offset, 8}, scalar{reflect.Float64, offset + 8, 8})
	default:
		list = append(list, scalar{node.kind, offset, node.size})
	}
	return list
}
